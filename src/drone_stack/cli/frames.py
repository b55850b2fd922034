"""The input of the commands that read frames, and the options that pick its topics."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drone_stack.core.errors import DroneStackError

if TYPE_CHECKING:
    from drone_stack.core.data import Frame
    from drone_stack.core.topics import Topic
    from drone_stack.recordings.reader import Recording

Input = Annotated[
    str,
    typer.Argument(
        metavar="INPUT",
        help="A photo, folder, video, rosbag or AirSim log; or a live camera's index or URL.",
    ),
]
ImageTopic = Annotated[
    str | None,
    typer.Option("--image-topic", metavar="TOPIC", help="The camera, where there are several."),
]
OdomTopic = Annotated[
    str | None,
    typer.Option("--odom-topic", metavar="TOPIC", help="A bag's odometry, or 'none'."),
]
ImuTopic = Annotated[
    str | None,
    typer.Option("--imu-topic", metavar="TOPIC", help="A bag's IMU, or 'none'."),
]
CalibrationFile = Annotated[
    Path | None,
    typer.Option(
        "--calibration", metavar="FILE", help="The camera's YAML, in place of a camera_info."
    ),
]
PiParams = Annotated[
    Path | None,
    typer.Option("--params", metavar="FILE", help="Settings for the INPUT pi, a Pi's own rig."),
]


def open_input(
    source: str,
    image_topic: str | None,
    camera: "Topic[Frame]",
    *,
    odom_topic: str | None = None,
    imu_topic: str | None = None,
    params: Path | None = None,
) -> "Recording":
    """A recording that has a camera, or a live one."""
    from drone_stack.core.topics import DOWN_IMAGE
    from drone_stack.recordings.live import LiveCamera, is_live
    from drone_stack.recordings.reader import open_recording

    if source == "pi" and camera is DOWN_IMAGE and not Path(source).exists():
        return _pi(params)
    if params:
        raise DroneStackError("--params is for the input pi")
    if is_live(source):
        return LiveCamera(source, camera)
    recording = open_recording(
        Path(source), image_topic, camera, odom_topic=odom_topic, imu_topic=imu_topic
    )
    recording.require_camera()
    return recording


def _pi(params: Path | None) -> "Recording":
    from drone_stack.pipeline.settings import load_settings
    from drone_stack.vehicles.contract import Link
    from drone_stack.vehicles.pi.rig import Rig

    settings = load_settings(*filter(None, [params]))
    return Rig(Link(settings=settings.pi, vehicle=settings.vehicle))
