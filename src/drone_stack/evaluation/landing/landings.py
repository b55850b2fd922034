"""Closed-loop landings from 20 m: in the village, and over photographs laid as the ground."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import joblib
import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Status
from drone_stack.core.geometry import Array
from drone_stack.core.progress import Progress, silent
from drone_stack.core.stage import TICK_S, Message
from drone_stack.learning.landing.datasets import Pair
from drone_stack.learning.landing.labels import IGNORE, bits
from drone_stack.learning.landing.village_views import ground_of, village_centre, village_scenario
from drone_stack.navigation.landing.settings import LandingSettings
from drone_stack.navigation.landing.stage import OWN_STATE, LandingZone
from drone_stack.navigation.mission.gate import MissionSettings, gated
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.zone import circle
from drone_stack.pipeline.runner import Runner
from drone_stack.simulation.photo_ground import PhotoGround
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator

START_HEIGHT_M = 20.0
START_RADIUS_M = 20.0  # round the village's centre
WINDS = (0.0, 5.0, 10.0, 20.0)  # m/s at the peak, by seed
PERSON_GAP_M = 2.0
SHOULDERS_M = 0.3  # from a walker's middle
FORBIDDEN = (Ground.WATER, Ground.BUILDING, Ground.VEHICLE, Ground.PERSON)

Method = LandingSettings | None  # None lands straight down


@dataclass(frozen=True)
class Landing:
    seed: int
    duration_s: float
    under: tuple[int, ...] = ()  # labels beneath the drone; none if it stayed in the air
    person_m: float = math.inf  # to the nearest, at touchdown
    crashed: bool = False


def fly(simulator: Simulator, method: Method, limit_s: float) -> None:
    """Until the drone is down or time is up. Commands pass the mission's gate, as in flight."""
    drone, now = simulator.drone, 0.0
    runner = Runner([LandingZone(method)] if method else [])
    if method is None:
        drone.land()
    while drone.airborne and now < limit_s:
        flying = drone.mode == "flying"
        messages = simulator.advance(now, ("down",) if flying else ())
        state = Status(now, OWN_STATE if flying else "landing")
        for message in (*messages, Message(topics.MISSION_STATE, state)):
            runner.deliver(message)
        for message in runner.tick(now):
            if message.topic == topics.LANDING_COMMAND:
                drone.command(gated(message.datum, now, MissionSettings()))
            elif message.topic == topics.LANDING_STATUS and message.datum.state != "working":
                drone.land()
        now = round(now + TICK_S, 6)
    simulator.close()


def above_village(seed: int, walkers: int) -> Simulator:
    simulator = Simulator(village_scenario(seed, walkers, WINDS[seed % len(WINDS)]))
    rng = simulator.scenario.flight_rng("start")
    bearing, yaw = rng.uniform(0, math.tau, 2)
    offset = START_RADIUS_M * math.sqrt(rng.random()) * np.array([np.cos(bearing), np.sin(bearing)])
    start = village_centre(simulator.world) + np.append(offset, START_HEIGHT_M)
    simulator.place(start, yaw, flying=True)
    return simulator


def land_in_village(seed: int, method: Method, limit_s: float, walkers: int) -> Landing:
    simulator = above_village(seed, walkers)
    fly(simulator, method, limit_s)
    drone = simulator.drone
    if drone.airborne and not drone.contacts:
        return Landing(seed, drone.time)
    spot = drone.truth(drone.time).position[:2]
    people = (math.dist(mover.place(drone.time)[0][:2], spot) for mover in simulator.world.movers)
    touched = {*drone.contacts, *([drone.landed_on] if drone.landed_on else [])}
    under = tuple(bits(ground_of(label)) for label in touched)
    person_m = min(people, default=math.inf) - SHOULDERS_M
    return Landing(seed, drone.time, under, person_m, drone.mode == "crashed")


def land_on_photograph(
    seed: int, method: Method, limit_s: float, pair: Pair, width_m: float
) -> Landing:
    image, labels = pair.load()
    ground, scenario = PhotoGround(image, width_m), Scenario(seed=seed, wind=WINDS[1])
    simulator, rng = Simulator(scenario, ground.build(scenario)), scenario.flight_rng("start")
    start = np.append(ground.size_m * rng.random(2) * (1, -1), START_HEIGHT_M)
    simulator.place(start, rng.uniform(0, math.tau), flying=True)
    fly(simulator, method, limit_s)
    drone = simulator.drone
    if drone.airborne:
        return Landing(seed, drone.time)
    spot = drone.truth(drone.time).position[:2]

    def labels_at(radius_m: float) -> Array:
        return np.asarray(labels[ground.pixels(circle(spot, radius_m, 256))])

    feet = np.unique([labels_at(0.0), labels_at(simulator.world.airframe.radius_m)])
    radii = np.arange(0, PERSON_GAP_M, ground.pixel_m)
    person_m = next((float(r) for r in radii if bits(Ground.PERSON) in labels_at(r)), math.inf)
    return Landing(seed, drone.time, tuple(feet.tolist()), person_m, drone.mode == "crashed")


def summary(landings: Sequence[Landing], allowed: Sequence[Ground]) -> dict[str, float | str]:
    down = [landing for landing in landings if landing.under]
    kinds = {landing.seed: _kind(landing, allowed) for landing in down}
    counts = Counter(kinds.values())
    near = [landing.seed for landing in down if landing.person_m < PERSON_GAP_M]
    bad = sorted({*near, *(seed for seed, kind in kinds.items() if kind != "allowed")})
    return {
        "flights": len(landings),
        "touchdowns": len(down),
        **{kind: counts[kind] for kind in ("allowed", "other_ground", "forbidden", "unlabelled")},
        "near_person": len(near),
        "crashed": sum(landing.crashed for landing in landings),
        "median_s": float(np.median([landing.duration_s for landing in down] or [math.nan])),
        "bad_seeds": " ".join(map(str, bad[:10])) + " ..." * (len(bad) > 10),
    }


def _kind(landing: Landing, allowed: Sequence[Ground]) -> str:
    known = [label for label in landing.under if label != IGNORE]
    if any(label & ~bits(*FORBIDDEN) == 0 for label in known):
        return "forbidden"
    if landing.crashed or any(label & bits(*allowed) == 0 for label in known):
        return "other_ground"
    # A coarse label that merely might be allowed ground proves nothing.
    return "allowed" if known and all(x & ~bits(*allowed) == 0 for x in known) else "unlabelled"


def fly_all(
    flights: Sequence[Callable[[], Landing]], name: str, jobs: int, progress: Progress = silent
) -> list[Landing]:
    landings: list[Landing] = []
    tasks = (joblib.delayed(flight)() for flight in flights)
    for landing in joblib.Parallel(jobs, return_as="generator")(tasks):
        landings.append(landing)
        progress(name, len(landings) / len(flights))
    return landings
