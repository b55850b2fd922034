"""What a route's flights are scored against. It lies in the route's folder, unread in flight."""

import shutil
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.geometry import wxyz_from_rotation
from drone_stack.learning.locator.survey import Survey
from drone_stack.recordings.airsim_log import AirSimLog
from drone_stack.recordings.recording import Recording
from drone_stack.recordings.tum import write_tum

TRUTH_FILE = "truth.tum"  # the teaching flight's true track, over the stretch that is the route
GATES_FILE = "gates.csv"  # from the user, in the same frame


def keep_truth(first: Recording | Path, survey: Survey | None, folder: Path) -> None:
    """Put in `folder` whatever the first recording, or the earlier route, knows of the truth."""
    source = first if isinstance(first, Path) else first.path
    beside = source if source.is_dir() else source.parent
    for name in (TRUTH_FILE, GATES_FILE) if isinstance(first, Path) else (GATES_FILE,):
        if (beside / name).is_file():
            shutil.copyfile(beside / name, folder / name)
    if isinstance(first, Path):
        return
    topic = topics.ODOMETRY if isinstance(first, AirSimLog) else topics.TRUE_ODOMETRY
    if survey and topic in first.topics:
        poses = [
            (pose.stamp, *pose.position, *np.roll(wxyz_from_rotation(pose.attitude), -1))
            for _, (_, pose) in first.messages([topic])
            if survey.covers(pose.stamp)
        ]
        if len(poses) > 1:
            write_tum(folder / TRUTH_FILE, np.array(poses))
