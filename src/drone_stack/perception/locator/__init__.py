"""Placing a frame on a taught route: a network finds the place, landmarks give the pose."""
