"""Publishes a real base's `cmd_vel`, for its watchdog and its guard."""

import struct
import time

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node

from pe_core.state import Pair
from pe_deploy.signals import BEAT_S
from pe_deploy.spec import Robot
from pe_deploy.watchdog import ZERO
from pe_ros import convert, topics, wiring

PING = struct.Struct("dd")
"""From a watchdog to its guard, and back: the watchdog's time, and `Wheels.clock_offset_s`."""

PARTING_S = 0.3


class Wheels:
    """Stamps are on the base's own clock: it drops a stale one, and a future one defeats its timeout."""

    def __init__(self, node: Node, robot: Robot) -> None:
        self.clock_offset_s = time.time() - time.monotonic()
        """The base's clock, less this host's monotonic one."""
        self._node = node
        self._stamped = TwistStamped()
        self._stamped.header.frame_id = "base_link"
        topic = wiring.cmd_vel(robot)
        self._message = self._stamped.twist if topic.type is Twist else self._stamped
        self._publisher = topic.publisher(node)

    @property
    def is_heard(self) -> bool:
        """By more than the watchdog and the recorder, which listen too."""
        return self._publisher.get_subscription_count() > 1 + self._node.count_publishers(
            topics.RECORDED.name
        )

    def send(self, command: Pair) -> None:
        stamp_s = max(0.0, time.monotonic() + self.clock_offset_s)
        self._stamped.header.stamp = convert.to_time(int(stamp_s * convert.NS_PER_S))
        self._stamped.twist.linear.x, self._stamped.twist.angular.z = map(float, command)
        self._publisher.publish(self._message)

    def part(self, seconds: float = PARTING_S) -> None:
        """The last thing that a node sends: zeros, again and again in case some are lost."""
        for _ in range(round(seconds / BEAT_S)):
            self.send(ZERO)
            time.sleep(BEAT_S)
