"""Scores for landing models, and closed-loop landings."""
