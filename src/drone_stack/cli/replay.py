"""`drone-stack replay`."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from drone_stack.cli.console import AsJson, Overwrite, errors, print_json, print_rows, progress_bars
from drone_stack.cli.frames import CalibrationFile, ImageTopic, ImuTopic, OdomTopic
from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import check_output

NOT_MET = 3  # exit status when a --require fails
TRUTH_SUFFIXES = (".tum", ".txt", ".csv", ".tsv")
PRINTED_CHANGES = 20


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def command(
    source: Annotated[
        Path,
        typer.Argument(metavar="RECORDING", help="A RUN, bag, AirSim log, video or photo folder."),
    ],
    out: Annotated[Path, _option("RUN", "The folder to write.")],
    route: Annotated[Path | None, _option("DIR", "From teach [a RUN's own].")] = None,
    mission: Annotated[Path | None, _option("FILE", "A mission [a RUN's own].")] = None,
    params: Annotated[Path | None, _option("FILE", "Settings to change.")] = None,
    model: Annotated[list[Path] | None, _option("FILE", "A steering or landing model.")] = None,
    stages: Annotated[str, _option("A,B", "Only these and what feeds them.")] = "",
    camera: Annotated[
        Literal["front", "down"], typer.Option(help="Which way the recording's camera looks.")
    ] = "front",
    image_topic: ImageTopic = None,
    down_topic: Annotated[str | None, _option("TOPIC", "A second camera, looking down.")] = None,
    odom_topic: OdomTopic = None,
    imu_topic: ImuTopic = None,
    calibration: CalibrationFile = None,
    pilot_topic: Annotated[str | None, _option("TOPIC", "The pilot's commands.")] = None,
    truth: Annotated[str | None, _option("TOPIC|FILE", "True poses; a file is TUM.")] = None,
    truth_offset: Annotated[float, _option("S", "Added to that file's times.")] = 0.0,
    align: Annotated[
        Literal["rigid", "scale", "none"], typer.Option(help="How estimates are fitted to truth.")
    ] = "rigid",
    reference: Annotated[Path | None, _option("FILE", "The taught true track: TUM or bag.")] = None,
    gates: Annotated[Path | None, _option("FILE", "A table: x, y, z, yaw_deg, opening_m.")] = None,
    labels: Annotated[list[Path] | None, _option("PATH", "Steering or landing labels.")] = None,
    against: Annotated[Path | None, _option("RUN", "Show what differs from this run.")] = None,
    require: Annotated[list[str] | None, _option("TEST", "Such as 'hausdorff_m<=1'.")] = None,
    ros: Annotated[bool, typer.Option(help="A ROS node for each stage, or one process.")] = False,
    rate: Annotated[float, _option("TIMES", "Play no faster than this.")] = math.inf,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Run the stack on a recording, and score it. The exit status is 3 if a --require fails."""
    from drone_stack.evaluation.replay.changes import CHOICES_NAME
    from drone_stack.evaluation.replay.requirements import Requirement
    from drone_stack.evaluation.replay.run import Replay
    from drone_stack.evaluation.replay.scores import Known
    from drone_stack.evaluation.replay.truth import read_gates, read_reference, read_truth
    from drone_stack.pipeline.replay.plan import make_replay_plan
    from drone_stack.recordings.reader import open_recording

    if ros:
        from drone_stack.nodes.replay import replay_over_ros as graph
    else:
        from drone_stack.pipeline.replay.stages import replay_in_process as graph
    requirements = [Requirement.parse(text) for text in require or ()]
    if not rate > 0:
        raise DroneStackError("--rate must be above 0")
    truth_file = Path(truth) if truth and _is_file(truth) else None
    truth_topic = None if truth_file else truth
    if not math.isfinite(truth_offset) or (truth_offset and not truth_file):
        raise DroneStackError("--truth-offset is a number of seconds, for a --truth file")
    files = [source, route, mission, params, truth_file, reference, gates, against, calibration]
    check_output(out, overwrite, CHOICES_NAME, [*files, *(model or ()), *(labels or ())])

    named: dict[Any, Any] = {topics.DOWN_IMAGE: down_topic, topics.TELEOP_COMMAND: pilot_topic}
    recording = open_recording(
        source,
        image_topic,
        topics.FRONT_IMAGE if camera == "front" else topics.DOWN_IMAGE,
        odom_topic=odom_topic,
        imu_topic=imu_topic,
        more_topics=named | {topics.TRUE_ODOMETRY: truth_topic},
    )
    if calibration:
        recording.calibrate(calibration)
    names = stages.lower().replace(",", " ").replace("-", "_").split()
    plan = make_replay_plan(recording, route, mission, params, model or (), names)
    if (reference or gates) and not truth_file and topics.TRUE_ODOMETRY not in recording.topics:
        raise DroneStackError("--reference and --gates need this flight's true track: add --truth")
    known = Known(
        truth=read_truth(truth_file, truth_offset) if truth_file else None,
        reference=read_reference(reference, truth_topic) if reference else None,
        gates=read_gates(gates) if gates else (),
        align=align,
    )
    errors.print(f"Running {', '.join(plan.stages)}")
    for name, why in plan.skipped.items():
        errors.print(f"Skipping {name}: {why}")
    with progress_bars() as progress:
        replay = Replay(plan, known, labels or (), against, requirements, rate, graph)
        summary = replay.run(out, progress)
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)
        print(f"Report: {out / 'report.html'}")
    failed = [check for check in summary.get("requirements", ()) if not check["met"]]
    for check in failed:
        errors.print(f"Not met: {check['requirement']} ({check['measured']})")
    if failed:
        raise typer.Exit(NOT_MET)


def _is_file(truth: str) -> bool:
    return Path(truth).is_file() or truth.lower().endswith(TRUTH_SUFFIXES)


def _print_summary(summary: dict[str, Any]) -> None:
    scores = {k: v for k, v in summary.items() if k != "version" and not isinstance(v, list)}
    print_rows([{"score": name, "value": value} for name, value in scores.items()], as_json=False)
    for table in ("changed_choices", "changed_scores", "changes", "requirements"):
        if rows := summary.get(table):
            print(f"{table.replace('_', ' ').capitalize()}:")
            print_rows(rows[:PRINTED_CHANGES], as_json=False)
            if len(rows) > PRINTED_CHANGES:
                print(f"The report has {len(rows) - PRINTED_CHANGES} more.")
