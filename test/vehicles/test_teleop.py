import os
import pty
import termios
from contextlib import closing

import pytest
from emulators.gamepad import AXIS, BUTTON, LEFT_X, LEFT_Y, RIGHT_X, RIGHT_Y, A, event

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.vehicles.teleop import controls
from drone_stack.vehicles.teleop.gamepad import Gamepad
from drone_stack.vehicles.teleop.keyboard import Keyboard
from drone_stack.vehicles.teleop.settings import TeleopSettings

AT_OPENING = 0x80


@pytest.fixture
def typed(monkeypatch):
    """Types keys at a time, and gives what the controls send."""
    keys, hands = os.pipe()
    monkeypatch.setattr(controls, "STANDARD_INPUT", keys)
    stage = controls.Controls(TeleopSettings(speed=2.0, climb=0.5, yaw_rate=0.7))

    def type_at(now, text=b""):
        os.write(hands, text)
        monkeypatch.setattr("time.monotonic", lambda: now)
        return dict(stage.step(now, None))

    return type_at


@pytest.fixture
def pad(tmp_path):
    os.mkfifo(path := tmp_path / "js0")
    with os.fdopen(os.open(path, os.O_RDWR), "wb", buffering=0) as hands:
        yield path, hands


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        (b"w", [2, 0, 0, 0]),
        (b"S", [-2, 0, 0, 0]),
        (b"a", [0, 2, 0, 0]),
        (b"\x1b[A", [0, 0, 0.5, 0]),
        (b"\x1b[D", [0, 0, 0, 0.7]),
    ],
)
def test_a_key_moves_one_way_until_it_is_let_go(typed, key, expected):
    assert typed(0.0) == {}
    sticks = typed(1.0, key)[topics.TELEOP_COMMAND]
    assert [*sticks.velocity, sticks.yaw_rate] == expected
    sticks = typed(1.6)[topics.TELEOP_COMMAND]
    assert [*sticks.velocity, sticks.yaw_rate] == [0, 0, 0, 0]


@pytest.mark.parametrize("key", [b"\x1b[H", b"\x1b[1;5D", b"\x1bOH", b"\x1b[3~", b"x", b"\xff"])
def test_other_keys_do_nothing(typed, key):
    assert typed(0.0, key) == {}


def test_the_sticks_are_centred_before_a_landing_is_asked_for(typed):
    typed(0.0, b"w")
    sent = typed(0.1, b"l")
    assert list(sent) == [topics.TELEOP_COMMAND, topics.LAND]
    assert not sent[topics.TELEOP_COMMAND].velocity.any()


def test_only_a_second_press_of_l_lands_straight_down(typed):
    held = [typed(now, b"l") for now in (0.0, 0.5, 0.9, 1.3)]
    assert [list(sent) for sent in held] == [[topics.LAND]] * 4
    assert list(typed(2.5, b"l")) == [topics.VEHICLE_LAND]


def test_an_early_enter_is_dropped_and_the_terminal_is_restored():
    hands, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)
    os.write(hands, b"\n")
    os.read(hands, 2)  # its echo: the terminal has it
    with closing(Keyboard(terminal)) as keyboard:
        os.write(hands, b"h")
        assert keyboard.read(0.0) == ["hold"]
    assert termios.tcgetattr(terminal) == before


def test_sticks_up_and_left_are_forward_up_and_left(pad):
    path, hands = pad
    with closing(Gamepad(path, TeleopSettings(slack=0.2))) as gamepad:
        throws = {RIGHT_Y: -32767, RIGHT_X: -19660, LEFT_Y: 6000, LEFT_X: 32767}
        hands.write(b"".join(event(AXIS, axis, value) for axis, value in throws.items()))
        gamepad.read(0.0)
        assert gamepad.sticks(0.0) == pytest.approx([1, 0.5, 0, -1], abs=1e-3)


def test_only_both_shoulders_cut_and_a_button_held_at_opening_starts_nothing(pad):
    path, hands = pad
    with closing(Gamepad(path, TeleopSettings())) as gamepad:
        one_by_one = event(BUTTON, 4, 1) + event(BUTTON, 4, 0) + event(BUTTON, 5, 1)
        hands.write(event(BUTTON | AT_OPENING, A, 1) + one_by_one)
        assert gamepad.read(0.0) == []
        hands.write(event(BUTTON, 4, 1))
        assert gamepad.read(0.0) == ["cut"]


def test_a_trigger_in_a_sticks_place_is_refused(pad):
    path, hands = pad
    hands.write(event(AXIS | AT_OPENING, RIGHT_Y, -32767))
    with pytest.raises(DroneStackError, match="axis 4 is off centre"):
        Gamepad(path, TeleopSettings())


def test_an_unplugged_gamepad_silences_the_pilot_though_a_keyboard_is_left(typed, pad, monkeypatch):
    def unplugged(*_):
        raise OSError

    path, hands = pad
    stage = controls.Controls(TeleopSettings(gamepad=path), by_hand=True)
    assert topics.TELEOP_COMMAND in dict(stage.step(0.0, None))
    monkeypatch.setattr(controls.Gamepad, "read", unplugged)
    hands.write(bytes(8))
    assert dict(stage.step(0.1, None)) == {}


def test_an_absent_gamepad_is_named(tmp_path):
    with pytest.raises(DroneStackError, match=r"js7: No such file.*plug the gamepad in"):
        Gamepad(tmp_path / "js7", TeleopSettings())
