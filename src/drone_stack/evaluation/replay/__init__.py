"""What a replay is scored by, and the RUN folder that it leaves."""
