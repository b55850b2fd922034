"""Route following: its metrics, baselines and benchmark."""
