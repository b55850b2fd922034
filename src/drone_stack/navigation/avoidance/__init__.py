"""Going round what is new on a route."""
