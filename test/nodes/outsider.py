"""A user's own ROS programs, each run in a process of its own by `start`."""

import array
import os
import subprocess
import sys
import time

import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, Imu
from std_srvs.srv import Trigger

from drone_stack.core.signals import caught_signals
from drone_stack.core.stage import Stage
from drone_stack.core.topics import BY_NAME
from drone_stack.nodes.network import confined
from drone_stack.nodes.stage_node import StageNode, ros_node


def start(domain, *command):
    environment = confined(os.environ) | {"ROS_DOMAIN_ID": str(domain)}
    return subprocess.Popen(
        [sys.executable, __file__, *command], env=environment, stdout=subprocess.PIPE, text=True
    )


def call(node, service):

    client = node.create_client(Trigger, service)
    assert client.wait_for_service(60)
    answer = client.call_async(Trigger.Request())
    rclpy.spin_until_future_complete(node, answer, timeout_sec=60)
    print(answer.result().success)


def states(node, name):
    """Print each new state on a status topic, for two minutes at most."""

    class Watcher(Stage):
        inputs = (BY_NAME[name],)
        state = None

        def step(self, now, inbox):
            for status in inbox.new(BY_NAME[name]):
                if status.state != self.state:
                    self.state = status.state
                    print(self.state, flush=True)
            return ()

    driver, until = StageNode(node, Watcher()), time.monotonic() + 120
    while time.monotonic() < until:
        driver.receive(0.1)
        driver.step(0.0, {})


def count(node, *names):
    """Print how many messages a stage got on each topic, once this process is told to stop."""

    class Listener(Stage):
        inputs = tuple(BY_NAME[name] for name in names)

        def step(self, now, inbox):
            for topic in self.inputs:
                counts[topic] += sum(datum.stamp > 0 for datum in inbox.new(topic))
            return ()

    counts, signals = dict.fromkeys(Listener.inputs, 0), caught_signals()
    driver = StageNode(node, Listener())
    while not signals:
        driver.receive(0.1)
        driver.step(0.0, {})
    print(*counts.values())


def large_image():
    image = Image(width=960, height=720, step=960 * 3, encoding="bgr8")
    image.data = array.array("B", bytes(720 * 960 * 3))
    return image


def stream(node, reliability, frames):
    """Publish 960 x 720 and an IMU at 30 Hz, once someone listens."""
    qos = QoSProfile(depth=10, reliability=ReliabilityPolicy[reliability])
    messages = {"camera/front/image_raw": large_image(), "imu": Imu()}
    publishers = [node.create_publisher(type(m), name, qos) for name, m in messages.items()]
    while not all(publisher.get_subscription_count() for publisher in publishers):
        time.sleep(0.1)
    time.sleep(1)
    for index in range(int(frames)):
        for publisher, message in zip(publishers, messages.values(), strict=True):
            message.header.stamp.sec = index + 1
            publisher.publish(message)
        time.sleep(1 / 30)
    time.sleep(1)


def film(node, topic, result, reliability, count):
    """Publish 960 x 720 at 30 Hz; print the index of each frame for which a result comes back."""

    qos = QoSProfile(depth=10, reliability=ReliabilityPolicy[reliability])
    camera = node.create_publisher(Image, topic, qos)
    answered = []
    node.create_subscription(Image, result, lambda m: answered.append(m.header.stamp.sec), 100)
    image = large_image()

    def send(index, wait_s):
        image.header.stamp.sec = index
        camera.publish(image)
        until = time.monotonic() + wait_s
        while (left := until - time.monotonic()) > 0:
            rclpy.spin_once(node, timeout_sec=left)

    for _ in range(120):
        if not answered:
            send(0, 0.5)
    for index in range(1, int(count) + 1):
        send(index, 1 / 30)
    send(0, 2.0)
    print(*filter(None, answered))


if __name__ == "__main__":
    with ros_node("outsider", ["--ros-args", "--disable-external-lib-logs"]) as outsider:
        globals()[sys.argv[1]](outsider, *sys.argv[2:])
