"""From a frame to its landing zone, or to the reason why it has none."""

import math
from dataclasses import dataclass

import cv2

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.paper_zone import paper_zone
from drone_stack.perception.landing.segmenter import GroundSegmenter, Segmentation
from drone_stack.perception.landing.settings import ZoneSettings
from drone_stack.perception.landing.zone import Zone, zone_in_pixels, zone_on_ground

MAX_ASPECT = 2.5  # beyond it, squeezing into the network's shape distorts too much
MAX_NOT_GROUND = 0.4  # share of a frame; in a sky, single clouds can pass for concrete


@dataclass(frozen=True)
class Finding:
    segmentation: Segmentation
    zone: Zone | None
    reason: str = ""  # why there is no zone

    @property
    def in_words(self) -> str:
        if (zone := self.zone) is None:
            return f"no safe zone: {self.reason}"
        text = f"zone at pixel {zone.x:.0f}, {zone.y:.0f}, radius {zone.radius_px:.0f} px"
        if zone.centre_m is not None:
            ahead, left = zone.centre_m
            text += f"; {ahead:.1f} m ahead, {left:.1f} m left, radius {zone.radius_m:g} m"
        return text


class ZoneFinder:
    def __init__(
        self, segmenter: GroundSegmenter | None = None, settings: ZoneSettings | None = None
    ) -> None:
        self.segmenter = segmenter or GroundSegmenter()
        self.settings = settings or ZoneSettings()

    def __call__(self, image: Array, view: GroundView | None = None) -> Finding:
        """The zone in an RGB frame: in metres given a `view`, else in pixels."""
        return self.judge(self.segmenter(image), image.shape[1], image.shape[0], view)

    def judge(
        self, seen: Segmentation, width: int, height: int, view: GroundView | None = None
    ) -> Finding:
        if view and (view.camera.width, view.camera.height) != (width, height):
            size = f"{view.camera.width} x {view.camera.height}"
            raise DroneStackError(f"the camera is {size}, but the frame is {width} x {height}")
        limit = self.segmenter.limits.max_height_m
        if self.settings.method == "paper":
            off_nadir = math.acos(min(abs(view.ground_from_optical[2, 2]), 1)) if view else 0.0
            zone = paper_zone(seen, width, height, off_nadir)
        elif seen.fault:
            return Finding(seen, None, seen.fault)
        elif max(width, height) > MAX_ASPECT * min(width, height):
            return Finding(seen, None, f"the frame is a strip, longer than {MAX_ASPECT:g} to 1")
        elif cv2.mean(seen.probability([Ground.OBSTACLE]))[0] > MAX_NOT_GROUND:
            return Finding(seen, None, "the frame shows sky or clutter, not ground")
        elif view is None:
            zone = zone_in_pixels(seen, width, height, self.settings)
        elif not 0 < view.height_m <= limit:
            return Finding(seen, None, f"the model works between 0 and {limit:g} m above ground")
        else:
            zone = zone_on_ground(seen, view, self.settings)
        surfaces = " or ".join(self.settings.surfaces)
        return Finding(
            seen, zone, "" if zone else f"no {surfaces} ground is large and clear enough"
        )
