"""AirSim's replies, real and damaged, through the driver's own reading of them."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest
from emulators.airsim.wire import VERSIONS, Wire
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import topics
from drone_stack.core.data import Odometry
from drone_stack.core.geometry import heading, rotation
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.survey import survey_of
from drone_stack.learning.locator.true_track import keep_truth
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.tum import read_tum
from drone_stack.vehicles.airsim.api import Api
from drone_stack.vehicles.airsim.dialect import MALFORMED
from drone_stack.vehicles.airsim.telemetry import Telemetry

ZERO = np.zeros(3)
LOGS = ["airsim_rec.txt", "airsim_rec2.txt"]


def answering(dialect="airsim"):
    """An Api, and the replies that it gets, by method."""
    wire = Wire(dialect)
    replies = {
        "getServerVersion": VERSIONS[dialect],
        "getMultirotorState": wire.state(Odometry(0, ZERO, np.eye(3), ZERO), ZERO, 0, True),
        "getImuData": [0, None, wire.vector(), wire.vector()],
        "simGetCollisionInfo": wire.collision("Wall"),
        "getDistanceSensorData": [0, 3.0, 0.1, 60.0],
    }
    connection = SimpleNamespace(
        send=lambda method, *_: method,
        call=lambda method, *_: replies[method],
        results=lambda *methods: [replies[method] for method in methods],
    )
    return Api(connection, ""), replies


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("dialect", VERSIONS)
def test_red_is_red_and_an_empty_picture_is_none(dialect, channels):
    (api, replies), red = answering(dialect), np.full((2, 5, 3), (255, 0, 0), np.uint8)
    replies["simGetImages"] = [Wire(dialect).image("a", rgb, 0, channels) for rgb in (red, None)]
    picture, empty = api.pictures(["front", "down"])
    assert np.array_equal(picture.image, red) and empty is None


def test_the_view_is_the_projections_and_else_the_fov():
    api, replies = answering()
    for zoom, focal in ((2.0, 320), (np.nan, 160)):
        replies["simGetCameraInfo"] = {"fov": 90, "proj_mat": {"matrix": [[0, zoom]]}}
        assert api.intrinsics("front", 320, 240).fx == pytest.approx(focal)


def leaves(value):
    for index, item in enumerate(value):
        yield value, index
        if isinstance(item, list):
            yield from leaves(item)


@given(st.data(), st.none() | st.floats() | st.text() | st.binary() | st.lists(st.floats()))
def test_a_damaged_reply_is_refused_or_harmless(data, rubbish):
    api, replies = answering("colosseum")
    fields = list(leaves([reply for reply in replies.values() if isinstance(reply, list)]))
    parent, index = fields[data.draw(st.integers(0, len(fields) - 1))]
    parent[index] = rubbish
    try:
        reading = api.read("range")
    except MALFORMED:
        return
    assert np.isfinite([*reading.attitude, reading.velocity, reading.acceleration]).all()
    assert not np.isnan(reading.distance_m)


@pytest.mark.parametrize("name", LOGS)
def test_a_real_log_reads_the_same_live_as_from_its_file(test_data, name):
    """So a route that was taught from a log is flown, and scored, in the same frames."""
    path, (api, replies) = test_data / "airsim_logs" / name, answering()
    with path.open() as file:
        rows = np.array([row[1:9] for row in [*csv.reader(file, delimiter="\t")][1:]], float)
    velocities = np.gradient(rows[:, 1:4], rows[:, 0] / 1000, axis=0)
    state, telemetry, live = replies["getMultirotorState"], None, []
    for row, velocity in zip(rows.tolist(), velocities.tolist(), strict=True):
        state.update(
            timestamp=int(row[0]) * 10**6, kinematics_estimated=[row[1:4], row[4:], velocity]
        )
        reading = api.read(None)
        telemetry = telemetry or Telemetry(reading, 1200)
        telemetry.advance(reading)
        live.append(dict(telemetry.messages(0.0, False)))
    logged = [message.datum for _, message in open_recording(path).messages([topics.ODOMETRY])]
    start = rotation(yaw=heading(logged[0].attitude))
    for sent, pose in zip(live, logged, strict=True):
        assert sent[topics.TRUE_ODOMETRY].position == pytest.approx(pose.position)
        assert start @ sent[topics.ODOMETRY].attitude == pytest.approx(pose.attitude)
        moved = start @ sent[topics.ODOMETRY].position
        assert moved == pytest.approx(pose.position - logged[0].position, abs=5)  # in 1 km or more
    # A multirotor leans the way that it speeds up, which holds only if every sign is right.
    leans = np.array([sent[topics.ODOMETRY].attitude[:2, 2] for sent in live])
    moving = [sent[topics.ODOMETRY].attitude @ sent[topics.ODOMETRY].velocity for sent in live]
    gains = np.gradient(moving, rows[:, 0], axis=0)
    assert all(np.corrcoef(leans[:, axis], gains[:, axis])[0, 1] > 0.7 for axis in (0, 1))


@pytest.mark.parametrize("name", LOGS)
def test_a_real_log_gives_a_route_its_true_track(test_data, tmp_path, name):
    log = open_recording(test_data / "airsim_logs" / name)
    keep_truth(log, survey_of(log, Recipe().keyframe_interval_s), tmp_path)
    rows = np.loadtxt(test_data / "airsim_logs" / name, skiprows=1, usecols=(1, 2, 3, 4))
    stamp, east, north, up = read_tum(tmp_path / "truth.tum")[20, :4]
    assert rows[np.isclose(rows[:, 0], stamp * 1000, 0, 0.5), 1:][0] == pytest.approx(
        [north, east, -up], abs=1e-5
    )
