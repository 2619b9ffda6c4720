"""A base's own account of its motion."""

from typing import Any, NamedTuple

from pe_core.planar import Planar
from pe_core.play import wire

LINK_TIMEOUT_S = 0.4
"""Odometry comes at 20 Hz, so over a lossy link it needs longer than the other streams."""


class Odometry(NamedTuple):
    """One message, in the robot's own odometry frame and on its own clock."""

    stamp_s: float
    pose: Planar
    speed: float
    turn: float

    @classmethod
    def read(cls, message: Any) -> "Odometry":
        """From a `nav_msgs/Odometry`."""
        pose, twist = message.pose.pose, message.twist.twist
        x, y, speed, turn = values = pose.position.x, pose.position.y, twist.linear.x, twist.angular.z
        wire.check_plausible("it", values)
        stamp_s = wire.seconds_of(message)
        return cls(stamp_s, Planar(complex(x, y), wire.yaw_of(pose.orientation)), speed, turn)

    def pose_at(self, stamp_s: float) -> Planar:
        """Carried on, or back, for no longer than odometry may be silent."""
        seconds = max(-LINK_TIMEOUT_S, min(LINK_TIMEOUT_S, stamp_s - self.stamp_s))
        return self.pose.after(self.speed, self.turn, seconds)
