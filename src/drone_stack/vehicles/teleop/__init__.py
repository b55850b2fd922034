"""A person's keys and sticks."""
