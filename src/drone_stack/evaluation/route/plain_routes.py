"""Routes for the baselines, with poses as recorded: the odometry's, or the simulator's truth."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.geometry import Array
from drone_stack.core.odometry_log import OdometryLog
from drone_stack.learning.locator.keyframes import (
    Keyframe,
    build_route,
    encoded,
    route_of,
    views_of,
)
from drone_stack.learning.locator.landmarks import View
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.survey import Survey, survey_of
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import KEYFRAME_PIXELS, ideal_camera
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.recording import Recording
from drone_stack.recordings.shots import shots

STEP_SHARE = 0.15  # of the route's scale: at cruising speed, every frame is kept


def plain_route(bag: Path, privileged: bool) -> tuple[Route, Array]:
    """A route without landmarks, and the rangefinder's reading at each keyframe."""
    recording = open_recording(bag)
    views, camera, survey = _flight(recording, privileged)
    keyframes: list[Keyframe] = []
    stamps: list[float] = []
    for view in views:
        pose, speed = view.odometry, 0.0
        if keyframes:
            step = math.dist(pose.position, keyframes[-1].position)
            if step < STEP_SHARE * survey.spacing_m:
                continue
            speed = step / (pose.stamp - stamps[-1])
        jpeg, attitude = encoded(view.image), view.level_from_optical
        keyframes.append(Keyframe(view.index, jpeg, pose.position, pose.yaw, attitude, speed))
        stamps.append(pose.stamp)
    ranges = np.array(
        [(m.datum.stamp, m.datum.distance_m) for _, m in recording.messages([topics.RANGE])]
    )
    return route_of(keyframes, camera, survey.spacing_m), np.interp(stamps, *ranges.T)


def labelled_route(bag: Path) -> Route:
    """For the pose networks: our keyframes and depths, each labelled with its true position."""
    views, camera, survey = _flight(open_recording(bag), privileged=True)
    positions: dict[int, Array] = {}

    def noted(view: View) -> View:
        positions[view.index] = view.odometry.position
        return view

    route = build_route(map(noted, views), camera, survey, bag)
    route.keyframes["position"] = [positions[frame] for frame in route.keyframes["frame"]]
    return route


def _flight(recording: Recording, privileged: bool) -> tuple[Iterator[View], Camera, Survey]:
    """The views between take-off and landing, and their camera."""
    survey, lens = survey_of(recording, Recipe().keyframe_interval_s), next(shots(recording)).camera
    assert survey and lens, "a simulated flight has odometry and a calibration"
    truth = OdometryLog(keep_s=math.inf)
    truth.add(message.datum for _, message in recording.messages([topics.TRUE_ODOMETRY]))
    flown = (shot for shot in shots(recording) if survey.covers(shot.frame.stamp))
    if privileged:
        flown = (replace(shot, pose=truth.pose_at(shot.frame.stamp)) for shot in flown)
    camera = ideal_camera(lens, KEYFRAME_PIXELS)
    return views_of(flown, lens, camera), camera, survey
