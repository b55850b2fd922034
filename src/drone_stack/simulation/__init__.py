"""Seeded MuJoCo worlds, weather and sensors."""
