"""Aerial data sets, the landing networks and their training."""
