"""Trained models and the demo route."""
