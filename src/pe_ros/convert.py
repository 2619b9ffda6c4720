"""Between messages and the plain values of `pe_core`. The readers are those of `pe_core.play.wire`."""

import math
from array import array
from collections.abc import Mapping, Sequence

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import (
    Pose,
    PoseStamped,
    PoseWithCovarianceStamped,
    Quaternion,
    Transform,
    TransformStamped,
    Twist,
    Wrench,
)
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Odometry as OdometryMessage
from sensor_msgs.msg import LaserScan, MultiDOFJointState
from std_msgs.msg import Float64MultiArray

from pe_core.game import Game
from pe_core.maps.floor import Floor
from pe_core.planar import Planar
from pe_core.play.wire import (  # noqa: F401
    DECISION_FORMAT,
    DECISION_HEADER,
    EPISODE_MARKER,
    FRAME,
    NS_PER_S,
    check_plausible,
    read_command,
    read_decision,
    read_tracks,
    stamp_of,
    yaw_of,
)
from pe_core.sensing.lidars import Model
from pe_core.sensing.scan import Scan
from pe_core.state import Body
from pe_core.transitions import Decision
from pe_deploy.localisation.odometry import Odometry

_OCCUPIED = 100


def to_time(stamp_ns: int) -> Time:
    sec, nanosec = divmod(stamp_ns, NS_PER_S)
    return Time(sec=sec, nanosec=nanosec)


def set_yaw(rotation: Quaternion, yaw: float) -> None:
    rotation.z, rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)


def transform(
    parent: str, child: str, position: Sequence[float] = (0, 0, 0), rotation: Sequence[float] = (1, 0, 0, 0)
) -> TransformStamped:
    """The rotation is (w, x, y, z)."""
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, at, turn = parent, message.transform.translation, message.transform.rotation
    at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z = map(float, (*position, *rotation))
    return message


class TracksWriter:
    """Fills one message again and again, because building its parts costs more than sending it."""

    def __init__(self) -> None:
        self.message = MultiDOFJointState()
        self.message.header.frame_id = FRAME
        self._transforms = [Transform()]
        self._twists = [Twist()]
        self._wrenches = [Wrench()]

    def write(self, stamp: Time, episode: int, tracks: Mapping[str, Body]) -> None:
        entries = 1 + len(tracks)
        while len(self._transforms) < entries:
            self._transforms.append(Transform())
            self._twists.append(Twist())
            self._wrenches.append(Wrench())
        for entry, body in enumerate(tracks.values(), 1):
            transform, twist = self._transforms[entry], self._twists[entry]
            transform.translation.x, transform.translation.y = float(body.x), float(body.y)
            set_yaw(transform.rotation, body.yaw)
            twist.linear.x, twist.linear.y, twist.angular.z = float(body.vx), float(body.vy), float(body.turn)
        self.message.header.stamp = stamp
        self.message.joint_names = [f"{EPISODE_MARKER}{episode}", *tracks]
        self.message.transforms = self._transforms[:entries]
        self.message.twist = self._twists[:entries]
        wrenched = any(body.slack or body.caught for body in tracks.values())
        self.message.wrench = self._wrenches[:entries] if wrenched else []
        for wrench, body in zip(self.message.wrench[1:], tracks.values(), strict=False):
            wrench.force.x, wrench.force.z = float(body.slack), float(body.caught)


def odometry(frame: str, child_frame: str) -> OdometryMessage:
    message = OdometryMessage(child_frame_id=child_frame)
    message.header.frame_id = frame
    return message


def fill_odometry(message: OdometryMessage, stamp_ns: int, odometry: Odometry) -> None:
    message.header.stamp, twist = to_time(stamp_ns), message.twist.twist
    fill_pose(message.pose.pose, odometry.pose)
    twist.linear.x, twist.angular.z = odometry.speed, odometry.turn


def fill_pose(message: Pose, pose: Planar) -> None:
    message.position.x, message.position.y = pose.at.real, pose.at.imag
    set_yaw(message.orientation, pose.yaw)


def read_pose(message: PoseStamped) -> Planar:
    at = message.pose.position
    check_plausible("it", (at.x, at.y))
    return Planar(complex(at.x, at.y), yaw_of(message.pose.orientation))


def write_fix(stamp_s: float, pose: Planar, spread: float) -> PoseWithCovarianceStamped:
    """A pose in the arena frame, whose position has that standard deviation."""
    message = PoseWithCovarianceStamped()
    message.header.frame_id, message.header.stamp = FRAME, to_time(int(stamp_s * NS_PER_S))
    fill_pose(message.pose.pose, pose)
    message.pose.covariance[0] = message.pose.covariance[7] = spread**2
    return message


def write_scan(scan: Scan, make: Model, frame: str) -> LaserScan:
    """As that make's driver would."""
    message, steps = LaserScan(ranges=array("f", scan.ranges.astype("f").tobytes())), len(scan.ranges) - 1
    message.header.frame_id, message.header.stamp = frame, to_time(round(scan.stamp_s * NS_PER_S))
    message.angle_min, message.angle_increment = scan.angle_min, scan.angle_increment
    message.angle_max = scan.angle_min + steps * scan.angle_increment
    message.time_increment, message.scan_time = scan.sweep_s / steps, 1.0 / make.hz
    message.range_min, message.range_max = make.claimed_reach
    return message


def write_map(stamp_ns: int, floor: Floor) -> OccupancyGrid:
    message = OccupancyGrid(data=array("b", (floor.solid * np.int8(_OCCUPIED)).tobytes()))
    message.header.frame_id, message.header.stamp = FRAME, to_time(stamp_ns)
    info, corner = message.info, message.info.origin.position
    info.height, info.width = floor.solid.shape
    info.resolution, corner.x, corner.y = float(np.float32(floor.resolution)), float(floor.x), float(floor.y)
    return message


def is_map_of(floor: Floor, message: OccupancyGrid) -> bool:
    own = write_map(0, floor)
    return bool(own.info == message.info and own.data == message.data)


def write_command(game: Game, command: Sequence[float], twist: Twist) -> None:
    """Fill the fields that `read_command` reads."""
    check_plausible("the command", command)
    twist.linear.x = float(command[0])
    if game.robot.steers:
        twist.angular.z = float(command[1])
    else:
        twist.linear.y, twist.angular.z = float(command[1]), float(sum(command[2:]))


def write_decision(stamp_ns: int, episode: int, decision: Decision) -> Float64MultiArray:
    """`DECISION_HEADER`, then the observation, then the action."""
    header = (DECISION_FORMAT, *divmod(stamp_ns, NS_PER_S), episode, decision.tick, decision.version)
    data = np.concatenate([header, decision.observation, decision.action], dtype=np.float64)
    return Float64MultiArray(data=array("d", data.tobytes()))
