"""Rosbags of every kind, whole or cut short."""
