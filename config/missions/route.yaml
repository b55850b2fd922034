# Repeat the route and land where it ends.
version: 1
steps: [take_off, follow_route, land_here]
