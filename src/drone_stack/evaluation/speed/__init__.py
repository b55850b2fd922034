"""How fast each stage and the whole graph run, and what they cost."""
