"""One left, from a row of a data set through the model and `cmd_vel` to the simulated drone."""

import math

import cv2
import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.data import Status
from drone_stack.core.geometry import heading
from drone_stack.core.stage import Message
from drone_stack.learning.steering.datasets import read_samples
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.navigation.steering.stage import SteeringStage
from drone_stack.perception.steering.judgement import steering_class
from drone_stack.perception.steering.model import SteeringModel
from drone_stack.pipeline.runner import Runner
from drone_stack.simulation.corridors_layout import corridor_layout
from drone_stack.simulation.corridors_pilot import Pilot
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator

# Here a shelf hides the corridor, with a gap beside it straight ahead: the turns are gentle.
BEHIND_A_SHELF = 0


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("side", "sign"), [("left", 1), ("right", -1)])
def test_facing_one_wall_everything_turns_to_the_other_side(tmp_path, side, sign, seed):
    start_yaw = -sign * 0.6  # the corridor runs along x
    simulator = Simulator(Scenario(world="corridors", seed=seed))
    simulator.place(np.array([0, 0, 1.1]), start_yaw, flying=True)
    runner = Runner([SteeringStage(SteeringSettings())])
    runner.deliver(Message(topics.MISSION_STATE, Status(0.0, "exploring")))
    frames, commands = [], []
    for now in np.arange(0, 0.9, 0.1):
        for topic, datum in simulator.advance(now):
            frames += [datum.image] if topic == topics.FRONT_IMAGE else []
            runner.deliver(
                Message(topics.DENOISED if topic == topics.FRONT_IMAGE else topic, datum)
            )
        commands += [sent for topic, sent in runner.tick(now) if topic == topics.STEERING_COMMAND]
        if commands:
            simulator.drone.command(commands[-1])
    simulator.close()

    degrees = math.degrees(Pilot(corridor_layout(seed)).yaw_rate(np.zeros(2), start_yaw))
    cv2.imwrite(str(tmp_path / "1.jpeg"), frames[0])
    table = f"filename,label_yaw_rate,label_collision\n1.jpeg,{degrees},0\n"
    (tmp_path / "labeled_images.csv").write_text(table)
    assert sign * degrees > 20
    assert steering_class(read_samples(tmp_path, tmp_path)[0].yaw_rate) == side
    judgement = SteeringModel()(frames[0])
    assert sign * (judgement.chances["left"] - judgement.chances["right"]) > 0
    assert sign * judgement.yaw_rate > 0.1
    assert sign * (judgement.room[:8].mean() - judgement.room[8:].mean()) > 0
    assert min(sign * command.yaw_rate for command in commands) > 0.1
    assert sign * (heading(simulator.drone.truth(now).attitude) - start_yaw) > 0.1
    if seed != BEHIND_A_SHELF:
        assert judgement.steering == side
        assert sign * commands[0].yaw_rate > 0.2
