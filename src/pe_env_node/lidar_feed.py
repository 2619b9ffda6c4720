"""What a simulation's referee sends robots that do their own perception, and what it gets back."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.publisher import Publisher

from pe_core.errors import PeError
from pe_core.games.drive.rules import DriveGame
from pe_core.geometry import distance, wrap
from pe_core.planar import Planar
from pe_core.play import wire
from pe_core.play.match import Match
from pe_core.sensing.scan import Scan
from pe_deploy.mock_hardware.sensors import Sensors
from pe_deploy.perception.team import LOST_SLACK
from pe_env_node.world import World
from pe_ros import convert, topics
from pe_ros.health import Health
from pe_ros.node import PeNode


class LidarFeed:
    """Odometry, scans and the reported poses go out, and each robot's tracks come back."""

    def __init__(self, node: PeNode, match: Match, world: World, health: Health) -> None:
        if not isinstance(game := match.game, DriveGame) or not game.floor(0):
            raise PeError(f"Lidar perception needs a map, and '{game.name}' has none.")
        self.errors: list[tuple[float, float]] = []
        """Of each robot's own estimate of its position and heading, once a second."""
        self.on_tracks: Callable[[int, wire.Tracks], None] = lambda *_: None
        self._game, self._match, self._world, self._health = game, match, world, health
        self._sensors = Sensors(game, match.bodies, "")
        self._stamp_ns, self._writer = -1, convert.TracksWriter()
        self._reported: wire.Tracks = {}
        self._tracks: dict[int, wire.Tracks] = {}
        self._first: Scan | None = None
        self._poses = topics.POSES.publisher(node)
        self._scans = [topics.scan(name).publisher(node) for name in game.robot_names]
        self._odometry = [
            (topics.odom(name).publisher(node), convert.odometry(f"{name}/odom", f"{name}/base_link"))
            for name in game.robot_names
        ]
        self._drains = [
            node.tap(topics.tracks(name).subscribe(node, partial(self._on_tracks, robot)))
            for robot, name in enumerate(game.robot_names)
        ]

    def begin(self) -> None:
        """Call it once the bodies are at an episode's start."""
        self._sensors = Sensors(
            self._game, self._match.bodies, f"{self._match.seed}/{self._match.episode.index}"
        )

    def messages(self, stamp_ns: int) -> list[tuple[Publisher, Any]]:
        """This tick's. Call it once a tick."""
        match, found = self._match, []
        readings = self._sensors.read(
            match.episode.tick, stamp_ns / wire.NS_PER_S, self._world.look(match.bodies)
        )
        self._stamp_ns, self._tracks, self._reported = stamp_ns, {}, self._sensors.reported()
        self._first = readings[0][1] or self._first
        for robot, (odometry, scan) in enumerate(readings):
            if scan:
                frame = f"{self._game.robot_names[robot]}/base_scan"
                found.append(
                    (self._scans[robot], convert.write_scan(scan, self._game.lidar_of(robot).make, frame))
                )
            convert.fill_odometry(self._odometry[robot][1], stamp_ns, odometry)
            found.append(self._odometry[robot])
        self._writer.write(convert.to_time(stamp_ns), match.episode.index, self._reported)
        return [*found, (self._poses, self._writer.message)]

    def has_tracks(self, robot: int) -> bool:
        """They come before the command that answers them, so they need not wake the referee."""
        if robot not in self._tracks:
            self._drains[robot]()
        return robot in self._tracks

    def tracks(self) -> list[wire.Tracks]:
        """Once all have come: as `Match.all_tracks` gives them."""
        return [self._tracks[robot] for robot in range(self._game.robots)]

    def first_scan(self) -> list[tuple[float, float]]:
        """The points of the first robot's latest scan, for a picture."""
        if not (scan := self._first):
            return []
        points = self._sensors.lay_out(0, scan)
        return [(round(at.real, 2), round(at.imag, 2)) for at in points[:: 1 + len(points) // 240].tolist()]

    def lost(self) -> str:
        """The first robot that says that it is."""
        names = enumerate(self._game.robot_names)
        return next((name for robot, name in names if self._tracks[robot][name].slack >= LOST_SLACK), "")

    def odom_origins(self) -> list[Planar]:
        """Where each robot's odometry frame truly lies."""
        pairs = list(zip(self._match.bodies, self._sensors.wheels, strict=False))
        for body, wheels in pairs:
            wheels.follow(body)
        return [Planar.of(body).then(wheels.pose.inverse()) for body, wheels in pairs]

    def _on_tracks(self, robot: int, message: Any) -> None:
        name, match = self._game.robot_names[robot], self._match
        if wire.stamp_of(message) != self._stamp_ns or robot in self._tracks:
            return
        try:
            tracks = wire.read_tracks(message)[1]
            if name not in tracks:
                raise PeError("they lack the robot itself")
        except PeError as error:
            self._health.drop("tracks", f"{name}: {error}")
            return
        self._tracks[robot] = wire.merge_poses(tracks, self._reported)
        self._sensors.hear(robot, tracks[name])
        self.on_tracks(robot, self._tracks[robot])
        if match.episode.tick % math.ceil(1 / match.game.tick_s) == 0:
            true = match.bodies[robot]
            self.errors.append((distance(tracks[name], true), abs(wrap(tracks[name].yaw - true.yaw))))
