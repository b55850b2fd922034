# A pilot takes off and flies. When they hand over, find safe ground and land there.
version: 1
steps: [land_safely]
