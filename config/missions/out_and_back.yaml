# Repeat the route, fly it back tail first, and land at the start.
version: 1
steps: [take_off, follow_route, return, land_here]
