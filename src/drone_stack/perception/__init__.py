"""What the cameras tell: place, obstacles and safe ground."""
