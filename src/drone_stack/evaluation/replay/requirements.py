"""Thresholds such as `hausdorff_m<=1`, and the names that they may use."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.evaluation.replay.pace import LATENCIES
from drone_stack.perception.landing.classes import NAMES
from drone_stack.pipeline.replay.plan import STAGES
from drone_stack.recordings.tables import number

OPERATORS = {
    **{"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, ">": operator.gt, "=": operator.eq},
}
FORM = re.compile(rf"\s*(\w+)\s*({'|'.join(OPERATORS)})\s*(\S+)\s*")
OUTCOMES = ("completed", "aborted", "crashed")
_CLASS_SCORES = "frames accuracy macro_f1 weighted_f1 majority_accuracy majority_macro_f1"
_LANDING_SCORES = "frames zone_offered zone_touches_hazard zone_touches_person accuracy"
SCORES = {
    *("outcome", "duration_s", "distance_m", "contacts", "changed_ticks", "times_real_time"),
    *("frames", "frames_played", "frames_dropped", "frame_rate_hz", "longest_gap_s"),
    *("lost_share", "blocked_share", "zone_share", "poses_compared", "off_route_error_rms_m"),
    *("position_rms_m", "position_max_m", "heading_rms_rad", "heading_max_rad"),
    *("hausdorff_m", "cross_track_rms_m", "mean_speed", "gates_passed", "gates_total"),
    *("pilot_ticks", "pilot_turn_agreement", "pilot_turn_majority", "pilot_yaw_rate_correlation"),
    *("pilot_yaw_rate_rms", "pilot_yaw_rate_max", "pilot_velocity_rms", "pilot_velocity_max"),
    *("yaw_mae_rad_s", "yaw_rmse_rad_s", "collision_auc", "landing_person_recall"),
    *(f"{task}_{name}" for task in ("steering", "collision") for name in _CLASS_SCORES.split()),
    *(f"landing_{name}" for name in _LANDING_SCORES.split()),
    *(f"landing_iou_{name}" for name in NAMES),
    *(f"{stage}_{name}" for stage in STAGES for name in LATENCIES),
}


@dataclass(frozen=True)
class Requirement:
    name: str
    comparison: str
    bound: float | str  # a number, an outcome or another score's name

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        if (parts := FORM.fullmatch(text.lower())) is None:
            raise DroneStackError(
                f"--require '{text}' is not like 'hausdorff_m<=1': put it in quotes for the shell"
            )
        name, comparison, bound = parts.groups()
        if name not in SCORES:
            raise DroneStackError(f"--require: {unknown_name('score', name, SCORES)}")
        if name == "outcome":
            if bound not in OUTCOMES or comparison not in ("=", "==", "!="):
                raise DroneStackError(f"--require: outcome is == or != {' or '.join(OUTCOMES)}")
            return cls(name, comparison, bound)
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", bound):
            raise DroneStackError(f"--require '{text}': write {bound} without the comma")
        is_score = bound in SCORES - {"outcome"}
        return cls(name, comparison, bound if is_score else number(bound, f"--require '{text}'"))

    def check(self, scores: Mapping[str, Any]) -> dict[str, Any]:
        """A score that this replay could not measure fails."""
        value = scores.get(self.name)
        bound = scores.get(str(self.bound)) if self.bound in SCORES else self.bound
        met = value is not None and bound is not None and OPERATORS[self.comparison](value, bound)
        shown = f"{self.bound:g}" if isinstance(self.bound, float) else self.bound
        return {
            "requirement": f"{self.name} {self.comparison} {shown}",
            "measured": "not measured" if value is None else value,
            "met": bool(met),
        }
