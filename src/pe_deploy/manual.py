"""A person's commands, behind the same memory and safety filter as a policy's."""

from pe_core.play import wire
from pe_core.play.tracker import Tracker
from pe_core.state import Pair
from pe_deploy.game import FleetGame


class ManualDrive:
    """It lasts for one episode. Keep `tracks` at the newest: on a map, merged with the poses."""

    def __init__(self, game: FleetGame, robot: int) -> None:
        self.tracks: wire.Tracks = {}
        self._game, self._robot, self._tracker = game, robot, Tracker(game, robot)
        self._tick = -1.0

    def filtered(self, wish: Pair, now_s: float) -> Pair:
        """The filter runs once a tick. Within a tick, a person may only slow down."""
        game, tracker, mind = self._game, self._tracker, self._tracker.mind
        if self._tick != (tick := now_s // game.tick_s):
            tracker.update(self.tracks)
            self._tick, self.tracks = tick, {}
            allowed = game.limit(tracker.view[self._robot], *wish)  # which is nothing once it is caught
            mind.command_0, mind.command_1 = game.filtered(tracker.view, self._robot, mind, allowed)
        return min(mind.command_0, wish[0]), mind.command_1 if any(wish) else 0.0
