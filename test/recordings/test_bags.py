import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.topics import DOWN_IMAGE, FRONT_IMAGE, FRONT_INFO, IMU, ODOMETRY
from drone_stack.messages import pixels
from drone_stack.recordings.reader import open_recording


def indices(recording):
    return [int(frame.image[0, 0, 0]) for _, frame in recording.frames()]


def storage_file(bag):
    return bag if bag.is_file() else next(p for p in bag.iterdir() if p.suffix != ".yaml")


def test_every_format_reads_in_time_order(tmp_path, make_bag, bag_kind):
    recording = open_recording(make_bag(tmp_path / "b", bag_kind))
    assert recording.topics == {FRONT_IMAGE, ODOMETRY}
    assert (recording.frame_count, recording.is_sequence) == (30, True)
    assert indices(recording) == list(range(30))
    arrivals, messages = zip(*recording.messages(), strict=True)
    assert arrivals == pytest.approx(np.repeat(100.1 + np.arange(30) / 10, 2))
    assert [m.datum.stamp + 0.1 for m in messages] == pytest.approx(arrivals)
    assert [m.datum.position[0] for m in messages if m.topic == ODOMETRY] == list(range(30))
    assert recording.notices == []


@pytest.mark.parametrize("zero_filled", [False, True])
def test_a_bag_cut_short_gives_what_it_holds(tmp_path, make_bag, bag_kind, zero_filled):
    bag = make_bag(tmp_path / "b", bag_kind, {"/cam": FRONT_IMAGE}, range(100))
    file = storage_file(bag)
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2].ljust(len(whole) * zero_filled, b"\0"))
    (bag / "metadata.yaml" if bag.is_dir() else tmp_path / "none").unlink(missing_ok=True)
    recording = open_recording(bag)
    read = indices(recording)
    assert 35 <= len(read) <= 52 and read == list(range(len(read)))
    ended_s = float(recording.notices[0].removeprefix("cut short at ").removesuffix(" s"))
    assert ended_s == pytest.approx(read[-1] / 10, abs=0.5)


def test_damage_anywhere_gives_frames_or_one_line(tmp_path, make_bag, bag_kind):
    bag = make_bag(tmp_path / "b", bag_kind, indices=range(6))
    file, rng = storage_file(bag), np.random.default_rng(0)
    whole = file.read_bytes()
    places = [*range(1, 200, 23), *rng.integers(0, len(whole), 10), *range(-900, 0, 61)]
    for place in places:
        for damaged in (whole[:place], whole[:place] + rng.bytes(4) + whole[place:][4:]):
            file.write_bytes(damaged)
            try:
                assert len(list(open_recording(bag).messages())) <= 12
            except DroneStackError as error:
                assert str(bag) in str(error)


def test_a_ros1_bag_as_a_killed_recorder_leaves_it(tmp_path, make_bag):
    whole = bytearray(make_bag(tmp_path / "b", "ros1", {"/c": FRONT_IMAGE}, range(4)).read_bytes())
    for field, size in ((b"index_pos=", 8), (b"size=", 4)):
        start = whole.index(field) + len(field)
        whole[start : start + size] = bytes(size)
    whole[start + 4 : start + 8] = bytes(4)  # the chunk's length follows its last field
    (tmp_path / "b.bag.active").write_bytes(whole[:-5000])
    assert indices(open_recording(tmp_path / "b.bag.active")) == [0, 1, 2]


def test_messages_still_in_sqlites_log_are_read(tmp_path, make_bag):
    file = storage_file(make_bag(tmp_path / "b", "db3", {"/c": FRONT_IMAGE}, range(3)))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data) "
            "SELECT topic_id, timestamp + 1000000000, data FROM messages"
        )
        shutil.copytree(file.parent, tmp_path / "crashed")
    assert indices(open_recording(tmp_path / "crashed")) == [0, 1, 2, 0, 1, 2]


def test_a_damaged_chunk_costs_only_itself(tmp_path, make_bag):
    bag = make_bag(tmp_path / "b", "mcap", {"/cam": FRONT_IMAGE})
    damaged = bytearray(bag.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    bag.write_bytes(damaged)
    recording = open_recording(bag)
    read = indices(recording)
    assert len(read) == 25 and read[-1] == 29
    assert "damaged stretch" in recording.notices[0]


@pytest.mark.parametrize("kind", ["ros1", "db3", "mcap"])
def test_split_bags(tmp_path, make_bag, kind):
    (folder := tmp_path / "split").mkdir()
    for part in range(11):
        file = storage_file(make_bag(tmp_path / f"b_{part}", kind, indices=[part]))
        file.rename(folder / file.name)
    (folder / f"b_11{file.suffix}").touch()
    (folder / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [gone.mcap]}"
    )
    recording = open_recording(folder)
    assert indices(recording) == list(range(11))
    assert "gone.mcap" in recording.notices[0] and "b_11" in recording.notices[1]


@pytest.mark.parametrize("kind", ["ros1", "db3", "mcap-unchunked"])
def test_memory_does_not_grow_with_length(tmp_path, make_bag, kind):
    peaks = []
    for count in (250, 1000):
        bag = make_bag(tmp_path / f"b{count}", kind, {"/cam": FRONT_IMAGE}, range(count))
        tracemalloc.start()
        assert sum(1 for _ in open_recording(bag).frames()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 500_000  # the longer bag has 7 MB more


def test_only_frames_that_are_asked_for_are_decoded(tmp_path, make_bag, monkeypatch):
    recording, decoded, decode = open_recording(make_bag(tmp_path / "b")), [], pixels.from_raw
    monkeypatch.setattr(pixels, "from_raw", lambda m: decoded.append(m) or decode(m))
    assert len(list(recording.messages([ODOMETRY, IMU]))) == 30 and not decoded
    assert len(list(recording.messages(frame_period_s=1.0))) == 30 + 4
    assert len(decoded) == 4


def test_unstamped_messages_take_their_arrival(tmp_path, make_bag):
    recording = open_recording(make_bag(tmp_path / "b", indices=[0], stamp=0.0))
    assert [frame.stamp for _, frame in recording.frames()] == [100.1]


def test_our_names_win_in_any_namespace(tmp_path, make_bag):
    ours = [FRONT_IMAGE, DOWN_IMAGE, ODOMETRY, topics.TRUE_ODOMETRY, topics.DENOISED]
    names = {f"/two/{t.name}": t for t in ours} | {"/usb": FRONT_IMAGE, "/vio": ODOMETRY}
    recording = open_recording(make_bag(tmp_path / "b", names=names, indices=[0]))
    assert {message.topic for _, message in recording.messages()} == set(ours)


@pytest.mark.parametrize("name", ["/ground_truth/odom", "/uav/ground_truth/state", "/groundtruth"])
def test_truth_is_never_taken_for_odometry(tmp_path, make_bag, name):
    bag = make_bag(tmp_path / "b", names={"/cam": FRONT_IMAGE, name: ODOMETRY}, indices=[0])
    assert ODOMETRY not in open_recording(bag).topics


def test_the_calibration_beside_the_camera_is_taken(tmp_path, make_bag):
    names = {"/a/image": FRONT_IMAGE, "/a/camera_info": FRONT_INFO, "/b/image": FRONT_IMAGE}
    bag = make_bag(tmp_path / "b", "ros1", names, indices=[3])
    ((_, message),) = open_recording(bag, "/a/image").messages([FRONT_INFO])
    assert message.datum.camera.fx == 53
    assert FRONT_INFO not in open_recording(bag, "/b/image").topics


def test_the_front_camera_is_not_taken_for_the_down_one(tmp_path, make_bag):
    bag = make_bag(tmp_path / "b", names={"/camera/front/image_raw": FRONT_IMAGE}, indices=[7])
    with pytest.raises(DroneStackError, match="--image-topic can choose /camera/front/image_raw"):
        open_recording(bag, camera=DOWN_IMAGE).frames()
    assert indices(open_recording(bag, "camera/front/image_raw", DOWN_IMAGE)) == [7]


def test_several_cameras_are_listed_with_the_option(tmp_path, make_bag):
    names = dict.fromkeys(["/left", "/left/compressed", "/right", "/depth/image"], FRONT_IMAGE)
    bag = make_bag(tmp_path / "b", names=names, indices=[7])
    with pytest.raises(DroneStackError, match="choose /left or /right with --image-topic"):
        open_recording(bag)
    with pytest.raises(DroneStackError, match="did you mean '/right'"):
        open_recording(bag, "/rigth")
    assert indices(open_recording(bag, "left")) == [7]


def test_several_odometries_matter_only_when_asked_for(tmp_path, make_bag):
    names = {"/cam": FRONT_IMAGE, "/a": ODOMETRY, "/b": ODOMETRY}
    bag = make_bag(tmp_path / "b", names=names, indices=[7])
    assert indices(open_recording(bag)) == [7]
    with pytest.raises(DroneStackError, match="choose /a or /b or none with --odom-topic"):
        open_recording(bag).messages()
    assert len(list(open_recording(bag, odom_topic="/b").messages([ODOMETRY]))) == 1
    assert open_recording(bag, odom_topic="none").topics == {FRONT_IMAGE}


@pytest.mark.parametrize(
    ("name", "topic", "count", "shape"),
    [
        ("ait_images", None, 3, (2, 2)),
        ("ctu_compressed.bag", "/spot/camera/hand_mono/image", 1, (171, 224)),
        ("ctu_raw.bag", "/spot/camera/hand_color/image", 1, (480, 640)),
        ("kapture_t265.bag", "/camera/fisheye2/image_raw", 3, (800, 848)),
        ("roboto_tiny.bag", "/dvs/image_raw", 4, (260, 346)),
        ("roboto_tiny.mcap", "/dvs1/image_raw", 3, (260, 346)),
    ],
)
def test_other_peoples_bags(test_data, name, topic, count, shape):
    recording = open_recording(test_data / "bags" / name, topic)
    assert [frame.image.shape for _, frame in recording.frames()] == [(*shape, 3)] * count
    assert recording.notices == []


def test_real_raw_and_compressed_colours_agree(test_data):
    raw, jpeg = (
        next(open_recording(test_data / "bags" / name, "/spot/camera/hand_color/image").frames())
        for name in ("ctu_raw.bag", "ctu_compressed.bag")
    )
    means = [named.frame.image.mean(axis=(0, 1)) for named in (raw, jpeg)]
    assert means[0] == pytest.approx(means[1], abs=1) and abs(means[0][0] - means[0][2]) > 2


def test_real_odometry_agrees_with_rosbags(test_data):
    path = test_data / "bags/kapture_t265.bag"
    with AnyReader([path]) as reader:
        links = reader.topics["/camera/odom/sample"].connections
        theirs = [
            (time / 1e9, reader.deserialize(raw, link.msgtype).pose.pose.position.x)
            for link, time, raw in reader.messages(links)
        ]
    messages = open_recording(path, "/camera/fisheye1/image_raw").messages([ODOMETRY])
    ours = [(time, message.datum.position[0]) for time, message in messages]
    np.testing.assert_allclose(ours, theirs, rtol=1e-15)


def test_a_real_depth_bag_has_no_camera(test_data):
    with pytest.raises(DroneStackError, match="no usable camera"):
        open_recording(test_data / "bags/ctu_compressedDepth.bag").frames()
