"""`drone-stack locate`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import AsJson, print_json
from drone_stack.cli.frames import (
    CalibrationFile,
    ImageTopic,
    ImuTopic,
    Input,
    OdomTopic,
    open_input,
)


def command(
    route: Annotated[Path, typer.Argument(metavar="ROUTE", help="A folder that teach wrote.")],
    source: Input,
    as_json: AsJson = False,
    image_topic: ImageTopic = None,
    odom_topic: OdomTopic = None,
    imu_topic: ImuTopic = None,
    calibration: CalibrationFile = None,
) -> None:
    """Place each frame on a route. A folder is taken as a sequence."""
    from drone_stack.core.topics import FRONT_IMAGE
    from drone_stack.perception.locator.locator import Locator
    from drone_stack.pipeline.locating import locate_recording

    locator = Locator.open(route)
    recording = open_input(
        source, image_topic, FRONT_IMAGE, odom_topic=odom_topic, imu_topic=imu_topic
    )
    if calibration:
        recording.calibrate(calibration)
    for name, place in locate_recording(locator, recording):
        if as_json:
            print_json({"frame": name, **asdict(place)})
        elif place.heading_offset_rad is None:
            print(f"{name}: lost")
        else:
            print(
                f"{name}: taught frame {place.taught_frame}, {place.progress:.1%} along, "
                f"turned {math.degrees(place.heading_offset_rad):+.1f}° left"
            )
