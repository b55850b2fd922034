import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.errors import DroneStackError
from drone_stack.recordings.tables import number, read_table

CLEAN = "file,yaw_rate\ncafé 1.jpg,0.5\nb.jpg,-1\n"
ROWS = [{"file": "café 1.jpg", "yaw_rate": "0.5"}, {"file": "b.jpg", "yaw_rate": "-1"}]


def read(tmp_path, raw):
    (tmp_path / "t.csv").write_bytes(raw)
    return read_table(tmp_path / "t.csv", ["File", "yaw_rate"])


@pytest.mark.parametrize(
    "raw",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", other).encode() for other in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", other).encode() for other in ("\r\n", "\r", "\n\n", ",\n,,\n")),
        CLEAN.replace("file,yaw_rate", '"FILE","Yaw Rate"').encode(),
        f"Labels: file and yaw_rate, day one\n\n{CLEAN}".encode(),
        f"# {CLEAN}# the end\n".encode(),
        f"{CLEAN}file,yaw_rate\n".encode(),
    ],
)
def test_ordinary_variations(tmp_path, raw):
    assert read(tmp_path, raw) == ROWS


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b" \n", "is empty"),
        (b"file,yaw_rate\n", "no rows"),
        (b"file,speed\na,1\n", "columns: yaw_rate"),
        (b"file,yaw_rate\na,0,5\n", "line 2: 3 cells under 2"),
        (b"file,yaw_rate,File\na,0,b\n", "2 columns named 'file'"),
        (b'file,yaw_rate\n"a,0\nb,1\n', "line 2: a quote is never closed"),
        (b"PK\x03\x04\x00\x00\x08\x00\x81", "not text"),
    ],
)
def test_faults_are_named(tmp_path, raw, cause):
    with pytest.raises(DroneStackError, match=cause):
        read(tmp_path, raw)


def test_an_absurd_table_is_refused(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(DroneStackError, match="too large"):
        read_table(tmp_path / "t.csv", ["file"])


@given(
    st.lists(st.tuples(*[st.text('ab1 ,;"|é\t').map(lambda s: f"x{s}x")] * 2), min_size=1),
    st.sampled_from(",;\t"),
)
def test_whatever_csv_writes_is_read(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("a", "b"), *rows])
    assert [tuple(row.values()) for row in read_table(path, ["a", "b"])] == rows


def test_numbers():
    assert [number(cell, "") for cell in ("1.5", "1,5", "\N{MINUS SIGN}2e1")] == [1.5, 1.5, -20]
    for cell in ("", "nan", "1,234.5", "fast"):
        with pytest.raises(DroneStackError, match="row 3"):
            number(cell, "row 3")


def test_one_sign_of_utf8_is_not_taken_for_windows_1252(tmp_path):
    text = "frame,Yaw Rate,collision\n1.png,0.3,1\n2.png,\N{MINUS SIGN}0.15,0\n7,0,0\n"
    (path := tmp_path / "labels.csv").write_text(text, "utf-8")
    rows = read_table(path, ["frame"], optional=["yaw_rate"])
    assert rows[1]["yaw_rate"] == "\N{MINUS SIGN}0.15"
