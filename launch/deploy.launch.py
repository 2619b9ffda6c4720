"""`pe deploy` under ROS's launch system. Its options are the launch arguments: see `--show-args`."""

from launch import LaunchDescription

from pe_bringup import deployment, ros_launch
from pe_bringup.commands import deploy


def generate_launch_description() -> LaunchDescription:
    return ros_launch.describe(__file__, deploy.command, deployment.plan)
