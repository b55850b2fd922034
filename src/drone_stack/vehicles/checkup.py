"""What a connected vehicle's sensors say, for `doctor`."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from drone_stack.core import topics
from drone_stack.core.clock import Clock
from drone_stack.core.data import Battery, Calibration, Diagnostic, Range
from drone_stack.core.stage import TICK_S
from drone_stack.vehicles.contract import Vehicle

LISTEN_S = 2.0
# These speak only when something has happened, or once the vehicle is in the air.
OCCASIONAL = (topics.DIAGNOSTICS, topics.TRUE_CONTACT, topics.RANGE)


class Finding(NamedTuple):
    verdict: Literal["ok", "absent", "FAILED"]  # what is absent is not needed by everyone
    subject: str
    text: str


def sensor_findings(vehicle: Vehicle, clock: Clock) -> Iterator[Finding]:
    counts: Counter[topics.Topic[Any]] = Counter()
    newest, health, started = {}, {}, clock()
    list(vehicle.sense(started))  # what has piled up would flatter the rates
    while (now := clock()) - started < LISTEN_S:
        for topic, datum in vehicle.sense(now):
            counts[topic] += 1
            newest[topic] = datum
            if isinstance(datum, Diagnostic):
                health[datum.source] = datum
        time.sleep(TICK_S)
    # A vehicle with one video link shows one camera at a time.
    sees = any(counts[image] for image, _ in topics.CAMERAS.values())
    resting = (*OCCASIONAL, *(topics.CAMERAS["down"] if sees else ()))
    for topic in vehicle.sensors:
        if topic is topics.DIAGNOSTICS:
            for part in health.values():
                yield Finding("ok" if part.ok else "FAILED", part.source, part.message)
        elif counts[topic]:
            rate = f"{counts[topic] / LISTEN_S:.0f} Hz"
            yield Finding("ok", topic.name, ", ".join([rate, *_reading(newest[topic])]))
        elif topic not in resting:
            yield Finding("FAILED", topic.name, f"nothing came in {LISTEN_S:g} s")
    for name, (image, _) in topics.CAMERAS.items():
        if image not in vehicle.sensors:
            yield Finding("absent", f"{name} camera", "this vehicle has none")
    if topics.ODOMETRY not in vehicle.sensors:
        yield Finding("absent", "autopilot", "without one it can show landing zones, but not fly")
    elif vehicle.objection:
        yield Finding("FAILED", "take-off", vehicle.objection)
    else:
        yield Finding("ok", "take-off", f"no objection; the vehicle is {vehicle.status}")


def _reading(datum: object) -> list[str]:
    match datum:
        case Battery(fraction=fraction):
            return [f"{fraction:.0%}"]
        case Range(distance_m=distance_m):
            return [f"{distance_m:.2f} m"]
        case Calibration(camera=camera):
            view = math.degrees(camera.horizontal_fov_rad)
            return [f"{camera.width} x {camera.height}", f"{view:.0f}° wide"]
    return []
