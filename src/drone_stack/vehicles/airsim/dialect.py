"""The three ways in which AirSim and its forks write the same structs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drone_stack.core.geometry import Array

# Of each struct that we read, in the order of an array, up to the last field that we need.
FIELDS = {
    "Vector3r": "x_val y_val z_val",
    "Quaternionr": "w_val x_val y_val z_val",
    "Pose": "position orientation",
    "KinematicsState": "position orientation linear_velocity",
    "MultirotorState": "collision kinematics_estimated gps_location timestamp landed_state",
    "CollisionInfo": "has_collided penetration_depth time_stamp normal impact_point position "
    "object_name",
    "ImuData": "time_stamp orientation angular_velocity linear_acceleration",
    "DistanceSensorData": "time_stamp distance min_distance max_distance relative_pose",
    "CameraInfo": "pose fov proj_mat",
    "ProjectionMatrix": "matrix",
    "ImageResponse": "image_data_uint8 image_data_float camera_position camera_name "
    "camera_orientation time_stamp message pixels_as_float compress width height",
}
FIRST_COSYS_VERSION = 3
MALFORMED = (LookupError, TypeError, ValueError, ArithmeticError)  # what reading a bad one raises


def struct(name: str, value: Any) -> dict[str, Any]:
    return (
        value if isinstance(value, dict) else dict(zip(FIELDS[name].split(), value, strict=False))
    )


def numbers(name: str, value: Any) -> Array:
    """A Vector3r or a Quaternionr."""
    fields = struct(name, value)
    return np.asarray_chkfinite([fields[key] for key in FIELDS[name].split()], float)


@dataclass(frozen=True)
class Dialect:
    arrays: bool  # Colosseum from 2.3 on; the others write maps
    cosys: bool

    @classmethod
    def of(cls, server_version: int, any_struct: Any) -> "Dialect":
        return cls(isinstance(any_struct, list), server_version >= FIRST_COSYS_VERSION)

    @property
    def rgb_channels(self) -> list[int]:
        return [0, 1, 2] if self.cosys else [2, 1, 0]

    @property
    def not_external(self) -> tuple[bool, ...]:
        """The last argument of a camera call."""
        return () if self.cosys else (False,)

    def pack(self, **fields: Any) -> Any:
        return list(fields.values()) if self.arrays else fields

    def image_request(self, camera: str) -> Any:
        """For the scene, as raw pixels."""
        more = {"annotation_name": ""} if self.cosys else {}
        return self.pack(
            camera_name=camera, image_type=0, pixels_as_float=False, compress=False, **more
        )
