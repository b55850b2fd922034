"""A scripted teaching flight, as a rosbag."""

from pathlib import Path

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.progress import Progress, silent
from drone_stack.pipeline.runner import Runner
from drone_stack.recordings.recorder import Recorder
from drone_stack.simulation.pilot import STEADY, Habits, ScriptedPilot, piloted_flight
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator
from drone_stack.vehicles.sim import SENSORS


def record_simulated(
    scenario: Scenario,
    out: Path,
    habits: Habits = STEADY,
    cameras: tuple[str, ...] = ("front", "down"),
    progress: Progress = silent,
) -> float:
    """Returns the flight's duration in seconds."""
    simulator = Simulator(scenario)
    pilot = ScriptedPilot(simulator, habits)
    with written_whole(out) as scratch:
        recorder = Recorder(scratch, SENSORS)
        runner = Runner([recorder])
        try:
            for now, messages in piloted_flight(simulator, pilot, cameras):
                for message in messages:
                    runner.deliver(message)
                runner.tick(now)
                progress("recording", pilot.progress)
        finally:
            runner.close()
            simulator.close()
        if recorder.failure:
            raise DroneStackError(recorder.failure)
        if simulator.drone.mode == "crashed":
            raise DroneStackError("the scripted pilot crashed: record in less wind")
    return now
