from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped
from drone_stack.navigation.mission.steps import Mission, load_mission


def load(folder, text):
    (file := Path(folder, "m.yaml")).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_mission(file)


def test_shipped_missions_load_and_survive_json():
    files = list(shipped("config", "missions").glob("*.yaml"))
    assert len(files) >= 5
    for mission in map(load_mission, files):
        assert Mission.model_validate_json(mission.model_dump_json()) == mission


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_write_it(tmp_path, encoding):
    text = "Steps:\r\n - Take off\r\n\r\n - HOLD: 2.5  # look\r\n - explore\r\n - land-here\r\n"
    expected = Mission.of("take_off", {"hold": 2.5}, "explore", "land_here")
    assert load(tmp_path, text.encode(encoding)) == expected


@pytest.mark.parametrize(
    ("steps", "line", "cause"),
    [
        ("take_off|folow_route|land_here", 4, "did you mean 'follow_route'"),
        ("follow_route|take_off|land_here", 4, "in the middle"),
        ("return|land_here", 3, "after follow_route"),
        ("take_off|explore", 4, "must end with"),
        ("take_off", 3, "must end with"),
        ("take_off|land_here|land_here", 4, "in the middle"),
        ("take_off|hold: 1|take_off|land_here", 5, "in the middle"),
        ("take_off|hold: 1|return|land_here", 5, "after follow_route"),
        ("take_off|follow_route|follow_route|land_here", 5, "only after return"),
        ("take_off|hold|land_here", 4, "needs its seconds"),
        ("take_off|hold: -1|land_here", 4, "greater than 0"),
        ("take_off|hold: .nan|land_here", 4, "finite"),
        ("take_off|hold: yes|land_here", 4, "number"),
        ("take_off|hold: 5 s|land_here", 4, "number"),
        ("take_off: 3|land_here", 3, "takes no seconds"),
        ("take_off||land_here", 4, "a step is a word"),
        ("take_off|" + "hold: 1|" * 150 + "land_here", 103, "at most 100"),
    ],
)
def test_a_wrong_step_names_its_line(tmp_path, steps, line, cause):
    text = "version: 1\nsteps:\n" + "".join(f"  - {step}\n" for step in steps.split("|"))
    with pytest.raises(DroneStackError, match=f"m.yaml, line {line}: .*{cause}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("- take_off", "line 1: a mission is"),
        ("version: 1\nstep: []", "line 2: unknown key 'step': did you mean 'steps'"),
        ("\nversion: 2\nsteps: [take_off, land_here]", "line 2: only version 1"),
        ("steps: take_off", "line 1: steps must be a list"),
        ("steps: [take_off, land_here]\nsteps: []", "line 2: steps is given twice"),
        ("steps:\n  - take_off\n - land_here", "line 3"),
        ("steps: !!python/object/apply:os.getpid []", "not YAML"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(DroneStackError, match=cause):
        load(tmp_path, text)


PIECES = ["steps", "version", "take_off", "land_here", "hold", ": ", "- ", "\n", "  ", *"[]{},1?~"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_a_mission_or_one_line_of_error(tmp_path_factory, text):
    try:
        assert load(tmp_path_factory.mktemp("mission"), text).actions[-1].startswith("land_")
    except DroneStackError as error:
        assert "\n" not in str(error)
