"""The zone against the renderer, which shares no projection code with it."""

import itertools
import math

import numpy as np
import pytest

from drone_stack.core.geometry import rotation
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.segmenter import Segmentation
from drone_stack.perception.landing.settings import ZoneSettings
from drone_stack.perception.landing.zone import zone_on_ground
from drone_stack.simulation.airframe import QUADCOPTER
from drone_stack.simulation.photo_ground import PhotoGround
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import Scene
from drone_stack.simulation.simulator import MOUNTS, Simulator

CAMERA = QUADCOPTER.down_camera
RADIUS_M = 2.0


def test_size_and_place_are_right_to_five_percent_at_thirty_degrees():
    scene = Scene(Scenario())
    angles = np.linspace(0, math.tau, 64, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    fan = np.array([(0, i, i + 1) for i in range(1, 63)])
    scene.add("margin", scene.mesh(1.25 * RADIUS_M * ring, fan), (0, 0, 0), solid=False)
    scene.add("zone", scene.mesh(RADIUS_M * ring, fan), (0, 0, 0.005), solid=False)
    simulator = Simulator(Scenario(), scene.finish(QUADCOPTER, np.zeros(3), 0.0))
    errors = []
    for roll, pitch in itertools.product(np.radians([-30, 0, 30]), repeat=2):
        for height in (8.0, 15.0):
            # Off the optical axis, towards the point beneath.
            attitude = rotation(roll, pitch) @ MOUNTS["down"]
            place = 0.6 * height * attitude[:2, 2] / -attitude[2, 2] + (0.7, -0.4)
            ids = simulator.renderer.geom_ids(CAMERA, np.append(-place, height), attitude)
            logits = np.zeros((len(Ground), *ids.shape), np.float32)
            logits[Ground.PAVED] = np.where(ids >= 0, 12, -12)
            view = GroundView.from_angles(CAMERA, height, roll, pitch)
            zone = zone_on_ground(Segmentation(logits, 0.4), view, ZoneSettings(radius_m=RADIUS_M))
            disc = np.argwhere(ids == simulator.world.labels.index("zone"))
            axes = 2 * np.sqrt(np.linalg.eigvalsh(np.cov(disc.T)))
            size = np.abs(np.array([zone.radius_px, zone.long_radius_px]) / axes - 1).max()
            errors.append((size, math.dist(zone.centre_m, place) / math.hypot(*place, height)))
    simulator.close()
    print("worst size and place errors:", np.max(errors, axis=0))
    assert np.max(errors) < 0.05


def test_a_photograph_is_scored_where_it_is_drawn():
    colours = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    image = np.kron(colours, np.ones((32, 32, 1), np.uint8))
    ground = PhotoGround(image, 12.0)
    simulator = Simulator(Scenario(), ground.build(Scenario()))
    for point in np.array([[1.0, -1], [11, -3], [-3, 5], [15, -11], [31, 21]]):
        drawn, _ = simulator.renderer.colour_and_depth(CAMERA, np.append(point, 5), MOUNTS["down"])
        assert drawn[120, 160] == pytest.approx(
            image[ground.pixels(point[None])][0].tolist(), abs=3
        )
    simulator.close()
