"""Whole missions: deliveries, and flights in which something breaks."""
