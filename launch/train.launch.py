"""`pe run --train` under ROS's launch system: the game's graph with the trainer node."""

import runpy
from pathlib import Path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    describe = runpy.run_path(str(Path(__file__).with_name("pe_launch.py")))["describe"]
    return describe(__file__, "run", game="pursuit", train="runs/live", episodes="1000")
