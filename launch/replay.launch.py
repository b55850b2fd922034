"""`drone-stack replay --ros`: the live nodes on a recording's clock, in the namespace `replay`."""

import shlex

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.substitutions import ExecutableInPackage

from drone_stack.core.files import shipped

VALUES = (
    *("route", "mission", "params_file", "stages", "camera", "against"),
    *("image_topic", "down_topic", "odom_topic", "imu_topic", "pilot_topic"),
    *("truth", "truth_offset", "align", "reference", "gates"),
)
LISTS = ("model", "labels", "require")  # several go in quotes, with spaces between
FLAGS = ("overwrite", "rviz")


def option(name):
    return "--" + name.removesuffix("_file").replace("_", "-")


def replay(context):
    given = context.launch_configurations
    command = [ExecutableInPackage("drone-stack", "drone_stack"), "replay", given["recording"]]
    command += ["--ros", *["--overwrite"] * (given["overwrite"] == "true")]
    for name in filter(given.get, ("out", "rate", *VALUES, *LISTS)):
        for value in shlex.split(given[name]) if name in LISTS else [given[name]]:
            command += [option(name), value]
    processes = [ExecuteProcess(cmd=command, output="screen")]
    if given["rviz"] == "true":
        view = ["rviz2", "-d", str(shipped("config", "drone_stack.rviz")), "--ros-args"]
        view += ["-r", "__ns:=/replay", "-r", "/clock:=/replay/clock", "-p", "use_sim_time:=true"]
        processes.append(ExecuteProcess(cmd=view))
    return processes


def generate_launch_description():
    launch = LaunchDescription()
    launch.add_action(DeclareLaunchArgument("recording", description="A RUN, bag, video or folder"))
    launch.add_action(DeclareLaunchArgument("out", description="The RUN folder to write"))
    launch.add_action(DeclareLaunchArgument("rate", default_value="1", description="--rate"))
    for name in VALUES + LISTS:
        launch.add_action(DeclareLaunchArgument(name, default_value="", description=option(name)))
    for name in FLAGS:
        launch.add_action(
            DeclareLaunchArgument(name, default_value="false", choices=["true", "false"])
        )
    launch.add_action(OpaqueFunction(function=replay))
    return launch
