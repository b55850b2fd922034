"""AirSim, Colosseum and Cosys-AirSim, with the SimpleFlight controller."""
