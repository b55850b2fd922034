"""The `drone-stack` command."""
