"""Scores for steering models, on labelled frames and in flight."""
