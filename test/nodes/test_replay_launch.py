import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import typer

from drone_stack.cli import replay
from drone_stack.core import topics
from drone_stack.core.files import shipped
from drone_stack.core.settings import read_yaml

LAUNCH_FILE = Path(__file__).parents[2] / "launch" / "replay.launch.py"


def test_launch_arguments_become_all_the_options_of_replay(monkeypatch):
    ros = MagicMock()  # launch is not on PyPI
    for module in ("launch", "launch.actions", "launch_ros.substitutions"):
        monkeypatch.setitem(sys.modules, module, ros)
    file = runpy.run_path(str(LAUNCH_FILE))
    file["generate_launch_description"]()
    declared = ros.DeclareLaunchArgument.call_args_list
    defaults = {call.args[0]: call.kwargs.get("default_value") for call in declared}

    app = typer.Typer(add_completion=False)
    app.command()(replay.command)
    command = typer.main.get_command(app)
    options = {parameter.opts[0] for parameter in command.params} - {"source", "--ros", "--json"}
    assert options == {file["option"](name) for name in defaults.keys() - {"recording", "rviz"}}

    given = {"recording": "my bag", "out": "run", "require": "frames>1 lost_share<0.1"}
    file["replay"](SimpleNamespace(launch_configurations=defaults | given))
    _, _, *arguments = ros.ExecuteProcess.call_args.kwargs["cmd"]
    parsed = command.make_context("replay", arguments).params
    assert (str(parsed["source"]), parsed["ros"], parsed["rate"]) == ("my bag", True, 1)
    assert list(parsed["require"]) == ["frames>1", "lost_share<0.1"]


def test_rviz_shows_topics_that_exist():
    displays = read_yaml(shipped("config", "drone_stack.rviz"))["Visualization Manager"]["Displays"]
    shown = [topics.BY_NAME[d["Topic"]["Value"]] for d in displays if "Topic" in d]
    assert {topic.frame_id for topic in shown if "optical" not in topic.frame_id} == {"map"}
