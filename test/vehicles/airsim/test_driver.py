"""The driver against the emulator, in real time."""

import math
import os
import signal
import socket
import threading
import time
from collections import defaultdict
from contextlib import closing

import msgpack
import numpy as np
import pytest
from emulators.process import emulator

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import heading
from drone_stack.vehicles.airsim import connecting
from drone_stack.vehicles.airsim.driver import AirSim
from drone_stack.vehicles.airsim.settings import AirSimSettings
from drone_stack.vehicles.contract import Link


class Flight:
    def __init__(self, address, **settings):
        settings = AirSimSettings(**{"takeoff_height_m": 1.0, "down_camera": None} | settings)
        self.link = Link(address, settings)
        self.vehicle, self.heard = AirSim(self.link), defaultdict(list)
        self.close = self.vehicle.close

    def until(self, condition, velocity=None, yaw_rate=0.0):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, self.vehicle.status
            now = self.link.clock()
            if velocity:
                self.vehicle.move(Command(now, np.array(velocity, float), yaw_rate))
            for topic, datum in self.vehicle.sense(now):
                self.heard[topic].append(datum)
            time.sleep(0.05)

    def until_it_is(self, status):
        self.until(lambda: self.vehicle.status == status and self.heard[topics.ODOMETRY])

    @property
    def odometry(self):
        return self.heard[topics.ODOMETRY][-1]


def test_left_is_left_and_a_driver_that_is_restarted_in_the_air_lands():
    turned = {"length": 15, "gates": "none", "upsets": {"start": (0, 0, 90)}}
    with emulator("airsim", "--dialect", "colosseum", **turned) as airsim:
        with closing(Flight(airsim.hello["address"], endurance_s=100)) as flight:
            flight.vehicle.takeoff()
            flight.until_it_is("flying")
            flight.until(lambda: flight.odometry.position[1] > 1, (0, 1, 0))
            flight.until(lambda: heading(flight.odometry.attitude) > 0.8, (0, 0, 1), 1.0)
            odometry, heard = flight.odometry, flight.heard
        with closing(Flight(airsim.hello["address"])) as heir:
            assert (heir.vehicle.status, heir.vehicle.piloted) == ("flying", False)
            heir.until(lambda: len(heir.heard[topics.ODOMETRY]) > 12)
            assert heir.odometry.velocity[2] < -0.1  # it was left in a climb
            heir.vehicle.land()
            heir.until_it_is("landed")
    # It faced the world's y, so its left is the world's -x.
    x, y, z = heard[topics.TRUE_ODOMETRY][-1].position
    assert x < -1 and odometry.position == pytest.approx([y, -x, z], abs=0.15)
    assert math.pi / 2 + 0.8 < airsim.score["yaw"] % math.tau < math.pi / 2 + 2
    assert heard[topics.IMU][-1].angular_velocity[2] == pytest.approx(1, abs=0.2)
    assert np.mean([imu.acceleration[2] for imu in heard[topics.IMU]]) == pytest.approx(9.8, abs=1)
    ranges, heights = heard[topics.RANGE], heard[topics.ODOMETRY]
    errors = [r.distance_m - o.position[2] for r, o in zip(ranges, heights, strict=False)]
    assert np.sqrt(np.mean(np.square(errors))) < 0.17  # each sample has 0.2 m of noise
    flown_s = odometry.stamp - heights[0].stamp
    assert heard[topics.BATTERY][-1].fraction == pytest.approx(1 - flown_s / 100, abs=0.015)
    assert not heard[topics.TRUE_CONTACT] and not heir.heard[topics.TRUE_CONTACT]
    assert (airsim.score["mode"], airsim.score["errors"]) == ("landed", [])
    assert airsim.score["left_alone"]  # closing in the air began AirSim's own landing
    assert not airsim.score["armed"] and not airsim.score["api_control"]


def test_a_frozen_airsim_gives_no_data_then_an_emergency_stop_and_a_reset_work():
    with (
        emulator("airsim", length=15) as airsim,
        closing(Flight(airsim.hello["address"])) as flight,
    ):
        flight.vehicle.takeoff()
        flight.until(lambda: flight.heard[topics.ODOMETRY] and flight.odometry.position[2] > 0.4)
        os.kill(airsim.hello["pid"], signal.SIGSTOP)
        try:
            time.sleep(0.3)
            flight.vehicle.sense(flight.link.clock())
            time.sleep(0.3)
            flight.vehicle.cut_motors()
            sensed = {topic for topic, _ in flight.vehicle.sense(flight.link.clock())}
        finally:
            os.kill(airsim.hello["pid"], signal.SIGCONT)
        flight.until(lambda: flight.heard[topics.TRUE_ODOMETRY][-1].position[2] < 0.1)
        connecting.reset(airsim.hello["address"], "")
    assert sensed <= {topics.DIAGNOSTICS} and flight.vehicle.status == "crashed"
    assert (airsim.score["mode"], airsim.score["armed"]) == ("landed", True)


def test_missing_parts_a_refusal_to_arm_and_an_airsim_that_quits(caplog):
    lacks = ("--without", "down", "--without", "range", "--without", "api")
    with emulator("airsim", *lacks, length=15) as airsim:
        address = airsim.hello["address"]
        with pytest.raises(DroneStackError, match=r"no camera 'nose'.*airsim_settings\.json"):
            Flight(address, front_camera="nose")
        with pytest.raises(DroneStackError, match=r"not available.*airsim_settings\.json"):
            Flight(address, vehicle="car")
        flight = Flight(address, down_camera="down")
        flight.vehicle.takeoff()
        flight.until(lambda: flight.vehicle.objection)
        assert "AllowAPIAlways" in flight.vehicle.objection and flight.vehicle.status == "landed"
    with closing(flight):
        flight.until(lambda: "is gone" in flight.vehicle.objection)
    assert not {topics.DOWN_IMAGE, topics.RANGE} & set(flight.vehicle.sensors)
    assert "no camera 'down'" in caplog.text and "no distance sensor 'range'" in caplog.text
    assert airsim.score["mode"] == "landed"


def test_a_paused_airsim_is_named(monkeypatch):
    monkeypatch.setattr(connecting, "CONNECT_S", 2.0)
    paused = pytest.raises(DroneStackError, match="is paused")
    with emulator("airsim", "--paused", length=15) as airsim, paused:
        Flight(airsim.hello["address"])


@pytest.mark.parametrize(
    ("says", "cause"),
    [
        (None, "refused"),
        (b"", "timed out"),
        (b"HTTP/1.1 400 Bad Request\r\n", "does not speak"),
        (b"\xc1", "does not speak"),
        (msgpack.packb([1, 0, None, "one"]) + msgpack.packb([1, 1, None, 7]), "not set up"),
    ],
)
def test_what_is_absent_silent_or_something_else_is_named(monkeypatch, says, cause):
    monkeypatch.setattr(connecting, "CONNECT_S", 0.5)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        address, accepted = "{}:{}".format(*server.getsockname()), []

        def answer():
            accepted.append(server.accept()[0])
            accepted[0].sendall(says)

        if says is not None:
            server.listen()
            threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(DroneStackError, match=f"AirSim at {address} .*{cause}"):
            Flight(address)


@pytest.mark.parametrize("address", ["a:b", "a:70000", "http://a:1", "[::1"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(DroneStackError, match="HOST:PORT"):
        connecting.host_and_port(address)


def test_addresses():
    given = [None, "pc", " pc:9 ", "tcp://pc:9", ":9", "[::1]:9"]
    meant = [
        ("127.0.0.1", 41451),
        ("pc", 41451),
        ("pc", 9),
        ("pc", 9),
        ("127.0.0.1", 9),
        ("::1", 9),
    ]
    assert [connecting.host_and_port(address) for address in given] == meant
