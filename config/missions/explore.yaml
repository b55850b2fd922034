# Fly on without a route, steering round what is in the way.
version: 1
steps: [take_off, explore, land_here]
