"""Landing on safe ground: evidence over time, and the descent."""
