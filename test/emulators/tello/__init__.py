"""A Tello, from the facts of its protocol."""
