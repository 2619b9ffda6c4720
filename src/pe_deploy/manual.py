"""A person's commands, behind the same memory and safety filter as a policy's."""

from collections.abc import Mapping

from pe_core.games.pursuit import Pursuit
from pe_core.play.tracker import Tracker
from pe_core.robots.safety import safe_command
from pe_core.state import Body, Pair


class ManualDrive:
    """It lasts for one episode. Keep `tracks` at the newest."""

    def __init__(self, game: Pursuit, robot: int) -> None:
        self.tracks: Mapping[str, Body] = {}
        self._game, self._robot, self._tracker = game, robot, Tracker(game, robot)
        self._tick = -1.0

    def filtered(self, wish: Pair, now_s: float) -> Pair:
        """The filter runs once a tick. Within a tick, a person may only slow down."""
        game, mind = self._game, self._tracker.mind
        if self._tick != (tick := now_s // game.tick_s):
            self._tracker.update(self.tracks)
            self._tick, self.tracks = tick, {}
            command = safe_command(game.limits, game.sensor, self._tracker.view, self._robot, mind, wish)
            mind.command_0, mind.command_1 = command
        return min(mind.command_0, wish[0]), mind.command_1 if any(wish) else 0.0
