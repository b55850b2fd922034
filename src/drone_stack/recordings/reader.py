"""The one reader: bags, AirSim logs, videos, folders of photos and single photos.

Each kind is imported when it is met, so that one photo does not wait for ROS types or FFmpeg.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.topics import FRONT_IMAGE, IMU, ODOMETRY, Topic
from drone_stack.recordings import images
from drone_stack.recordings.photos import Photos
from drone_stack.recordings.recording import Recording

__all__ = ["Recording", "open_recording"]

BAG_SUFFIXES = (".bag", ".bag.active", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
TABLE_SUFFIXES = (".txt", ".tsv", ".csv")
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"),
    *(".flv", ".wmv", ".ogv", ".3gp", ".gif", ".h264", ".264", ".h265", ".hevc", ".mjpeg", ".y4m"),
)
AIRSIM_LOG = "airsim_rec.txt"
INNER_FOLDERS = ("flight", "images")  # of a RUN, and of many data sets
KINDS = "a rosbag, an AirSim log, a video, a photo or a folder of photos"


def open_recording(
    path: Path,
    image_topic: str | None = None,
    camera: Topic[Frame] = FRONT_IMAGE,
    *,
    odom_topic: str | None = None,
    imu_topic: str | None = None,
    more_topics: Mapping[Topic[Any], str | None] | None = None,
) -> Recording:
    """The recording at `path`, whose camera (`image_topic`, if several fit) comes as `camera`.

    `more_topics` names a bag's down camera, true pose and pilot's commands.
    """
    path, files = _contents(path)
    if bag_files := [file for file in files if file.name.lower().endswith(BAG_SUFFIXES)]:
        from drone_stack.recordings.bags.bag import Bag

        asked: dict[Topic[Any], str | None] = {
            camera: image_topic,
            ODOMETRY: odom_topic,
            IMU: imu_topic,
        }
        return Bag(path, bag_files, camera, {**(more_topics or {}), **asked})
    for name in filter(None, (more_topics or {}).values()):
        raise DroneStackError(f"{path} is not a bag, so it has no topic '{name}'")
    suffix = files[0].suffix.lower()
    if suffix in TABLE_SUFFIXES:
        from drone_stack.recordings.airsim_log import AirSimLog

        return AirSimLog(files[0], image_topic, camera)
    if suffix in VIDEO_SUFFIXES:
        from drone_stack.recordings.video import Video

        return Video(path, camera)
    if suffix in images.SUFFIXES:
        return Photos(path, files, camera)
    raise DroneStackError(f"{path} is not {KINDS}")


def _contents(path: Path) -> tuple[Path, list[Path]]:
    """Where the recording is, and its files, all of one kind."""
    if not path.exists():
        raise DroneStackError(f"{path} does not exist")
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        if path.stat().st_size == 0:
            raise DroneStackError(f"{path} is empty")
        return path, [path]
    for folder in filter(Path.is_dir, [path, *(path / name for name in INNER_FOLDERS)]):
        files = images.visible_files(folder)
        bags = [file for file in files if file.name.lower().endswith(BAG_SUFFIXES)]
        bags = [bag for bag in bags if bag.with_suffix("") not in bags]  # X.zstd beside X itself
        logs = [file for file in files if file.name.lower() == AIRSIM_LOG]
        if found := bags or logs or images.image_files(folder):
            return folder, found
    if (path / "metadata.yaml").exists():
        raise DroneStackError(f"{path} has a bag's metadata.yaml, but no .mcap or .db3 file")
    if not any(path.iterdir()):
        raise DroneStackError(f"{path} is an empty folder")
    raise DroneStackError(f"{path} holds no bag, {AIRSIM_LOG} or photos: name a file within it")
