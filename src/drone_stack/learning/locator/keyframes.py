"""From a recording to a route's keyframes, in one streamed pass."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera, resize
from drone_stack.core.data import Fix, Pose
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, euler_angles, rotation, wrap_angle
from drone_stack.learning.locator.landmarks import (
    View,
    landmarks_and_step,
    landmarks_without_parallax,
)
from drone_stack.learning.locator.survey import Survey
from drone_stack.perception.denoiser import denoise
from drone_stack.perception.locator import tracking
from drone_stack.perception.locator.aligner import Reference, Sight, align
from drone_stack.perception.locator.route import KEYFRAME_ROW, MAX_KEYFRAMES, Route
from drone_stack.perception.locator.views import turned_view
from drone_stack.recordings.shots import Shot

JPEG_QUALITY = 80
TURN_SHARE = 0.2  # of the field of view: a turn that earns a keyframe
HOVER_SHARE = 0.3  # of the cruising speed: slower, odometry's drift rivals the real motion
MIN_BASELINE = 0.4  # route scales, to triangulate
MAX_CHAIN = 12  # frames kept between keyframes
NEW_PICTURE = 0.8  # without odometry: a frame that correlates less with the last keyframe is one


@dataclass
class Keyframe:
    frame: int
    jpeg: bytes
    position: Array = field(default_factory=lambda: np.zeros(3))
    yaw: float = 0.0
    level_from_optical: Array = field(default_factory=lambda: LEVEL_FROM_OPTICAL)
    speed: float = 0.0
    landmarks: Array = field(default_factory=lambda: np.empty((0, 4)))


def views_of(shots: Iterable[Shot], lens: Camera, camera: Camera) -> Iterator[View]:
    """Each shot denoised and as `camera` sees it. `lens` stands in for a missing calibration."""
    for shot in shots:
        image = turned_view(denoise(shot.frame.image), shot.camera or lens, camera, np.eye(3))
        tilt = np.eye(3) if shot.tilt is None else shot.tilt
        pose = shot.pose or Pose(shot.frame.stamp, np.full(3, np.nan), 0.0)
        yield View(shot.index, image, pose, tilt @ LEVEL_FROM_OPTICAL)


def build_route(
    views: Iterable[View], camera: Camera, survey: Survey | None, source: object
) -> Route:
    """`views` lie within the `survey`'s times. It is None without odometry: nothing is mapped."""
    chosen = _Mapper(camera, survey).keyframes(views) if survey else _new_pictures(views)
    keyframes = []
    for keyframe in chosen:
        keyframes.append(keyframe)
        if len(keyframes) > MAX_KEYFRAMES:
            raise DroneStackError(f"{source} needs over {MAX_KEYFRAMES} keyframes: split it")
    if len(keyframes) < 3:
        raise DroneStackError(f"{source} is too short to teach: the camera hardly moves in it")
    return route_of(keyframes, camera, survey.spacing_m if survey else None)


def route_of(keyframes: list[Keyframe], camera: Camera, spacing_m: float | None) -> Route:
    table = np.zeros(len(keyframes), KEYFRAME_ROW)
    table["landmarks"], table["place"] = np.nan, np.arange(len(keyframes))
    for row, keyframe in zip(table, keyframes, strict=True):
        row["position"], row["yaw"] = keyframe.position, keyframe.yaw
        row["roll_pitch"] = euler_angles(keyframe.level_from_optical @ LEVEL_FROM_OPTICAL.T)[:2]
        row["speed"], row["frame"] = keyframe.speed, keyframe.frame
        row["landmarks"][: len(keyframe.landmarks)] = keyframe.landmarks
    jpegs = [keyframe.jpeg for keyframe in keyframes]
    return Route(camera, table, jpegs, spacing_m)


def encoded(image: Array) -> bytes:
    options = (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1)
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def _new_pictures(views: Iterable[View]) -> Iterator[Keyframe]:
    last = None
    for view in views:
        small = tracking.local_contrast(resize(tracking.grey(view.image), 64, 48))
        if small.std() < 1:  # black, or blank
            continue
        if last is None or cv2.matchTemplate(small, last, cv2.TM_CCOEFF_NORMED) < NEW_PICTURE:
            last = small
            yield Keyframe(
                view.index, encoded(view.image), level_from_optical=view.level_from_optical
            )


def _with_odometry(views: Iterable[View]) -> Iterator[tuple[View, bool]]:
    """Each of those views, with whether it is the last."""
    posed = (view for view in views if np.isfinite(view.odometry.position).all())
    for view, following in itertools.pairwise(itertools.chain(posed, [None])):
        assert view is not None
        yield view, following is None


class _Mapper:
    """Takes a keyframe after each `spacing_m`, and after each part of a turn."""

    def __init__(self, camera: Camera, survey: Survey) -> None:
        self._camera, self._survey, self._scale_m = camera, survey, survey.spacing_m
        self._drift = np.zeros(3)  # what odometry made up since the last keyframe, while hovering

    def keyframes(self, views: Iterable[View]) -> Iterator[Keyframe]:
        chain: list[View] = []
        last: Keyframe | None = None
        triangulated = False
        for view, is_final in _with_odometry(views):
            chain = [*chain, view] if len(chain) < MAX_CHAIN else [*chain[::2], view]
            if last is None:
                last = self._keyframe(view, view.odometry.position, np.empty((0, 4)))
                continue
            step = self._step_if_due(chain, last, is_final)
            if step is None:
                continue
            seconds = view.odometry.stamp - chain[0].odometry.stamp
            speed = float(np.linalg.norm(step)) / max(seconds, 1e-3)
            has_parallax = np.linalg.norm(step) > MIN_BASELINE * self._scale_m
            if has_parallax and not self._drift.any():
                landmarks, back = landmarks_and_step(chain[::-1], self._camera, self._scale_m)
                step = -back
                if not triangulated:
                    last.landmarks = landmarks_and_step(chain, self._camera, self._scale_m)[0]
                triangulated = True
            else:
                if not len(last.landmarks):
                    last.landmarks = landmarks_without_parallax(
                        chain[0], last.landmarks, self._scale_m
                    )
                landmarks = landmarks_without_parallax(view, last.landmarks, self._scale_m)
                triangulated = False
            yield last
            last = self._keyframe(view, last.position + step, landmarks, speed)
            chain, self._drift = [view], np.zeros(3)
        if last is not None:
            yield last

    def _step_if_due(self, chain: list[View], last: Keyframe, is_final: bool) -> Array | None:
        """The step from the last keyframe to the newest view, if that should be the next."""
        first, view = chain[0], chain[-1]
        step = view.odometry.position - first.odometry.position - self._drift
        turn = wrap_angle(view.odometry.yaw - first.odometry.yaw)
        turned = abs(turn) > TURN_SHARE * self._camera.horizontal_fov_rad
        if not (turned or is_final or math.hypot(*step) >= self._scale_m):
            return None
        seconds = view.odometry.stamp - first.odometry.stamp
        if math.hypot(*step) < HOVER_SHARE * self._survey.cruise * seconds:
            seen = self._step_by_sight(first, view, last, turn)
            if seen is not None:
                self._drift, step = self._drift + step - seen, seen
        due = turned or math.hypot(*step) >= (0.1 if is_final else 0.8) * self._scale_m
        return step if due else None

    def _step_by_sight(self, first: View, view: View, last: Keyframe, turn: float) -> Array | None:
        reference = Reference(
            first.contrast, self._camera, first.level_from_optical, last.landmarks
        )
        sight = Sight(view.image, self._camera, view.level_from_optical)
        fix = align(sight, reference, Fix(0.0, yaw=turn), self._scale_m)
        return None if fix is None else rotation(yaw=last.yaw) @ fix.offset

    @staticmethod
    def _keyframe(view: View, position: Array, landmarks: Array, speed: float = 0.0) -> Keyframe:
        pose, attitude = view.odometry, view.level_from_optical
        return Keyframe(
            view.index, encoded(view.image), position, pose.yaw, attitude, speed, landmarks
        )
