"""Puts a mock base and its pose source behind the real ones' topics."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import BatteryState
from std_srvs.srv import Empty

from pe_core.planar import Trail
from pe_core.play import wire
from pe_core.state import Body
from pe_deploy.fleet import Fleet
from pe_deploy.mock_hardware.base import Flaws, MockBase
from pe_deploy.mock_hardware.lidar import Cast, MockLidar
from pe_deploy.mock_hardware.pose_source import Fix, MockPoseSource
from pe_deploy.signals import BEAT_S
from pe_deploy.spec import Robot
from pe_env_node.mock_hardware.tf_source import TfSource
from pe_ros import convert, wiring
from pe_ros.node import PeNode
from pe_ros.real_time import steady_s

_CHARGE = 0.9


class Driver:
    """The message types, the QoS and the other nodes on `cmd_vel` are those of the robot's profile."""

    def __init__(self, node: Node, fleet: Fleet, robot: Robot, body: Body, flaws: Flaws, seed: int) -> None:
        self.base = MockBase(robot, body, flaws, seed)
        self._source = MockPoseSource(fleet, robot, flaws.noise, seed)
        self._robot = robot
        commands = wiring.cmd_vel(robot)
        replace(commands, depth=10, reliable=robot.base.reliable_cmd_vel).subscribe(node, self._on_command)
        self._joysticks = [PeNode(name, f"/{robot.name}") for name in robot.base.own_publishers]
        for joystick in self._joysticks:
            commands.publisher(joystick)
        self.odometries = replace(wiring.odom(robot), reliable=robot.base.reliable_odom).publisher(node)
        self._odometry = convert.odometry("odom", "base_footprint")
        expected = robot.lidar or robot.lidar_model or robot.base.lidar or fleet.arena.map
        self.lidar = (
            MockLidar(robot.scanner, f"{seed}/{robot.name}") if robot.perceives and expected else None
        )
        self.scans = wiring.scan(robot).publisher(node) if self.lidar else None
        self._battery = None if robot.virtual else wiring.battery(robot).publisher(node)
        self._scan_due_s = self._battery_due_s = 0.0
        self._tf = TfSource(node, robot, self._source.frame) if robot.pose_source == "tf" else None
        if robot.pose_source in ("mocap", "amcl"):
            self._fix = wiring.pose(robot).type()
            self._fix.header.frame_id = self._source.frame
            self.fixes = wiring.pose(robot).publisher(node)
        if robot.pose_source == "amcl":
            node.create_service(Empty, wiring.amcl_update_service(robot), self._on_update_request)

    def carry_to_mark(self) -> None:
        """And tell AMCL, as a person would."""
        self.base.carry_to_mark()
        self._source.request_update()
        if self.lidar:
            self.lidar.trail = Trail()

    def report(self, stamp_s: float) -> None:
        """Publish what is due, after the body has moved."""
        stamp = convert.to_time(int(stamp_s * wire.NS_PER_S))
        if odometry := self.base.odometry(stamp_s):
            convert.fill_odometry(self._odometry, int(stamp_s * wire.NS_PER_S), odometry)
            self.odometries.publish(self._odometry)
        if self._battery and stamp_s >= self._battery_due_s:
            self._battery_due_s = stamp_s + 1.0
            self._battery.publish(BatteryState(percentage=_CHARGE * self._robot.base.battery_full))
        if self._tf:
            if odometry:
                self._tf.publish(stamp_s, odometry.pose, self._source.fix(self.base.pose, stamp_s))
        elif self._robot.pose_source in ("mocap", "amcl") and (
            fix := self._source.fix(self.base.pose, stamp_s)
        ):
            self._fix.header.stamp = stamp
            self._publish(fix)

    def scan(self, stamp_s: float, look: Callable[[], Cast]) -> None:
        """Likewise for its lidar."""
        if not (self.lidar and self.scans):
            return
        self.lidar.trail.add(stamp_s, self.base.pose)
        if stamp_s >= self._scan_due_s:
            make = self.lidar.lidar.make
            self._scan_due_s = max(self._scan_due_s, stamp_s - BEAT_S / 2) + 1 / make.hz
            frame = f"{self._robot.name}/base_scan"
            self.scans.publish(convert.write_scan(self.lidar.scan(stamp_s, look()), make, frame))

    def _publish(self, fix: Fix) -> None:
        pose = self._fix.pose
        if self._robot.pose_source == "amcl":
            pose.covariance[0] = pose.covariance[7] = fix.spread**2
            pose = pose.pose
        pose.position.x, pose.position.y, pose.position.z = fix.position
        pose.orientation.w, pose.orientation.x, pose.orientation.y, pose.orientation.z = fix.rotation
        self.fixes.publish(self._fix)

    def _on_command(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        stamp_s = None if twist is message else wire.seconds_of(message)
        self.base.hear((twist.linear.x, twist.angular.z), stamp_s, steady_s())

    def _on_update_request(self, _: Empty.Request, response: Empty.Response) -> Empty.Response:
        self._source.request_update()
        return response
