"""The one rclpy node, which gives any stage its topics and services."""

import importlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import rclpy
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rclpy.type_support import check_for_type_support
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from drone_stack.core.data import Frame, Request, Status
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Inbox, Message, Stage, step_if_due
from drone_stack.core.topics import BY_NAME, Topic
from drone_stack.messages.codec import decode, encode, message_type
from drone_stack.messages.outgoing import typestore

FRAME_DEPTH = 10
DEPTH = 100
LOG_PERIOD_S = 5.0
UNSTAMPED = (Status, Request)


@contextmanager
def ros_node(name: str, arguments: Sequence[str]) -> Iterator[Node]:
    """A node that leaves signals to its caller, since it must publish until it has landed."""
    try:
        rclpy.init(args=[name, *arguments], signal_handler_options=SignalHandlerOptions.NO)
        node = Node(name, automatically_declare_parameters_from_overrides=True)
    except RuntimeError as error:
        raise DroneStackError(f"{name} cannot start: {str(error).split(', at /')[0]}") from error
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def middleware() -> str:
    return f"rclpy on {rclpy.get_rmw_implementation_identifier()}"


def _message_class(topic: Topic[Any]) -> type:
    module, _, name = message_type(topic).rpartition("/")
    return getattr(importlib.import_module(module.replace("/", ".")), name)


def load_message_types() -> None:
    """Left to their first use, they would make a step look frozen on a slow computer."""
    typestore()
    for topic in BY_NAME.values():
        check_for_type_support(Trigger if topic.kind is Request else _message_class(topic))


def _qos(topic: Topic[Any]) -> QoSProfile:
    if topic.latched:
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=FRAME_DEPTH if topic.kind is Frame else DEPTH)


class StageNode:
    """Collects a stage's inputs in `receive`; runs it and sends its outputs in `step`."""

    def __init__(self, node: Node, stage: Stage, owns_clock: bool = False) -> None:
        load_message_types()
        self.inbox = Inbox()
        self._node, self._stage = node, stage
        self._arrived: list[tuple[Topic[Any], Any]] = []  # each with its CDR bytes
        self._received: Counter[Topic[Any]] = Counter()  # since the last step
        self._unmatched: set[Topic[Any]] = set()
        self._subscriptions, self._publishers, self._clients = {}, {}, {}
        for topic in stage.inputs:
            if topic.kind is Request:
                node.create_service(Trigger, topic.name, partial(self._serve, topic))
            else:
                self._subscriptions[topic] = self._subscribe(topic, _qos(topic))
        for topic in stage.outputs:
            if topic.kind is Request:
                self._clients[topic] = node.create_client(Trigger, topic.name)
            else:
                kind = _message_class(topic)
                self._publishers[topic] = node.create_publisher(kind, topic.name, _qos(topic))
        self._clock = node.create_publisher(Clock, "clock", 1) if owns_clock else None
        self._executor = EventsExecutor()
        self._executor.add_node(node)

    def receive(self, timeout_s: float) -> None:
        """Wait for something to arrive, then take all that is queued, so that lag cannot grow."""
        for _ in range(DEPTH):  # bounded, so that a flood cannot keep the stage from stepping
            before = len(self._arrived)
            self._executor.spin_once(timeout_s)
            if len(self._arrived) == before:
                break
            timeout_s = 0.0
        while self._unmatched:
            # Reliable delivers large frames whole, but hears nothing of a best-effort publisher.
            topic = self._unmatched.pop()
            self._node.destroy_subscription(self._subscriptions[topic])
            lenient = QoSProfile(depth=_qos(topic).depth, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._subscriptions[topic] = self._subscribe(topic, lenient)

    def has_received(self, expected: Counter[Topic[Any]]) -> bool:
        """Whether so many messages of each topic have come since the last `step`."""
        return all(self._received[topic] >= count for topic, count in expected.items())

    def step(self, now: float, sent_at: Mapping[Topic[Any], float]) -> list[Message]:
        self.take_in(now, sent_at)
        if self._clock is not None:
            self._clock.publish(Clock(clock=Time(nanoseconds=round(now * 1e9)).to_msg()))
        messages = step_if_due(self._stage, now, self.inbox)
        self.send(messages)
        return messages

    def take_in(self, now: float, sent_at: Mapping[Topic[Any], float] | None = None) -> None:
        """Fill the inbox. `sent_at` dates messages that have no stamp; the default is `now`."""
        for topic, raw in self._arrived:
            self._read(topic, raw, (sent_at or {}).get(topic, now))
        self._arrived.clear()
        self._received.clear()

    def take_in_stamped(self) -> None:
        """As much of `take_in` as can be done without knowing the time."""
        arrived, self._arrived = self._arrived, []
        for topic, raw in arrived:
            if topic.kind in UNSTAMPED:
                self._arrived.append((topic, raw))
            else:
                self._read(topic, raw, 0.0)

    def send(self, messages: list[Message]) -> None:
        for topic, datum in messages:
            if topic.kind is not Request:
                self._publishers[topic].publish(encode(topic, datum))
            elif self._clients[topic].service_is_ready():
                self._clients[topic].call_async(Trigger.Request())
            else:
                self._warn(f"nothing serves {topic.name}")

    def _read(self, topic: Topic[Any], raw: bytes, sent_at: float) -> None:
        try:
            datum = Request(sent_at) if topic.kind is Request else decode(topic, raw, sent_at)
        except DroneStackError as error:
            self._warn(f"dropped a message on {topic.name}: {error}")
        else:
            self.inbox.put(topic, datum)

    def _subscribe(self, topic: Topic[Any], qos: QoSProfile) -> Any:
        strict = qos.reliability is ReliabilityPolicy.RELIABLE
        on_mismatch = (lambda _: self._unmatched.add(topic)) if strict else None
        return self._node.create_subscription(
            _message_class(topic),
            topic.name,
            partial(self._arrive, topic),
            qos,
            event_callbacks=SubscriptionEventCallbacks(incompatible_qos=on_mismatch),
            raw=True,
        )

    def _arrive(self, topic: Topic[Any], raw: bytes) -> None:
        self._arrived.append((topic, raw))
        self._received[topic] += 1

    def _serve(self, topic: Topic[Any], _request: Any, response: Any) -> Any:
        self._arrive(topic, b"")
        response.success, response.message = True, "received"
        return response

    def _warn(self, text: str) -> None:
        self._node.get_logger().warning(text, throttle_duration_sec=LOG_PERIOD_S)
