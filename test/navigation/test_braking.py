import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.navigation.braking import stoppable_speed


@given(st.floats(0, 20), st.floats(0, 2), st.floats(0.5, 5), st.floats(0, 5))
def test_the_stoppable_speed_uses_up_the_run(spare, reaction, braking, final):
    run = final * reaction + spare
    speed = stoppable_speed(run, reaction, braking, final)
    slowing_s = (speed - final) / braking
    assert speed * reaction + slowing_s * (speed + final) / 2 == pytest.approx(run, abs=1e-9)


@pytest.mark.parametrize("final", [0.0, 2.0])
def test_with_no_run_left_it_is_the_final_speed(final):
    assert stoppable_speed(-1.0, 0.5, 2.0, final) == final
