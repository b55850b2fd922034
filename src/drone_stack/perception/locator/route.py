"""A route: what was seen, and from where.

Its frame, `map`, is the teaching flight's own drifting odometry. It is bent over long distances,
which does no harm, since a drone is only ever placed relative to a keyframe nearby.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.data import Fix, Pose
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, rotation, wrap_angle

MAX_KEYFRAMES = 6000
END_SCALES = 8
LANDMARKS_PER_KEYFRAME = 160

# One row for each keyframe. The first flight's come first, in the order flown: they are the
# route's *places*. A later flight's keyframes each name the place that they lie nearest to.
KEYFRAME_ROW = np.dtype(
    [
        ("position", "<f8", 3),
        ("yaw", "<f8"),
        ("roll_pitch", "<f4", 2),
        ("speed", "<f4"),
        ("frame", "<i4"),  # index in its own recording
        ("place", "<i4"),
        ("flight", "<i4"),
        # Pixel x and y, inverse depth in 1/m and its standard deviation; NaN where unused.
        ("landmarks", "<f2", (LANDMARKS_PER_KEYFRAME, 4)),
    ]
)


@dataclass(frozen=True)
class Route:
    camera: Camera  # of the keyframes, without distortion
    keyframes: Array  # of KEYFRAME_ROW
    jpegs: Sequence[bytes]
    spacing_m: float | None  # between places; None if the route was taught without odometry

    @property
    def scale_m(self) -> float:
        """The route's own unit of length: small in a room, larger outdoors."""
        return self.spacing_m or 1.0

    @cached_property
    def places(self) -> Array:
        return np.asarray(self.keyframes[self.keyframes["flight"] == 0])

    def image(self, index: int) -> Array:
        encoded = np.frombuffer(self.jpegs[index], np.uint8)
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB) if encoded.size else None
        if image is None or image.shape[:2] != (self.camera.height, self.camera.width):
            raise DroneStackError(f"the route's keyframe {index} is damaged")
        return image

    def landmarks(self, index: int) -> Array:
        rows = self.keyframes["landmarks"][index].astype(float)
        return np.asarray(rows[np.isfinite(rows).all(axis=1)])

    def level_from_optical(self, index: int) -> Array:
        roll, pitch = self.keyframes["roll_pitch"][index]
        return rotation(roll, pitch) @ LEVEL_FROM_OPTICAL

    def pose_of(self, fix: Fix) -> Pose:
        if fix.keyframe is None:
            raise ValueError("a lost fix has no pose")
        row = self.keyframes[fix.keyframe]
        position = row["position"] + rotation(yaw=row["yaw"]) @ fix.offset
        return Pose(fix.stamp, position, float(row["yaw"] + fix.yaw))

    def is_at_end(self, fix: Fix) -> bool:
        """Near enough to the end that, on a loop, it may really be the start."""
        to_end = np.linalg.norm(self.places["position"][-1] - self.pose_of(fix).position)
        late = self.keyframes["place"][fix.keyframe] > len(self.places) / 2
        return bool(late and to_end < END_SCALES * self.scale_m)

    def relative_to(self, index: int, pose: Pose) -> Fix:
        row = self.keyframes[index]
        offset = (pose.position - row["position"]) @ rotation(yaw=row["yaw"])
        return Fix(pose.stamp, index, offset, wrap_angle(float(pose.yaw - row["yaw"])))
