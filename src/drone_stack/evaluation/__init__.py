"""Metrics, benchmarks and classical baselines."""
