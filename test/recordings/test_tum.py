import numpy as np
import pytest

from drone_stack.core.errors import DroneStackError
from drone_stack.recordings.tum import read_tum, write_tum

CLEAN = "1700000000.1 1.5 -2 3 0 0 0.6 0.8\n1700000000.2 4 5 6e-1 0 0 0 1\n"
ROWS = [[1700000000.1, 1.5, -2, 3, 0, 0, 0.6, 0.8], [1700000000.2, 4, 5, 0.6, 0, 0, 0, 1]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.replace(" ", ",").encode(),
        CLEAN.replace(" ", ", ").encode(),
        CLEAN.replace(".", ",").replace(" ", ";").encode(),
        CLEAN.replace(".", ",").replace(" ", "\t").encode(),
        f"Flight 3, 2 May\n# timestamp tx ty tz qx qy qz qw\n# 0 0 0 0 0 0 0 1\n{CLEAN}".encode(),
        ("t x y z qx qy qz qw quality\n" + CLEAN.replace("\n", " 9\n")).encode(),
        "".join(reversed(CLEAN.splitlines(keepends=True) * 2)).encode(),
        b"Time X Y Z qw qx qy qz\n1700000000.1 1.5 -2 3 .8 0 0 .6\n1700000000.2 4 5 .6 1 0 0 0",
    ],
)
def test_ordinary_variations_give_the_clean_result(tmp_path, content):
    (path := tmp_path / "true.txt").write_bytes(content)
    assert read_tum(path).tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("only words\n", "no lines"),
        ("1 0 0 0 0 1 0 0 0 0 1 0\n", "line 1: 12 values"),
        (CLEAN + "1700000000.3 1 2", "line 3: 3 values"),
        (CLEAN.replace("1.5", "nan"), "line 1: 'nan'"),
        (CLEAN.replace("1700000000.1", "#DIV/0!"), "line 1: 'DIV"),
        (CLEAN.replace("0.8", "8"), "unit quaternion"),
        (CLEAN.replace("1.5", "1e300"), "away"),
        ("1.7E+09 1 2 3 0 0 0 1\n" * 9, "lost digits"),
    ],
)
def test_anything_else_names_its_cause(tmp_path, text, cause):
    (path := tmp_path / "true.txt").write_text(text)
    with pytest.raises(DroneStackError, match=cause):
        read_tum(path)


def test_what_is_written_reads_back(tmp_path):
    write_tum(path := tmp_path / "track.tum", np.array(ROWS))
    assert np.loadtxt(path).tolist() == read_tum(path).tolist() == ROWS
