"""An autopilot over MAVLink. North-east-down stays in here."""
