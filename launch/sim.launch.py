"""`drone-stack fly sim`, which starts a process for each node, with its options as arguments."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.substitutions import ExecutableInPackage

PATHS = ("out", "route", "mission", "params_file", "textures")
WORLD = ("world", "seed", "weather", "wind", "obstacles", "walkers", "length", "gates")
VALUES = ("speed", "flight", *WORLD)
UPSETS = ("start", "cover_camera", "push_at")  # several numbers go in quotes: start:="1 0 20"
FLAGS = ("view", "shadow", "overwrite")


def option(name):
    return "--" + name.removesuffix("_file").replace("_", "-")


def fly(context):
    given = context.launch_configurations
    command = [ExecutableInPackage("drone-stack", "drone_stack"), "fly", "sim"]
    for name in filter(given.get, PATHS + VALUES + UPSETS):
        command += [option(name), *(given[name].split() if name in UPSETS else [given[name]])]
    command += [option(name) for name in FLAGS if given[name] == "true"]
    environment = {"ROS_NAMESPACE": given["namespace"] or given.get("ros_namespace", "")}
    # After Ctrl-C it needs time to land and write its report.
    return [
        ExecuteProcess(
            cmd=command, additional_env=environment, output="screen", sigterm_timeout="600"
        )
    ]


def generate_launch_description():
    launch = LaunchDescription()
    for name in PATHS + VALUES + UPSETS:
        launch.add_action(DeclareLaunchArgument(name, default_value="", description=option(name)))
    for name in FLAGS:
        launch.add_action(
            DeclareLaunchArgument(name, default_value="false", choices=["true", "false"])
        )
    launch.add_action(DeclareLaunchArgument("namespace", default_value=""))
    launch.add_action(OpaqueFunction(function=fly))
    return launch
