import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.data import Command
from drone_stack.core.stage import TICK_S
from drone_stack.navigation.mission.gate import Bound, Gate, MissionSettings, gated

LIMITS = MissionSettings()
SLACK = 1e-6
number = st.floats(-12, 12) | st.floats()
commands = st.builds(lambda *v: Command(0.0, np.array(v[:3]), v[3]), *[number] * 4)
bounds = st.builds(
    lambda angle, room: Bound(np.array([np.cos(angle), np.sin(angle), 0]), room),
    st.floats(0, 7),
    st.floats(-5, 20),
)


@given(
    st.lists(st.tuples(commands, st.lists(bounds, max_size=2), st.floats(-5, 20)), max_size=8),
    st.floats(0.01, 0.5),
)
def test_no_command_passes_the_limits(history, period_s):
    gate, last_speed, now = Gate(LIMITS), 0.0, 1000.0
    gate(Command(now), now)
    for command, near, headroom in history:
        for _ in range(6):
            now += period_s
            sent = gate(command, now, near, headroom)
            speed = np.linalg.norm(sent.velocity)
            assert speed <= min(8.0, last_speed + 6 * min(period_s, TICK_S)) + SLACK
            assert -2.5 - SLACK <= sent.velocity[2] <= min(2.5, max(headroom, 0) / 1.5) + SLACK
            assert abs(sent.yaw_rate) <= 1.5
            assert all(sent.velocity @ out <= max(room, 0) / 1.5 + SLACK for out, room in near)
            assert command.finite or speed == sent.yaw_rate == 0
            last_speed = speed


def test_stopping_is_instant_but_a_swerve_is_not():
    gate, ahead = Gate(LIMITS), Command(0.0, np.array([5.0, 0, 0]))
    speeds = [gate(ahead, TICK_S * n).velocity[0] for n in range(10)]
    np.testing.assert_allclose(speeds, np.minimum(0.6 * np.arange(1, 11), 5))
    swerve = gate(Command(0.0, np.array([5.0, 3, 0])), 1.0)
    np.testing.assert_allclose(swerve.velocity, [5, 0.6, 0])
    assert not gate(Command(0.0), 1.1).velocity.any()


def test_a_command_that_is_too_fast_keeps_its_direction():
    np.testing.assert_allclose(
        gated(Command(0.0, np.array([30.0, 40, 0])), 0.0, LIMITS).velocity, [4.8, 6.4, 0]
    )
    np.testing.assert_allclose(
        gated(Command(0.0, np.array([2.0, 0, 5])), 0.0, LIMITS).velocity, [1, 0, 2.5]
    )
