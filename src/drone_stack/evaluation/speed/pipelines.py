"""Each stage from a decoded frame to its result: ours, the paper's and the peers'."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core.data import Pose
from drone_stack.core.geometry import Array, heading, tilt_of
from drone_stack.evaluation.speed.cruise import GROUND_HEIGHT_M, Cruise, Moment, route_folder
from drone_stack.navigation.steering.stage import SALIENCY_WIDTH
from drone_stack.perception.denoiser import denoise, denoise_for_networks
from drone_stack.perception.landing.finder import ZoneFinder
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.segmenter import GroundSegmenter
from drone_stack.perception.landing.settings import ZoneSettings
from drone_stack.perception.locator.aligner import Sight
from drone_stack.perception.locator.locator import Locator
from drone_stack.perception.model_file import Model
from drone_stack.perception.steering.model import SteeringModel
from drone_stack.perception.steering.saliency import heat_map


@dataclass(frozen=True)
class Pipeline:
    moments: Iterator[Moment]
    finish: Callable[[Array, Moment], Any]  # None where it finds nothing
    clean: Callable[[Array], Array] = lambda image: image
    has_parts: bool = True  # whether its network is a `Model`, which can be timed apart


MakePipeline = Callable[[Cruise, int], Pipeline]  # for so many threads


def _denoiser(clean: Callable[[Array], Array], cruise: Cruise, threads: int) -> Pipeline:
    return Pipeline(cruise.ahead(), lambda image, _: image, clean)


def _scipy_wiener(image: Array) -> Array:
    import scipy.signal  # takes a second

    with np.errstate(all="ignore"):  # it divides by the variance of flat windows, and mends that
        planes = [scipy.signal.wiener(plane.astype(float), 3) for plane in image.transpose(2, 0, 1)]
    return np.dstack(planes).astype(np.uint8)


def _locator(cruise: Cruise, threads: int) -> Pipeline:
    locator = Locator.open(route_folder(), threads=threads)

    def locate(image: Array, moment: Moment) -> int | None:
        odometry = moment.odometry
        sight = Sight.of(image, cruise.camera, tilt_of(odometry.attitude))
        pose = Pose(odometry.stamp, odometry.position, heading(odometry.attitude))
        return locator.locate(odometry.stamp, sight, pose).keyframe

    return Pipeline(cruise.ahead(), locate, denoise_for_networks)


def _paper_locator(path: Path, cruise: Cruise, threads: int) -> Pipeline:
    network = Model(path, "locator", threads)
    return Pipeline(cruise.ahead(), lambda image, _: network(image))


def _steering(cruise: Cruise, threads: int) -> Pipeline:
    judge = SteeringModel(threads=threads)
    height = round(SALIENCY_WIDTH * cruise.camera.height / cruise.camera.width)

    def explained(image: Array, _: Moment) -> Array:
        return heat_map(judge(image).saliency["collision"], SALIENCY_WIDTH, height)

    return Pipeline(cruise.ahead(), explained)


def _paper_steering(path: Path, cruise: Cruise, threads: int) -> Pipeline:
    judge = SteeringModel(path, threads)
    return Pipeline(cruise.ahead(), lambda image, _: judge(image))


def peer_steering(path: Path, cruise: Cruise, threads: int) -> Pipeline:
    from drone_stack.evaluation.steering.peers import PeerNetwork  # needs the train extra

    judge = PeerNetwork(path)
    return Pipeline(cruise.ahead(), lambda image, _: judge(image), has_parts=False)


def _landing(settings: ZoneSettings, path: Path | None, cruise: Cruise, threads: int) -> Pipeline:
    finder = ZoneFinder(GroundSegmenter(path, threads), settings)

    def zone(image: Array, _: Moment) -> Any:
        return finder(image, GroundView.from_angles(cruise.down_camera, GROUND_HEIGHT_M)).zone

    return Pipeline(cruise.below(), zone)


OURS: dict[str, MakePipeline] = {
    "denoiser": partial(_denoiser, denoise),
    "locator": _locator,
    "steering": _steering,
    "landing_zone": partial(_landing, ZoneSettings(), None),
}
PAPER_DENOISER: MakePipeline = partial(_denoiser, _scipy_wiener)
PAPERS: dict[str, Callable[[Path, Cruise, int], Pipeline]] = {  # given the network's file
    "locator": _paper_locator,
    "steering": _paper_steering,
    "landing_zone": partial(_landing, ZoneSettings(method="paper")),
}
