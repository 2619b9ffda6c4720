"""`pe run --train` under ROS's launch system: the game's graph with the trainer node."""

from launch import LaunchDescription

from pe_bringup import ros_launch, simulation
from pe_bringup.commands import run


def generate_launch_description() -> LaunchDescription:
    defaults = {"game": "pursuit", "train": "runs/live", "episodes": "1000"}
    return ros_launch.describe(__file__, run.command, simulation.plan, **defaults)
