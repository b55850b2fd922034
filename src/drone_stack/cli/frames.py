"""The input of the commands that read frames, and the options that pick its topics."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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


def open_input(
    source: str,
    image_topic: str | None,
    camera: "Topic[Frame]",
    *,
    odom_topic: str | None = None,
    imu_topic: str | None = None,
) -> "Recording":
    """A recording that has a camera, or a live one."""
    from drone_stack.recordings.live import LiveCamera, is_live
    from drone_stack.recordings.reader import open_recording

    if is_live(source):
        return LiveCamera(source, camera)
    recording = open_recording(
        Path(source), image_topic, camera, odom_topic=odom_topic, imu_topic=imu_topic
    )
    recording.require_camera()
    return recording
