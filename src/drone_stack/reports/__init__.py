"""Plots, the report page and the live view."""
