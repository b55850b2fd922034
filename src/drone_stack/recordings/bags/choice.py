"""Which of a bag's topics stand for ours: by our own names first, and otherwise by type."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from drone_stack.core import topics
from drone_stack.core.data import Frame, Request
from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.topics import Topic
from drone_stack.messages.codec import COMPRESSED_SUFFIX, message_type, readable_types
from drone_stack.recordings.bags.storage import Channel

LEAVE_OUT = "none"
OPTIONS: dict[Topic[Any], str] = {topics.ODOMETRY: "--odom-topic", topics.IMU: "--imu-topic"}
FOUND_BY_TYPE = (topics.ODOMETRY, topics.IMU, topics.RANGE, topics.BATTERY)
FOUND_BY_NAME = (topics.TRUE_ODOMETRY, topics.TELEOP_COMMAND)
TRUTH = re.compile(r"ground_?truth", re.IGNORECASE)
NEVER_GUESSED = re.compile(rf"{TRUTH.pattern}|depth|disparity", re.IGNORECASE)
OURS = [topic for topic in topics.BY_NAME.values() if topic.kind is not Request]


@dataclass
class Choice:
    channels: dict[Topic[Any], Channel] = field(default_factory=dict)
    undecided: dict[Topic[Any], str] = field(default_factory=dict)  # an error only if asked for
    why_no_camera: str = ""


def choose(
    channels: Collection[Channel], camera: Topic[Frame], asked: Mapping[Topic[Any], str | None]
) -> Choice:
    choice = Choice()
    down_wish = asked.get(topics.DOWN_IMAGE) if camera != topics.DOWN_IMAGE else None
    down = _named(channels, topics.DOWN_IMAGE, down_wish) if down_wish else None
    rest = [channel for channel in channels if not down or _stem(channel) != _stem(down)]
    image = _camera(rest, camera, asked.get(camera))
    namespace = _namespace(image) if image else ""
    for topic in OURS:
        name = topic.name if topic.name.startswith("/") else f"{namespace}/{topic.name}"
        if named := [c for c in _of_type(channels, topic) if _stem(c) == name]:
            choice.channels[topic] = named[0]

    truths = [c for c in _of_type(channels, topics.TRUE_ODOMETRY) if TRUTH.search(c.topic)]
    if len(truths) == 1:
        choice.channels.setdefault(topics.TRUE_ODOMETRY, truths[0])
    if down:
        _take_camera(choice, channels, topics.DOWN_IMAGE, down)

    for topic in (*FOUND_BY_NAME, *FOUND_BY_TYPE):
        if (wish := asked.get(topic)) == LEAVE_OUT:
            choice.channels.pop(topic, None)
        elif wish is not None:
            choice.channels[topic] = _named(channels, topic, wish)
        elif topic not in choice.channels and topic in FOUND_BY_TYPE:
            truth = choice.channels.get(topics.TRUE_ODOMETRY)
            found = [channel for channel in _guesses(channels, topic) if channel != truth]
            if len(found) == 1:
                choice.channels[topic] = found[0]
            elif found and topic in OPTIONS:
                choice.undecided[topic] = _several(topic.name, found, OPTIONS[topic], LEAVE_OUT)

    if image is None:
        pictures = [c for c in _of_type(channels, camera) if not NEVER_GUESSED.search(c.topic)]
        others = " or ".join(channel.topic for channel in pictures)
        choice.why_no_camera = "it has no usable camera topic"
        if others:
            choice.why_no_camera = f"no topic fits {camera.name}: --image-topic can choose {others}"
    else:
        _take_camera(choice, channels, camera, image)
    return choice


def _take_camera(
    choice: Choice, channels: Collection[Channel], camera: Topic[Frame], image: Channel
) -> None:
    choice.channels[camera] = image
    if info := topics.INFO_OF.get(camera):
        choice.channels.pop(info, None)
        beside = f"{_stem(image).rpartition('/')[0]}/camera_info"
        for channel in _of_type(channels, info):
            if channel.topic in (beside, f"{_stem(image)}/camera_info"):
                choice.channels[info] = channel


def _camera(
    channels: Collection[Channel], camera: Topic[Frame], wish: str | None
) -> Channel | None:
    if wish is not None:
        return _named(channels, camera, wish)
    found = _guesses(channels, camera)
    found = [channel for channel in found if _our_topic(channel) == camera] or found
    if len(found) > 1:
        raise DroneStackError(_several("camera", found, "--image-topic"))
    return found[0] if found else None


def _named(channels: Collection[Channel], topic: Topic[Any], wish: str) -> Channel:
    fitting = _of_type(channels, topic)
    if not fitting:
        raise DroneStackError(f"it has no {message_type(topic)} topic, so not '{wish}' either")
    for channel in fitting:
        if "/" + wish.strip("/") in (channel.topic, _stem(channel)):
            return channel
    kind = f"{message_type(topic).rpartition('/')[2]} topic"
    raise DroneStackError(unknown_name(kind, wish, [channel.topic for channel in fitting]))


def _guesses(channels: Collection[Channel], topic: Topic[Any]) -> list[Channel]:
    """What could be `topic`, with a camera's raw and compressed topics counted once."""
    guesses: dict[str, Channel] = {}
    for channel in _of_type(channels, topic):
        if _our_topic(channel) in (None, topic) and not NEVER_GUESSED.search(channel.topic):
            guesses.setdefault(_stem(channel), channel)
    return list(guesses.values())


def _of_type(channels: Collection[Channel], topic: Topic[Any]) -> list[Channel]:
    """Sorted, so that a raw topic comes before its compressed twin."""
    types = readable_types(topic)
    return sorted(channel for channel in channels if channel.msgtype in types)


def _stem(channel: Channel) -> str:
    return channel.topic.removesuffix(COMPRESSED_SUFFIX)


def _our_topic(channel: Channel) -> Topic[Any] | None:
    """The topic of ours that this is named as, in any namespace."""
    matches = [topic for topic in OURS if _stem(channel).endswith(f"/{topic.name}")]
    return max(matches, key=lambda topic: len(topic.name), default=None)


def _namespace(image: Channel) -> str:
    topic = _our_topic(image)
    return _stem(image).removesuffix(f"/{topic.name}") if topic else ""


def _several(kind: str, found: list[Channel], option: str, *more: str) -> str:
    names = " or ".join([*(channel.topic for channel in found), *more])
    return f"several topics could be the {kind}: choose {names} with {option}"
