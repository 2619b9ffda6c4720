"""`pe deploy` under ROS's launch system. Its options are the launch arguments: see `--show-args`."""

import runpy
from pathlib import Path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    describe = runpy.run_path(str(Path(__file__).with_name("pe_launch.py")))["describe"]
    return describe(__file__, "deploy")
