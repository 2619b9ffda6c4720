"""Reads messages into plain values, with no ROS. A reader raises `PeError` on what it cannot trust.

A message is anything with the fields of its ROS type: one from rclpy, or many from a bag at once, whose every
number is a column. So a bag is read by the very rules that the nodes apply.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pe_core.errors import PeError, always, check_plausible
from pe_core.game import Game
from pe_core.sensing.scan import Scan
from pe_core.state import REPORTED, Body
from pe_core.transitions import Decision

FRAME = "arena"
MAP_FRAME = "map"
NS_PER_S = 10**9
EPISODE_MARKER = "episode:"
"""Begins the name of the entry in a tracks message that numbers the episode."""

DECISION_FORMAT = 1
DECISION_HEADER = ("format", "stamp_sec", "stamp_nanosec", "episode", "tick", "weights_version")

MAX_BEAMS = 10_000

_LONGEST_SWEEP_S = 0.3
_EPISODE_DIGITS = 15
_POSES_KEPT = 8

Tracks = Mapping[str, Body]


def stamp_of(message: Any) -> int:
    """The stamp in a message's header, in nanoseconds."""
    stamp = message.header.stamp
    return stamp.sec * NS_PER_S + stamp.nanosec


def seconds_of(message: Any) -> float:
    """The stamp in a message's header, in seconds."""
    return stamp_of(message) / NS_PER_S


def tick_of(game: Game, stamp_ns: int) -> int:
    """On the clock, a tick is the span of stamps that share this number."""
    return stamp_ns // round(game.tick_s * NS_PER_S)


def heading_of(rotation: Any) -> tuple[Any, Any]:
    """The yaw of a quaternion, and whether it is near enough to a unit one for that to mean something."""
    x, y, z, w = rotation.x, rotation.y, rotation.z, rotation.w
    norm = x * x + y * y + z * z + w * w
    atan2 = math.atan2 if isinstance(norm, float) else np.arctan2
    return atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z), (norm > 0.5) & (norm < 2.0)


def yaw_of(rotation: Any) -> float:
    """The yaw of a unit quaternion."""
    yaw, is_unit = heading_of(rotation)
    if not always(is_unit):
        raise PeError("a rotation is not a unit quaternion")
    return yaw


def read_tracks(message: Any) -> tuple[int, dict[str, Body]]:
    """The episode, which is 0 if no entry names one, and the tracks by name.

    Wrenches are optional. Where there are any, an entry's `force.x` is its slack, in metres, and its
    `force.z` is 1 if it has been caught. `/pe/poses` is read in the same way.
    """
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
        check_plausible(name, values)
        tracks[name] = Body(*values)
    if len(message.wrench) == len(names):
        for name, wrench in zip(names, message.wrench, strict=True):
            if name in tracks:
                check_plausible(name, (wrench.force.x, wrench.force.z))
                tracks[name].slack, tracks[name].caught = abs(wrench.force.x), 1.0 * (wrench.force.z > 0.5)
    return episode, tracks


def read_scan(message: Any, reach: tuple[float, float]) -> Scan:
    """`reach` is the lidar's true one, as some drivers claim 0 to 100 m. Minus infinity means too near."""
    ranges, step = np.array(message.ranges, float), float(message.angle_increment)
    check_plausible("it", (message.angle_min, step, message.time_increment))
    if not 1 < len(ranges) <= MAX_BEAMS or not 0.0 < abs(step) * (len(ranges) - 1) < 1.05 * math.tau:
        raise PeError(f"it must have 2 to {MAX_BEAMS:,} beams, over a turn at most")
    least = max(message.range_min, 1e-3) if message.range_min < reach[1] else 1e-3
    most = message.range_max if message.range_max > least else reach[1]
    ranges[ranges == -np.inf] = max(least, reach[0])
    ranges[~((ranges >= least - 1e-6) & (ranges < most))] = np.nan
    sweep_s = min(abs(message.time_increment) * (len(ranges) - 1), _LONGEST_SWEEP_S)
    return Scan(seconds_of(message), float(message.angle_min), step, sweep_s, ranges, most)


def has_poses(game: Game) -> bool:
    """Whether a game's safety filter takes the poses that robots report, which travel on `/pe/poses`."""
    return any(name.startswith(REPORTED) for name in game.track_names)


def split_poses(all_tracks: Sequence[Tracks]) -> tuple[list[Tracks], Tracks]:
    """From `Match.all_tracks`: what each robot's own topic carries, and what `/pe/poses` does."""
    own: list[Tracks] = [
        {name: body for name, body in tracks.items() if not name.startswith(REPORTED)}
        for tracks in all_tracks
    ]
    entries = (entry for tracks in all_tracks for entry in tracks.items())
    return own, {name.removeprefix(REPORTED): body for name, body in entries if name.startswith(REPORTED)}


def merge_poses(tracks: Tracks, poses: Tracks) -> dict[str, Body]:
    """The reverse of `split_poses`, for one robot: what `Pilot.step` and `Tracker.update` take."""
    return {**tracks, **{REPORTED + name: body for name, body in poses.items()}}


class Pairing:
    """Merges a robot's tracks with the poses of the same stamp, whichever of the two comes first.

    Both methods take a stamp and what `read_tracks` gives. They return the stamp, the episode and the merged
    tracks once both have come, and so at once in a game without poses. Only the latest tracks wait.
    """

    def __init__(self, game: Game) -> None:
        self.needs_poses = has_poses(game)
        self._waiting: tuple[int, int, Tracks] | None = None
        self._poses: dict[int, Tracks] = {}

    def tracks(self, stamp_ns: int, episode: int, tracks: Tracks) -> tuple[int, int, Tracks] | None:
        self._waiting = stamp_ns, episode, tracks
        return self._paired() if self.needs_poses else self._waiting

    def poses(self, stamp_ns: int, _episode: int, poses: Tracks) -> tuple[int, int, Tracks] | None:
        self._poses = dict([*self._poses.items()][-_POSES_KEPT:]) | {stamp_ns: poses}
        return self._paired()

    def _paired(self) -> tuple[int, int, Tracks] | None:
        if self._waiting is None or self._waiting[0] not in self._poses:
            return None
        (stamp_ns, episode, tracks), self._waiting = self._waiting, None
        return stamp_ns, episode, merge_poses(tracks, self._poses[stamp_ns])


def read_command(game: Game, message: Any) -> Any:
    """A speed and a turn rate for a robot that steers; for any other, a `Command` of three numbers."""
    twist = getattr(message, "twist", message)
    command = (twist.linear.x, twist.linear.y, twist.angular.z)[:: 2 if game.robot.steers else 1]
    check_plausible("the command", command)
    return command


def read_decision(game: Game, robot: int, message: Any) -> tuple[int, Decision]:
    """The stamp of the tracks that one message answers, and the decision."""
    data = np.asarray(message.data)
    action_at = len(DECISION_HEADER) + game.features[game.team_of(robot)]
    size = action_at + game.action_space.size
    if len(data) != size or data[0] != DECISION_FORMAT or not np.isfinite(data).all():
        raise PeError(f"a decision must be {size} finite numbers, in format {DECISION_FORMAT}")
    check_plausible("the decision", (np.abs(data[len(DECISION_HEADER) :]).max(),))
    _, sec, nanosec, _, tick, version = map(int, data[: len(DECISION_HEADER)])
    return sec * NS_PER_S + nanosec, Decision(
        tick, data[len(DECISION_HEADER) : action_at], data[action_at:], version
    )
