"""Whole flights against the emulated firmware, in simulated time."""

import math
from functools import partial

import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import heading
from drone_stack.core.stage import Inbox
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.stage import VehicleStage
from drone_stack.vehicles.tello.flight import Flight
from drone_stack.vehicles.tello.settings import TelloSettings
from drone_stack.vehicles.tello.state import State
from drone_stack.vehicles.tello.traits import Traits, traits_file

STOP = "rc 0 0 0 0"


def run(bench, seconds, velocity=None, yaw_rate=0.0):
    """The newest datum of each topic."""
    newest = {}
    for _ in range(round(seconds * 10)):
        if velocity is not None:
            bench.tello.move(Command(bench.clock(), np.array(velocity, float), yaw_rate))
        bench.wait()
        bench.wait()
        newest |= dict(bench.tello.sense(bench.clock()))
    return newest


def flying(bench):
    bench.tello.takeoff()
    run(bench, 3)
    assert bench.tello.status == "flying"
    return bench


def truth(bench):
    return bench.simulator.drone.truth(bench.clock())


def drifting(obey, drift, command):
    obey(Command(command.stamp, command.velocity + drift, command.yaw_rate))


CONVENTIONS = {
    "world": ((), {}),
    "negative": (("--signs", -1, -1, 1), {"velocity_signs": (-1, -1, 1)}),
    "body": (("--frame", "body"), {"velocity_frame": "body"}),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_odometry_follows_a_flight_at_yaw_90(on_bench, calibrated, convention):
    options, traits = CONVENTIONS[convention]
    calibrated(**traits)
    bench = flying(on_bench("--card", "--yaw", 90, *options))
    run(bench, 2, (0, 0, 0), yaw_rate=0.8)
    before, start = run(bench, 2, (0, 0, 0))[topics.ODOMETRY], truth(bench)
    after = run(bench, 5, (0.7, 0, 0))[topics.ODOMETRY]
    assert heading(after.attitude) == pytest.approx(heading(truth(bench).attitude), abs=0.05)
    assert heading(after.attitude) > 1.2  # left is left
    assert after.velocity == pytest.approx([0.7, 0, 0], abs=0.15)
    flown = truth(bench).position - start.position
    assert after.position - before.position == pytest.approx(flown, abs=0.7)  # it drifts 0.1 m/s
    assert not bench.tello.objection


@pytest.mark.parametrize("convention", ["negative", "body"])
def test_a_wrong_sign_or_frame_is_noticed(on_bench, calibrated, convention):
    calibrated()
    bench = flying(on_bench("--card", "--yaw", 90, *CONVENTIONS[convention][0]))
    run(bench, 2.5, (0, 0.4, 0))
    sensed = run(bench, 1, (0, 0, 0))
    assert topics.ODOMETRY not in sensed
    assert not sensed[topics.DIAGNOSTICS].ok
    assert "sign or frame" in sensed[topics.DIAGNOSTICS].message
    assert "--calibrate" in bench.tello.objection


def test_reversing_raises_no_alarm(on_bench, calibrated):
    calibrated()
    bench = flying(on_bench("--card"))
    for way, seconds in zip([1, -1] * 4, [2, 2, 1.3, 1.3, 0.5, 0.5, 1, 1], strict=True):
        run(bench, seconds, (0, 0.8 * way, 0))
    assert not bench.tello.objection


def test_only_autonomous_flight_needs_a_calibration(on_bench):
    bench = on_bench("--card", autonomous=True)
    assert "doctor tello --calibrate" in bench.tello.objection
    bench.tello.takeoff()
    assert "takeoff" not in bench.commands()
    flying(on_bench("--card"))


def test_a_hung_caller_is_stopped_and_then_left_to_the_tello(on_bench):
    bench = flying(on_bench("--card"))
    run(bench, 1, (0, 0.5, 0))
    hung_at = bench.clock()
    for _ in range(400):
        bench.wait()
    assert set(bench.commands(since=hung_at)) == {STOP}
    assert min(at for at, _ in bench.firmware.heard if at > hung_at) <= hung_at + 0.5
    assert bench.simulator.drone.mode == "landed"


def test_a_hover_without_commands_is_kept_alive(on_bench):
    bench = flying(on_bench("--card"))
    run(bench, 4)
    assert np.diff([at for at, _ in bench.firmware.heard] + [bench.clock()])[-3:].max() < 1.5


def test_a_restarted_driver_centres_the_sticks_first_and_lands(on_bench):
    bench = flying(on_bench("--card"))
    run(bench, 1, (0, 0.5, 0))
    bench.wait()
    killed_at = bench.clock()
    on_bench(bench=bench)
    assert bench.commands(killed_at)[0] == STOP
    assert bench.tello.status in ("taking_off", "flying")
    assert bench.clock() - killed_at < 1.7
    VehicleStage(bench.tello, VehicleSettings()).step(bench.clock(), Inbox())
    run(bench, 5)
    assert bench.tello.status == bench.simulator.drone.mode == "landed"
    assert "takeoff" not in bench.commands(killed_at)


def test_closing_lands_even_a_take_off_that_has_not_shown(on_bench):
    bench = on_bench("--card")
    bench.tello.takeoff()
    bench.tello.close()
    assert bench.clock() > 3 and bench.simulator.drone.landed_on == "floor"


def test_a_lost_emergency_is_repeated_before_closing(on_bench):
    bench = flying(on_bench("--card"))
    bench.connected = False
    bench.tello.cut_motors()
    bench.connected = True
    bench.tello.close()
    assert bench.simulator.drone.mode == "crashed" and "land" not in bench.commands()


def test_a_silent_link_gives_no_data_and_no_false_landing(on_bench):
    bench = flying(on_bench("--card"))
    bench.connected = False
    sensed = run(bench, 3, (0, 0, 0))
    assert list(sensed) == [topics.DIAGNOSTICS] and not sensed[topics.DIAGNOSTICS].ok
    bench.connected = True
    assert topics.ODOMETRY in run(bench, 0.1) and bench.tello.status == "flying"


def states(flight, ranges_m, motor_s, period_s=0.1, roll=0.0):
    for range_m, seconds in zip(ranges_m, motor_s, strict=True):
        stamp = (flight.state.stamp if flight.state else 0) + period_s
        flight.hear_state(State(stamp, roll, 0, 0, np.zeros(3), range_m, 0.8, seconds))
    return flight.status


def test_neither_carrying_nor_skimming_a_table_fools_the_status():
    flight = Flight(lambda _: None)
    assert states(flight, [1.0] * 50, [7] * 50) == "landed"
    assert states(flight, [1.0] * 20, np.arange(80, 100) // 10) == "flying"
    assert states(flight, [0.1] * 30, np.arange(100, 130) // 10) == "flying"
    assert states(flight, [1.0], [12], period_s=3.0) == "flying"  # held up on its way
    assert states(flight, [math.inf] * 20, [12] * 20, roll=math.pi) == "crashed"


def test_takeoff_is_sent_again_only_if_the_motors_never_started():
    sent = []
    flight = Flight(sent.append)
    for motor_s in ([0] * 40, np.arange(40) // 10):
        flight.takeoff(flight.state.stamp if flight.state else 0)
        assert states(flight, [0.1] * 40, motor_s) == "landed"
    flight.takeoff(flight.state.stamp)
    assert sent == ["takeoff"] * 2


def test_it_keeps_its_height_though_its_own_velocities_drift(on_bench, calibrated):
    calibrated()
    bench = on_bench("--card", autonomous=True)
    sinking = np.array([0, 0, -0.1])
    bench.simulator.drone.command = partial(drifting, bench.simulator.drone.command, sinking)
    run(flying(bench), 3, (0, 0, 0.3))
    run(bench, 5, (0, 0, 0))
    before = truth(bench).position[2]
    run(bench, 15, (0, 0, 0))
    assert truth(bench).position[2] == pytest.approx(before, abs=0.3)


def test_down_frames_come_only_while_wanted_and_nose_up(on_bench):
    bench = flying(on_bench("--edu"))
    assert topics.DOWN_IMAGE in bench.tello.sensors
    run(bench, 2, (0, 0, 0.4))
    run(bench, 2, (0.6, 0, 0))  # to just before the first gate
    bench.filming = True
    bench.tello.look("down")
    sensed = run(bench, 1.2, (0, 0, 0))
    assert topics.FRONT_IMAGE not in sensed
    frame, camera = sensed[topics.DOWN_IMAGE], sensed[topics.DOWN_INFO].camera
    assert frame.image.shape == (camera.height, camera.width, 3) == (320, 240, 3)
    likeness = [
        np.corrcoef(turned.ravel(), bench.ground_at(frame.stamp).ravel())[0, 1]
        for turned in (frame.image[..., 0], frame.image[::-1, ::-1, 0])
    ]
    assert likeness[0] > max(0.7, likeness[1] + 0.2)
    bench.tello.look("front")
    sensed = run(bench, 1.2, (0, 0, 0))
    assert topics.DOWN_IMAGE not in sensed and topics.FRONT_IMAGE in sensed


def test_the_hop_measures_an_unusual_tello(on_bench):
    unusual = ("--frame", "body", "--signs", -1, 1, -1, "--yaw-sign", -1, "--yaw", 0)
    bench = on_bench(*unusual, "--video-delay", 0.35, "--full-speed", 0.7, "--full-turn", 70)
    bench.simulator.place(np.zeros(3), 0.0)

    def say(line):
        bench.filming = "video" in line

    bench.tello.calibrate(say, confirm=lambda _: None)
    traits, drone = Traits.read(traits_file(TelloSettings())), bench.simulator.drone
    assert (drone.mode, drone.contacts) == ("landed", [])
    assert (traits.velocity_frame, traits.velocity_signs) == ("body", (-1, 1, -1))
    assert traits.yaw_sign == -1
    assert traits.video_delay_s == pytest.approx(0.35, abs=0.04)
    assert traits.full_yaw_rate == pytest.approx(math.radians(70), rel=0.05)
    assert (traits.full_speed, traits.full_climb) == pytest.approx((0.7, 0.7), rel=0.25)
    assert traits.speed_scale == pytest.approx(1 / 0.7, rel=0.2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--refuse", "error No valid imu"), "No valid imu.*light"), ((), "too little video")],
)
def test_a_failed_hop_lands_and_saves_nothing(on_bench, options, cause):
    bench = on_bench("--card", *options)
    with pytest.raises(DroneStackError, match=cause):
        bench.tello.calibrate(lambda _: None, lambda _: None)
    assert bench.simulator.drone.mode == "landed"
    assert not traits_file(TelloSettings()).exists()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [("version: 1", "version: 2", "version"), ("world", "wold", "velocity_frame")],
)
def test_a_bad_calibration_file_names_its_key(calibrated, old, new, named):
    calibrated()
    file = traits_file(TelloSettings())
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(DroneStackError, match=f"{named}.*--calibrate"):
        Traits.read(file)
