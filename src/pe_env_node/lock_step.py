"""One step's exchange with the robots: tracks out, and each robot's command with the same stamp back."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.drive.rules import DriveGame
from pe_core.play import wire
from pe_env_node.external import CommandFilter
from pe_ros import convert, topics
from pe_ros.health import Health
from pe_ros.node import spin_until
from pe_ros.patience import REPEAT_S, Patience

_HOLD_SLICE_S = 0.05


class LockStep:
    """Nothing here depends on timing, so a loaded machine plays the same episodes, only later."""

    def __init__(
        self, node: Node, game: Game, health: Health, patience_s: float, external: Sequence[str] = ()
    ) -> None:
        """It waits for the `external` robots, which are the user's, for as long as they take."""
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
        self._writers = [convert.TracksWriter() for _ in sent]
        self._publishers = [topic.publisher(node) for topic in sent]
        for robot, name in enumerate(game.robot_names):
            topics.cmd_vel(name).subscribe(node, partial(self._on_command, robot))

    def exchange(
        self, stamp_ns: int, episode: int, tracks: Sequence[wire.Tracks], owes: Callable[[int], bool]
    ) -> list[tuple[float, ...]]:
        """Each robot's command. It also waits for every robot that `owes` something else for this step."""
        self._stamp_ns, self._commands = stamp_ns, {}
        stamp = convert.to_time(stamp_ns)
        for robot, each in self._filters.items():
            each.sense(stamp_ns, episode, tracks[robot])
        if len(self._publishers) > len(tracks):
            own, poses = wire.split_poses(tracks)
            tracks = [poses, *own]
        for writer, publisher, seen in zip(self._writers, self._publishers, tracks, strict=True):
            writer.write(stamp, episode, seen)
            publisher.publish(writer.message)

        def silent(excused: Sequence[str] = self._external) -> list[str]:
            names = enumerate(self._game.robot_names)
            return [name for k, name in names if (k not in self._commands or owes(k)) and name not in excused]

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
        for writer, publisher in zip(self._writers, self._publishers, strict=True):
            publisher.publish(writer.message)

    def _on_command(self, robot: int, message: TwistStamped) -> None:
        try:
            command = convert.read_command(self._game, message)
        except PeError as error:
            self._health.drop("commands", f"{self._game.robot_names[robot]}: {error}")
            return
        if convert.stamp_of(message) == self._stamp_ns:
            self._commands.setdefault(robot, command)
