"""One base's topics, as its profile says that the real one behaves."""

import math
import random
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

from geometry_msgs.msg import Pose
from nav_msgs.msg import Odometry
from rclpy.node import Node
from std_srvs.srv import Empty

from pe_core.geometry import clip, wrap
from pe_core.play import wire
from pe_core.robots.unicycle import within_wheels
from pe_core.sensing.tracks import YAW_NOISE_PER_M
from pe_core.state import Body, Pair
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.frames import Frames
from pe_deploy.localisation.odometry import Planar
from pe_deploy.signals import BEAT_S
from pe_deploy.spec import Robot
from pe_ros import convert, wiring
from pe_ros.real_time import steady_s

AMCL_EVERY_M, AMCL_EVERY_RAD, AMCL_NOISE = 0.25, 0.2, 0.01
PLACING_ERROR_M, PLACING_ERROR_RAD = 0.003, 0.005


@dataclass(frozen=True)
class Flaws:
    """What a rehearsal adds to each real robot's profile."""

    noise: float = 0.0
    wheel_delay_s: float = 0.0
    wheel_gain: float = 1.0


class Base:
    """Takes `cmd_vel`, and reports `body` as odometry that drifts and as motion capture or AMCL would."""

    def __init__(self, node: Node, fleet: Fleet, robot: Robot, body: Body, flaws: Flaws, seed: int) -> None:
        self.body = body
        self._robot, self._flaws = robot, Flaws() if robot.virtual else flaws
        self._dice = random.Random(f"{seed}/{robot.name}")
        self._orders = deque([(0.0, 0.0, (0.0, 0.0))])  # each one's arrival, expiry and command
        # The shares of `drift` that come from wheel size, from a steady veer, and from the gyro's scale.
        drift = 0.0 if robot.virtual else robot.drift
        self._stretch, self._veer, self._overturn = (self._within(drift / share) for share in (2, 6, 15))
        self._odometry, self._last, self._odometry_due_s = Planar(0j, 0.0), self._pose, 0.0
        self._last_fix: Planar | None = None
        commands = replace(wiring.cmd_vel(robot), depth=10, reliable=robot.base.reliable_cmd_vel)
        commands.subscribe(node, self._on_command)
        self.odometries = replace(wiring.odom(robot), reliable=robot.base.reliable_odom).publisher(node)
        self._message = Odometry(child_frame_id="base_footprint")
        self._message.header.frame_id = "odom"
        if robot.pose_source != "odometry":
            self._frames = Frames(fleet.arena.frames, robot.marker)
            names = sorted(
                fleet.arena.frames, key=lambda name: (name == "map") != (robot.pose_source == "amcl")
            )
            self._fix = wiring.pose(robot).type()
            self._fix.header.frame_id = names[0].strip("/") if names else wire.FRAME
            self.fixes = wiring.pose(robot).publisher(node)
        if robot.pose_source == "amcl":
            node.create_service(Empty, wiring.amcl_update_service(robot), self._on_update_request)

    def command(self, tick_end_s: float) -> Pair:
        """The mean of what the wheels follow over a tick."""
        end_s = tick_end_s - self._flaws.wheel_delay_s
        start_s, speed, turn = end_s - BEAT_S, 0.0, 0.0
        while len(self._orders) > 1 and self._orders[1][0] <= start_s:
            self._orders.popleft()
        for from_s, until_s, command in reversed(self._orders):
            share = self._flaws.wheel_gain * max(0.0, min(until_s, end_s) - max(from_s, start_s)) / BEAT_S
            speed, turn, end_s = speed + share * command[0], turn + share * command[1], min(end_s, from_s)
        return speed, turn

    def carry_to_mark(self) -> None:
        """As a person would: not quite exactly, unseen by the odometry, and telling AMCL."""
        x, y, yaw = self._robot.start.pose
        self.body.x, self.body.y = x + self._within(PLACING_ERROR_M), y + self._within(PLACING_ERROR_M)
        self.body.yaw = yaw + self._within(PLACING_ERROR_RAD)
        self.body.vx = self.body.vy = self.body.turn = 0.0
        self._last, self._last_fix = self._pose, None

    def report(self, stamp_s: float) -> None:
        """Publish what is due, after the body has moved."""
        pose, stamp = self._pose, convert.to_time(int(stamp_s * wire.NS_PER_S))
        moved, turned = self._last.inverse().then(pose)
        seen = Planar(moved * (1 + self._stretch), turned * (1 + self._overturn) + self._veer * abs(moved))
        self._odometry, self._last = self._odometry.then(seen), pose
        if stamp_s > self._odometry_due_s:
            self._odometry_due_s = stamp_s + 1 / self._robot.base.odom_hz - BEAT_S / 2
            self._message.header.stamp = stamp
            self._publish_odometry()
        if self._robot.pose_source == "mocap":
            self._publish_fix(stamp, self._fix.pose, self._flaws.noise)
        elif self._robot.pose_source == "amcl" and self._amcl_is_due(pose):
            self._fix.pose.covariance[0] = self._fix.pose.covariance[7] = 0.05**2
            self._publish_fix(stamp, self._fix.pose.pose, max(self._flaws.noise, AMCL_NOISE))
            self._last_fix = pose

    @property
    def _pose(self) -> Planar:
        return Planar(complex(self.body.x, self.body.y), self.body.yaw)

    def _amcl_is_due(self, pose: Planar) -> bool:
        last = self._last_fix
        return (
            not last
            or abs(pose.at - last.at) > AMCL_EVERY_M
            or abs(wrap(pose.yaw - last.yaw)) > AMCL_EVERY_RAD
        )

    def _publish_odometry(self) -> None:
        body, pose, twist = self.body, self._message.pose.pose, self._message.twist.twist
        at = self._odometry.at + self._scatter(self._flaws.noise)
        pose.position.x, pose.position.y = at.real, at.imag
        convert.set_yaw(pose.orientation, self._odometry.yaw)
        twist.linear.x = (1 + self._stretch) * (body.vx * math.cos(body.yaw) + body.vy * math.sin(body.yaw))
        twist.angular.z = float(body.turn)
        self.odometries.publish(self._message)

    def _publish_fix(self, stamp: Any, into: Pose, noise: float) -> None:
        error = Planar(self._scatter(noise), self._dice.gauss(0, YAW_NOISE_PER_M * noise))
        position, rotation = self._frames.from_arena(self._fix.header.frame_id, self._pose.then(error))
        into.position.x, into.position.y, into.position.z = map(float, position)
        into.orientation.w, into.orientation.x, into.orientation.y, into.orientation.z = map(float, rotation)
        self._fix.header.stamp = stamp
        self.fixes.publish(self._fix)

    def _on_command(self, message: Any) -> None:
        base, twist = self._robot.base, getattr(message, "twist", message)
        wish = twist.linear.x, clip(twist.angular.z, base.top_turn)
        command, now_s = within_wheels(*wish, base.top_speed, base.wheel_separation / 2), steady_s()
        sent_s = wire.seconds_of(message) if base.times_by_stamp and twist is not message else now_s
        self._orders.append((now_s, sent_s + (base.stops_after_s or math.inf), command))

    def _on_update_request(self, _: Empty.Request, response: Empty.Response) -> Empty.Response:
        self._last_fix = None
        return response

    def _within(self, limit: float) -> float:
        return self._dice.uniform(-limit, limit)

    def _scatter(self, deviation: float) -> complex:
        return complex(self._dice.gauss(0, deviation), self._dice.gauss(0, deviation))
