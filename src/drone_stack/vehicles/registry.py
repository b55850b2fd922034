"""Vehicles by name."""

from importlib.metadata import entry_points

from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.vehicles.contract import Driver

GROUP = "drone_stack.vehicles"
SIM = "sim"  # the one that runs on its own time, and so needs no driver


def driver_class(name: str) -> type[Driver]:
    """Imports that vehicle's code alone."""
    drivers = entry_points(group=GROUP)
    if name not in drivers.names:
        raise DroneStackError(unknown_name("vehicle", name, [SIM, *drivers.names]))
    driver: type[Driver] = drivers[name].load()
    return driver
