"""Gathers what a robot needs for one step: its tracks and, in a game with maps, the poses and the map."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import MultiDOFJointState

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.play.tracker import check_room
from pe_core.play.wire import Pairing, Tracks
from pe_ros import convert, topics
from pe_ros.health import Health
from pe_ros.node import PeNode

Step = tuple[int, int, Tracks]
"""The stamp, the episode, and the tracks."""


class Inputs:
    """Calls `answer` with each whole step.

    In lock-step it plays no episode until the referee's map is its own, which may depend on the seed.
    """

    def __init__(
        self,
        node: PeNode,
        game: Game,
        robot: str,
        health: Health,
        answer: Callable[..., None],
        *,
        on_clock: bool,
    ) -> None:
        self._game, self._health, self._answer, pairing = game, health, answer, Pairing(game)
        self._checks_map = not on_clock and game.floor(0) is not None
        self._map: OccupancyGrid | None = None
        self._agreed: tuple[int, OccupancyGrid | None] = (-1, None)
        self._held: Step | None = None
        self.on_tracks = partial(self._on_message, "tracks", pairing.tracks)
        self.on_poses = partial(self._on_message, "poses", pairing.poses)
        self._drain = lambda: None
        (topics.tracks(robot).latest if on_clock else topics.tracks(robot)).subscribe(node, self._on_tracks)
        if pairing.needs_poses and on_clock:  # they are sent before the tracks, so only those need wake it
            self._drain = node.tap(replace(topics.POSES, reliable=False).subscribe(node, self.on_poses))
        elif pairing.needs_poses:
            topics.POSES.subscribe(node, self.on_poses)
        if self._checks_map:
            topics.MAP.subscribe(node, self.on_map)

    def _on_tracks(self, message: MultiDOFJointState) -> None:
        self._drain()
        self.on_tracks(message)

    def on_map(self, message: OccupancyGrid) -> None:
        self._map = message
        self._release()

    def _on_message(self, kind: str, pair: Callable[..., Step | None], message: MultiDOFJointState) -> None:
        try:
            if step := pair(convert.stamp_of(message), *convert.read_tracks(message)):
                check_room(self._game, step[2])
        except PeError as error:
            self._health.drop(kind, error)
            return
        self._held = step or self._held
        self._release()

    def _release(self) -> None:
        if self._held and (not self._checks_map or self._has_map(self._held[1])):
            step, self._held = self._held, None
            self._answer(*step)

    def _has_map(self, episode: int) -> bool:
        """The last episode's map may yet be replaced. Any other must be the right one."""
        if episode != self._agreed[0] and self._map is not None:
            floor = self._game.floor(episode)
            if floor and convert.is_map_of(floor, self._map):
                self._agreed = episode, self._map
            elif self._map is not self._agreed[1]:
                raise PeError(
                    f"The referee plays episode {episode} on another map than this node's."
                    " Give both the same game and --seed."
                )
        return episode == self._agreed[0]
