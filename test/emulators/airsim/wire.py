"""Structs and frames as each dialect has them on the wire."""

import numpy as np
from scipy.spatial.transform import Rotation

VERSIONS = {"airsim": 1, "colosseum": 1, "cosys": 4}
NED_FROM_WORLD = Rotation.from_rotvec(np.pi * np.array([1, 1, 0]) / np.sqrt(2))  # x is east
HALF_ROLL = Rotation.from_euler("x", np.pi)


class Wire:
    def __init__(self, dialect):
        self.arrays, self.cosys = dialect == "colosseum", dialect == "cosys"

    def struct(self, **fields):
        return list(fields.values()) if self.arrays else fields

    def fields(self, value, *names):
        if not isinstance(value, list if self.arrays else dict) or len(value) != len(names):
            raise TypeError("std::bad_cast")
        return value if self.arrays else [value[name] for name in names]

    def vector(self, values=(0, 0, 0)):
        return self.struct(
            **dict(zip(("x_val", "y_val", "z_val"), map(float, values), strict=True))
        )

    def world_vector(self, values):
        return self.vector(NED_FROM_WORLD.apply(values))

    def body_vector(self, values):
        return self.vector(HALF_ROLL.apply(values))

    def quaternion(self, rotation):
        x, y, z, w = rotation.as_quat().tolist()
        return self.struct(w_val=w, x_val=x, y_val=y, z_val=z)

    def orientation(self, attitude):
        return self.quaternion(NED_FROM_WORLD * Rotation.from_matrix(attitude) * HALF_ROLL)

    def pitched_pose(self, degrees):
        turn = self.quaternion(Rotation.from_euler("y", degrees, degrees=True))
        return self.struct(position=self.vector(), orientation=turn)

    def collision(self, name=None, normal=(0, 0, 0), stamp=0):
        return self.struct(
            has_collided=name is not None,
            penetration_depth=0.0,
            time_stamp=stamp,
            normal=self.world_vector(normal),
            impact_point=self.vector(),
            position=self.vector(),
            object_name=name or "",
            object_id=-1,
        )

    def state(self, truth, rates, stamp, flying):
        sticks = dict.fromkeys(("pitch", "roll", "throttle", "yaw", "left_z", "right_z"), 0.0)
        return self.struct(
            collision=self.collision(),
            kinematics_estimated=self.struct(
                position=self.world_vector(truth.position),
                orientation=self.orientation(truth.attitude),
                linear_velocity=self.world_vector(truth.attitude @ truth.velocity),
                angular_velocity=self.body_vector(rates),
                linear_acceleration=self.vector(),
                angular_acceleration=self.vector(),
            ),
            gps_location=self.struct(latitude=0.0, longitude=0.0, altitude=0.0),
            timestamp=stamp,
            landed_state=int(flying),
            rc_data=self.struct(
                timestamp=0,
                **sticks,
                switches=0,
                vendor_id="",
                is_initialized=False,
                is_valid=False,
            ),
            **({"ready": True, "ready_message": "", "can_arm": True} if self.arrays else {}),
        )

    def image(self, camera, rgb, stamp, channels):
        """`rgb` is None for the empty picture that AirSim sometimes sends."""
        (height, width), data = (0, 0), b"\0"
        if rgb is not None:
            ordered = rgb if self.cosys else rgb[..., ::-1]
            opaque = np.full((*rgb.shape[:2], channels - 3), 255, np.uint8)
            (height, width), data = rgb.shape[:2], np.dstack([ordered, opaque]).tobytes()
        return self.struct(
            image_data_uint8=data,
            image_data_float=[],
            camera_position=self.vector(),
            camera_name=camera,
            camera_orientation=self.quaternion(Rotation.identity()),
            time_stamp=stamp,
            message="",
            pixels_as_float=False,
            compress=False,
            width=width,
            height=height,
            image_type=0,
            **({"annotation_name": ""} if self.cosys else {}),
        )
