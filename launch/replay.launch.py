"""`drone-stack replay --ros`: the live nodes on a recording's clock, in the namespace `replay`."""

import os

from launch.actions import DeclareLaunchArgument, ExecuteProcess
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration

from drone_stack.cli.launching import description
from drone_stack.core.files import shipped
from drone_stack.nodes.network import confined


def generate_launch_description():
    launch = description("replay", "--ros", defaults={"rate": "1"})
    view = ["rviz2", "-d", str(shipped("config", "drone_stack.rviz")), "--ros-args"]
    view += ["-r", "__ns:=/replay", "-r", "/clock:=/replay/clock", "-p", "use_sim_time:=true"]
    choices = ["true", "false"]
    launch.add_action(DeclareLaunchArgument("rviz", default_value="false", choices=choices))
    beside_the_nodes = confined({**os.environ, "DRONE_STACK_NETWORK": "loopback"})
    wanted = IfCondition(LaunchConfiguration("rviz"))
    launch.add_action(ExecuteProcess(cmd=view, env=beside_the_nodes, condition=wanted))
    return launch
