"""Puts the safety filter between a user's own node and its robot."""

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node

from pe_core.errors import PeError
from pe_core.games.drive.rules import DriveGame
from pe_core.play.tracker import Tracker
from pe_core.play.wire import Tracks
from pe_ros import convert, topics
from pe_ros.health import Health


class CommandFilter:
    """Answers `/ROBOT/cmd_vel_raw` on `/ROBOT/cmd_vel`. It knows only what that robot's tracks hold."""

    def __init__(self, node: Node, game: DriveGame, robot: int, health: Health) -> None:
        self._game, self._robot, self._health = game, robot, health
        self._tracker, self._stamp_ns, self._answered = Tracker(game, robot), -1, False
        self._last: TwistStamped | None = None
        self._publisher = topics.cmd_vel(game.robot_names[robot]).publisher(node)
        topics.cmd_vel_raw(game.robot_names[robot]).subscribe(node, self._on_command)

    def sense(self, stamp_ns: int, episode: int, tracks: Tracks) -> None:
        if episode != self._tracker.mind.episode:
            self._tracker = Tracker(self._game, self._robot, 0, episode)
        if stamp_ns != self._stamp_ns:
            self._tracker.update(tracks)
            self._stamp_ns, self._answered = stamp_ns, False
            if self._last:  # which may have overtaken the tracks that it answers
                self._on_command(self._last)

    def _on_command(self, message: TwistStamped) -> None:
        game, me, view, mind = self._game, self._robot, self._tracker.view, self._tracker.mind
        try:
            speed, turn = convert.read_command(game, message)
        except PeError as error:
            self._health.drop("commands", f"{game.robot_names[me]}: {error}")
            return
        self._last = message
        if convert.stamp_of(message) == self._stamp_ns:
            if not self._answered:
                wish = game.limit(view[me], max(speed, 0.0), turn)  # the filter looks only ahead
                mind.command_0, mind.command_1 = game.filtered(view, me, mind, wish)
            self._answered, safe = True, TwistStamped(header=message.header)
            convert.write_command(game, (mind.command_0, mind.command_1), safe.twist)
            self._publisher.publish(safe)
