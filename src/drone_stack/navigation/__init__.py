"""What to do about it: filter, guidance and mission."""
