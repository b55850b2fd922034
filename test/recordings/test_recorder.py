import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from drone_stack.core import data, topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Inbox
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.recorder import Recorder

ORANGE = np.full((48, 64, 3), (240, 120, 10), np.uint8)
MASK = np.random.default_rng(0).integers(0, 9, (48, 64), np.uint8)


def record(folder, ticks=30):
    recorder = Recorder(folder, list(topics.BY_NAME.values()))
    for tick in range(1, ticks + 1):
        inbox, captured = Inbox(), (tick - 1) / 10
        inbox.put(topics.FRONT_IMAGE, data.Frame(captured, ORANGE))
        inbox.put(topics.LANDING_MASK, data.Frame(captured, MASK))
        if tick == 1:
            inbox.put(topics.PATH, data.Track(captured, np.eye(3)))
        recorder.step(tick / 10, inbox)
    return recorder


def record_in_child(folder, before="", after=""):
    code = (
        "import os, pathlib, resource, runpy, signal, sys\n"
        f"record = runpy.run_path(sys.argv[1])['record']\n{before}\n"
        f"recorder = record(pathlib.Path(sys.argv[2]), 203)\n{after}"
    )
    command = [sys.executable, "-c", code, __file__, folder]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_run_reads_back_with_both_times(tmp_path):
    record(tmp_path / "flight").close()
    recording = open_recording(tmp_path)
    assert recording.topics == {topics.FRONT_IMAGE, topics.LANDING_MASK, topics.PATH}
    times = [(arrival, m.datum.stamp) for arrival, m in recording.messages([topics.FRONT_IMAGE])]
    assert times == [(tick / 10, (tick - 1) / 10) for tick in range(1, 31)]
    assert np.abs(next(recording.frames()).frame.image - ORANGE.astype(int)).max() <= 2
    np.testing.assert_array_equal(
        next(recording.messages([topics.LANDING_MASK]))[1].datum.image, MASK
    )
    assert recording.notices == []


def test_rosbags_and_mcap_open_it(tmp_path):
    record(tmp_path).close()
    with AnyReader([tmp_path]) as reader:
        messages = [reader.deserialize(raw, link.msgtype) for link, _, raw in reader.messages()]
        assert len(messages) == reader.message_count == 61
        assert reader.topics["/camera/front/image_raw/compressed"].msgcount == 30
        (qos,) = reader.topics["/route/path"].connections[0].ext.offered_qos_profiles
        assert qos.durability.name == "TRANSIENT_LOCAL"
    with (tmp_path / "flight_0.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        assert len(list(reader.iter_messages())) == 61


def test_a_killed_recorder_loses_under_a_second(tmp_path):
    child = record_in_child(tmp_path, after="os.kill(os.getpid(), signal.SIGKILL)")
    assert child.returncode == -signal.SIGKILL
    recording = open_recording(tmp_path)
    assert 197 <= len(list(recording.frames())) <= 203
    assert recording.notices[0].startswith("cut short at")


def test_failing_writes_end_the_recording_and_nothing_else(tmp_path):
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))"
    child = record_in_child(tmp_path, limit, "recorder.close()")
    assert child.returncode == 0 and child.stderr.count("recording stopped at") == 1
    assert 0 < len(list(open_recording(tmp_path).frames())) < 203


def test_a_nearly_full_disk_closes_the_bag_whole(tmp_path, monkeypatch):
    free = iter([10**9, 10**9, 10**6])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free)))
    assert "nearly full" in record(tmp_path).failure
    recording = open_recording(tmp_path)
    assert 10 <= recording.frame_count <= 13 and recording.notices == []


def test_a_bag_is_never_overwritten(tmp_path):
    record(tmp_path, 1).close()
    with pytest.raises(DroneStackError, match="already holds"):
        Recorder(tmp_path, [])


def test_a_later_format_is_refused(tmp_path):
    record(tmp_path, 1).close()
    metadata = tmp_path / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("stack_format: '1'", "stack_format: '2'"))
    with pytest.raises(DroneStackError, match="newer drone_stack"):
        open_recording(tmp_path)


def test_frames_that_stages_read_are_kept_without_loss(tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    cameras = [topics.FRONT_IMAGE, topics.DOWN_IMAGE]
    recorder = Recorder(tmp_path, [*cameras, topics.LANDING_MASK], exact=True)
    for now, landing in enumerate([False, True]):
        inbox = Inbox()
        for camera in cameras:
            inbox.put(camera, data.Frame(now, image))
        if landing:
            inbox.put(topics.LANDING_MASK, data.Frame(now, image[..., 0]))
        recorder.step(now, inbox)
    recorder.close()
    frames = open_recording(tmp_path).messages(cameras)
    assert [np.array_equal(m.datum.image, image) for _, m in frames] == [True, False, True, True]


def test_a_long_wait_on_the_ground_is_left_out(tmp_path):
    recorder = Recorder(tmp_path, [topics.MISSION_STATE, topics.VEHICLE_STATUS])
    for now in range(1, 203):
        inbox = Inbox()
        inbox.put(topics.MISSION_STATE, data.Status(now, "waiting"))
        inbox.put(topics.VEHICLE_STATUS, data.Status(now, "landed" if now < 200 else "flying"))
        recorder.step(now, inbox)
    recorder.close()
    times = [now for now, _ in open_recording(tmp_path).messages([topics.VEHICLE_STATUS])]
    assert times == [*range(1, 62), 200, 201, 202]
