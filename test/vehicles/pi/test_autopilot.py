"""The whole driver in real time, with the emulator as a process."""

import os
import random
import socket
import threading
import time
from contextlib import closing, suppress

import pytest
from emulators.autopilots import COMPONENT, SYSTEM, ArduPilot
from emulators.pi import radio
from emulators.process import emulator
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Inbox
from drone_stack.vehicles.pi.driver import Pi
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.stage import VehicleStage

UNSAFE = {"FS_GCS_ENABLE": 0, "SYSID_MYGCS": 255, "GUID_TIMEOUT": 3.0, "FS_OPTIONS": 8}


def wait(condition, pi=None):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        if pi:
            list(pi.sense(time.time()))
        time.sleep(0.05)


def port_of(hello):
    return int(hello["address"].split(":")[2])


def is_fresh(datum):
    return datum and abs(time.time() - datum.stamp) < 0.4


@pytest.fixture(scope="module")
def grounded():
    """An ArduPilot that never leaves the ground."""
    with emulator("pi", "ardupilot", length=15) as running:
        yield running.hello


def test_an_unfit_autopilot_is_not_armed_until_it_is_put_right(grounded, link):
    safe = dict(ArduPilot.PARAMETERS)
    radio(grounded, aided=False, battery_monitor=False, parameters=safe | UNSAFE)
    with closing(Pi(link(grounded["address"], down_camera=""))) as pi:
        assert "no velocity estimate" in pi.objection and "optical flow" in pi.objection
        pi.takeoff()
        radio(grounded, aided=True)
        wait(lambda: all(name in pi.objection for name in UNSAFE))
        pi.takeoff()
        radio(grounded, parameters=safe, other_id=safe["SYSID_MYGCS"])
        wait(lambda: "another device has system id 191" in pi.objection)
        pi.takeoff()
        radio(grounded, parameters=safe | {"SYSID_MYGCS": SYSTEM})
        wait(lambda: "battery monitor" in pi.objection)
        pi.takeoff()
        radio(grounded, battery_monitor=True)
        wait(lambda: not pi.objection)
        wait(lambda: radio(grounded)["greeted_by"] == SYSTEM)
        radio(grounded, parameters=safe, other_id=255)
        wait(lambda: radio(grounded)["greeted_by"] == 191)
    assert radio(grounded)["commands"] == []


def test_no_packet_ends_the_link(grounded, link):
    """Every kind of message with any content, as if from the autopilot, and plain noise."""
    rng, sender = random.Random(0), mavlink.MAVLink(None, SYSTEM, COMPONENT)
    with socket.socket(type=socket.SOCK_DGRAM) as line:
        line.bind(("127.0.0.1", 0))
        line.settimeout(0.01)
        copter, pi_at, stop = ("127.0.0.1", port_of(grounded)), [], threading.Event()

        def relay():
            while not stop.is_set():
                with suppress(TimeoutError):
                    packet, peer = line.recvfrom(999)
                    pi_at[:] = pi_at if peer == copter else [peer]
                    line.sendto(packet, pi_at[0] if peer == copter else copter)

        (relaying := threading.Thread(target=relay)).start()
        try:
            address = f"udpout:127.0.0.1:{line.getsockname()[1]}"
            with closing(Pi(link(address, down_camera=""))) as pi:
                for number in [0, 1, 22, 26, 30, 32, 77, 132, 193, 245, 253] * 20:
                    kind = mavlink.mavlink_map[number]
                    blank = kind.__new__(kind)
                    mavlink.MAVLink_message.__init__(blank, number, kind.msgname)
                    payload = rng.choice([rng.randbytes, b"\xff".__mul__])(kind.unpacker.size)
                    line.sendto(blank._pack(sender, kind.crc_extra, payload), pi_at[0])
                    time.sleep(0.001)
                line.sendto(rng.randbytes(2000), pi_at[0])
                time.sleep(0.3)
                list(pi.sense(time.time()))
                wait(lambda: pi.status == "landed" and not pi.objection)
                wait(lambda: is_fresh(dict(pi.sense(time.time())).get(topics.ODOMETRY)))
        finally:
            stop.set()
            relaying.join()


def test_started_in_the_air_it_does_not_take_off_again_and_lands_if_the_flight_freezes(link):
    with emulator("pi", "ardupilot", length=15) as running:
        hello = running.hello
        radio(hello, climb_to=3)
        wait(lambda: radio(hello)["from_goal_m"] < 0.5)
        radio(hello, switch="GUIDED")
        hasty = VehicleSettings(land_after_s=0.5)  # and a dead camera must not keep it aloft
        with closing(Pi(link(hello["address"], hasty, down_camera="/dev/video99"))) as pi:
            assert pi.status == "flying" and not pi.piloted
            pi.takeoff()
            radio(hello, switch="LOITER")
            wait(lambda: pi.piloted, pi)
            pi.land()
            time.sleep(0.7)
            assert radio(hello, switch="GUIDED")["commands"] == []
            wait(lambda: not pi.piloted, pi)
            pi.move(Command(0.0))
            wait(lambda: radio(hello)["flight_mode"] == "LAND")


def test_a_failsafe_is_reported_as_a_landing_with_its_cause(link):
    with emulator("pi", "ardupilot", length=15) as running:
        radio(running.hello, climb_to=3)
        wait(lambda: radio(running.hello)["from_goal_m"] < 2.5)
        radio(running.hello, critical=True, switch="RTL")
        with closing(Pi(link(running.hello["address"], down_camera=""))) as pi:
            sent = dict(VehicleStage(pi, VehicleSettings()).step(time.time(), Inbox()))
    status = sent[topics.VEHICLE_STATUS]
    assert (status.state, status.detail) == ("landing", "ArduPilot's own failsafe has taken over")
    assert running.score["commands"] == []


def test_a_silent_link_gives_no_data_and_then_recovers(grounded, link):
    with closing(Pi(link(grounded["address"], down_camera=""))) as pi:
        radio(grounded, mute=True)
        wait(lambda: "gone silent" in pi.objection, pi)
        ((topic, health),) = pi.sense(time.time() + 2)
        assert topic == topics.DIAGNOSTICS and not health.ok
        radio(grounded, mute=False)
        wait(lambda: topics.ODOMETRY in dict(pi.sense(time.time())))


def test_a_serial_port_with_noise_on_it_works_and_is_not_shared(grounded, link):
    near, far = os.openpty()
    line = socket.socket(type=socket.SOCK_DGRAM)
    line.connect(("127.0.0.1", port_of(grounded)))

    def relay(read, write):
        with suppress(OSError):
            while True:
                write(read())

    up = (lambda: os.read(near, 999), line.send)
    down = (lambda: line.recv(999), lambda packet: os.write(near, packet + b"\x00noise\xaa"))
    for way in (up, down):
        threading.Thread(target=relay, args=way, daemon=True).start()
    serial = link(f"{os.ttyname(far)},921600", down_camera="")
    with closing(line), closing(Pi(serial)) as pi:
        with pytest.raises(DroneStackError, match="nothing else uses it"):
            Pi(serial)
        wait(lambda: not pi.objection)
    os.close(far)


def test_a_plane_is_refused(grounded, link):
    radio(grounded, kind=1)
    try:
        with pytest.raises(DroneStackError, match="not a multicopter"):
            Pi(link(grounded["address"], down_camera=""))
    finally:
        radio(grounded, kind=2)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("udpout:127.0.0.1:{udp}", "is silent: check its power"),
        ("udpin:127.0.0.1:{udp}", "Address already in use"),
        ("tcp:127.0.0.1:{tcp}", "Connection refused"),
        ("{folder}/ttyAMA0,921600", "No such file"),
        ("{folder}/flight.tlog", "not an autopilot's address"),
        ("udpout:127..0.1:{udp}", "not an autopilot's address"),
        ("127.0.0.1", "not an autopilot's address"),
        ("udpout:127.0.0.1:99999", "not an autopilot's address"),
    ],
)
def test_a_bad_address_is_named_with_the_remedy(link, tmp_path, capfd, address, words):
    (tmp_path / "flight.tlog").touch()
    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket() as tcp:
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # as another pymavlink would
        udp.bind(("127.0.0.1", 0))
        tcp.bind(("127.0.0.1", 0))
        ports = {"udp": udp.getsockname()[1], "tcp": tcp.getsockname()[1]}
        address = address.format(folder=tmp_path, **ports)
        with pytest.raises(DroneStackError, match=words) as caught:
            Pi(link(address, down_camera=""))
    assert address in str(caught.value) and capfd.readouterr() == ("", "")
