"""Every method of the route benchmark: what it is taught with, and how it flies."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from drone_stack.core import topics
from drone_stack.core.stage import Stage
from drone_stack.evaluation.route.correlation import CorrelationRepeat, CorrelationStage, Gains
from drone_stack.evaluation.route.pose_baselines import NetworkAlone, PoseAsFix
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.perception.locator import store
from drone_stack.perception.locator.locator import Locator
from drone_stack.perception.locator.network import PlaceNetwork
from drone_stack.perception.locator.stage import LocatorStage
from drone_stack.pipeline.settings import Settings

RANGES_FILE = "ranges.npy"
# A quarter of the width at 96², as two cores allow. Ours learns from 9,000 views of 750 m.
SCRATCH = {"size": 96, "width": 0.25, "samples": 60_000, "bin_m": 3.0, "labels": "route"}


def _ours(folder: Path, settings: Settings) -> Stage:
    return LocatorStage(Locator.open(folder, settings.locator))


def _network_alone(folder: Path, settings: Settings) -> Stage:
    route = store.open_route(folder)
    return LocatorStage(NetworkAlone(route, PlaceNetwork(folder / store.NETWORK, route)))


def _correlation(folder: Path, settings: Settings) -> Stage:
    ranges = np.load(folder / RANGES_FILE)
    return CorrelationStage(CorrelationRepeat(store.open_route(folder), ranges, Gains()))


def _odometry(folder: Path, settings: Settings) -> Stage:
    return PoseAsFix(store.open_route(folder), topics.ODOMETRY)


def _truth(folder: Path, settings: Settings) -> Stage:
    return PoseAsFix(store.open_route(folder), topics.TRUE_ODOMETRY)


@dataclass(frozen=True)
class Method:
    locator: Callable[[Path, Settings], Stage] | None  # None: ILC+PD, which replaces guidance too
    poses: Literal["mapped", "odometry", "true"] = "mapped"  # of its keyframes
    recipe: Recipe | None = None  # of its network, if it has one
    sees: bool = True
    changes: dict[str, Any] = field(default_factory=dict)  # to the settings

    @property
    def privileged(self) -> bool:
        return self.poses == "true"

    @property
    def slow_to_teach(self) -> bool:
        return self.recipe is not None and self.recipe.name != "default"


def _scratch(changes: dict[str, Any], **choices: Any) -> Method:
    # Their errors are metres, so they get time to find the route again, and room to stray.
    patient = {"lost_after_s": 10.0, "corridor_m": 30.0, "max_sigma": 100.0} | changes.get(
        "guidance", {}
    )
    recipe = Recipe.model_validate(SCRATCH | choices)
    return Method(_network_alone, "true", recipe, changes=changes | {"guidance": patient})


_NO_DENOISER = {"denoiser": {"enabled": False}}
_PLAIN_LAW = {"guidance": {"law": "nlgl"}}
_NO_LANDMARKS = {"locator": {"align": False}, "guidance": {"max_sigma": 1.0}}

METHODS = {
    "ours": Method(_ours, recipe=Recipe()),
    "correlation": Method(_correlation, "odometry"),
    "odometry": Method(_odometry, "odometry", sees=False),
    "w-mobilenet": _scratch({}, name="paper", labels="world"),
    "w-mobilenet-along": _scratch({}, name="paper", samples=90_000),
    "mobilenet-x": _scratch(_NO_DENOISER | _PLAIN_LAW, name="mobilenet-x", loss="mae"),
    "mtrl": _scratch(_NO_DENOISER | _PLAIN_LAW, name="mtrl", loss="mae"),
    "ilc-pd": Method(None, "true", sees=False),
    "true-position": Method(_truth, "true", sees=False),
}
# Landmarks hide what the network does, so its ablations fly without them.
ABLATIONS = {
    "ours": METHODS["ours"],
    "no-denoiser": Method(_ours, recipe=Recipe(), changes=_NO_DENOISER),
    "plain-nlgl": Method(_ours, recipe=Recipe(), changes=_PLAIN_LAW),
    "no-side-views": Method(_ours, recipe=Recipe(side_views=False)),
    "network": Method(_ours, recipe=Recipe(), changes=_NO_LANDMARKS),
    "network-no-denoiser": Method(_ours, recipe=Recipe(), changes=_NO_LANDMARKS | _NO_DENOISER),
    "network-no-side-views": Method(_ours, recipe=Recipe(side_views=False), changes=_NO_LANDMARKS),
    **{
        f"network-{loss}": Method(_ours, recipe=Recipe(loss=loss), changes=_NO_LANDMARKS)
        for loss in ("adwl", "mse", "msle", "mbe")
    },
}
ALL_METHODS = METHODS | ABLATIONS
