"""What each kind of base takes and does, from its maker's source and manual."""

from dataclasses import dataclass, replace
from typing import Literal

CommandType = Literal["TwistStamped", "Twist"]
VIRTUAL = "virtual"


@dataclass(frozen=True)
class Profile:
    """Sizes are in metres and limits in SI units. A zero is a value that the fleet file must give."""

    radius: float
    wheel_separation: float
    top_speed: float
    top_turn: float
    accel: float = 1.0
    stops_after_s: float | None = 0.5
    """How long it obeys a command, or None if it does so for ever."""
    times_by_stamp: bool = False
    """Whether that time runs from the command's stamp, rather than its arrival."""
    cmd_vel_types: tuple[CommandType, ...] = ("TwistStamped", "Twist")
    """What it may listen for, the usual one first."""
    reliable_cmd_vel: bool = True
    reliable_odom: bool = True
    odom_hz: float = 20.0
    prefix: str = ""
    """Of its topics, within the robot's namespace."""


_BURGER = Profile(0.125, 0.160, 0.21, 2.84, stops_after_s=None)
_TURTLEBOT4 = Profile(0.171, 0.233, 0.306, 1.9, accel=0.9, reliable_cmd_vel=False, reliable_odom=False)

PROFILES = {
    "turtlebot3_burger": _BURGER,
    "turtlebot3_waffle": Profile(0.238, 0.287, 0.26, 1.82, stops_after_s=None),
    "create3": replace(_TURTLEBOT4, cmd_vel_types=("Twist",)),
    "turtlebot4": _TURTLEBOT4,
    "diff_drive_controller": Profile(
        0.0, 0.0, 0.0, 0.0, times_by_stamp=True, odom_hz=50.0, prefix="diff_drive_controller/"
    ),
    VIRTUAL: replace(_BURGER, top_speed=2.0, top_turn=6.0, stops_after_s=0.5),
}
