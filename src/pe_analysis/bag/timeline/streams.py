"""Decodes the topics that say something about robots into tables, one row for each message."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import zstandard

from pe_analysis.bag.storage import reader
from pe_analysis.bag.storage.cdr import Columns, decode
from pe_analysis.bag.storage.contents import Channel, Contents
from pe_analysis.bag.timeline import arena_frame
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.registry import PRESETS, check_format, game_from_dict
from pe_core.games.seek import Seek
from pe_core.maps.floor import Floor, StoredFloor
from pe_core.play import wire
from pe_core.state import Array, Body
from pe_deploy.fleet import Fleet

Table: TypeAlias = Any
"""A NumPy record array, with a row for each message.

Each has `message`, its number on its topic; `log_ns`; `stamp_ns`, or 0; and `t`, on the bag's clock.
"""

BAG_FORMAT = 2
STORED_UNDER = "/pe/bag"
"""From format 2, this leads the name of every topic of a robot, so that playing a bag reaches none."""

STRING = "std_msgs/msg/String"
BAG_TOPIC, GAME_TOPIC, FLEET_TOPIC = CONFIG_TOPICS = "/pe/bag", "/pe/game", "/pe/fleet"
EVENTS_TOPIC, TRANSITIONS_TOPIC = "/pe/events", "/pe/transitions"
MAP_TOPIC, POSES_TOPIC, TEAM_TOPICS = "/map", "/pe/poses", "/pe/team/"
BODY_FIELDS = ("x", "y", "yaw", "vx", "vy", "turn", "slack", "caught")
BASE_FRAME = re.compile(r"base_(link|footprint)$|(^|/)(base|chassis)$")

MAX_MESSAGES = 50_000_000
MAX_MESSAGE_BYTES = 2**20
"""These count only the messages that are decoded, so images and scans are free."""

_BATCH_BYTES = 2**24
_THINNING = 32
_STRETCH = 1000  # messages, over which two clocks hardly drift apart
_FARTHEST, _FASTEST = 1e8, 1e6  # a map's origin may be on the equator


class Streams:
    """Each mapping is by the topic's name when it was live, and each table is in the order received.

    Without `every_track`, a robot's tracks of other bodies are thinned, unless it has a map to search.
    """

    def __init__(
        self,
        path: Path,
        game: Game | None = None,
        fleet: Fleet | None = None,
        *,
        every_track: bool = False,
        transitions: bool = False,
    ) -> None:
        self.game, self.fleet = game or (fleet.game if fleet else None), fleet
        self.odometry: dict[str, Table] = {}
        self.poses: dict[str, Table] = {}
        self.commands: dict[str, Table] = {}
        self.steps: dict[str, Table] = {}
        """The tracks messages, with their `episode`."""
        self.tracks: dict[str, dict[str, Table]] = defaultdict(dict)
        """Their entries by body, and those of the reported poses."""
        self.messages: dict[str, dict[str, Table]] = defaultdict(dict)
        """What each robot told its team, by the body that it told of."""
        self.maps: dict[int, StoredFloor] = {}
        """The plans of a game that generates them, by stamp."""
        self.numbers: dict[str, Table] = {}
        """Decisions and transitions, undivided, as `numbers`."""
        self.transforms: dict[str, dict[tuple[str, str], Table]] = defaultdict(dict)
        """The poses on `/tf` that may be a robot's, by parent and child frame."""
        self.channels: dict[str, Channel] = {}
        """Those that were decoded."""
        self.frames: dict[str, str] = {}
        self.events: list[tuple[int, dict[str, Any]]] = []
        """Each with its log time."""
        self.contents = Contents(lambda topic, kind: self._reader(live_name(topic), kind) is not None)
        self._path, self._every_track, self._transitions = path, every_track, transitions
        self._parts: dict[tuple[Any, ...], list[Table]] = defaultdict(list)
        self._refused: Counter[tuple[str, str]] = Counter()
        self._read()
        self._assemble()

    @property
    def on_floor(self) -> bool:
        """Whether the bag is of a deployment or a rehearsal, which run on the clock."""
        return bool(self.steps) and any(t == FLEET_TOPIC or t.endswith("/cmd_vel_raw") for t in self.topics)

    @property
    def topics(self) -> set[str]:
        """All that the bag has."""
        return {live_name(topic) for topic, _ in self.contents.channels}

    def unpolled_ns(self, topic: str, rows: Table) -> Array:
        """When these would have arrived with their topic's least lag, however late they were taken."""
        channel = self.channels[topic]
        if len(channel.sent_ns) != len(channel.log_ns):
            return rows.log_ns
        sent_ns = np.asarray(channel.sent_ns)
        lags_ns = np.array_split(np.asarray(channel.log_ns) - sent_ns, max(len(sent_ns) // _STRETCH, 1))
        return (sent_ns + np.concatenate([np.full(len(lag), lag.min()) for lag in lags_ns]))[rows.message]

    def _reader(self, topic: str, type_name: str) -> Callable[[str, Columns], Any] | None:
        """It gives the columns of each table that a group of messages adds to."""
        if topic in {*CONFIG_TOPICS, EVENTS_TOPIC}:
            return _json if type_name == STRING else None
        if topic == MAP_TOPIC:
            return self._map if type_name == "nav_msgs/msg/OccupancyGrid" else None
        has_tracks = topic.endswith("/tracks") or (topic == POSES_TOPIC and not self._transitions)
        if topic.startswith(TEAM_TOPICS) and not self._transitions:
            return _message if type_name == "sensor_msgs/msg/MultiDOFJointState" else None
        if topic.endswith("/decision") or (topic == TRANSITIONS_TOPIC and self._transitions):
            return _numbers if type_name.endswith(("/Float32MultiArray", "/Float64MultiArray")) else None
        return {
            "nav_msgs/msg/Odometry": self._odometry,
            "geometry_msgs/msg/PoseStamped": self._pose,
            "geometry_msgs/msg/PoseWithCovarianceStamped": self._pose,
            "geometry_msgs/msg/TransformStamped": self._pose,
            "geometry_msgs/msg/Twist": self._command,
            "geometry_msgs/msg/TwistStamped": self._command,
            "sensor_msgs/msg/MultiDOFJointState": self._tracks if has_tracks else None,
            "tf2_msgs/msg/TFMessage": self._tf if topic.endswith("/tf") else None,
        }.get(type_name)

    def _read(self) -> None:
        pending: dict[Channel, list[bytes]] = defaultdict(list)
        held = 0
        for count, (channel, _, stored) in enumerate(reader.read(self._path, self.contents), 1):
            data = unpack(stored)
            if count > MAX_MESSAGES:
                raise PeError(
                    f"{self._path} is past the limit of {MAX_MESSAGES:,} poses, commands and tracks."
                    " Split it with `ros2 bag convert`, and name one file at a time."
                )
            if len(data) > MAX_MESSAGE_BYTES:
                if live_name(channel.topic) == MAP_TOPIC:  # no generated plan is that large
                    continue
                raise PeError(
                    f"{self._path} has a message on {channel.topic!r} past the limit of"
                    f" {MAX_MESSAGE_BYTES >> 20} MB."
                )
            pending[channel].append(data)
            held += len(data)
            if channel.topic in CONFIG_TOPICS:
                self._decode({channel: pending.pop(channel)})
            elif held > _BATCH_BYTES:
                self._decode(pending)
                pending, held = defaultdict(list), 0
        self._decode(pending)

    def _assemble(self) -> None:
        while self._parts:
            (kind, topic, *body), parts = self._parts.popitem()
            width = Counter(
                part.dtype for part in parts for _ in range(len(part) if kind == "numbers" else 1)
            )
            usual = width.most_common(1)[0][0]
            self._refused[topic, "their length is not the usual one"] += width.total() - width[usual]
            table = np.concatenate([part for part in parts if part.dtype == usual]).view(np.recarray)
            table = table if kind == "numbers" else self._logged(table)
            into, key = (getattr(self, kind)[topic], body[0]) if body else (getattr(self, kind), topic)
            if len(table):
                into[key] = table[np.lexsort((table.message, table.log_ns))]
        self.events.sort(key=lambda event: event[0])
        self.contents.notes += [
            f"Messages on {topic} were left out ({count:,}): {cause.rstrip('.')}."
            for (topic, cause), count in (+self._refused).items()
        ]

    def _logged(self, table: Table) -> Table:
        """Messages with no log time get one from their stamp, or else are left out."""
        unset = table.log_ns < self.contents.earliest_ns
        if not unset.any():
            return table
        lags_ns = np.sort((table.log_ns - table.stamp_ns)[~unset])
        table.log_ns[unset] = table.stamp_ns[unset] + (lags_ns[len(lags_ns) // 2] if len(lags_ns) else 0)
        return table[~unset | (table.stamp_ns > 0)]

    def _decode(self, batches: dict[Channel, list[bytes]]) -> None:
        for channel, batch in batches.items():
            self._decode_batch(channel, batch)

    def _decode_batch(self, channel: Channel, batch: list[bytes]) -> None:
        topic, first = live_name(channel.topic), len(channel.log_ns) - len(batch)
        self.channels[topic] = channel
        log_ns = np.array(channel.log_ns[first:])
        read: Any = self._reader(topic, channel.type)
        for indices, result in decode(channel.type, batch, partial(read, topic)):
            if isinstance(result, PeError):
                self._refused[topic, str(result)] += len(indices)
            elif topic == BAG_TOPIC:
                check_format(result.get("format"), BAG_FORMAT, f"The bag {self._path}")
            elif topic in CONFIG_TOPICS:
                self._take_config(topic, result)
            elif topic == EVENTS_TOPIC:
                self.events += [(int(at_ns), result) for at_ns in log_ns[indices]]
            else:
                for key, columns in result.items():
                    placed = columns.pop("placed", None)
                    rows = _table({"message": first + indices, "log_ns": log_ns[indices], **columns})
                    if placed is not None:
                        self._refused[topic, "their position is not a number, or absurd"] += (~placed).sum()
                        rows = rows[placed]
                    thin = key[0] == "tracks" and not self._needs_all(topic, key[2])
                    if len(rows):
                        self._parts[key[:3]].append(rows[::_THINNING].copy() if thin else rows)

    def _take_config(self, topic: str, data: dict[str, Any]) -> None:
        try:
            if topic == GAME_TOPIC:
                self.game = game_from_dict(data, "The bag's game", trusted=False)
            elif not self.fleet:
                self.fleet = Fleet(Path("The bag's fleet"), data)
                self.game = self.game or self.fleet.game
        except PeError as error:
            self._refused[topic, str(error).replace("as GAME", "as --game")] += 1

    def _needs_all(self, topic: str, body: str) -> bool:
        own = f"/{body}/tracks"
        is_robot = body in getattr(self.game, "robot_names", ())
        searches = bool(self.game and self.game.sight_range(0))
        return (
            self._every_track
            or topic in (own, POSES_TOPIC)
            or (is_robot and (searches or own not in self.topics))
        )

    def _map(self, _topic: str, message: Columns) -> dict[Any, Any]:
        """Any other game's map is in the game itself."""
        info, corner = message.info, message.info.origin.position
        for k, cells in enumerate(message.data if generates_maps(self.game) else ()):
            if not 0 < info.height[k] * info.width[k] == len(cells):
                raise PeError("their cells do not fill the map")
            resolution = round(float(info.resolution[k]), 6)  # it is sent in single precision
            floor = Floor(
                cells.reshape(info.height[k], -1) != 0, resolution, float(corner.x[k]), float(corner.y[k])
            )
            self.maps[int(np.take(wire.stamp_of(message), k))] = StoredFloor.of(floor)
        return {}

    def _odometry(self, topic: str, message: Columns) -> dict[Any, Any]:
        twist = message.twist.twist
        steers = not self.game or self.game.robot.steers
        speed = twist.linear.x if steers else np.hypot(twist.linear.x, twist.linear.y)
        rates = {"speed": speed, "turn": twist.angular.z, "lateral": twist.linear.y * steers}
        motion = {key: np.where(abs(rate) < _FASTEST, rate, np.nan) for key, rate in rates.items()}
        return {("odometry", topic): self._place(topic, message) | motion}

    def _pose(self, topic: str, message: Columns) -> dict[Any, Any]:
        return {("poses", topic): self._place(topic, message)}

    def _tf(self, topic: str, message: Columns) -> dict[Any, Any]:
        """A joint or a sensor's mount keeps its place, and is not kept here."""
        found = {}
        for entry, transform in enumerate(message.transforms):
            edge = transform.header.frame_id.lstrip("/"), transform.child_frame_id.lstrip("/")
            place = self._place(topic, transform)
            if BASE_FRAME.search(edge[1]) or np.ptp(place["x"]) or np.ptp(place["y"]):
                found["transforms", topic, edge, entry] = place
        return found

    def _place(self, topic: str, message: Columns) -> dict[str, Array]:
        """A path needs no heading, so a rotation that was never filled in only leaves the yaw unknown."""
        if hasattr(message, "transform"):
            at, rotation = message.transform.translation, message.transform.rotation
        else:
            pose = getattr(message.pose, "pose", message.pose)
            at, rotation = pose.position, pose.orientation
        yaw, is_unit = wire.heading_of(rotation)
        x, y, frame = at.x, at.y, message.header.frame_id
        if self.fleet and (moved := arena_frame.from_outside(self.fleet, topic, frame, at, rotation)):
            (x, y, yaw), frame = moved, wire.FRAME
        self.frames[topic] = frame
        place = {"x": x, "y": y, "yaw": np.where(is_unit, yaw, np.nan), "placed": abs(x) + abs(y) < _FARTHEST}
        return {"stamp_ns": wire.stamp_of(message), **place}

    def _command(self, topic: str, message: Columns) -> dict[Any, Any]:
        """`other` is what neither `speed` nor `turn` holds: a sideways speed, or else a turn rate."""
        first, second, *rest = wire.read_command(self.game or PRESETS["pursuit"], message)
        other = rest[0] if rest else getattr(message, "twist", message).linear.y
        wire.check_plausible("the command", (other,))
        stamp_ns = wire.stamp_of(message) if hasattr(message, "header") else 0
        return {("commands", topic): {"stamp_ns": stamp_ns, "speed": first, "turn": second, "other": other}}

    def _tracks(self, topic: str, message: Columns) -> dict[Any, Any]:
        episode, bodies = wire.read_tracks(message)
        step = {"stamp_ns": wire.stamp_of(message), "episode": episode}
        return ({} if topic == POSES_TOPIC else {("steps", topic): step}) | {
            ("tracks", topic, name): step | _columns(body) for name, body in bodies.items()
        }


def generates_maps(game: Game | None) -> bool:
    return isinstance(game, Seek) and not game.stored_map


def live_name(topic: str) -> str:
    return topic.removeprefix(STORED_UNDER) if topic.startswith(f"{STORED_UNDER}/") else topic


def _message(_topic: str, message: Columns) -> dict[Any, Any]:
    episode, bodies = wire.read_tracks(message)
    step = {"stamp_ns": wire.stamp_of(message), "episode": episode}
    return {("messages", next(iter(bodies)), name): step | _columns(body) for name, body in bodies.items()}


def _columns(body: Body) -> dict[str, Any]:
    return {key: getattr(body, key) for key in BODY_FIELDS}


def _numbers(topic: str, message: Columns) -> dict[Any, Any]:
    return {("numbers", topic): {"stamp_ns": 0, "numbers": message.data}}


def _json(_topic: str, message: Columns) -> dict[str, Any]:
    try:
        return dict(json.loads(message.data, parse_constant=str))
    except (ValueError, TypeError, RecursionError):
        raise PeError("they are not JSON objects") from None


def _table(columns: dict[str, Any]) -> Table:
    arrays = {name: np.asarray(column) for name, column in (columns | {"t": 0.0}).items()}
    rows = np.empty(len(columns["message"]), [(name, a.dtype, a.shape[1:]) for name, a in arrays.items()])
    for name, column in arrays.items():
        rows[name] = column
    return rows


def unpack(data: bytes) -> bytes:
    """A message may be compressed by itself. One that cannot be unpacked is refused when it is decoded."""
    if not data.startswith(reader.ZSTD_MAGIC):
        return data
    try:
        return zstandard.ZstdDecompressor().stream_reader(data).read(MAX_MESSAGE_BYTES + 1)
    except zstandard.ZstdError:
        return data
