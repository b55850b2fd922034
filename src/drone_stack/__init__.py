"""Teach a drone a route with one flight, then repeat it with a camera and no GPS."""
