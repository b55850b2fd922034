"""Data sets, networks and recipes for steering."""
