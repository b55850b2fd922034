"""AirSim and its forks, with SimpleFlight, on our simulator."""
