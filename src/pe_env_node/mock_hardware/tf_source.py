"""A mock robot's own TF tree, as a TurtleBot3 under AMCL has it."""

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from transforms3d import affines, euler, quaternions

from pe_core.planar import Planar
from pe_core.play.wire import NS_PER_S
from pe_deploy.mock_hardware.pose_source import Fix
from pe_deploy.spec import Robot
from pe_ros import convert, topics

_SCAN_PERIOD_S = 0.2
_POST_DATED_S = 1.0


class TfSource:
    """The driver's link comes with each odometry. AMCL repeats its own at each scan, post-dated."""

    def __init__(self, node: Node, robot: Robot, root: str) -> None:
        prefix = f"{robot.name}/" * (robot.topic("pose") == "/tf")
        self._root, self._odom, self._foot = root, f"{prefix}odom", f"{prefix}footprint"
        self._publisher, static = (
            topics.tf(robot.topic("pose")).publisher(node),
            topics.tf_static(robot.topic("pose")),
        )
        static.publisher(node).publish(
            static.type(transforms=[convert.transform(self._foot, robot.tracked_frame)])
        )
        self._correction: TransformStamped | None = None
        self._scan_due_s = 0.0

    def publish(self, stamp_s: float, odometry: Planar, fix: Fix | None) -> None:
        driven = (odometry.at.real, odometry.at.imag, 0.0), euler.euler2quat(0.0, 0.0, odometry.yaw)
        self._send(convert.transform(self._odom, self._foot, *driven), stamp_s)
        if fix:
            ends = [
                affines.compose(at, quaternions.quat2mat(turn), np.ones(3)) for at, turn in (fix[:2], driven)
            ]
            between = ends[0] @ np.linalg.inv(ends[1])
            rotation = quaternions.mat2quat(between[:3, :3])
            self._correction = convert.transform(self._root, self._odom, between[:3, 3], rotation)
        if self._correction and (fix or stamp_s >= self._scan_due_s):
            self._scan_due_s = stamp_s + _SCAN_PERIOD_S
            self._send(self._correction, stamp_s + _POST_DATED_S)

    def _send(self, link: TransformStamped, stamp_s: float) -> None:
        link.header.stamp = convert.to_time(int(stamp_s * NS_PER_S))
        self._publisher.publish(self._publisher.msg_type(transforms=[link]))
