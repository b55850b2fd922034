import math
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import topics
from drone_stack.core.data import Command, Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.learning.steering.datasets import read_samples
from drone_stack.learning.steering.samples import Sample, split_samples
from drone_stack.pipeline.runner import Runner
from drone_stack.recordings.images import read_image
from drone_stack.recordings.recorder import Recorder


def write_images(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        cv2.imwrite(str(folder / name), np.zeros((8, 8), np.uint8))


def test_a_tree_in_the_published_v3_layout(tmp_path, write_acquisition):
    flights = ["ETH finetuning/acquisition1", "Lorenzo Lamberti/dataset-session2/acquisition1"]
    for root in ("Dataset_PULP_Dronet_v3", "Dataset_PULP_Dronet_v3_testing"):
        for flight in flights:
            write_acquisition(
                tmp_path / root / flight, 5, 0, ["train", "valid", "test", "None", ""]
            )
    samples = read_samples(tmp_path, tmp_path)
    assert {sample.flight for sample in samples} == set(flights)
    assert [s.yaw_rate for s in samples[:3]] == pytest.approx([0.5, 0, -0.5])
    assert [s.collision for s in samples[:3]] == [0, 1, 0]
    parts = split_samples(samples, "published")
    assert {part: {s.path.name for s in members} for part, members in parts.items()} == {
        "train": {"900.jpeg"},
        "valid": {"950.jpeg"},
        "test": {"1000.jpeg"},
    }
    with pytest.raises(DroneStackError, match="no published partition"):
        split_samples(read_samples(tmp_path, tmp_path, "paper"), "published")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("900.jpeg,fast,0", "label_yaw_rate: 'fast' is not"),
        ("900.jpeg,inf,0", "label_yaw_rate: 'inf' is not"),
        ("900.jpeg,1,2", "not 0 or 1"),
        ("7.jpeg,1,0", "'7.jpeg', which is missing"),
    ],
)
def test_a_bad_row_is_named(tmp_path, write_acquisition, row, cause):
    table = write_acquisition(tmp_path / "acquisition1", 1) / "labeled_images.csv"
    table.write_text(f"filename,label_yaw_rate,label_collision\n{row}\n")
    with pytest.raises(DroneStackError, match=cause):
        read_samples(tmp_path, tmp_path)


def test_a_spreadsheets_table_with_one_task_left_empty(tmp_path, write_acquisition):
    table = write_acquisition(tmp_path / "acquisition1", 1) / "labeled_images.csv"
    table.write_text("Flight 1\n\nLabel_Collision;Filename;Label_Yaw_Rate\r\n;900.jpeg;-22,5\r\n")
    (sample,) = read_samples(tmp_path, tmp_path)
    assert sample.yaw_rate == pytest.approx(-math.pi / 8)
    assert math.isnan(sample.collision)


def test_dronet_collision_labels_follow_numeric_order_across_gaps(tmp_path):
    write_images(tmp_path / "ride", "frame_2.pgm", "frame_10.pgm", "frame_100.pgm")
    (tmp_path / "ride/labels.txt").write_text("0\n1\n0\n\n")
    blocked = [s.path.name for s in read_samples(tmp_path, tmp_path) if s.collision]
    assert blocked == ["frame_10.pgm"]
    (tmp_path / "ride/labels.txt").write_text("0\n1\n")
    with pytest.raises(DroneStackError, match="2 labels for 3 images"):
        read_samples(tmp_path, tmp_path)


def test_free_and_blocked_folders_of_one_place_are_one_flight(tmp_path):
    write_images(tmp_path / "Free/kitchen", "a.png")
    write_images(tmp_path / "blocked/kitchen", "b.jpg")
    write_images(tmp_path / "blocked/hall", "c.jpg")
    samples = {sample.path.stem: sample for sample in read_samples(tmp_path, tmp_path)}
    assert [samples[name].collision for name in "abc"] == [0, 1, 1]
    assert samples["a"].flight == samples["b"].flight != samples["c"].flight


def test_a_folder_with_no_labels_says_what_was_expected(tmp_path):
    write_images(tmp_path, "a.png")
    with pytest.raises(DroneStackError, match="no labelled frames"):
        read_samples(tmp_path, tmp_path)


def test_a_piloted_bag_gives_each_frame_the_pilots_yaw_rate(tmp_path):
    runner = Runner([Recorder(tmp_path / "flight", [topics.FRONT_IMAGE, topics.COMMAND])])
    for now, yaw_rate in enumerate([0.0, 0.4, -0.7], 1):
        runner.deliver(Message(topics.FRONT_IMAGE, Frame(now, np.full((8, 8, 3), 50 * now, "u1"))))
        runner.deliver(Message(topics.COMMAND, Command(now + 0.02, yaw_rate=yaw_rate)))
        runner.tick(now + 0.1)
    runner.close()
    samples = read_samples(tmp_path / "flight", tmp_path)
    assert [(read_image(s.path).max(), s.yaw_rate) for s in samples] == [(100, 0.4), (150, -0.7)]


@given(st.lists(st.integers(0, 40), min_size=1), st.floats(0, 0.9))
def test_splits_keep_flights_whole_and_lose_no_frame(flights, test_share):
    samples = [Sample(Path(str(n)), f"flight {flight}") for n, flight in enumerate(flights)]
    parts = split_samples(samples, test_share=test_share)
    assert parts["train"]
    assert sum(map(len, parts.values())) == len(samples)
    assert sum(len({s.flight for s in part}) for part in parts.values()) == len(set(flights))


def test_the_real_dronet_sets(test_data, tmp_path):
    zurich = read_samples(test_data / "zurich_bicycle", tmp_path)
    assert (len(zurich), sum(s.collision for s in zurich)) == (1576, 353)
    assert len({s.flight for s in zurich}) == 8
    udacity = read_samples(test_data / "udacity", tmp_path)
    assert len(udacity) == 880
    # In a left turn the scene slides to the right.
    views = [read_image(s.path)[20:130, 90:234, 0].astype(np.float32) for s in udacity[:300]]
    slides = [cv2.phaseCorrelate(*pair)[0][0] for pair in pairwise(views)]
    assert np.corrcoef(slides, [s.yaw_rate for s in udacity[:299]])[0, 1] > 0.5
