"""A command as a ROS launch description, with each of its options as a launch argument."""

import shlex
from collections.abc import Collection, Mapping
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch.launch_description import LaunchDescription
from launch_ros.substitutions import ExecutableInPackage

from drone_stack.cli.main import load_command

RENAMED = {"params": "params_file", "source": "recording"}
NOT_FOR_LAUNCH = ("vehicle", "ros", "json")
FOR_REAL_VEHICLES = ("out", "route", "mission", "params_file", "speed", "address", "gamepad")
FLAGS = ("view", "shadow", "overwrite")
LANDING_S = "600"  # after Ctrl-C it needs time to find ground, land and write its report


def fly_description(vehicle: str, *more: str) -> Any:
    """`more` names those of the simulator's options that this vehicle takes too."""
    return description("fly", vehicle, only=(*FOR_REAL_VEHICLES, *FLAGS, *more))


def description(
    name: str, *fixed: str, only: Collection[str] = (), defaults: Mapping[str, str] | None = None
) -> Any:
    """Runs `drone-stack NAME FIXED…`, which starts a process for each node."""
    parameters = {_argument(parameter): parameter for parameter in load_command(name).params}
    wanted = only or [argument for argument in parameters if argument not in NOT_FOR_LAUNCH]
    launch = LaunchDescription()
    for argument in wanted:
        parameter = parameters[argument]
        declared: dict[str, Any] = {"description": parameter.help or argument}
        if getattr(parameter, "is_flag", False):
            declared |= {"default_value": "false", "choices": ["true", "false"]}
        elif not parameter.required:
            declared["default_value"] = (defaults or {}).get(argument, "")
        launch.add_action(DeclareLaunchArgument(argument, **declared))
    launch.add_action(DeclareLaunchArgument("namespace", default_value=""))

    def start(context: Any) -> list[Any]:
        given = context.launch_configurations
        command = [ExecutableInPackage("drone-stack", "drone_stack"), name, *fixed]
        for argument in filter(given.get, wanted):
            command += _words(parameters[argument], given[argument])
        environment = {"ROS_NAMESPACE": given["namespace"] or given.get("ros_namespace", "")}
        return [
            ExecuteProcess(
                cmd=command, additional_env=environment, output="screen", sigterm_timeout=LANDING_S
            )
        ]

    launch.add_action(OpaqueFunction(function=start))
    return launch


def _argument(parameter: Any) -> str:
    name: str = parameter.opts[0].removeprefix("--").replace("-", "_")
    return RENAMED.get(name, name)


def _words(parameter: Any, value: str) -> list[str]:
    """Several values come in one pair of quotes: start:="1 0 20"."""
    option = parameter.opts[0]
    if not option.startswith("--"):
        return [value]
    if parameter.is_flag:
        return [option] * (value == "true")
    if parameter.multiple:
        return [word for each in shlex.split(value) for word in (option, each)]
    return [option, *(value.split() if parameter.nargs > 1 else [value])]
