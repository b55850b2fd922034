import os
import signal
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import outsider
import pytest

from drone_stack.core.errors import DroneStackError
from drone_stack.nodes.alone import plan_from, run_alone
from drone_stack.nodes.network import own_domain
from drone_stack.pipeline.graph import BUILDERS

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"
HOVER = PYPROJECT.with_name("config") / "missions" / "hover.yaml"
AS_SCRIPT = "import sys; del sys.argv[0]; from drone_stack.cli.node import main; main()"


@pytest.fixture
def domain():
    with own_domain() as number:
        yield number


@contextmanager
def ros2_run(domain, name, *arguments):
    command = [sys.executable, "-c", AS_SCRIPT, name, "--ros-args", "--disable-external-lib-logs"]
    environment = os.environ | {"ROS_DOMAIN_ID": str(domain)}
    with subprocess.Popen(
        [*command, *arguments], env=environment, stderr=subprocess.PIPE, text=True
    ) as node:
        try:
            yield node
        finally:
            node.kill()


def test_every_node_has_an_executable():
    scripts = tomllib.loads(PYPROJECT.read_text())["project"]["scripts"]
    assert {scripts.get(name) for name in BUILDERS} == {"drone_stack.cli.node:main"}


@pytest.mark.parametrize("reliability", ["RELIABLE", "BEST_EFFORT"])
def test_a_remapped_node_answers_large_frames(domain, reliability):
    remaps = ["-r", "camera/front/image_raw:=/mine", "-r", "__ns:=/second"]
    result = "/second/camera/front/image_denoised"
    with ros2_run(domain, "denoiser", *remaps) as node:
        with outsider.start(domain, "film", "/mine", result, reliability, "20") as camera:
            answered = [int(index) for index in camera.stdout.read().split()]
        node.send_signal(signal.SIGTERM)
        assert node.wait(30) == 0
        assert "Traceback" not in node.stderr.read()
    assert answered
    assert answered == sorted(set(answered))


@pytest.mark.parametrize(("reliability", "frames"), [("RELIABLE", 900), ("BEST_EFFORT", 30)])
def test_a_large_camera_and_an_imu_get_through(domain, reliability, frames):
    with outsider.start(domain, "count", "camera/front/image_raw", "imu") as listener:
        with outsider.start(domain, "stream", reliability, str(frames)):
            pass
        listener.terminate()
        images, readings = map(int, listener.stdout.read().split())
    assert readings >= 0.95 * frames
    assert images >= (0.95 * frames if reliability == "RELIABLE" else 1)


def test_a_mission_run_alone_waits_for_start_and_lands_before_it_exits(domain):
    with (
        ros2_run(domain, "vehicle", "-p", "sim.world:=hall") as vehicle,
        ros2_run(
            domain, "mission", "-p", "use_sim_time:=true", "-p", f"mission:={HOVER}"
        ) as mission,
        outsider.start(domain, "states", "vehicle/status") as watcher,
    ):
        try:
            assert watcher.stdout.readline() == "landed\n"
            with outsider.start(domain, "call", "/mission/start") as user:
                assert user.stdout.read() == "True\n"
            assert watcher.stdout.readline() == "taking_off\n"
            assert watcher.stdout.readline() == "flying\n"
            mission.send_signal(signal.SIGINT)
            assert mission.wait(60) == 0
            vehicle.kill()
            assert [watcher.stdout.readline() for _ in range(2)] == ["landing\n", "landed\n"]
        finally:
            watcher.kill()


def test_single_parameters_win_over_the_file(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("guidance: {speed: 2}\nvehicle: {land_after_s: 7}")
    plan = plan_from("guidance", {"params_file": str(file), "guidance.speed": 1, "sim.seed": 4})
    assert (plan.settings.guidance.speed, plan.settings.vehicle.land_after_s) == (1, 7)
    assert plan.scenario.seed == 4


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("guidance", {"guidance.sped": 1.0}, "did you mean 'speed'"),
        ("guidance", {"guidance.speed": -1.0}, "guidance.speed"),
        ("guidance", {"guidance.speed": 1.0, "guidance.speed.max": 1.0}, "guidance.speed"),
        ("locator", {"rout": "x"}, "did you mean 'route'"),
        ("recorder", {}, "out:="),
    ],
)
def test_a_bad_parameter_is_named(name, parameters, cause):
    with pytest.raises(DroneStackError, match=cause):
        plan_from(name, parameters)


def test_an_option_that_ros_would_ignore_is_refused():
    with pytest.raises(DroneStackError, match="usage: locator"):
        run_alone("locator", ["--route", "mine"])


def test_a_failure_at_start_up_is_one_line(domain):
    with ros2_run(domain, "locator", "-p", "route:=nowhere") as node:
        (line,) = node.stderr.readlines()
        assert node.wait() == 1
    assert line.startswith("error: ") and "nowhere" in line
