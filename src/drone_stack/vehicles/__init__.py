"""The vehicle contract and its implementations."""
