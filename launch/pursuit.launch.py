"""`pe run` under ROS's launch system. Its options are the launch arguments: see `--show-args`."""

from launch import LaunchDescription

from pe_bringup import ros_launch, simulation
from pe_bringup.commands import run


def generate_launch_description() -> LaunchDescription:
    return ros_launch.describe(__file__, run.command, simulation.plan, game="pursuit")
