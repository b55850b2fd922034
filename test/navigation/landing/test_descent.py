"""The stage in a flat toy world, with a camera that sees the true classes."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Battery, Calibration, Frame, Imu, Odometry, Range, Status
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import rotation
from drone_stack.core.settings import validated
from drone_stack.core.stage import Message
from drone_stack.navigation.landing.settings import LandingSettings
from drone_stack.navigation.landing.stage import LandingZone
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.segmenter import Limits, Segmentation
from drone_stack.pipeline.runner import Runner

CAMERA = Camera.from_fov(64, 48, math.radians(90))
ROWS, COLUMNS = np.indices((48, 64))
TICK = 0.1


class Oracle:
    limits = Limits()
    fault = None
    calls = 0

    def __call__(self, image):
        self.calls += 1
        logits = 12.0 * (image[..., 0] == np.arange(len(Ground))[:, None, None])
        return Segmentation(logits.astype(np.float32), 0.4, self.fault)


@dataclass
class Toy:
    patches: list  # class, x, y, half side; on grass
    position: np.ndarray = field(default_factory=lambda: np.array([0.0, 0.0, 18.0]))
    settings: LandingSettings = field(default_factory=LandingSettings)
    walker: object = None  # time to x, y
    roof: tuple | None = None  # x, y, half side, height: felt only by the rangefinder
    drift: tuple = (0.0, 0.0, 0.0)
    battery: float = 1.0
    state: str | None = "landing_safely"
    silent: tuple = ()
    fence_x: float = math.inf
    lag_s: float = TICK
    now: float = 0.0
    yaw: float = 0.7

    def __post_init__(self):
        self.oracle = Oracle()
        self.runner = Runner([LandingZone(self.settings, self.oracle)])
        self.odometry = self.position + np.array([100.0, -50.0, 0.0])
        self.velocity, self.sent, self.track = np.zeros(3), {}, []

    def picture(self):
        scale = self.position[2] / CAMERA.fx
        ahead, left = (CAMERA.cy - ROWS) * scale, (CAMERA.cx - COLUMNS) * scale
        x = self.position[0] + ahead * math.cos(self.yaw) - left * math.sin(self.yaw)
        y = self.position[1] + ahead * math.sin(self.yaw) + left * math.cos(self.yaw)
        classes = np.full((48, 64, 3), Ground.GRASS, np.uint8)
        people = [(Ground.PERSON, *self.walker(self.now), 0.4)] if self.walker else []
        for ground, at_x, at_y, half in self.patches + people:
            classes[(abs(x - at_x) < half) & (abs(y - at_y) < half)] = ground
        return classes

    def tick(self):
        attitude, now = rotation(yaw=self.yaw), self.now
        distance = self.position[2]
        if self.roof and abs(self.position[:2] - self.roof[:2]).max() < self.roof[2]:
            distance -= self.roof[3]
        inputs = {
            topics.DOWN_IMAGE: Frame(now, self.picture()),
            topics.DOWN_INFO: Calibration(now, CAMERA),
            topics.IMU: Imu(now, attitude, np.zeros(3), np.zeros(3)),
            topics.ODOMETRY: Odometry(now, self.odometry, attitude, self.velocity),
            topics.RANGE: Range(now, distance),
            topics.BATTERY: Battery(now, self.battery),
            topics.MISSION_STATE: self.state and Status(now, self.state),
        }
        for topic, datum in inputs.items():
            if datum and topic not in self.silent:
                self.runner.deliver(Message(topic, datum))
        self.sent = dict(self.runner.tick(now))
        if topics.LANDING_COMMAND in self.sent:
            asked = self.sent[topics.LANDING_COMMAND].velocity
            self.velocity = self.velocity + (asked - self.velocity) * TICK / self.lag_s
            self.yaw += self.sent[topics.LANDING_COMMAND].yaw_rate * TICK
        step = attitude @ self.velocity * TICK
        step[0] = min(step[0], self.fence_x - self.position[0])
        self.odometry = self.odometry + step
        self.position = self.position + step + np.array(self.drift) * TICK
        self.track.append(self.position)
        self.now += TICK

    @property
    def status(self):
        return self.sent[topics.LANDING_STATUS]

    def run(self, seconds=60.0, down_to=0.0):
        for _ in range(round(seconds / TICK)):
            self.tick()
            if self.status.state != "working" or self.position[2] < down_to:
                break
        return self.status.state

    def off(self, x, y):
        return abs(self.position[:2] - (x, y)).max()


SQUARE = [(Ground.PAVED, 6, -5, 2.5)]
BENEATH = [(Ground.PAVED, 0, 0, 2.5)]


def test_lands_on_the_paving_while_odometry_drifts():
    toy = Toy(SQUARE, drift=(0.1, -0.1, 0.05))
    assert toy.run() == "done"
    assert toy.off(6, -5) < 1.5 and toy.position[2] < 0.5


def test_a_sluggish_vehicle_has_slowed_down_by_the_handover():
    toy = Toy(BENEATH, lag_s=0.55)
    assert toy.run() == "done"
    assert toy.position[2] > 0.2 and -toy.velocity[2] < 0.8


def test_climbs_straight_up_before_flying_across():
    toy = Toy(SQUARE, position=np.array([0.0, 0.0, 3.0]))
    assert toy.run() == "done"
    assert next(at for at in toy.track if math.hypot(*at[:2]) > 0.3)[2] > 16


def test_trusts_nothing_from_above_the_models_height():
    toy = Toy(BENEATH, position=np.array([0.0, 0.0, 45.0]))
    while toy.position[2] > 30:
        toy.tick()
        assert not len(toy.sent[topics.LANDING_ZONE].points)
    assert toy.run() == "done"


def test_searches_outwards():
    toy = Toy([(Ground.PAVED, 0, 27, 2.5)])
    assert toy.run() == "done"
    assert toy.off(0, 27) < 1.5


def test_stays_up_where_the_paving_is_too_small_until_the_battery_forces_it():
    toy = Toy([(Ground.WATER, 0, 0, 9), (Ground.PAVED, 0, 0, 0.7)])
    assert toy.run(20) == "working"
    assert min(at[2] for at in toy.track) > 17
    toy.battery = 0.19
    assert toy.run() == "done"
    assert toy.off(0, 0) > 10 and "last resort" in toy.status.detail


def test_diverting_takes_the_grass_beneath_without_climbing_far():
    toy = Toy([], state="diverting", position=np.array([0.0, 0.0, 2.0]))
    assert toy.run() == "done"
    assert max(at[2] for at in toy.track) < 11 and toy.off(0, 0) < 3


def test_diverting_on_a_low_battery_still_avoids_water_and_people():
    low = np.array([0.0, 0.0, 2.0])
    toy = Toy([(Ground.WATER, 0, 0, 6)], low, state="diverting", battery=0.1)
    toy.run(down_to=1)
    assert toy.off(0, 0) > 7
    toy.walker = lambda _, at=toy.position[:2]: at + 0.5
    toy.position = toy.position + np.array([0, 0, 2])
    toy.odometry = toy.odometry + np.array([0, 0, 2])
    assert toy.run(4) == "working" and toy.position[2] > 5


def test_an_abort_does_not_restart_a_descent():
    toy = Toy(BENEATH)
    toy.run(down_to=4)
    toy.state = "diverting"
    assert toy.run(4) == "done"


def test_gives_up_a_zone_beyond_the_geofence():
    toy = Toy([(Ground.PAVED, 8, 0, 2.5), (Ground.PAVED, -20, 0, 2.5)], fence_x=3)
    assert toy.run(120) == "done"
    assert toy.off(-20, 0) < 1.5


def test_the_user_may_allow_grass():
    toy = Toy([], settings=LandingSettings(surfaces="Grass"))
    assert toy.run() == "done"
    assert "last resort" not in toy.status.detail


@pytest.mark.parametrize("arrives_s", [9, 11, 13, 15])
def test_lets_someone_pass_who_will_cross_the_zone(arrives_s):
    toy = Toy(BENEATH, walker=lambda time: (1.2 * (time - arrives_s), 0.5))
    assert toy.run() == "done"
    assert 1.2 * (toy.now - arrives_s) > 3


@pytest.mark.parametrize("bearing", [0.7, 1.5, 2.3, 3.8])
def test_sees_a_brisk_walker_who_follows_the_edge_of_the_shrinking_view(bearing):
    alone = Toy(BENEATH)
    alone.run()
    touchdown_s, way = alone.now + 0.6, np.array([math.cos(bearing), math.sin(bearing)])
    toy = Toy(BENEATH, walker=lambda time: way * (2.0 + 1.5 * (touchdown_s - time)))
    assert toy.run() == "done"
    assert math.dist(toy.walker(toy.now + 0.6), toy.position[:2]) > 3


@pytest.mark.parametrize(("away_m", "leaves_s"), [(5.5, 9), (8.7, 8)])
def test_allows_for_a_walker_who_pauses_and_sets_off_unseen(away_m, leaves_s):
    def walker(time):
        return (away_m - 1.4 * max(time - leaves_s, 0), 1.4 * min(time - 3, 0))

    toy = Toy(BENEATH, walker=walker)
    assert toy.run() == "done"
    assert math.dist(walker(toy.now + 0.6), toy.position[:2]) > 3


def test_climbs_away_from_someone_who_appears_in_the_last_metres():
    toy = Toy(BENEATH)
    toy.run(down_to=3.2)
    toy.walker = lambda time: (1.0, 0.0)
    assert toy.run(20) == "working"
    assert min(at[2] for at in toy.track) > 2 and toy.position[2] > 9


def test_the_papers_rule_lands_beside_a_person_and_ours_does_not():
    for method, outcome in (("paper", "done"), ("default", "working")):
        toy = Toy(BENEATH, settings=LandingSettings(method=method), walker=lambda _: (1.8, 0))
        assert toy.run(20) == outcome


def test_gives_a_zone_up_when_a_car_parks_on_it():
    toy = Toy([*BENEATH, (Ground.PAVED, 10, 0, 2.5)])
    toy.run(down_to=9)
    toy.patches.append((Ground.VEHICLE, 0, 0, 1))
    assert toy.run() == "done"
    assert toy.off(10, 0) < 1.5


def test_steps_aside_from_a_bin_without_climbing():
    toy = Toy([(Ground.PAVED, 0, 0, 7)])
    toy.run(down_to=11)
    toy.patches.append((Ground.OBSTACLE, *toy.position[:2], 0.5))
    toy.track = []
    assert toy.run(12) == "done"
    assert max(at[2] for at in toy.track) < 11.5
    assert math.dist(toy.position[:2], toy.patches[-1][1:3]) > 1.4


def test_goes_round_for_someone_first_seen_standing_and_lands_once_they_have_settled():
    toy = Toy([(Ground.PAVED, 0, 0, 7)])
    toy.run(down_to=11)
    toy.patches.append((Ground.PERSON, toy.position[0] + 3.2, toy.position[1], 0.5))
    toy.track = []
    assert toy.run(25) == "done"
    assert min(at[2] for at in toy.track[:60]) > 9
    assert math.dist(toy.position[:2], toy.patches[-1][1:3]) > 3.4


def test_remembers_a_walker_who_fades_in_plain_view():
    toy = Toy(BENEATH, walker=lambda time: (1.2 * time - 1, 0.5) if time < 4 else (99, 99))
    toy.run(17)
    assert min(at[2] for at in toy.track) > 12


def test_looks_all_round_before_descending_but_not_for_ever():
    turning = Toy(BENEATH)
    staring = Toy(BENEATH, settings=LandingSettings(turn_rate=0))
    for toy in (turning, staring):
        assert toy.run(down_to=12) == "working" and toy.position[2] < 12
    assert turning.now + 5 < staring.now


def test_the_rangefinder_exposes_a_roof_that_looks_paved():
    toy = Toy([(Ground.PAVED, 5, 0, 2.3), (Ground.PAVED, -6, 0, 2)], roof=(5, 0, 2.3, 4))
    assert toy.run() == "done"
    assert toy.off(-6, 0) < 1.2


@pytest.mark.parametrize(
    ("topic", "word"),
    [
        (topics.RANGE, "height"),
        (topics.ODOMETRY, "odometry"),
        (topics.DOWN_IMAGE, "camera"),
        (topics.DOWN_INFO, "camera_info"),
    ],
)
def test_without_an_input_it_hovers_then_fails(topic, word):
    toy = Toy(BENEATH, silent=(topic,))
    assert toy.run() == "failed"
    assert word in toy.status.detail and toy.position[2] == 18 and toy.now > 10


def test_the_autopilots_height_serves_when_allowed():
    toy = Toy(BENEATH, settings=LandingSettings(autopilot_height=True), silent=(topics.RANGE,))
    assert toy.run() == "done"
    assert toy.position[2] < 0.5


def test_unusable_frames_pause_the_descent():
    toy = Toy(BENEATH)
    toy.run(down_to=12)
    toy.oracle.fault = "the frame is blurred"
    toy.run(3)
    assert abs(toy.velocity).max() < 1e-9 and "blurred" in toy.status.detail
    toy.oracle.fault = None
    assert toy.run() == "done"


def test_runs_no_network_in_other_states():
    toy = Toy(BENEATH, state="following")
    toy.tick()
    assert not toy.sent and not toy.oracle.calls


def test_without_a_mission_it_reports_the_zone_and_commands_nothing():
    toy = Toy(SQUARE, state=None, silent=(topics.ODOMETRY,))
    toy.tick()
    assert topics.LANDING_COMMAND not in toy.sent
    centre = rotation(yaw=toy.yaw) @ toy.sent[topics.LANDING_ZONE].points.mean(axis=0)
    assert centre == pytest.approx([6, -5, -18], abs=0.6)


def test_a_rig_without_a_height_works_in_pixels_and_with_a_stated_one_in_metres():
    silent = (topics.ODOMETRY, topics.RANGE)
    toy = Toy(SQUARE, state=None, silent=silent)
    toy.tick()
    assert toy.status.detail.endswith(" px") and not len(toy.sent[topics.LANDING_ZONE].points)
    assert (toy.sent[topics.LANDING_OVERLAY].image[..., 1] > 200).any()  # the green rim
    stated = LandingSettings(rig_height_m=18)
    toy = Toy(SQUARE, settings=stated, state=None, silent=silent)
    toy.tick()
    centre = rotation(yaw=toy.yaw) @ toy.sent[topics.LANDING_ZONE].points.mean(axis=0)
    assert centre == pytest.approx([6, -5, -18], abs=0.6) and "m ahead" in toy.status.detail
    assert Toy(SQUARE, settings=stated, silent=(topics.RANGE,)).run() == "failed"


def test_heights_that_cannot_work_are_refused():
    with pytest.raises(DroneStackError, match="check_height_m"):
        validated(LandingSettings, {"check_height_m": 25}, "settings")
    with pytest.raises(DroneStackError, match="model's 30 m"):
        LandingZone(LandingSettings(search_height_m=40), Oracle())
