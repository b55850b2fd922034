"""The one conversion between our data and serialised ROS messages, for nodes and bags alike."""

from typing import Any, cast

from rosbags.serde import SerdeError
from rosbags.typesys import Stores

from drone_stack.core import topics
from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.topics import D, Topic
from drone_stack.messages.incoming import READERS
from drone_stack.messages.outgoing import WRITERS, compressed_image, header, typestore
from drone_stack.messages.pixels import as_rgb

COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
COMPRESSED_SUFFIX = "/compressed"  # image_transport's name for a topic's compressed twin
GREY_TOPICS = (topics.SALIENCY, topics.LANDING_MASK, topics.AVOIDANCE_MASK)
# What other people's bags hold instead: motion capture gives poses, and older teleop bare twists.
POSE_TYPES = ("PoseStamped", "PoseWithCovarianceStamped", "TransformStamped")
OTHER_TYPES: dict[Topic[Any], list[str]] = {
    topics.TRUE_ODOMETRY: [f"geometry_msgs/msg/{name}" for name in POSE_TYPES],
    **{topic: ["geometry_msgs/msg/Twist"] for topic in (topics.COMMAND, topics.TELEOP_COMMAND)},
}


def message_type(topic: Topic[Any]) -> str:
    """Such as `sensor_msgs/msg/Image`. Requests are services, and have none."""
    return WRITERS[topic.kind][0]


def readable_types(topic: Topic[Any]) -> list[str]:
    others = [COMPRESSED_IMAGE] if topic.kind is Frame else OTHER_TYPES.get(topic, [])
    return [message_type(topic), *others]


def encode(topic: Topic[D], datum: D) -> bytes:
    """`datum` as CDR, of the type `message_type(topic)`."""
    msgtype, fields = WRITERS[topic.kind]
    return _serialise(msgtype, fields(datum, header(datum.stamp, topic.frame_id)))


def encode_compressed(topic: Topic[Frame], frame: Frame, exact: bool = False) -> bytes:
    """`frame` as CDR, of the type `COMPRESSED_IMAGE`."""
    fields = compressed_image(frame, header(frame.stamp, topic.frame_id), exact)
    return _serialise(COMPRESSED_IMAGE, fields)


def decode(
    topic: Topic[D], raw: bytes, now: float, msgtype: str | None = None, ros1: bool = False
) -> D:
    """The datum in `raw`, stamped `now` if its type has no header. Cameras always give RGB.

    `msgtype` is one of `readable_types`. A message that is damaged, or that holds
    nothing usable, raises DroneStackError.
    """
    msgtype = msgtype or message_type(topic)
    try:
        message = _deserialise(memoryview(raw), msgtype, ros1)
    except (SerdeError, IndexError) as error:
        raise DroneStackError(f"it is not a whole {msgtype}") from error
    stamp = now
    if hasattr(message, "header"):
        stamp = (message.header.stamp.sec * 10**9 + message.header.stamp.nanosec) / 10**9
    datum = READERS[topic.kind](max(stamp, 0.0), message)
    if topic.kind is Frame and topic not in GREY_TOPICS:
        datum = Frame(datum.stamp, as_rgb(datum.image))
    return cast(D, datum)


def _serialise(msgtype: str, fields: tuple[Any, ...]) -> bytes:
    return bytes(typestore().serialize_cdr(typestore().types[msgtype](*fields), msgtype))


def _deserialise(raw: memoryview, msgtype: str, ros1: bool) -> Any:
    if ros1:
        return typestore(Stores.ROS1_NOETIC).deserialize_ros1(raw, msgtype)
    try:
        return typestore().deserialize_cdr(raw, msgtype)
    except SerdeError:  # before Iron, sensor_msgs/Range had no variance
        return typestore(Stores.ROS2_HUMBLE).deserialize_cdr(raw, msgtype)
