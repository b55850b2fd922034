"""AirSim's calls in our units and frames: the world is east, north, up from the spawn point."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from drone_stack.core.camera import Camera
from drone_stack.core.geometry import Array, rotation_from_wxyz
from drone_stack.recordings.airsim_log import ENU_FROM_NED, FRD_FROM_BODY
from drone_stack.vehicles.airsim.dialect import Dialect, numbers, struct
from drone_stack.vehicles.airsim.rpc import Connection

FREE_YAW = 0  # the drivetrain
LAND_TIMEOUT_S = 600.0
SINK_SPEED, SINK_S = 0.7, 1.0  # enough to end the fastest climb
UPWARDS = 0.7  # least vertical part of a direction that counts as up, or as down


class Touch(NamedTuple):
    name: str
    from_above: bool


@dataclass(frozen=True)
class Reading:
    time_s: float  # on AirSim's clock
    airborne: bool  # stays so after a touchdown, until the motors stop
    true_position: Array
    attitude: Array
    velocity: Array  # world frame
    angular_velocity: Array
    acceleration: Array
    touch: Touch | None  # since the last reading
    distance_m: float | None  # None without the sensor; inf beyond its reach


class Picture(NamedTuple):
    time_s: float  # on AirSim's clock
    image: Array  # RGB


class Api:
    """Raises OSError, RpcError, or one of `dialect.MALFORMED`."""

    def __init__(self, connection: Connection, vehicle: str) -> None:
        self.connection, self._vehicle = connection, vehicle
        calls = connection.send("getServerVersion"), connection.send("getMultirotorState", vehicle)
        self._dialect = Dialect.of(*connection.results(*calls))

    def read(self, range_sensor: str | None) -> Reading:
        send, vehicle = self.connection.send, self._vehicle
        state, imu, collision, *ranges = self.connection.results(
            send("getMultirotorState", vehicle),
            send("getImuData", "", vehicle),
            send("simGetCollisionInfo", vehicle),
            *([send("getDistanceSensorData", range_sensor, vehicle)] if range_sensor else []),
        )
        state, imu = struct("MultirotorState", state), struct("ImuData", imu)
        motion = struct("KinematicsState", state["kinematics_estimated"])
        return Reading(
            time_s=int(state["timestamp"]) / 1e9,
            airborne=bool(state["landed_state"]),
            true_position=ENU_FROM_NED @ numbers("Vector3r", motion["position"]),
            attitude=ENU_FROM_NED @ _rotation(motion["orientation"]) @ FRD_FROM_BODY,
            velocity=ENU_FROM_NED @ numbers("Vector3r", motion["linear_velocity"]),
            angular_velocity=numbers("Vector3r", imu["angular_velocity"]) @ FRD_FROM_BODY,
            acceleration=numbers("Vector3r", imu["linear_acceleration"]) @ FRD_FROM_BODY,
            touch=_touch(collision),
            distance_m=_distance(*ranges) if ranges else None,
        )

    def points_down(self, range_sensor: str) -> bool:
        reply = self.connection.call("getDistanceSensorData", range_sensor, self._vehicle)
        pose = struct("Pose", struct("DistanceSensorData", reply)["relative_pose"])
        return bool(_rotation(pose["orientation"])[2, 0] > UPWARDS)

    def pictures(self, cameras: list[str]) -> list[Picture | None]:
        """None for each that came empty."""
        requests = [self._dialect.image_request(camera) for camera in cameras]
        replies = self._camera_call("simGetImages", requests)
        return [self._picture(reply) for _, reply in zip(cameras, replies, strict=True)]

    def intrinsics(self, camera: str, width: int, height: int) -> Camera:
        """Only for a camera that has given a picture: an unknown name crashes AirSim."""
        info = struct("CameraInfo", self._camera_call("simGetCameraInfo", camera))
        # `fov` is that of the camera's view on screen; only the matrix is the captured picture's.
        zoom = struct("ProjectionMatrix", info["proj_mat"])["matrix"][0][1]
        fov_rad = 2 * math.atan(1 / zoom) if zoom > 0 else math.radians(info["fov"])
        return Camera.from_fov(width, height, fov_rad)

    def set_motors(self, on: bool) -> bool:
        """Whether AirSim obeyed. It takes control to do so, and with the motors off returns it."""
        self.connection.call("enableApiControl", True, self._vehicle)
        obeyed = self.connection.call("armDisarm", on, self._vehicle)
        if not on:  # or SimpleFlight's position hold would start them again
            self.connection.call("enableApiControl", False, self._vehicle)
        return bool(obeyed)

    def move(self, velocity: Array, yaw_rate: float, seconds: float) -> int:
        """The call. AirSim answers it and holds its position after `seconds`, with us or not."""
        turning = self._dialect.pack(is_rate=True, yaw_or_rate=-math.degrees(yaw_rate))
        ned = (velocity @ ENU_FROM_NED).tolist()
        arguments = (*ned, seconds, FREE_YAW, turning, self._vehicle)
        return self.connection.send("moveByVelocity", *arguments)

    def land_alone(self) -> None:
        """AirSim's own slow landing, which goes on after we have left."""
        self.connection.call("ping")  # or the last `move` could overtake it, and so cancel it
        # `land` gives up after 0.2 s without a descent, so one is begun for it.
        self.connection.results(self.move(np.array([0, 0, -SINK_SPEED]), 0.0, SINK_S))
        self.connection.send("land", LAND_TIMEOUT_S, self._vehicle)

    def set_weather(self, levels: dict[int, float]) -> None:
        self.connection.call("simEnableWeather", True)
        for parameter, level in levels.items():
            self.connection.call("simSetWeatherParameter", parameter, level)

    def set_wind(self, wind: Array) -> None:
        north, east, down = (wind @ ENU_FROM_NED).tolist()
        self.connection.send("simSetWind", self._dialect.pack(x_val=north, y_val=east, z_val=down))

    def _camera_call(self, method: str, subject: Any) -> Any:
        return self.connection.call(method, subject, self._vehicle, *self._dialect.not_external)

    def _picture(self, reply: Any) -> Picture | None:
        fields = struct("ImageResponse", reply)
        width, height, data = fields["width"], fields["height"], fields["image_data_uint8"]
        if not data or len(data) not in (3 * width * height, 4 * width * height):
            return None
        pixels = np.frombuffer(data, np.uint8).reshape(height, width, -1)
        return Picture(int(fields["time_stamp"]) / 1e9, pixels.take(self._dialect.rgb_channels, 2))


def _rotation(quaternion: Any) -> Array:
    with np.errstate(all="raise", under="ignore"):
        return rotation_from_wxyz(numbers("Quaternionr", quaternion))


def _touch(reply: Any) -> Touch | None:
    fields = struct("CollisionInfo", reply)
    if not fields["has_collided"]:
        return None
    return Touch(str(fields["object_name"]), numbers("Vector3r", fields["normal"])[2] < -UPWARDS)


def _distance(reply: Any) -> float:
    """A ray that hits nothing reads the sensor's reach, with the usual noise on top."""
    fields = struct("DistanceSensorData", reply)
    distance = float(fields["distance"])
    return distance if distance < 0.97 * fields["max_distance"] else math.inf
