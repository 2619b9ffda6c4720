"""One step's exchange with the robots: tracks out, and each robot's command with the same stamp back."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from rclpy.publisher import Publisher

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.drive.rules import DriveGame
from pe_core.play import wire
from pe_env_node.external import CommandFilter
from pe_env_node.lidar_feed import LidarFeed
from pe_ros import convert, topics
from pe_ros.health import Health
from pe_ros.node import spin_until
from pe_ros.patience import REPEAT_S, Patience

_HOLD_SLICE_S = 0.05


class LockStep:
    """Nothing here depends on timing, so a loaded machine plays the same episodes, only later."""

    def __init__(
        self,
        node: Node,
        game: Game,
        health: Health,
        patience_s: float,
        external: Sequence[str] = (),
        lidars: LidarFeed | None = None,
    ) -> None:
        """It waits for the `external` robots, which are the user's, for as long as they take.

        With `lidars`, the robots make their own tracks.
        """
        self._lidars = lidars
        self._node = node
        self._game = game
        self._health = health
        self._patience = Patience(node, patience_s)
        self._external, self._for_ever = external, Patience(node, math.inf)
        self._filters = {
            robot: CommandFilter(node, game, robot, health)
            for robot, name in enumerate(game.robot_names)
            if name in external and isinstance(game, DriveGame)
        }
        self._stamp_ns = -1
        self._commands: dict[int, tuple[float, ...]] = {}
        sent = [topics.POSES] * wire.has_poses(game) + [topics.tracks(name) for name in game.robot_names]
        self._outlets = [] if lidars else [(topic.publisher(node), convert.TracksWriter()) for topic in sent]
        self._messages: list[tuple[Publisher, Any]] = []
        self._episode = 0
        if lidars:
            lidars.on_tracks = self._sense
        for robot, name in enumerate(game.robot_names):
            topics.cmd_vel(name).subscribe(node, partial(self._on_command, robot))

    def exchange(
        self, stamp_ns: int, episode: int, tracks: Sequence[wire.Tracks], owes: Callable[[int], bool]
    ) -> list[tuple[float, ...]]:
        """Each robot's command. It also waits for every robot that `owes` something else for this step."""
        is_new, self._stamp_ns, self._episode, self._commands = (
            stamp_ns != self._stamp_ns,
            stamp_ns,
            episode,
            {},
        )
        if not self._lidars:
            self._write(tracks)
        elif is_new:
            self._messages = self._lidars.messages(stamp_ns)
        self.repeat()

        def has_answered(robot: int) -> bool:
            if self._lidars and robot in self._filters:  # whose command waits for them
                self._lidars.has_tracks(robot)
            return (
                robot in self._commands
                and not owes(robot)
                and (not self._lidars or self._lidars.has_tracks(robot))
            )

        def silent(excused: Sequence[str] = self._external) -> list[str]:
            names = enumerate(self._game.robot_names)
            return [name for robot, name in names if not has_answered(robot) and name not in excused]

        if not self._patience.wait(lambda: not silent(), self.repeat):
            raise PeError(
                f"{', '.join(silent())} did not answer the referee within {self._patience.seconds:g} s."
                " If it is only slow, raise --patience."
            )
        if self._external:
            self._for_ever.wait(lambda: not silent(()), self.repeat)
        return [self._commands[robot] for robot in range(self._game.robots)]

    def hold_until(self, due_s: Callable[[], float]) -> None:
        """Stay on this step until that time on the monotonic clock, which may change meanwhile."""
        sent_s = time.monotonic()
        while (left_s := due_s() - (now_s := time.monotonic())) > 0:
            if now_s - sent_s > REPEAT_S:
                sent_s = now_s
                self.repeat()
            spin_until(self._node, lambda: False, min(left_s, _HOLD_SLICE_S))

    def repeat(self) -> None:
        """Send the step again."""
        for publisher, message in self._messages:
            publisher.publish(message)

    def _write(self, tracks: Sequence[wire.Tracks]) -> None:
        for robot, seen in enumerate(tracks):
            self._sense(robot, seen)
        if len(self._outlets) > len(tracks):
            own, poses = wire.split_poses(tracks)
            tracks = [poses, *own]
        stamp = convert.to_time(self._stamp_ns)
        for (_, writer), seen in zip(self._outlets, tracks, strict=True):
            writer.write(stamp, self._episode, seen)
        self._messages = [(publisher, writer.message) for publisher, writer in self._outlets]

    def _sense(self, robot: int, tracks: wire.Tracks) -> None:
        if robot in self._filters:
            self._filters[robot].sense(self._stamp_ns, self._episode, tracks)

    def _on_command(self, robot: int, message: TwistStamped) -> None:
        try:
            command = convert.read_command(self._game, message)
        except PeError as error:
            self._health.drop("commands", f"{self._game.robot_names[robot]}: {error}")
            return
        if convert.stamp_of(message) == self._stamp_ns:
            self._commands.setdefault(robot, command)
