"""Robot models: what a game's robots are, and so how they are commanded. A game names one as its `robot`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RobotModel:
    """Gazebo hosts the models whose names are in `pe_env_node.gazebo.models`."""

    name: str
    steers: bool = False
    """Whether a command is a speed and a turn rate. Otherwise it is along x and y, and then a turn rate."""
    brakes: bool = False
    """Whether it brakes to rest after an episode, with contacts still counted."""


POINT_MASS = RobotModel("point_mass")
DIFF_DRIVE = RobotModel("diff_drive", steers=True, brakes=True)
CAR = RobotModel("car", steers=True)
MULTIROTOR = RobotModel("multirotor")
WAYPOINT_DRIVE = RobotModel("waypoint_drive")
WAYPOINT_MULTIROTOR = RobotModel("waypoint_multirotor")
