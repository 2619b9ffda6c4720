"""Between messages and the plain values of `pe_core`. A reader raises `PeError` on what it cannot trust."""

import math
from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, Transform, Twist, TwistStamped
from sensor_msgs.msg import MultiDOFJointState
from std_msgs.msg import Float64MultiArray

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.pilot import Decision
from pe_core.state import Body, Pair
from pe_ros.topics import FRAME

NS_PER_S = 10**9
EPISODE_MARKER = "episode:"
"""Begins the name of the entry in a tracks message that numbers the episode."""

DECISION_FORMAT = 1
DECISION_HEADER = ("format", "stamp_sec", "stamp_nanosec", "episode", "tick", "weights_version")

_LARGEST = 1e6  # no real position or speed, and far from overflow
_EPISODE_DIGITS = 15


def to_time(stamp_ns: int) -> Time:
    sec, nanosec = divmod(stamp_ns, NS_PER_S)
    return Time(sec=sec, nanosec=nanosec)


def stamp_of(message: Any) -> int:
    """The stamp in a message's header, in nanoseconds."""
    stamp = message.header.stamp
    return stamp.sec * NS_PER_S + stamp.nanosec


def set_yaw(rotation: Quaternion, yaw: float) -> None:
    rotation.z, rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)


def yaw_of(rotation: Quaternion) -> float:
    x, y, z, w = rotation.x, rotation.y, rotation.z, rotation.w
    if not 0.5 < x * x + y * y + z * z + w * w < 2.0:
        raise PeError("a rotation is not a unit quaternion")
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


class TracksWriter:
    """Fills one message again and again, because building its parts costs more than sending it."""

    def __init__(self) -> None:
        self.message = MultiDOFJointState()
        self.message.header.frame_id = FRAME
        self._transforms = [Transform()]
        self._twists = [Twist()]

    def write(self, stamp: Time, episode: int, tracks: Mapping[str, Body]) -> None:
        entries = 1 + len(tracks)
        while len(self._transforms) < entries:
            self._transforms.append(Transform())
            self._twists.append(Twist())
        for entry, body in enumerate(tracks.values(), 1):
            transform, twist = self._transforms[entry], self._twists[entry]
            transform.translation.x, transform.translation.y = float(body.x), float(body.y)
            set_yaw(transform.rotation, body.yaw)
            twist.linear.x, twist.linear.y, twist.angular.z = float(body.vx), float(body.vy), float(body.turn)
        self.message.header.stamp = stamp
        self.message.joint_names = [f"{EPISODE_MARKER}{episode}", *tracks]
        self.message.transforms = self._transforms[:entries]
        self.message.twist = self._twists[:entries]


def read_tracks(message: MultiDOFJointState) -> tuple[int, dict[str, Body]]:
    """The episode, which is 0 if no entry names one, and the tracks by name."""
    names = message.joint_names
    if message.header.frame_id != FRAME:
        raise PeError(f"the frame is {message.header.frame_id!r}, not {FRAME!r}")
    if not len(set(names)) == len(names) == len(message.transforms) == len(message.twist):
        raise PeError("each entry needs a name of its own, one transform and one twist")
    episode, tracks = 0, {}
    for name, transform, twist in zip(names, message.transforms, message.twist, strict=True):
        if name.startswith(EPISODE_MARKER):
            number = name.removeprefix(EPISODE_MARKER)
            if not number.isdecimal() or len(number) > _EPISODE_DIGITS:
                raise PeError(f"{name!r} does not number an episode")
            episode = int(number)
            continue
        at, linear = transform.translation, twist.linear
        values = at.x, at.y, yaw_of(transform.rotation), linear.x, linear.y, twist.angular.z
        _check_plausible(name, values)
        tracks[name] = Body(*values)
    return episode, tracks


def write_command(game: Game, command: Pair, twist: Twist) -> None:
    """A point mass is sent an acceleration along x and y; any other robot, a speed and a turn rate."""
    _check_plausible("the command", command)
    twist.linear.x = float(command[0])
    if game.model == "point_mass":
        twist.linear.y = float(command[1])
    else:
        twist.angular.z = float(command[1])


def read_command(game: Game, message: TwistStamped) -> Pair:
    twist = message.twist
    command = twist.linear.x, twist.linear.y if game.model == "point_mass" else twist.angular.z
    _check_plausible("the command", command)
    return command


def write_decision(stamp_ns: int, episode: int, decision: Decision) -> Float64MultiArray:
    """`DECISION_HEADER`, then the observation, then the action."""
    header = (DECISION_FORMAT, *divmod(stamp_ns, NS_PER_S), episode, decision.tick, decision.version)
    data = np.concatenate([header, decision.observation, decision.action], dtype=np.float64)
    return Float64MultiArray(data=array("d", data.tobytes()))


def read_decision(game: Game, robot: int, message: Float64MultiArray) -> tuple[int, Decision]:
    """The stamp of the tracks that it answers, and the decision."""
    data = np.asarray(message.data)
    action_at = len(DECISION_HEADER) + game.features[game.team_of(robot)]
    size = action_at + game.action_size
    if len(data) != size or data[0] != DECISION_FORMAT or not np.isfinite(data).all():
        raise PeError(f"a decision must be {size} finite numbers, in format {DECISION_FORMAT}")
    _, sec, nanosec, _, tick, version = map(int, data[: len(DECISION_HEADER)])
    return sec * NS_PER_S + nanosec, Decision(
        tick, data[len(DECISION_HEADER) : action_at], data[action_at:], version
    )


def _check_plausible(name: str, values: tuple[float, ...]) -> None:
    if not sum(map(abs, values)) < _LARGEST:
        raise PeError(f"{name} holds a number that is not finite, or is absurdly large")
