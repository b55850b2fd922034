import pytest

from drone_stack.core.errors import DroneStackError
from drone_stack.navigation.mission.steps import load_mission
from drone_stack.pipeline.settings import load_settings


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "typed.yaml").write_text(text, encoding)
        return path

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mission: {geofence_m: 50}\nmission: {divert_s: 9}", "line 2: mission is given twice"),
        ("guidance:\n  speed: 1\n  Speed: 2", "line 3: speed is given twice"),
        ("guidance:\n  speed:\xa01", "line 2: retype its no-break spaces"),
        ("\nguidance:\n\xa0 speed: 1", "line 3: retype its no-break spaces"),
    ],
)
def test_what_yaml_would_misread_is_named_with_its_line(saved, text, cause, encoding):
    with pytest.raises(DroneStackError, match=f"typed.yaml, {cause}"):
        load_settings(saved(text, encoding))


def test_a_comment_may_hold_any_space(saved):
    assert load_settings(saved("guidance: {speed: 1}  # note:\xa01\xa0m/s")).guidance.speed == 1


def test_two_nodes_of_a_ros_parameter_file_may_share_a_section(saved):
    text = "/**: {ros__parameters: {mission: {geofence_m: 50, divert_s: 1}}}\n"
    text += "mission: {ros__parameters: {mission: {divert_s: 9}}}"
    mission = load_settings(saved(text)).mission
    assert (mission.geofence_m, mission.divert_s) == (50, 9)


def test_a_missions_seconds_may_be_quoted_as_any_setting_may(saved):
    assert load_mission(saved('steps: [take_off, hold: "2.5", land_here]')).steps[1].seconds == 2.5
