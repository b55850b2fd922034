"""`drone-stack teach`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import Overwrite, progress_bars
from drone_stack.cli.frames import CalibrationFile, ImageTopic, ImuTopic, OdomTopic
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import check_output
from drone_stack.core.settings import validated
from drone_stack.learning.locator.recipe import LabelsName, LossName, Recipe, RecipeName

USUAL = Recipe()


def command(
    recordings: Annotated[
        list[Path],
        typer.Argument(
            metavar="RECORDING...",
            help="Rosbags, AirSim logs, videos or image folders. The first sets the line to fly, "
            "and may be an existing route; the others add what they saw along it.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="ROUTE", help="The folder to write.")],
    recipe: Annotated[RecipeName, typer.Option(help="Which network.")] = USUAL.name,
    loss: Annotated[LossName | None, typer.Option(help="The regressors' loss.")] = None,
    side_views: Annotated[bool, typer.Option(help="Synthesise views from beside the line.")] = True,
    samples: Annotated[int | None, typer.Option(help="How many views to train on.")] = None,
    size: Annotated[int, typer.Option(help="Input side of the paper's networks.")] = USUAL.size,
    width: Annotated[float, typer.Option(help="Their width multiplier.")] = USUAL.width,
    labels: Annotated[LabelsName, typer.Option(help="The frame of their answer.")] = USUAL.labels,
    bin_m: Annotated[float, typer.Option(help="The width of their position bins.")] = USUAL.bin_m,
    calibration: CalibrationFile = None,
    fov: Annotated[
        float | None, typer.Option(help="Degrees across, without a calibration [70; AirSim 90].")
    ] = None,
    init: Annotated[
        Path | None,
        typer.Option(metavar="ROUTE", help="Start from its weights; retrain only the last layers."),
    ] = None,
    image_topic: ImageTopic = None,
    odom_topic: OdomTopic = None,
    imu_topic: ImuTopic = None,
    overwrite: Overwrite = False,
) -> None:
    """Learn a route from recordings. If it is stopped, the same command goes on from there."""
    from drone_stack.learning.locator.teach import teach
    from drone_stack.perception.locator import store
    from drone_stack.recordings.reader import Recording, open_recording

    def opened(path: Path) -> Recording:
        recording = open_recording(path, image_topic, odom_topic=odom_topic, imu_topic=imu_topic)
        recording.require_camera()
        if calibration:
            recording.calibrate(calibration)
        return recording

    if calibration and fov:
        raise DroneStackError("--fov stands in for a calibration: give one or the other")
    taught = store.is_route(recordings[0])  # and so may be replaced by what it becomes
    check_output(out, overwrite, store.MANIFEST, [*recordings[taught:], calibration])
    choices = {
        "name": recipe,
        "loss": loss,
        "side_views": side_views,
        "samples": samples,
        "size": size,
        "width": width,
        "labels": labels,
        "bin_m": bin_m,
        "fov_deg": fov,
        "init": init,
    }
    settings = validated(Recipe, choices, "teach")
    if init:
        store.open_route(init)
    first = recordings[0] if taught else opened(recordings[0])
    later = [opened(path) for path in recordings[1:]]
    with progress_bars() as progress:
        check = teach(first, later, out, settings, progress)

    route = store.open_route(out)
    use = "ready to fly" if route.spacing_m else "for locate only, as it has no odometry"
    print(f"{out}: {len(route.keyframes)} keyframes, {use}")
    if check:
        print(f"Check on {check.frames} {check.method}: {check.placed_share:.1%} placed")
        for weak in check.weak_stretches:
            print(
                f"Weak stretch: frames {weak.first_frame} to {weak.last_frame}, "
                f"{weak.from_share:.0%} to {weak.to_share:.0%} of the way"
            )
        if not check.weak_stretches:
            print("No weak stretch")
