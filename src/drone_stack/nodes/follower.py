"""A node's process in a lockstep graph: it steps when the conductor says."""

import sys
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from rclpy.node import Node
from std_msgs.msg import Empty

import drone_stack.pipeline.graph  # noqa: F401 - here, so that the forks share it
from drone_stack.core.errors import EXPECTED, DroneStackError
from drone_stack.core.signals import caught_signals
from drone_stack.nodes.forks import fork_each
from drone_stack.nodes.parameters import show_settings
from drone_stack.nodes.stage_node import StageNode, load_message_types, ros_node
from drone_stack.pipeline.turns import CLOCK_OWNER, POLL_S, Build, Discover, Done, Prepare

ROLL_CALL = "_roll_call"  # the underscore hides it from `ros2 topic list`
DISCOVERY_S = 60.0


def follow(name: str, conductor: Connection, arguments: list[str]) -> None:
    signals = caught_signals()
    build: Build = conductor.recv()
    with ros_node(name, arguments) as node, closing(build.stage()) as stage:
        show_settings(node, build.settings)
        driver = StageNode(node, stage, owns_clock=name == CLOCK_OWNER)
        # Discovery keeps order, so whoever has found a node's last two ports has found them all.
        node.create_publisher(Empty, ROLL_CALL, 1)
        node.create_subscription(Empty, ROLL_CALL, lambda _: None, 1)
        conductor.send(stage.inputs)

        while True:
            if isinstance(turn := conductor.recv(), Discover):
                _await_others(node, turn.nodes, conductor)
                conductor.send(turn.nodes)
                continue
            driver.receive(0.0)
            if isinstance(turn, Prepare):
                driver.take_in_stamped()
                continue
            for _ in range(round(turn.patience_s / POLL_S) + turn.expected.total()):
                if driver.has_received(turn.expected):
                    break
                driver.receive(POLL_S)
            for message in turn.delivered:
                driver.inbox.put(*message)
            sent = driver.step(turn.now, turn.sent_at)
            watched = [message for message in sent if message.topic in build.watched]
            conductor.send(Done(turn.now, [topic for topic, _ in sent], watched, bool(signals)))


def _await_others(node: Node, nodes: int, conductor: Connection) -> None:
    roll_call = node.resolve_topic_name(ROLL_CALL)
    for _ in range(round(DISCOVERY_S / POLL_S)):
        if min(node.count_publishers(roll_call), node.count_subscribers(roll_call)) >= nodes:
            return
        if conductor.poll(POLL_S):
            raise EOFError
    raise DroneStackError(f"{node.get_name()} cannot find the others: is loopback UDP blocked?")


def main() -> None:
    descriptors, *arguments = sys.argv[1:]
    load_message_types()
    name, conductor = fork_each(descriptors)
    with suppress(EOFError, ConnectionError):  # the conductor has gone, and the stage is closed
        try:
            follow(name, conductor, arguments)
        except EXPECTED as error:
            conductor.send(error)


if __name__ == "__main__":
    main()
