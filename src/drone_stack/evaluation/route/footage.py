"""Real footage: Gardens Point by day and night, and a park in leaf and in snow."""

from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.core.progress import Progress
from drone_stack.evaluation.route.correlation import slide, thumbnail
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.teach import teach
from drone_stack.perception.locator.belief import PlaceBelief
from drone_stack.perception.locator.locator import Locator
from drone_stack.pipeline.locating import locate_recording
from drone_stack.recordings.reader import open_recording

DAY, LEAF, SNOW = "gardens_point/day_left", "grief_seasons/season_00", "grief_seasons/season_01"
REPEATS = {DAY: ("gardens_point/day_right", "gardens_point/night_right", LEAF), LEAF: (SNOW, DAY)}
NEAR_FRAMES = 2
PARK_WIDTH_PX, NEAR_PX = 1024, 35  # of the park's original images


def footage_table(data: Path, out: Path, progress: Progress) -> list[dict[str, Any]]:
    """A frame that is called lost counts as wrong, unless it is of the other place."""
    for folder in REPEATS:
        if not (data / folder).is_dir():
            raise DroneStackError(f"{data} has no {folder}")
    rows = []
    for taught, repeats in REPEATS.items():
        route = out / taught
        if not route.exists():
            teach(open_recording(data / taught), [], route, Recipe(), progress)
        for repeat in repeats:
            answers = {
                "ours": _ours(route, data / repeat),
                "correlation": _correlation(data / taught, data / repeat),
            }
            for method, (frames, shifts) in answers.items():
                row = {
                    "method": method,
                    "taught": taught,
                    "repeat": repeat,
                    "lost": float(np.isnan(frames).mean()),
                }
                if Path(repeat).parent == Path(taught).parent:
                    row["placed"] = float(
                        (np.abs(frames - np.arange(len(frames))) <= NEAR_FRAMES).mean()
                    )
                if repeat == SNOW:
                    true_px = np.loadtxt(data / LEAF / "displacements.txt")[:, 0]
                    row["heading_right"] = float(
                        (np.abs(shifts * PARK_WIDTH_PX - true_px) <= NEAR_PX).mean()
                    )
                rows.append(row)
    return rows


def _ours(route: Path, repeat: Path) -> Array:
    """Rows of taught frame and of shift as a share of the width; NaN where lost."""
    locator = Locator.open(route)
    fov = locator.route.camera.horizontal_fov_rad
    answers = [
        (place.taught_frame, (place.heading_offset_rad or 0.0) / fov)
        if not place.lost
        else (np.nan, np.nan)
        for _, place in locate_recording(locator, open_recording(repeat))
    ]
    return np.array(answers).T


def _correlation(taught: Path, repeat: Path) -> Array:
    """The same by QVPR's matching, which is never lost. Our sequence filter replaces odometry."""
    known, live = (
        [thumbnail(f.image) for _, f in open_recording(p).frames()] for p in (taught, repeat)
    )
    belief, answers = PlaceBelief(len(known)), []
    for image in live:
        scores, shifts = np.array([slide(image, each) for each in known]).T
        belief.update(scores, image / np.linalg.norm(image))
        answers.append((belief.likeliest, shifts[belief.likeliest]))
    return np.array(answers).T
