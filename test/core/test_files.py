import pytest

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import check_output, written_whole
from drone_stack.core.settings import Section, read_yaml, setting, validated


def test_an_output_is_replaced_only_if_asked_and_only_if_it_is_ours(tmp_path):
    check_output(tmp_path, overwrite=False, marker="route.json")
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(DroneStackError, match="--overwrite"):
        check_output(tmp_path, overwrite=False, marker="route.json")
    with pytest.raises(DroneStackError, match="refusing"):
        check_output(tmp_path, overwrite=True, marker="route.json")


def test_an_output_that_holds_an_input_is_not_replaced(tmp_path):
    (tmp_path / "marker").touch()
    check_output(tmp_path, True, "marker", [None, tmp_path.parent / "photo.jpg"])
    with pytest.raises(DroneStackError, match="would be lost"):
        check_output(tmp_path, True, "marker", [tmp_path / "overlays" / "photo.jpg"])


def test_a_block_that_writes_nothing_leaves_the_old_output(tmp_path):
    (tmp_path / "out" / "kept").mkdir(parents=True)
    with written_whole(tmp_path / "out"):
        pass
    assert (tmp_path / "out" / "kept").exists()


def test_a_failed_write_leaves_the_old_output_and_nothing_else(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), written_whole(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.txt", "old")]


class Speeds(Section):
    speed: float = setting(1.0, "m/s", "How fast", gt=0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sped: 2", "did you mean 'speed'"),
        ("speed: -1", "speed: Input should be greater than 0"),
        ("speed: .nan", "finite"),
        ("", "is empty"),
        ("speed: [", "not YAML"),
        ("!!python/object/apply:os.getcwd []", "not YAML"),
        pytest.param("[" * 5000, "not YAML", id="deep"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, cause):
    path = tmp_path / "settings.yaml"
    path.write_text(text)
    with pytest.raises(DroneStackError, match=cause):
        validated(Speeds, read_yaml(path), path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(tmp_path, encoding):
    path = tmp_path / "settings.yaml"
    path.write_bytes("# fast\r\n\r\nSpeed: 2\r\n".encode(encoding))
    assert validated(Speeds, read_yaml(path), path).speed == 2
