"""Every topic and service, with its type. Names are relative: a namespace gives a second drone."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from drone_stack.core import data

D = TypeVar("D", bound=data.Datum)


@dataclass(frozen=True, eq=False)
class Topic(Generic[D]):
    """Each exists once, also across a pickle, and so is compared by identity, which is fast."""

    name: str
    kind: type[D]
    frame_id: str
    help: str
    latched: bool = False  # sent once, and kept for late subscribers

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


def _named(name: str) -> Topic[Any]:
    return BY_NAME[name]


FRONT_IMAGE = Topic("camera/front/image_raw", data.Frame, "front_optical", "Front camera")
FRONT_INFO = Topic("camera/front/camera_info", data.Calibration, "front_optical", "Its intrinsics")
DOWN_IMAGE = Topic("camera/down/image_raw", data.Frame, "down_optical", "Down camera")
DOWN_INFO = Topic("camera/down/camera_info", data.Calibration, "down_optical", "Its intrinsics")
CAMERAS = {"front": (FRONT_IMAGE, FRONT_INFO), "down": (DOWN_IMAGE, DOWN_INFO)}
INFO_OF = dict(CAMERAS.values())
DENOISED = Topic("camera/front/image_denoised", data.Frame, "front_optical", "Denoised frame")
IMU = Topic("imu", data.Imu, "base_link", "Attitude, rates and acceleration")
ODOMETRY = Topic("odom", data.Odometry, "odom", "The vehicle's own drifting odometry")
RANGE = Topic("range", data.Range, "range", "Distance to the ground along the body's down axis")
BATTERY = Topic("battery", data.Battery, "base_link", "Charge left")
VEHICLE_STATUS = Topic(
    "vehicle/status", data.Status, "", "landed, taking_off, flying, landing or crashed"
)
PILOTED = "the pilot has control"  # the detail of vehicle/status while that is so
REFUSES = "the vehicle cannot take off: "  # how its detail starts while that is so

FIX = Topic("route/fix", data.Fix, "keyframe", "A frame's pose relative to a keyframe")
POSE = Topic("route/pose", data.Pose, "map", "Filtered pose on the route")
PATH = Topic("route/path", data.Track, "map", "The taught route", latched=True)
PROGRESS = Topic("route/progress", data.Fraction, "map", "Share of the route behind the drone")
GUIDANCE_COMMAND = Topic("guidance/cmd_vel", data.Command, "base_level", "Follows the route")
GUIDANCE_STATUS = Topic("guidance/status", data.Status, "", "working, lost or done")

AVOIDANCE_COMMAND = Topic("avoidance/cmd_vel", data.Command, "base_level", "Goes round obstacles")
AVOIDANCE_STATUS = Topic("avoidance/status", data.Status, "", "Guidance's status, or blocked")
AVOIDANCE_MASK = Topic("avoidance/mask", data.Frame, "front_optical", "What is in the way")

STEERING_COMMAND = Topic("steering/cmd_vel", data.Command, "base_level", "Explores")
STEERING_ADVICE = Topic("steering/advice", data.Command, "base_level", "The model's own yaw rate")
STEERING_STATUS = Topic("steering/status", data.Status, "", "working or failed")
COLLISION = Topic("steering/collision", data.Fraction, "base_link", "Collision probability")
CLEARANCE = Topic("steering/clearance", data.Clearance, "base_level", "Clear distance by sector")
SALIENCY = Topic("steering/saliency", data.Frame, "front_optical", "What the risk rests on")

LANDING_MASK = Topic("landing/mask", data.Frame, "down_optical", "Ground class of each pixel")
LANDING_ZONE = Topic("landing/zone", data.Outline, "base_level", "The safe zone's rim")
LANDING_OVERLAY = Topic("landing/overlay", data.Frame, "down_optical", "Drawn if no mission runs")
LANDING_COMMAND = Topic("landing/cmd_vel", data.Command, "base_level", "Searches and descends")
LANDING_STATUS = Topic("landing/status", data.Status, "", "working, done or failed")

COMMAND = Topic("cmd_vel", data.Command, "base_level", "What the vehicle is told to do")
TELEOP_COMMAND = Topic("teleop/cmd_vel", data.Command, "base_level", "The pilot's sticks")
MISSION_REQUEST = Topic("mission/request", data.Status, "", "start, hold or land, as it was asked")
MISSION_STATE = Topic("mission/state", data.Status, "", "The mission's state, and why")
DIAGNOSTICS = Topic("/diagnostics", data.Diagnostic, "", "Health of the mission's inputs")

START = Topic("mission/start", data.Request, "", "Start, or resume after a hold or a take-over")
HOLD = Topic("mission/hold", data.Request, "", "Hover until started again")
LAND = Topic("mission/land", data.Request, "", "Give up the mission and land")
VEHICLE_TAKEOFF = Topic("vehicle/takeoff", data.Request, "", "Lift off and hover")
VEHICLE_LAND = Topic("vehicle/land", data.Request, "", "Land straight down")
VEHICLE_RESUME = Topic("vehicle/resume", data.Request, "", "The pilot hands control back")
VEHICLE_EMERGENCY = Topic("vehicle/emergency", data.Request, "", "Cut the motors")

TRUE_ODOMETRY = Topic("ground_truth/odom", data.Odometry, "world", "Simulator only, for scoring")
TRUE_CONTACT = Topic("ground_truth/contact", data.Status, "", "Simulator only: what was touched")

MISSION_REQUESTS = {"start": START, "hold": HOLD, "land": LAND}
BY_NAME: dict[str, Topic[Any]] = {
    topic.name: topic for topic in list(globals().values()) if isinstance(topic, Topic)
}
