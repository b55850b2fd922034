"""What stands near the way ahead, from the front camera and the drone's own motion."""
