import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from drone_stack.cli.main import load_command

LAUNCH_FOLDER = Path(__file__).parents[2] / "launch"
MODULES = (
    "launch.launch_description",
    "launch.actions",
    "launch.conditions",
    "launch.substitutions",
)


@pytest.fixture
def launched(monkeypatch):
    """What the command makes of a launch file's arguments. `launch` itself is not on PyPI."""
    ros = MagicMock()
    for module in (*MODULES, "launch_ros.substitutions"):
        monkeypatch.setitem(sys.modules, module, ros)
    sys.modules.pop("drone_stack.cli.launching", None)

    def launch(file, **given):
        runpy.run_path(str(LAUNCH_FOLDER / f"{file}.launch.py"))["generate_launch_description"]()
        declared = ros.DeclareLaunchArgument.call_args_list
        defaults = {call.args[0]: call.kwargs.get("default_value") for call in declared}
        assert given.keys() <= defaults.keys()
        start = ros.OpaqueFunction.call_args.kwargs["function"]
        start(SimpleNamespace(launch_configurations=defaults | given))
        _, name, *arguments = ros.ExecuteProcess.call_args.kwargs["cmd"]
        return load_command(name).make_context(name, arguments).params

    return launch


def test_sim_arguments_become_options(launched):
    parsed = launched("sim", params_file="my settings.yaml", start="1 -2 20", view="true", seed="3")
    assert str(parsed["params"]) == "my settings.yaml"
    assert (parsed["start"], parsed["view"], parsed["seed"]) == ((1, -2, 20), True, 3)
    assert (parsed["vehicle"], parsed["ros"], parsed["shadow"]) == ("sim", True, False)


@pytest.mark.parametrize("vehicle", ["airsim", "tello", "pi"])
def test_a_real_vehicle_takes_an_address(launched, vehicle):
    parsed = launched(vehicle, address="127.0.0.1:9", route="r", shadow="true")
    assert (parsed["vehicle"], parsed["address"], parsed["shadow"]) == (
        vehicle,
        "127.0.0.1:9",
        True,
    )


def test_replay_arguments_become_options(launched):
    parsed = launched("replay", recording="my bag", out="run", require="frames>1 lost_share<0.1")
    assert (str(parsed["source"]), parsed["ros"], parsed["rate"]) == ("my bag", True, 1)
    assert list(parsed["require"]) == ["frames>1", "lost_share<0.1"]
