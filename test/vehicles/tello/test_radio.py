"""The driver and the real library, against the emulator's process over loopback."""

import json
import socket
import time
from contextlib import closing, contextmanager

import numpy as np
import psutil
import pytest
from emulators.process import drone_stack, emulator
from emulators.tello.camera import RED, card_number

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Inbox
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.stage import VehicleStage
from drone_stack.vehicles.tello import session
from drone_stack.vehicles.tello.driver import Tello
from drone_stack.vehicles.tello.radio import parse_address
from drone_stack.vehicles.tello.settings import TelloSettings

STOP = "rc 0 0 0 0"


def link_to(running):
    return Link(running.hello["address"], TelloSettings(**running.hello["tello"]))


@contextmanager
def connected(*options):
    with emulator("tello", "--card", *options, world="hall") as running:
        link = link_to(running)
        with closing(Tello(link)) as running.tello:
            running.clock = link.clock
            yield running


def sense_until(running, done, period_s=0.1):
    deadline = time.monotonic() + 20
    while not done(sensed := dict(running.tello.sense(running.clock()))):
        assert time.monotonic() < deadline
        time.sleep(period_s)
    return sensed


def heard(running):
    return [text for _, text in running.score["heard"]]


def bound():
    port = socket.socket(type=socket.SOCK_DGRAM)
    port.bind(("127.0.0.1", 0))
    return port


def free_ports():
    with bound() as state, bound() as video:
        numbers = {"state_port": state.getsockname()[1], "video_port": video.getsockname()[1]}
    return {"reply_port": 0, **numbers}


def params(folder, ports, **sections):
    (folder / "ports.yaml").write_text(json.dumps({"tello": ports, **sections}))
    return "--params", folder / "ports.yaml"


@pytest.mark.parametrize("typed", ["", "tello.local", "127.0.0.1:x", "127.0.0.1:0", "::1"])
def test_only_a_number_is_an_address(typed):
    with pytest.raises(DroneStackError, match="IP number"):
        parse_address(typed)


def test_an_absent_tello_is_named_and_frees_its_ports(monkeypatch):
    monkeypatch.setattr(session, "ANSWER_S", 0.1)
    settings = TelloSettings(**free_ports())
    with bound() as deaf:
        for _ in range(2):
            with pytest.raises(DroneStackError, match=r"Tello at 127.* does not answer.*Wi-Fi"):
                Tello(Link("{}:{}".format(*deaf.getsockname()), settings))
        assert deaf.recv(100).decode() == STOP


def test_a_busy_port_is_named(tmp_path):
    with bound() as deaf, bound() as held:
        number = held.getsockname()[1]
        ports = params(tmp_path, free_ports() | {"state_port": number})
        address = "{}:{}".format(*deaf.getsockname())
        result = drone_stack("doctor", "tello", "--calibrate", "--address", address, *ports)
    assert result.returncode == 1
    assert f"state port, UDP {number}, is busy" in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("what", ["state", "video"])
def test_a_blocked_port_is_named_with_the_firewall(what, monkeypatch):
    monkeypatch.setattr(session, "CONNECT_S", 1.5)
    with emulator("tello", "--card", f"--no-{what}", world="hall") as running:
        started, number = time.monotonic(), running.hello["tello"][f"{what}_port"]
        with pytest.raises(DroneStackError, match=f"{what} port, UDP {number}.*firewall"):
            Tello(link_to(running))
        assert time.monotonic() - started < 7
    assert "takeoff" not in heard(running)


def test_a_standard_tello_with_a_flat_battery_on_a_bad_link():
    before = set(psutil.Process().net_connections("udp"))
    with connected("--battery", 8, "--loss", 0.02, "--noise") as running:
        tello, frames = running.tello, []
        opened = set(psutil.Process().net_connections("udp")) - before
        assert [port.laddr.ip for port in opened] == ["127.0.0.1"] * 3
        assert "battery is at 8%" in tello.objection
        tello.takeoff()
        tello.look("down")

        def collect(sensed):
            assert topics.DOWN_IMAGE not in sensed and topics.DOWN_INFO not in sensed
            if frame := sensed.get(topics.FRONT_IMAGE):
                frames.append((time.monotonic(), frame.image))
            return len(frames) >= 15

        sense_until(running, collect, period_s=0.2)
        health = sense_until(running, lambda sensed: topics.DIAGNOSTICS in sensed)
        assert "no down camera" in health[topics.DIAGNOSTICS].message
        assert topics.DOWN_IMAGE not in tello.sensors
    assert "takeoff" not in heard(running)
    for _, image in frames:
        assert np.median(image[40:], axis=(0, 1)) == pytest.approx(RED, abs=30)
    # Read at 5 Hz, a queue would be seconds behind by now. A lost datagram can spoil a number.
    sent_at = running.score["frames_sent_at"]
    ages = [seen - sent_at.get(str(card_number(image)), 0) for seen, image in frames]
    assert 0 < min(ages[-7:]) < 0.25


def test_sticks_stop_and_a_dropped_land_is_repeated():
    with connected("--late-ok") as running:
        tello, clock, inbox = running.tello, running.clock, Inbox()
        stage = VehicleStage(tello, VehicleSettings(land_after_s=0.6))
        tello.takeoff()
        sense_until(running, lambda _: tello.status == "taking_off")
        sense_until(running, lambda _: tello.status == "flying")  # with no `ok` yet
        tello.move(Command(clock(), np.array([0.48, 0, 0])))
        tello.move(Command(clock()))
        inbox.put(topics.COMMAND, Command(clock(), np.array([0.24, 0, 0])))  # and then silence
        sense_until(running, lambda _: stage.obey(clock(), inbox) or tello.status == "landed")
    said = heard(running)
    assert said[said.index("rc 0 50 0 0") + 1] == STOP
    (first, _), *_, (_, last) = sticks = [
        row for row in running.score["heard"][said.index("rc 0 25 0 0") :] if "rc" in row[1]
    ]
    assert last == STOP and next(at for at, text in sticks if text == STOP) - first < 0.8
    assert said.count("takeoff") == 1 and said.count("land") >= 2
    assert running.score["landed_on"] == "floor"


def test_an_emergency_overtakes_an_unanswered_takeoff():
    with connected("--late-ok") as running:
        running.tello.takeoff()
        sense_until(running, lambda _: running.tello.status == "taking_off")
        running.tello.cut_motors()
        running.tello.takeoff()
        assert running.tello.status == "crashed"
    said = heard(running)
    assert said[said.index("takeoff") :][:2] == ["takeoff", "emergency"]
    assert said.count("takeoff") == 1 and running.score["mode"] == "crashed"


def fly(running, folder, *options, **mission):
    settings = params(folder, running.hello["tello"], mission=mission)
    reach = ("--address", running.hello["address"], *settings)
    return drone_stack("fly", "tello", *reach, "--out", folder / "run", *options, keys="\n")


def test_a_refused_takeoff_is_quoted_and_ends_the_mission(tmp_path, calibrated):
    calibrated()
    (tmp_path / "hop.yaml").write_text("steps: [take_off, land_here]")
    with emulator("tello", "--card", "--refuse", "error Motor stop", world="hall") as running:
        result = fly(running, tmp_path, "--no-ros", "--mission", tmp_path / "hop.yaml")
    assert result.returncode != 0 and "'error Motor stop'" in result.stderr
    assert heard(running).count("takeoff") == 1 and running.score["landed_on"] is None


def test_over_ros_it_explores_until_the_video_freezes_then_hovers_and_lands(tmp_path, calibrated):
    calibrated()
    (tmp_path / "roam.yaml").write_text("steps: [take_off, explore: 60, land_here]")
    mid_room = {"world": "hall", "upsets": {"start": (0, 3.5, 0)}}
    with emulator("tello", "--loss", 0.02, "--video-stops", 5, **mid_room) as running:
        result = fly(running, tmp_path, "--mission", tmp_path / "roam.yaml", patience_s=2.0)
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    states = [event["state"] for event in summary["events"] if "state" in event]
    assert "exploring" in states, result.stderr
    assert states[-3:] == ["hovering", "landing", "aborted"]
    assert (running.score["landed_on"], running.score["contacts"]) == ("floor", [])
    sticks = [text for text in heard(running) if text.startswith("rc")]
    assert set(sticks) != {STOP} and sticks[-1] == STOP
