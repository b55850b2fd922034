import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import typer

from drone_stack.cli import fly

LAUNCH_FILE = Path(__file__).parents[2] / "launch" / "sim.launch.py"


def test_launch_arguments_become_all_the_options_of_fly(monkeypatch):
    ros = MagicMock()  # launch is not on PyPI
    for module in ("launch", "launch.actions", "launch_ros.substitutions"):
        monkeypatch.setitem(sys.modules, module, ros)
    file = runpy.run_path(str(LAUNCH_FILE))
    file["generate_launch_description"]()
    declared = ros.DeclareLaunchArgument.call_args_list
    defaults = {call.args[0]: call.kwargs["default_value"] for call in declared}

    app = typer.Typer(add_completion=False)
    app.command()(fly.command)
    command = typer.main.get_command(app)
    options = {parameter.opts[0] for parameter in command.params} - {"vehicle", "--ros"}
    assert options == {file["option"](name) for name in defaults.keys() - {"namespace"}}

    given = {"params_file": "my settings.yaml", "start": "1 -2 20", "view": "true", "seed": "3"}
    file["fly"](SimpleNamespace(launch_configurations=defaults | given))
    _, _, *arguments = ros.ExecuteProcess.call_args.kwargs["cmd"]
    parsed = command.make_context("fly", arguments).params
    assert str(parsed["params"]) == "my settings.yaml"
    assert (parsed["start"], parsed["view"], parsed["seed"]) == ((1, -2, 20), True, 3)
