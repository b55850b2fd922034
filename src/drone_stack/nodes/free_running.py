"""A stage on the ROS clock: it steps when its trigger arrives, or else on every tick."""

import time
from collections.abc import Sized

from rclpy.node import Node

from drone_stack.core.data import Request
from drone_stack.core.stage import TICK_S, Stage, tick_time
from drone_stack.core.topics import LAND, VEHICLE_LAND, VEHICLE_STATUS
from drone_stack.nodes.stage_node import StageNode
from drone_stack.vehicles.contract import AIRBORNE
from drone_stack.vehicles.stage import VehicleStage

TICK_NS = round(TICK_S * 1e9)
SILENCE_S = 3.0  # after which a vehicle is no longer waited for


def run_free(node: Node, stage: Stage, signals: Sized, owns_clock: bool = False) -> None:
    """Until a signal. A stage that can land an airborne vehicle does so first.

    The simulator owns the clock: its time starts at 0 and runs with the wall's.
    """
    driver = StageNode(node, stage, owns_clock)
    landing = next((topic for topic in (LAND, VEHICLE_LAND) if topic in stage.inputs), None)
    started_ns = time.monotonic_ns()

    def clock_ns() -> int:
        return (
            time.monotonic_ns() - started_ns if owns_clock else node.get_clock().now().nanoseconds
        )

    def airborne() -> bool:  # by the wall's clock, since a simulated one may have stopped
        return bool(status and status.state in AIRBORNE) and time.monotonic() - heard < SILENCE_S

    status, heard, last_tick = None, 0.0, None
    while not signals or (landing and airborne()):
        driver.receive((TICK_NS - clock_ns() % TICK_NS) / 1e9)
        now_ns = clock_ns()
        if stage.trigger is None and now_ns // TICK_NS == last_tick:
            if isinstance(stage, VehicleStage) and not owns_clock:  # a real one obeys at once
                driver.take_in(now_ns / 1e9)
                stage.obey(now_ns / 1e9, driver.inbox)
                driver.inbox.mark_read()
            continue
        last_tick = now_ns // TICK_NS
        now = tick_time(last_tick) if owns_clock else now_ns / 1e9
        if signals and landing:
            driver.inbox.put(landing, Request(now))
        sent = dict(driver.step(now, sent_at={}))
        newest = sent.get(VEHICLE_STATUS) or driver.inbox.latest(VEHICLE_STATUS)
        if newest is not status:
            status, heard = newest, time.monotonic()
