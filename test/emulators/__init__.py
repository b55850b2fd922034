"""Vehicles that speak their real wire protocols on loopback, backed by the simulator."""
