"""The graph of stages, and running it in one process."""
