"""How PX4 and ArduPilot differ."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pymavlink.dialects.v20 import ardupilotmega as mavlink

PX4_AUTO = 4  # the main mode of hold (3), return (5) and land (6)
GROUND_STATION_ID = ("MAV_GCS_SYSID", "SYSID_MYGCS")
SETPOINT_TIMEOUT_S = (0.3, 1.0)  # a shorter one would run out between two of ours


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
    failsafe_modes: tuple[int, ...]  # as reported: those in which a failsafe flies it
    estimator: str  # the message with its estimator's flags
    lives_on_setpoints: bool  # it enters and keeps our mode only on a stream, and lifts off by it
    packs_integers: bool  # an integer parameter's bytes are sent in place of the float's
    failsafes: tuple[Failsafe, ...]
    watched_id: tuple[str, ...] = ()  # the parameter that says whose heartbeats it misses


def _px4_mode(main: int, sub: int) -> Mode:
    return Mode(main << 16 | sub << 24, (mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, main, sub))


def _copter_mode(number: int) -> Mode:
    return Mode(number, (mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, number))


def _within(least: float, most: float) -> Callable[[float], bool]:
    return lambda value: least <= value <= most


def _spares_the_pilot(options: float) -> bool:
    return options // 16 % 2 == 1


def _comes_down(battery_action: float) -> bool:
    """Of the others, 5 stops the motors and 7 hovers."""
    return battery_action in (1, 2, 3, 4, 6)


PX4 = Firmware(
    "PX4",
    "offboard",
    guided=_px4_mode(6, 0),
    land=_px4_mode(PX4_AUTO, 6),
    failsafe_modes=tuple(_px4_mode(PX4_AUTO, sub).reported for sub in (3, 5, 6)),
    estimator="ESTIMATOR_STATUS",
    lives_on_setpoints=True,
    packs_integers=True,
    failsafes=(
        Failsafe(("COM_OBL_RC_ACT",), _within(3, 4), "4 (land) or 3 (return)"),
        Failsafe(("COM_OF_LOSS_T",), _within(*SETPOINT_TIMEOUT_S), "0.3 to 1"),
        Failsafe(("COM_LOW_BAT_ACT",), _within(2, 3), "2 (land) or 3 (return)"),
    ),
)

# It hovers when setpoints stop, and lands only when its ground station's heartbeats do.
ARDUPILOT = Firmware(
    "ArduPilot",
    "guided",
    guided=_copter_mode(4),
    land=_copter_mode(9),
    failsafe_modes=(6, 9, 17, 21, 27),  # RTL, land, brake, smart RTL and auto RTL
    estimator="EKF_STATUS_REPORT",
    lives_on_setpoints=False,
    packs_integers=False,
    failsafes=(
        Failsafe(("FS_GCS_ENABLE",), _within(1, 6), "5 (land) or 1 (return)"),  # 7 hovers
        Failsafe(GROUND_STATION_ID, _within(1, 254), "an id for the Pi alone, such as 191"),
        Failsafe(("FS_GCS_TIMEOUT",), _within(2, 5), "2 to 5"),
        Failsafe(("FS_OPTIONS",), _spares_the_pilot, "include 16 (a pilot flies on)"),
        Failsafe(("GUID_TIMEOUT",), _within(*SETPOINT_TIMEOUT_S), "0.3 to 1"),
        Failsafe(("BATT_FS_LOW_ACT",), _comes_down, "1 (land) or 2 (return)"),
    ),
    watched_id=GROUND_STATION_ID,
)

# By HEARTBEAT.autopilot.
FIRMWARES = {mavlink.MAV_AUTOPILOT_PX4: PX4, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA: ARDUPILOT}
