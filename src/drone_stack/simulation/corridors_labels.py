"""Frames of the corridors with the pilot's labels, in the layout of the PULP-DroNet v3 set."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.geometry import Array, rotation, wrap_angle
from drone_stack.perception.steering.clearance import ROOM_COLUMNS, room_from_depth
from drone_stack.simulation.corridors import AIRFRAME
from drone_stack.simulation.corridors_layout import CELL_M, Layout, corridor_layout, direction
from drone_stack.simulation.corridors_pilot import Pilot
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator

# Shares of the tries; most head-on ones fail.
POSE_SHARES = {"cruise": 0.3, "recovery": 0.25, "head-on": 0.33, "lost": 0.12}
MAX_STEERED_RAD = 2.0  # facing further from the way on, no picture could tell where it lies
MARGIN_M = 0.2
OTHER_LENS_SHARE = 0.2
DEPTH_STEP = 4  # every so many pixels of depth are enough for a label


def poses(layout: Layout, pilot: Pilot, rng: np.random.Generator) -> Iterator[tuple[Array, float]]:
    """Places and headings: on the pilot's line, astray, facing an obstacle, or any at all."""
    line = pilot.line()
    anywhere = layout.origin + (np.argwhere(layout.free_m > MARGIN_M) + 0.5) * CELL_M
    while True:
        kind = rng.choice(list(POSE_SHARES), p=list(POSE_SHARES.values()))
        if kind == "head-on":
            target = layout.obstacles[rng.integers(len(layout.obstacles))].centre
            yaw = rng.uniform(0, math.tau)
            position = target - rng.uniform(0.5, 3.0) * direction(yaw)
        else:
            position = rng.choice(line if kind == "cruise" else anywhere) + rng.normal(0, 0.12, 2)
        near_goal = np.linalg.norm(position - layout.goal) < 1.8
        if layout.free_m[layout.cell(position)] < MARGIN_M or near_goal:
            continue
        # A drone points along the way it flies, so it lags behind the pilot's aim in a turn.
        onward = pilot.heading(position, look_ahead_m=rng.uniform(0.4, 1.5))
        if kind == "lost":
            yield position, rng.uniform(0, math.tau)
        elif kind != "head-on":
            yield position, onward + rng.normal(0, 0.15 if kind == "cruise" else 0.7)
        elif abs(wrap_angle(yaw - onward)) < math.pi / 2:
            yield position, yaw + rng.normal(0, 0.1)


def label_course(scenario: Scenario, frames: int, folder: Path) -> None:
    layout, rng = corridor_layout(scenario.seed), scenario.world_rng("labels")
    pilot, simulator = Pilot(layout), Simulator(scenario)
    (folder / "images").mkdir(parents=True)
    rows = []
    for index, (position, yaw) in zip(range(frames), poses(layout, pilot, rng), strict=False):
        camera = AIRFRAME.front_camera
        if rng.random() < OTHER_LENS_SHARE:
            camera = Camera.from_fov(camera.width, camera.height, math.radians(rng.uniform(55, 95)))
        tilt = rotation(*rng.normal(0, (0.08, 0.08)))
        eye = np.append(position, rng.triangular(0.6, 1.1, 1.4))
        attitude = rotation(yaw=yaw) @ tilt @ LEVEL_FROM_OPTICAL
        image, depth = simulator.renderer.colour_and_depth(camera, eye, attitude)
        depth = depth[DEPTH_STEP // 2 :: DEPTH_STEP, DEPTH_STEP // 2 :: DEPTH_STEP]
        room = room_from_depth(depth, camera.scaled(*depth.shape[::-1]), tilt)
        name, yaw_rate = f"{index}.jpeg", f"{math.degrees(pilot.yaw_rate(position, yaw)):.2f}"
        if abs(wrap_angle(pilot.heading(position) - yaw)) > MAX_STEERED_RAD:
            yaw_rate = ""
        (folder / "images" / name).write_bytes(cv2.imencode(".jpeg", image[..., ::-1])[1].data)
        metres = (f"{each:.3f}" for each in room)
        rows.append([name, yaw_rate, int(pilot.blocked(position, yaw)), *metres])
    simulator.close()
    with (folder / "labeled_images.csv").open("w", newline="") as file:
        header = ["filename", "label_yaw_rate", "label_collision", *ROOM_COLUMNS]
        csv.writer(file).writerows([header, *rows])
