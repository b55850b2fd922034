"""Frames, data, topics, stages, settings and errors."""
