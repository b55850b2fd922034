import pytest

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped
from drone_stack.pipeline.graph import stage_names
from drone_stack.pipeline.plan import FlightPlan, make_plan

MISSIONS = shipped("config", "missions")


def plan_with(folder, settings, **options):
    (params := folder / "params.yaml").write_text(settings)
    return make_plan("sim", folder / "run", params=params, **options)


def test_a_flight_has_only_the_stages_that_its_mission_needs(tmp_path):
    hover = make_plan("sim", tmp_path, mission=MISSIONS / "hover.yaml")
    assert stage_names(hover) == ["vehicle", "landing_zone", "mission", "recorder"]
    assert hover.route is None
    indoors = make_plan("sim", tmp_path, mission=MISSIONS / "hover.yaml", world="hall")
    assert stage_names(indoors) == ["vehicle", "mission", "recorder"]
    for enabled in (True, False):
        plan = plan_with(tmp_path, f"avoidance: {{enabled: {enabled}}}")
        assert ("avoidance" in stage_names(plan)) == enabled
        stored = FlightPlan.model_validate_json(plan.model_dump_json())
        assert stored.model_dump() == plan.model_dump()


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ("mission: {geofence_m: 100}", {}, "beyond mission.geofence_m"),
        ("mission: {max_sped: 1}", {}, "did you mean 'max_speed'"),
        ("{}", {"speed": 9.0}, "over this vehicle's mission.max_speed"),
        ("{}", {"seed": 7}, "the shipped route is for the default world"),
        ("{}", {"world": "corridors", "obstacles": 1}, "corridors has none"),
    ],
)
def test_what_cannot_be_flown_is_refused_before_anything_is_written(
    tmp_path, settings, options, cause
):
    with pytest.raises(DroneStackError, match=cause):
        plan_with(tmp_path, settings, **options)
    assert not (tmp_path / "run").exists()


def test_an_earlier_run_comes_back_if_its_replacement_cannot_start(tmp_path):
    run = tmp_path / "run"
    with make_plan("sim", run).folder_kept_once_flown():
        (run / "summary.json").write_text("earlier")
    replacement = make_plan("sim", run, overwrite=True)
    with pytest.raises(DroneStackError), replacement.folder_kept_once_flown():
        raise DroneStackError("no EGL")
    assert (run / "summary.json").read_text() == "earlier"


def test_a_choice_may_be_typed_in_any_case(tmp_path):
    plan = plan_with(tmp_path, "Mission: {When_Blocked: LAND}")
    assert plan.settings.mission.when_blocked == "land"
