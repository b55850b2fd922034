"""`drone-stack fly sim`, which starts a process for each node, with its options as arguments."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.substitutions import ExecutableInPackage

VALUES = ("route", "mission", "speed", "out", "world", "seed", "weather", "wind", "length")
OPTIONS = {name: f"--{name}" for name in VALUES} | {"params_file": "--params"}
FLAGS = ("view", "overwrite")


def fly(context):
    given = context.launch_configurations
    options = [f"{option}={given[name]}" for name, option in OPTIONS.items() if given[name]]
    flags = [f"--{name}" for name in FLAGS if given[name] == "true"]
    process = ExecuteProcess(
        cmd=[ExecutableInPackage("drone-stack", "drone_stack"), "fly", "sim", *options, *flags],
        additional_env={"ROS_NAMESPACE": given["namespace"] or given.get("ros_namespace", "")},
        output="screen",
        sigterm_timeout="600",  # after Ctrl-C it lands and writes its report
    )
    return [process]


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=f"As {option}")
                for name, option in OPTIONS.items()
            ),
            *(
                DeclareLaunchArgument(name, default_value="false", choices=["true", "false"])
                for name in FLAGS
            ),
            DeclareLaunchArgument("namespace", default_value="", description="For a second drone"),
            OpaqueFunction(function=fly),
        ]
    )
