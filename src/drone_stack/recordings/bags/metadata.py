"""A bag folder's `metadata.yaml`. Reading never depends on it: a crash may leave none."""

import copy
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.settings import read_yaml

METADATA_FILE = "metadata.yaml"
ROOT_KEY = "rosbag2_bagfile_information"
FORMAT_KEY = "drone_stack_format"
FORMAT_VERSION = 1
ROSBAG2_VERSION = 8  # the last with QoS profiles as text, as MCAP channels hold them


class Metadata(NamedTuple):
    files: tuple[str, ...] = ()  # that the bag should have
    is_ours: bool = False


def read_metadata(folder: Path) -> Metadata:
    """Refuses a bag of ours from a later format."""
    try:
        information = read_yaml(folder / METADATA_FILE)[ROOT_KEY]
        names = tuple(Path(name).name for name in information["relative_file_paths"])
        version = int((information.get("custom_data") or {}).get(FORMAT_KEY, 0))
    except (OSError, DroneStackError, LookupError, TypeError, ValueError, AttributeError):
        return Metadata()
    if version > FORMAT_VERSION:
        raise DroneStackError(f"{folder} has format {version}: it needs a newer drone_stack")
    return Metadata(names, is_ours=version > 0)


def write_metadata(
    file: Path, topics: list[tuple[dict[str, str], int]], first_ns: int, last_ns: int
) -> None:
    """Describe the MCAP `file`, given each topic's rosbag2 metadata and message count."""
    extent: dict[str, Any] = {
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "duration": {"nanoseconds": last_ns - first_ns},
        "message_count": sum(count for _, count in topics),
    }
    information = {
        "version": ROSBAG2_VERSION,
        "storage_identifier": "mcap",
        **extent,
        "topics_with_message_count": [
            {"topic_metadata": topic, "message_count": count} for topic, count in topics
        ],
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file.name],
        "files": [{"path": file.name, **copy.deepcopy(extent)}],  # or YAML would use aliases
        "custom_data": {FORMAT_KEY: str(FORMAT_VERSION)},
        "ros_distro": "jazzy",
    }
    with written_whole(file.with_name(METADATA_FILE)) as scratch:
        scratch.write_text(yaml.safe_dump({ROOT_KEY: information}, sort_keys=False))
