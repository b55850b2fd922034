import math

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Range, Request, Status
from drone_stack.core.stage import Message
from drone_stack.pipeline.wired import as_received


def test_data_are_rounded_and_dated_as_ros_messages_are():
    sent = [
        Message(topics.RANGE, Range(0.1 + 0.2, 0.1)),
        Message(topics.LANDING_STATUS, Status(1.0, "working")),
        Message(topics.VEHICLE_LAND, Request(2.0)),
    ]
    reading, status, request = (datum for _, datum in as_received(sent, now=2.0))
    assert (reading.stamp, reading.distance_m) == (0.3, float(np.float32(0.1)))
    assert (status.stamp, status.state) == (2.0, "working")
    assert request is sent[-1].datum


def test_what_a_node_would_drop_is_dropped_and_said_once(caplog):
    good, bad = (Message(topics.COMMAND, Command(0.0, yaw_rate=rate)) for rate in (1.0, math.nan))
    assert [datum.yaw_rate for _, datum in as_received([bad, good, bad], 0.0)] == [1.0]
    assert caplog.text.count("dropped a message on cmd_vel") == 1
