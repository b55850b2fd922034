"""Teaching, from recordings to a ROUTE folder. A run that was stopped goes on where it was."""

import hashlib
import json
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from drone_stack.core.camera import Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import remove, written_whole
from drone_stack.core.progress import Progress, silent
from drone_stack.learning.locator.check import Check, check_route, tried_frames
from drone_stack.learning.locator.flights import with_flight
from drone_stack.learning.locator.int8 import add_int8_network
from drone_stack.learning.locator.keyframes import build_route, views_of
from drone_stack.learning.locator.landmarks import View
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.survey import Survey, survey_of
from drone_stack.learning.locator.true_track import keep_truth
from drone_stack.perception.locator import store
from drone_stack.perception.locator.locator import Locator
from drone_stack.perception.locator.network import OUTPUTS, PlaceNetwork
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import KEYFRAME_PIXELS, ideal_camera
from drone_stack.perception.model_file import Card
from drone_stack.recordings.recording import Recording
from drone_stack.recordings.shots import Shot, shots

CHECK_FILE, HISTORY_FILE, TRAINING_DIR = "check.json", "training.csv", "training"


def teach(
    first: Recording | Path,
    later: Sequence[Recording],
    out: Path,
    recipe: Recipe,
    progress: Progress = silent,
) -> Check | None:
    """`first` sets the line to fly. It may be a route's folder, whose network is then made anew.

    Returns the closing check, which needs the first recording.
    """
    work = _work_dir(out, [first, *later], recipe)
    try:
        survey = None if isinstance(first, Path) else survey_of(first, recipe.keyframe_interval_s)
        folder = _teach_in(work, first, survey, later, recipe, progress)
        if recipe.name == "default":
            add_int8_network(folder)
        check = None if isinstance(first, Path) else _check(folder, first, recipe, progress)
        keep_truth(first, survey, folder)
    except DroneStackError:
        remove(work)
        raise
    with written_whole(out) as scratch:
        shutil.copytree(folder, scratch, ignore=shutil.ignore_patterns(TRAINING_DIR))
    remove(work)
    return check


def _work_dir(out: Path, sources: Sequence[Recording | Path], recipe: Recipe) -> Path:
    """Beside `out`. What it holds is kept only if the inputs and the recipe are the same."""
    digest = hashlib.sha256(recipe.model_dump_json().encode())
    for source in sources:
        path = (source if isinstance(source, Path) else source.path).resolve()
        for file in [path, *sorted(path.rglob("*"))]:
            if file.is_file():
                digest.update(f"{file!r} {file.stat().st_size} {file.stat().st_mtime_ns}".encode())
        if isinstance(source, Recording):
            opening = next(shots(source))  # which camera was chosen, and with which calibration
            digest.update(opening.frame.image.tobytes() + repr(opening.camera).encode())
    work = out.resolve().with_name(f".{out.resolve().name}.teaching")
    mark = work / digest.hexdigest()
    if not mark.exists():
        remove(work)
        work.mkdir(parents=True)
        mark.touch()
    return work


def _teach_in(
    work: Path,
    first: Recording | Path,
    survey: Survey | None,
    later: Sequence[Recording],
    recipe: Recipe,
    progress: Progress,
) -> Path:
    """The finished route's folder. Each flight is placed with the network of those before it."""
    folder = work / "flight 0"
    if not folder.exists():
        route = (
            store.open_route(first)
            if isinstance(first, Path)
            else _keyframes(first, survey, recipe, None, progress)
        )
        with written_whole(folder) as scratch:
            store.save_route(route, scratch)
            if isinstance(first, Path) and later:
                shutil.copyfile(first / store.NETWORK, scratch / store.NETWORK)
    _train(folder, recipe, progress)
    for number, recording in enumerate(later, 1):
        locator, folder = Locator.open(folder), work / f"flight {number}"
        if not folder.exists():
            survey = survey_of(recording, recipe.keyframe_interval_s)
            flight = _keyframes(recording, survey, recipe, locator.route.camera, progress)
            with written_whole(folder) as scratch:
                store.save_route(with_flight(locator, flight, recording.path), scratch)
        _train(folder, recipe, progress)
    return folder


def _views(
    recording: Recording,
    recipe: Recipe,
    camera: Camera | None,
    needed: Callable[[Shot], bool],
    progress: Callable[[float], None],
) -> tuple[Iterator[View], Camera]:
    """The `needed` frames as `camera` sees them, or as its own does at keyframe size."""
    opening = next(shots(recording))
    height, width = opening.frame.image.shape[:2]
    lens = opening.camera or Camera.from_fov(
        width, height, math.radians(recipe.fov_deg or recording.usual_fov_deg)
    )
    camera = camera or ideal_camera(lens.scaled(width, height), KEYFRAME_PIXELS)

    def counted() -> Iterator[Shot]:
        for shot in shots(recording):
            progress(min(shot.index / (recording.frame_count or math.inf), 1))
            yield shot
        progress(1)

    return views_of(filter(needed, counted()), lens, camera), camera


def _keyframes(
    recording: Recording,
    survey: Survey | None,
    recipe: Recipe,
    camera: Camera | None,
    progress: Progress,
) -> Route:
    def in_flight(shot: Shot) -> bool:
        return survey is None or survey.covers(shot.frame.stamp)

    shown = partial(progress, f"keyframes of {recording.path.name}")
    views, camera = _views(recording, recipe, camera, in_flight, shown)
    return build_route(views, camera, survey, recording.path)


def _train(folder: Path, recipe: Recipe, progress: Progress) -> None:
    """Give the keyframes in `folder` their network, unless they have it."""
    if (folder / store.NETWORK).exists():
        return
    # Only now, so that a bad recording is refused without waiting for torch.
    from safetensors.torch import save

    from drone_stack.learning.export import Precision, export
    from drone_stack.learning.locator import train_pretrained, train_scratch

    route, work = store.open_route(folder), folder / TRAINING_DIR
    work.mkdir(exist_ok=True)
    train = train_pretrained.train if recipe.name == "default" else train_scratch.train
    trained = train(route, recipe, work, progress)
    weights = trained.reusable.state_dict()
    halved = {
        name: (w.half() if w.is_floating_point() else w).contiguous() for name, w in weights.items()
    }
    (folder / store.WEIGHTS).write_bytes(save(halved))
    shutil.copyfile(work / "history.csv", folder / HISTORY_FILE)
    card = Card(
        task="locator",
        width=trained.camera.width,
        height=trained.camera.height,
        colour="rgb",
        outputs=OUTPUTS,
        origin=f"drone-stack teach --recipe {recipe.name}",
        parameters={"keyframes": len(route.keyframes), "sigmas": trained.sigmas},
    )
    progress("export", 0)
    precision: Precision = "int8-dense" if recipe.name == "default" else "float"
    export(trained.network, card, folder / store.NETWORK, precision)
    progress("export", 1)


def _check(folder: Path, recording: Recording, recipe: Recipe, progress: Progress) -> Check:
    route = store.open_route(folder)
    tried, shown = set(tried_frames(route)), partial(progress, "checking")
    views, _ = _views(recording, recipe, route.camera, lambda shot: shot.index in tried, shown)
    check = check_route(route, PlaceNetwork(folder / store.NETWORK, route), views)
    (folder / CHECK_FILE).write_text(json.dumps(asdict(check), indent=1) + "\n")
    return check
