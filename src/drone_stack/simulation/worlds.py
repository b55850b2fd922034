"""Each world by name."""

import importlib

from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import World


def build_world(scenario: Scenario) -> World:
    """`hall-rectangle` is built by `hall.build`, and so on."""
    module = importlib.import_module(f"drone_stack.simulation.{scenario.world.split('-')[0]}")
    world: World = module.build(scenario)
    return world
