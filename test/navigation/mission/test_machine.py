import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.navigation.mission.machine import (
    CONSEQUENCES,
    FINAL_STATES,
    STATES,
    Event,
    Machine,
)
from drone_stack.navigation.mission.steps import Mission

EVERY_STEP = Mission.of(
    "take_off", "explore", {"hold": 60}, "follow_route", "return", "land_safely"
).steps
LIVE_STATES = [state for state in STATES if state not in FINAL_STATES]
DETOURS = {
    "hovering": [Event.STALE_DATA],
    "holding": [Event.HOLD_REQUESTED],
    "piloted": [Event.PILOT],
    "clearing": [Event.BATTERY_LOW],
    "diverting": [Event.BATTERY_LOW],
}
LANDING = ("clearing", "diverting", "landing")
any_events = st.sets(st.sampled_from(Event))


class Run:
    def __init__(self, state="waiting", equipped=False):
        """`equipped` with a down camera and avoidance, which two of the states need."""
        divert_s = 90.0 if equipped or state == "diverting" else 0.0
        self.machine = Machine(EVERY_STEP, 10.0, divert_s, equipped or state == "clearing")
        self.now = 0.0
        self.tick(airborne=False)
        while self.machine.state != state:
            following = self.machine.state == "following" and state in DETOURS
            self.tick(*(DETOURS[state] if following else [Event.START_REQUESTED, Event.STEP_DONE]))

    def tick(self, *events, times=1, airborne=True):
        for _ in range(times):
            self.now += 0.1
            present = [*events, Event.AIRBORNE] if airborne else events
            self.machine.update(self.now, {event: event.name for event in present})
        return self.machine.state


@pytest.mark.parametrize("state", LIVE_STATES)
@given(others=any_events)
def test_emergency_then_pilot_then_landing_win_from_every_state(state, others):
    assert Run(state).tick(Event.EMERGENCY, *others) == "crashed"
    others = others - {Event.EMERGENCY}
    assert Run(state).tick(Event.PILOT, *others) == "piloted"
    assert Run(state).tick(Event.LAND_REQUESTED, *others - {Event.PILOT}) in (
        *LANDING,
        *["hovering"] * (state == "diverting"),
    )


@pytest.mark.parametrize("state", ["landing", "crashed"])
@given(history=st.lists(any_events, max_size=10))
def test_only_the_pilot_undoes_a_landing_and_nothing_a_crash(state, history):
    run = Run("following")
    run.tick(Event.LAND_REQUESTED if state == "landing" else Event.EMERGENCY)
    for events in history:
        assert run.tick(*events - {Event.EMERGENCY, Event.PILOT}) == state


@pytest.mark.parametrize("state", [s for s in LIVE_STATES if s not in ("waiting", *LANDING)])
@pytest.mark.parametrize("cause", [Event.STALE_DATA, Event.ODOMETRY_JUMPED, Event.ROUTE_LOST])
def test_lasting_trouble_lands_from_every_state(state, cause):
    run = Run(state)
    assert run.tick(cause, times=95) in ("hovering", "holding")
    assert run.tick(cause, times=7) == "landing"
    assert (run.tick(airborne=False), run.machine.detail) == ("aborted", cause.name)


def test_passing_trouble_resumes_but_flicker_lands():
    run = Run("following")
    assert [run.tick(Event.ROUTE_LOST, times=50), run.tick(times=200)] == ["hovering", "following"]
    assert run.tick(Event.ROUTE_LOST, times=95) == "hovering"
    assert "landing" in [run.tick(*[Event.ROUTE_LOST] * (n % 2)) for n in range(100)]


def test_a_timed_step_counts_only_its_own_time():
    run = Run("pausing")
    run.tick(times=300)
    assert run.tick(Event.HOLD_REQUESTED) == run.tick(times=900) == "holding"
    run.tick(Event.START_REQUESTED)
    assert [run.tick(times=299), run.tick()] == ["pausing", "following"]


def test_a_blocked_route_is_flown_back_and_counts_as_aborted():
    run = Run("following")
    assert [run.tick(Event.BLOCKED), run.tick(Event.STEP_DONE)] == ["returning", "landing"]
    assert (run.tick(airborne=False), run.machine.detail) == ("aborted", "BLOCKED")
    assert Run("returning").tick(Event.BLOCKED) == "landing"


@pytest.mark.parametrize("state", ["following", "hovering", "holding", "returning"])
@pytest.mark.parametrize(
    "cause", [Event.BATTERY_LOW, Event.GEOFENCE, Event.LAND_REQUESTED, Event.STEP_FAILED]
)
def test_an_abort_steps_clear_and_finds_ground_before_it_lands(state, cause):
    run, lasting = Run(state, equipped=True), [cause] * (cause is not Event.STEP_FAILED)
    assert run.tick(cause) == run.tick(*lasting, Event.STEPPING_CLEAR, times=30) == "clearing"
    assert run.tick(*lasting, times=300) == "diverting"
    assert run.tick(*lasting, Event.STEP_DONE) == "landing"
    assert (run.tick(airborne=False), run.machine.detail) == ("aborted", cause.name)


@pytest.mark.parametrize("state", [s for s in LIVE_STATES if s != "waiting"])
@given(history=st.lists(any_events, min_size=1, max_size=3))
def test_an_abort_ends_in_a_bounded_time_whatever_else_happens(state, history):
    run = Run(state, equipped=True)
    for events in history * 300:
        run.tick(Event.BATTERY_LOW, *events - {Event.EMERGENCY, Event.PILOT}, times=10)
        if run.machine.state == "landing":
            break
    assert run.machine.state == "landing"


@pytest.mark.parametrize("state", [s for s in LIVE_STATES if s != "piloted"])
@pytest.mark.parametrize("cause", [Event.VEHICLE_LANDING, Event.BATTERY_CRITICAL])
def test_a_person_who_insists_or_a_flat_battery_lands_at_once(state, cause):
    assert Run(state, equipped=True).tick(cause, Event.LAND_REQUESTED) == "landing"


def test_over_its_pad_it_seeks_no_ground_unless_it_was_already_looking():
    for state, then in (("taking_off", "landing"), ("landing_safely", "diverting")):
        assert Run(state, equipped=True).tick(Event.LAND_REQUESTED, Event.OVER_THE_PAD) == then


def test_stepping_clear_in_a_hover_leads_back_to_the_hover():
    run = Run("hovering", equipped=True)
    assert run.tick(Event.STEPPING_CLEAR, times=20) == "clearing"
    assert (run.tick(), run.machine.detail) == ("hovering", "STALE_DATA")
    assert run.tick() == "following"


def test_ground_is_sought_anew_after_a_pilot_breaks_off_the_touchdown():
    run = Run("landing")
    assert [run.tick(Event.PILOT, times=3), run.tick()] == ["piloted", "landing_safely"]
    assert run.tick(Event.STEP_DONE) == "landing"


def test_a_whole_mission_completes():
    assert Run("landing").tick(airborne=False) == "completed"


def test_the_documented_safety_table_is_the_codes():
    page = (Path(__file__).parents[3] / "docs" / "missions.md").read_text()
    rows = re.findall(r"^\| `([A-Z_]+)` \|.*\| `([A-Z_]+)` \|$", page, re.MULTILINE)
    assert rows == [(event.name, result.name) for event, result in CONSEQUENCES.items()]
    assert [state for state in STATES if f"`{state}`" not in page] == []
