import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores
from scipy.spatial.transform import Rotation

from drone_stack.core import data, topics
from drone_stack.core.camera import Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import rotation
from drone_stack.messages import codec
from drone_stack.messages.outgoing import header, typestore

XYZ = np.array([1.5, -2.25, 3.0])
ATTITUDE = rotation(0.3, -0.4, 2.5)
RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
SAMPLES = [
    (topics.FRONT_IMAGE, data.Frame(1.5, RGB)),
    (topics.FRONT_IMAGE, data.Frame(1.5, RGB[::2, ::-1])),
    (topics.LANDING_MASK, data.Frame(1.5, RGB[..., 0])),
    (topics.FRONT_INFO, data.Calibration(1.5, Camera(8, 6, 5.0, 6.0, 3.5, 2.5))),
    (topics.FRONT_INFO, data.Calibration(1.5, Camera(8, 6, 5, 6, 3, 2, (0.1, 0.2, 0, 0, 0.3)))),
    (topics.IMU, data.Imu(1.5, ATTITUDE, XYZ, 2 * XYZ)),
    (topics.IMU, data.Imu(1.5, None, XYZ, 2 * XYZ)),
    (topics.ODOMETRY, data.Odometry(1.5, XYZ, ATTITUDE, -XYZ)),
    (topics.RANGE, data.Range(1.5, 2.5)),
    (topics.RANGE, data.Range(1.5, math.inf)),
    (topics.BATTERY, data.Battery(1.5, 0.75)),
    (topics.COMMAND, data.Command(1.5, XYZ, -0.5)),
    (topics.FIX, data.Fix(1.5, 0, XYZ, -3.0, np.arange(16.0).reshape(4, 4))),
    (topics.FIX, data.Fix(1.5)),
    (topics.POSE, data.Pose(1.5, XYZ, 3.0)),
    (topics.PATH, data.Track(1.5, np.array([XYZ, -XYZ]))),
    (topics.PROGRESS, data.Fraction(1.5, 0.3)),
    (topics.CLEARANCE, data.Clearance(1.5, -0.5, 0.5, np.array([1.0, math.inf, 2.5]))),
    (topics.LANDING_ZONE, data.Outline(1.5, np.array([XYZ, -XYZ, 2 * XYZ]))),
    (topics.LANDING_ZONE, data.Outline(1.5, np.zeros((0, 3)))),
    (topics.MISSION_STATE, data.Status(9.0, "holding", "camera: 2 s old, ü")),
    (topics.MISSION_STATE, data.Status(9.0, "done")),
    (topics.DIAGNOSTICS, data.Diagnostic(1.5, "odom", False, "stale")),
]


def edited(topic, datum, edit):
    msgtype = codec.message_type(topic)
    message = typestore().deserialize_cdr(codec.encode(topic, datum), msgtype)
    edit(message)
    return codec.decode(topic, bytes(typestore().serialize_cdr(message, msgtype)), 0.0)


def test_every_kind_of_topic_has_a_sample():
    kinds = {topic.kind for topic in topics.BY_NAME.values()}
    assert kinds - {data.Request} == {topic.kind for topic, _ in SAMPLES}


@pytest.mark.parametrize(("topic", "datum"), SAMPLES)
def test_round_trip(topic, datum):
    back = codec.decode(topic, codec.encode(topic, datum), now=9.0)
    assert type(back) is type(datum)
    for field in dataclasses.fields(datum):
        sent, received = getattr(datum, field.name), getattr(back, field.name)
        if isinstance(sent, np.ndarray | float):
            np.testing.assert_allclose(received, sent, atol=1e-12, strict=True)
        else:
            assert received == sent


@pytest.mark.parametrize(("topic", "datum"), SAMPLES)
def test_ros_itself_reads_and_writes_the_same_bytes(topic, datum):
    serialization = pytest.importorskip("rclpy.serialization")
    package, _, name = codec.message_type(topic).split("/")
    kind = getattr(pytest.importorskip(f"{package}.msg"), name)
    ours = codec.encode(topic, datum)
    theirs = serialization.serialize_message(serialization.deserialize_message(ours, kind))
    assert codec.encode(topic, codec.decode(topic, theirs, 9.0)) == codec.encode(
        topic, codec.decode(topic, ours, 9.0)
    )


@given(st.sampled_from(SAMPLES), st.data())
def test_damaged_bytes_give_a_datum_or_a_plain_error(sample, draw):
    topic, datum = sample
    raw = bytearray(codec.encode(topic, datum))
    raw[draw.draw(st.integers(0, len(raw) - 1))] = draw.draw(st.integers(0, 255))
    try:
        back = codec.decode(topic, bytes(raw[: draw.draw(st.integers(0, 2 * len(raw)))]), 0.0)
    except DroneStackError as error:
        assert str(error)
    else:
        assert type(back) is topic.kind and back.stamp >= 0


@given(st.floats(-10, 2e9))
def test_stamps_survive_and_are_never_negative(stamp):
    back = codec.decode(topics.RANGE, codec.encode(topics.RANGE, data.Range(stamp, 1.0)), 5.0)
    assert back.stamp == pytest.approx(max(stamp, 0.0), abs=1e-9, rel=1e-15)


def test_orientation_follows_ros_convention():
    raw = codec.encode(topics.IMU, data.Imu(0.0, ATTITUDE, XYZ, XYZ))
    q = typestore().deserialize_cdr(raw, "sensor_msgs/msg/Imu").orientation
    assert Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix() == pytest.approx(ATTITUDE)


def test_a_fix_names_its_keyframe_and_puts_yaw_last():
    fix = data.Fix(0.0, 12, XYZ, 0.0, np.diag([1.0, 2.0, 3.0, 4.0]))
    sent, lost = (
        typestore().deserialize_cdr(codec.encode(topics.FIX, f), codec.message_type(topics.FIX))
        for f in (fix, data.Fix(0.0))
    )
    assert (sent.header.frame_id, lost.header.frame_id) == ("keyframe_12", "lost")
    assert sent.pose.covariance[::7].tolist() == [1, 2, 3, 0, 0, 4]


def test_a_command_that_is_not_finite_is_refused():
    raw = codec.encode(topics.COMMAND, data.Command(0.0, np.array([math.nan, 0, 0])))
    with pytest.raises(DroneStackError, match="not finite"):
        codec.decode(topics.COMMAND, raw, 0.0)


@pytest.mark.parametrize(("sent", "read"), [(5.0, math.inf), (math.nan, math.inf), (-math.inf, 0)])
def test_other_drivers_ranges(sent, read):
    back = edited(topics.RANGE, data.Range(0.0, sent), lambda m: setattr(m, "max_range", 4.0))
    assert back.distance_m == read


def test_range_from_before_iron():
    humble, msgtype = typestore(Stores.ROS2_HUMBLE), "sensor_msgs/msg/Range"
    raw = humble.serialize_cdr(humble.types[msgtype](header(1, ""), 0, 0, 0, 9, 2.5), msgtype)
    assert codec.decode(topics.RANGE, bytes(raw), 0.0).distance_m == 2.5


@pytest.mark.parametrize(("sent", "read"), [(50.0, 0.5), (1.02, 1.0)])
def test_other_drivers_batteries(sent, read):
    raw = codec.encode(topics.BATTERY, data.Battery(0.0, sent))
    assert codec.decode(topics.BATTERY, raw, 0.0).fraction == read


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [("k", np.zeros(9), "not calibrated"), ("distortion_model", "equidistant", "equidistant")],
)
def test_unusable_calibrations(field, value, cause):
    with pytest.raises(DroneStackError, match=cause):
        edited(*SAMPLES[3], lambda message: setattr(message, field, value))
