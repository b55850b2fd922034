"""A Raspberry Pi: its cameras, an MPU6050, and a PX4 or ArduPilot autopilot."""
