"""Reactive flight with no route."""
