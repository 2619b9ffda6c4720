"""What each kind of base takes and does, from its maker's source and manual."""

from dataclasses import dataclass, replace
from typing import Literal

from pe_core.robots.unicycle import in_steps
from pe_core.sensing.lidars import Lidar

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
    unstamped_suffix: str = ""
    """Of the `cmd_vel` on which it takes a Twist."""
    own_publishers: tuple[str, ...] = ()
    """The maker's own nodes on `cmd_vel`, which are silent unless a person uses them."""
    speed_step: float = 0.0
    """It cuts each command down to a multiple of this."""
    turn_spikes: bool = False
    """Whether its odometry's turn rate is off by a whole turn as the heading passes 180 degrees."""

    lidar: Lidar | None = None
    """The one that it comes with."""
    battery_full: float = 1.0
    """The `percentage` that it reports of a full battery."""

    def in_steps(self, speed: float) -> float:
        """What it makes of a commanded speed."""
        return in_steps(speed, self.speed_step)


_BURGER = Profile(
    0.125,
    0.160,
    0.21,
    2.84,
    stops_after_s=None,
    speed_step=0.01,
    turn_spikes=True,
    lidar=Lidar(),
    battery_full=100.0,
)
_RPLIDAR = Lidar(model="rplidar", x=-0.04, z=0.193, yaw_deg=90, solid_radius=0.165)
_CREATE3 = Profile(0.171, 0.233, 0.306, 1.9, accel=0.9, reliable_cmd_vel=False, reliable_odom=False)

PROFILES = {
    "turtlebot3_burger": _BURGER,
    "turtlebot3_waffle": replace(
        _BURGER,
        radius=0.238,
        wheel_separation=0.287,
        top_speed=0.26,
        top_turn=1.82,
        lidar=Lidar(x=-0.064, z=0.132),
    ),
    "create3": replace(_CREATE3, cmd_vel_types=("Twist",)),
    "turtlebot4": replace(_CREATE3, own_publishers=("teleop_twist_joy_node",), lidar=_RPLIDAR),
    "diff_drive_controller": Profile(
        0.0,
        0.0,
        0.0,
        0.0,
        times_by_stamp=True,
        odom_hz=50.0,
        prefix="diff_drive_controller/",
        unstamped_suffix="_unstamped",
    ),
    VIRTUAL: Profile(_BURGER.radius, _BURGER.wheel_separation, 2.0, 6.0),
}
