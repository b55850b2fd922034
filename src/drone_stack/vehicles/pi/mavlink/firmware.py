"""How PX4 and ArduPilot differ."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pymavlink.dialects.v20 import ardupilotmega as mavlink

PX4_AUTO = 4  # the main mode of hold, return and land


class Mode(NamedTuple):
    reported: int  # as HEARTBEAT.custom_mode
    request: tuple[int, ...]  # MAV_CMD_DO_SET_MODE's parameters


class Failsafe(NamedTuple):
    """A parameter that must be right for the drone to come down when the Pi loses power."""

    names: tuple[str, ...]  # it may have been renamed between releases
    accepts: Callable[[float], bool]
    advice: str

    def fault(self, parameters: Mapping[str, float]) -> str:
        for name in self.names:
            if name in parameters:
                value = parameters[name]
                return "" if self.accepts(value) else f"set {name} to {self.advice}, not {value:g}"
        return f"{' or '.join(self.names)} cannot be read"


@dataclass(frozen=True)
class Firmware:
    name: str
    mode_name: str  # of the mode in which it obeys us
    guided: Mode
    land: Mode
    estimator: str  # the message with its estimator's flags
    lives_on_setpoints: bool  # it enters and keeps our mode only on a stream, and lifts off by it
    packs_integers: bool  # an integer parameter's bytes are sent in place of the float's
    failsafes: tuple[Failsafe, ...]

    def awaits_hand_over(self, mode: int) -> bool:
        """Whether a pilot needs our stream to hand over. In a failsafe, it would end that."""
        return self.lives_on_setpoints and mode >> 16 & 0xFF != PX4_AUTO


def _px4_mode(main: int, sub: int) -> Mode:
    return Mode(main << 16 | sub << 24, (mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, main, sub))


def _copter_mode(number: int) -> Mode:
    return Mode(number, (mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, number))


def _within(least: float, most: float = math.inf) -> Callable[[float], bool]:
    return lambda value: least <= value <= most


def _spares_the_pilot(options: float) -> bool:
    return options // 16 % 2 == 1


def px4(_: int) -> Firmware:
    return Firmware(
        "PX4",
        "offboard",
        guided=_px4_mode(6, 0),
        land=_px4_mode(PX4_AUTO, 6),
        estimator="ESTIMATOR_STATUS",
        lives_on_setpoints=True,
        packs_integers=True,
        failsafes=(
            Failsafe(("COM_OBL_RC_ACT",), _within(3, 4), "4 (land) or 3 (return)"),
            Failsafe(("COM_OF_LOSS_T",), _within(0, 1), "at most 1"),
            Failsafe(("COM_LOW_BAT_ACT",), _within(2, 3), "2 (land) or 3 (return)"),
        ),
    )


def ardupilot(system: int) -> Firmware:
    """It hovers when setpoints stop, and lands only when its ground station's heartbeats do."""
    return Firmware(
        "ArduPilot",
        "guided",
        guided=_copter_mode(4),
        land=_copter_mode(9),
        estimator="EKF_STATUS_REPORT",
        lives_on_setpoints=False,
        packs_integers=False,
        failsafes=(
            Failsafe(("FS_GCS_ENABLE",), _within(1), "5 (land) or 1 (return)"),
            Failsafe(
                ("MAV_GCS_SYSID", "SYSID_MYGCS"), _within(system, system), f"{system} (the Pi)"
            ),
            Failsafe(("FS_GCS_TIMEOUT",), _within(0, 5), "at most 5"),
            Failsafe(("FS_OPTIONS",), _spares_the_pilot, "include 16 (a pilot flies on)"),
            Failsafe(("GUID_TIMEOUT",), _within(0, 1), "at most 1"),
            Failsafe(("BATT_FS_LOW_ACT",), lambda act: act not in (0, 5), "1 (land) or 2 (return)"),
        ),
    )


# By HEARTBEAT.autopilot. Each takes the vehicle's system id, which the Pi shares.
FIRMWARES: dict[int, Callable[[int], Firmware]] = {
    mavlink.MAV_AUTOPILOT_PX4: px4,
    mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA: ardupilot,
}
