"""The shipped route against views rendered at known poses."""

import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.camera import Camera, body_from_optical
from drone_stack.core.data import Frame, Status
from drone_stack.core.files import shipped
from drone_stack.core.geometry import heading, rotation
from drone_stack.core.stage import Inbox, step_if_due
from drone_stack.perception.locator.aligner import Sight
from drone_stack.perception.locator.locator import Locator
from drone_stack.perception.locator.place import Places
from drone_stack.perception.locator.stage import LocatorStage
from drone_stack.simulation.pilot import ScriptedPilot, piloted_flight, teaching_scenario
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator


@pytest.fixture(scope="module")
def taught():
    """The demo world, and the true pose of each frame of its teaching flight."""
    simulator = Simulator(teaching_scenario(Scenario()))
    flight = piloted_flight(simulator, ScriptedPilot(simulator), cameras=())
    yield simulator, [simulator.drone.truth(now) for now, _ in flight]
    simulator.close()


@pytest.fixture
def locator():
    return Locator.open(shipped("models", "demo_route"))


def sight(simulator, truth, offset=(0, 0, 0), yaw=0.0, tilt=(0, 0), camera=None):
    camera, level = (
        camera or simulator.world.airframe.front_camera,
        rotation(yaw=heading(truth.attitude)),
    )
    optical = level @ rotation(*tilt, yaw) @ body_from_optical(0)
    image, _ = simulator.renderer.colour_and_depth(camera, truth.position + level @ offset, optical)
    return Sight.of(image, camera, rotation(*tilt))


@pytest.mark.parametrize("keyframe", [40, 200, 333])
@pytest.mark.parametrize("camera", [None, Camera.from_fov(640, 360, 1.4)])
def test_one_tilted_frame_gives_its_pose(taught, locator, keyframe, camera):
    simulator, truths = taught
    frame, offset = locator.route.keyframes["frame"][keyframe], np.array([0.2, 0.6, -0.3])
    fix = locator.locate(0, sight(simulator, truths[frame], offset, 0.15, (0.2, -0.1), camera))
    relative = locator.route.relative_to(keyframe, locator.route.pose_of(fix))
    assert locator.proven
    assert relative.offset == pytest.approx(offset, abs=0.2)
    place = Places(locator.route).of(fix)
    assert place.heading_offset_rad == pytest.approx(0.15, abs=0.02)
    assert place.taught_frame == pytest.approx(frame + 1, abs=1)


def test_another_valley_is_never_proven_and_seldom_recognised(locator):
    other = Simulator(Scenario(seed=50, length=150))
    flight = piloted_flight(other, ScriptedPilot(other), cameras=())
    truths = [other.drone.truth(now) for now, _ in flight][20:320:3]
    answers = [(locator.locate(t.stamp, sight(other, t)).keyframe, locator.proven) for t in truths]
    other.close()
    assert not any(proven for _, proven in answers)
    assert np.mean([keyframe is None for keyframe, _ in answers]) > 0.9


def test_a_view_from_far_above_is_not_taken_for_one_on_the_route(taught, locator):
    simulator, truths = taught
    for frame in (300, 900, 1500, 2450):
        fix = locator.locate(0, sight(simulator, truths[frame], (0, 0, 13)))
        assert not locator.proven or fix.offset[2] > 10


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_frame_is_lost_at_once(taught, locator, level):
    simulator, truths = taught
    seen = sight(simulator, truths[500])
    assert locator.locate(0, seen).keyframe is not None
    assert (
        locator.locate(0.1, Sight.of(np.full_like(seen.image, level), seen.camera)).keyframe is None
    )


def test_a_lost_locator_stops_searching_while_the_drone_lands(locator):
    stage, inbox = LocatorStage(locator), Inbox()

    def placed(state, image):
        inbox.put(topics.MISSION_STATE, Status(0.0, state))
        inbox.put(topics.DENOISED, Frame(0.0, image))
        return step_if_due(stage, 0.0, inbox)[0].datum.keyframe is not None

    seen = locator.route.image(5)
    assert placed("landing", seen) and not placed("landing", 0 * seen)
    assert not placed("landing", seen) and placed("returning", seen)
