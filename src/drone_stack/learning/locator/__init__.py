"""Teaching a route's network."""
