import math
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import user_file
from drone_stack.core.geometry import euler_angles
from drone_stack.core.stage import Inbox
from drone_stack.vehicles.pi.driver import Pi
from drone_stack.vehicles.pi.imu.attitude import AttitudeFilter
from drone_stack.vehicles.pi.imu.bias import measured
from drone_stack.vehicles.pi.imu.chip import Chip
from drone_stack.vehicles.pi.imu.sensor import BIAS_FILE, Mpu6050
from drone_stack.vehicles.pi.stages import ImuStage

UP = np.array([0.0, 0.0, 1.0])
AT_REST = "unmoved-with-x-pointing-forward"


def polled(imu, start_s, seconds):
    samples = []
    for now in np.arange(start_s, start_s + seconds, 0.01):
        imu.poll(now)
        samples += [message.datum for message in imu.sense(now)]
    return samples


def motion(test_data, name, chip):
    """Moves the chip as recorded, and yields the times. The file's signs are its author's own."""
    rows = np.loadtxt(test_data / "mpu6050" / f"{name}.csv", delimiter=",", skiprows=1)
    # The chip sampled evenly, but its samples were stamped in bursts.
    for now, row in zip(np.linspace(0, rows[-1, 0], len(rows)), rows, strict=True):
        chip.force_g, chip.rates_deg = -row[1:4], row[4:7] * (-1, -1, 1)
        yield now


@pytest.fixture
def replay(test_data, chip, link):
    """A recorded motion's samples, after a calibration on three seconds of the one at rest."""
    with closing(Chip(1, 0x68)) as raw:
        times = zip(range(300), motion(test_data, AT_REST, chip), strict=False)
        readings = [reading for _, now in times if (reading := raw.read(now))]
    measured(readings, UP).write(user_file(BIAS_FILE))

    def samples(name):
        with closing(Mpu6050(link())) as imu:
            for now in motion(test_data, name, chip):
                imu.poll(now)
                yield from (message.datum for message in imu.sense(now))

    return lambda name: list(samples(name))


def turned_deg(angles):
    unwrapped = np.degrees(np.unwrap(angles))
    return unwrapped[-1] - unwrapped[0]


@pytest.mark.parametrize(
    ("name", "axis"),
    [("rotate-ccw-around-x-pointing-forward", 0), ("rotate-ccw-around-z-pointing-up", 2)],
)
def test_two_real_turns_are_720_degrees(replay, name, axis):
    angles = [euler_angles(imu.attitude)[axis] for imu in replay(name)]
    assert turned_deg(angles) == pytest.approx(720, rel=0.03)  # the data sheet's scale tolerance


def test_that_chip_s_gyro_reads_as_low_in_yaw_as_gravity_shows_it_to_in_roll(test_data, replay):
    def columns(name):
        return np.loadtxt(test_data / "mpu6050" / f"{name}.csv", delimiter=",", skiprows=1).T

    times, _, ay, az, gx, *_ = columns("rotate-ccw-around-x-pointing-forward")
    by_gyro = -(gx - columns(AT_REST)[4].mean()).mean() * times[-1]
    by_gravity = np.degrees(np.unwrap(np.arctan2(-ay, -az)))
    scale = by_gyro / (by_gravity[-30:].mean() - by_gravity[:30].mean())
    yaws = [euler_angles(imu.attitude)[2] for imu in replay("rotate-ccw-around-z-pointing-up")]
    assert turned_deg(yaws) / scale == pytest.approx(720, abs=3)


def test_a_real_chip_at_rest_stays_level_and_keeps_its_heading(replay):
    samples = replay(AT_REST)
    angles = np.degrees([euler_angles(imu.attitude) for imu in samples])
    assert np.abs(angles[:, :2]).max() < 0.6 and abs(angles[-1, 2]) < 5
    assert np.mean([imu.acceleration for imu in samples], 0) == pytest.approx(9.81 * UP, abs=0.05)


@pytest.mark.parametrize(
    "name",
    [
        "roll-and-tilt-at-45-90",
        "rotate-ccw-around-x-pointing-forward",
        "pan-along-x-pointing-forward",
    ],
)
def test_the_attitude_keeps_up_with_gravity_in_real_motions(replay, name):
    forces = np.array([imu.attitude @ imu.acceleration for imu in replay(name)])
    off_deg = np.degrees(np.arccos(forces[:, 2] / np.linalg.norm(forces, axis=1)))
    assert np.median(off_deg) < 4


@given(st.tuples(*[st.floats(-2, 2)] * 3), st.floats(-1, 1), st.floats(-1, 1))
def test_the_filter_follows_any_steady_turn(rates, roll, pitch):
    start, estimator = Rotation.from_euler("xyz", [roll, pitch, 0]), AttitudeFilter()
    for now in np.arange(0, 1, 0.01):
        truth = start * Rotation.from_rotvec(now * np.array(rates))
        attitude = estimator.update(now, np.array(rates), truth.inv().apply(9.81 * UP))
    assert (truth.inv() * Rotation.from_matrix(attitude)).magnitude() < math.radians(1.5)


def test_the_mounting_is_taken_out(chip, link):
    mounting = Rotation.from_euler("xyz", [180, 0, 90], degrees=True)
    body = Rotation.from_euler("xyz", [10, -20, 0], degrees=True)
    chip.force_g = (body * mounting).inv().apply(UP)
    imu = Mpu6050(link(imu_roll_deg=180, imu_yaw_deg=90))
    assert polled(imu, 0, 0.3)[-1].attitude == pytest.approx(body.as_matrix(), abs=0.01)
    chip.rates_deg = mounting.inv().apply([30, 0, 0])
    assert polled(imu, 0.3, 0.1)[-1].angular_velocity == pytest.approx([0.524, 0, 0], abs=0.01)


def test_a_failing_bus_leaves_a_reported_gap_and_no_invented_samples(chip, link):
    chip.force_g, chip.rates_deg = (0.0, 0.0, 1.0), (0.0, 0.0, 20.0)
    imu = Mpu6050(link())
    chip.failing = 0.05
    before = polled(imu, 0, 3)
    chip.failing = 1.0
    assert polled(imu, 3, 2) == []
    assert not imu.health(5).ok and "no reading for 2.0 s" in imu.health(5).message
    chip.power_on()
    chip.failing = 0.05
    after = polled(imu, 5, 3)
    assert min(len(before), len(after)) > 45
    for sample in before + after:  # asleep it reads zero, and in its first ranges four times more
        assert sample.acceleration == pytest.approx(9.81 * UP, abs=0.01)
        assert sample.angular_velocity == pytest.approx(math.radians(20) * UP, abs=0.001)
    assert "longest gap 2." in imu.health(8).message and "again 1 times" in imu.health(8).message


def test_a_calibration_is_saved_and_used_from_then_on(chip, link, monkeypatch):
    monkeypatch.setattr("drone_stack.vehicles.pi.imu.sensor.CALIBRATION_S", 0.5)
    monkeypatch.setattr("drone_stack.vehicles.pi.imu.bias.LEAST_READINGS", 5)
    chip.force_g, chip.rates_deg, said = (0.04, 0.0, 1.06), (4.5, 0.0, -1.1), []
    with closing(Pi(link(down_camera=""))) as pi:
        assert "not calibrated" in dict(pi.sense(time.time()))[topics.DIAGNOSTICS].message
        pi.calibrate(said.append, said.append)
    assert "gyro 4.5" in said[-1] and user_file(BIAS_FILE).read_text().startswith("version: 1")
    with closing(ImuStage(link())) as stage:
        sample = dict(stage.step(time.time(), Inbox()))[topics.IMU]
    assert sample.angular_velocity == pytest.approx([0, 0, 0], abs=1e-4)
    assert sample.attitude == pytest.approx(np.eye(3), abs=1e-3)


@pytest.mark.parametrize(
    ("force", "shake", "words"), [(9.81, 0.1, "was moved"), (-9.81, 0.0, "imu_roll_deg")]
)
def test_a_calibration_that_cannot_be_right_is_refused(force, shake, words):
    rates = np.random.default_rng(0).normal(0, shake, (200, 3))
    with pytest.raises(DroneStackError, match=words):
        measured([(force * UP, rate) for rate in rates], UP)


@pytest.mark.parametrize("text", ["", "version: 2\ngyro: [0, 0, 0]\naccelerometer: [0, 0, 0]"])
def test_a_bias_file_that_cannot_be_used_is_named(link, text):
    user_file(BIAS_FILE).parent.mkdir(parents=True)
    user_file(BIAS_FILE).write_text(text)
    with pytest.raises(DroneStackError, match=rf"{BIAS_FILE}.*doctor pi --calibrate"):
        Pi(link())


@pytest.mark.parametrize(
    ("settings", "identity", "words"),
    [
        ({"i2c_bus": 3}, 0x68, "raspi-config"),
        ({"i2c_address": 0x69}, 0x68, "i2cdetect"),
        ({}, 0x12, "another chip"),
    ],
)
def test_an_absent_chip_is_named_with_the_remedy(chip, link, settings, identity, words):
    chip.identity = identity
    with pytest.raises(DroneStackError, match=f"MPU6050.*{words}"):
        Pi(link(**settings))
