"""One robot's view and mind outside the batched simulator, where tracks come by name, strangers' too."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.play import steps
from pe_core.sensing.tracks import forget, remember
from pe_core.state import POINT, UNSEEN, Array, Body, Episode

MAX_STRANGERS = 64
STRANGER_RADIUS = 0.25
"""A track that the game does not name is avoided as an obstacle of this size. Past the limit, the
one unseen for longest is forgotten."""

_NO_TRACK = Body(age_s=UNSEEN)


def check_room(game: Game, tracks: Mapping[str, Body]) -> None:
    """Refuse tracks with more strangers than a tracker can remember."""
    if len(tracks.keys() - game.track_names) > MAX_STRANGERS:
        raise PeError(f"The tracks name more than {MAX_STRANGERS} bodies that the game does not have.")


class Tracker:
    """It lasts for one episode. Call `update` once a tick."""

    def __init__(self, game: Game, robot: int, seed: int = 0, episode: int = 0) -> None:
        self._game, self._robot, self._named = game, robot, game.blank_view()
        self.view, self.mind = list(self._named.values()), game.mind()
        self._memory = np.zeros(game.memory_size, np.float32)
        self._points: list[Body] = []
        forget(self.view)
        steps.clear_mind(self.mind, robot, seed, episode)

    def update(self, tracks: Mapping[str, Body]) -> None:
        named, own = self._named, len(self._game.track_names)
        self._points = [_point(track) for name, track in tracks.items() if name.startswith(POINT)]
        if self._points:
            tracks = {name: track for name, track in tracks.items() if not name.startswith(POINT)}
        for name in sorted(tracks.keys() - named.keys()):
            named[name] = Body(radius=STRANGER_RADIUS, age_s=UNSEEN)
        gone = sorted(
            (name for name in list(named)[own:] if name not in tracks), key=lambda n: named[n].age_s
        )
        while gone and len(named) > own + MAX_STRANGERS:
            del named[gone.pop()]
        self.view = list(named.values())
        remember(
            self._game.sensor,
            self._game.tick_s,
            [tracks.get(name, _NO_TRACK) for name in named],
            self.view,
            self._robot,
        )
        self.view += self._points

    def belief(self) -> tuple[Array, Array] | None:
        """See `Game.belief`. It is that of the last decision."""
        return self._game.belief(self._robot, self.mind, self._memory)

    def observe(self) -> Array:
        """Call it once for each decision."""
        with self._game.around(self._points, self.view[self._robot], self.mind):
            self._game.update_mind(self.view, self._robot, self.mind, self._memory)
        observation = np.zeros(self._game.features[self._game.team_of(self._robot)], np.float32)
        steps.observe(self._game, self.view, self._robot, self.mind, observation)
        return observation


def _point(track: Body) -> Body:
    """Perception remembers a scan's points, so each lasts for its own tick, as an obstacle of that size."""
    return Body(track.x, track.y, radius=track.slack, mean_x=track.x, mean_y=track.y)


def warm_up(game: Game, robots: Iterable[int]) -> None:
    """Make the first chart and load the compiled kernels that these robots use, so that no step waits."""
    if not game.memory_size:
        return
    bodies = game.bodies()
    steps.begin_episode(game, Episode(), bodies, [game.drive() for _ in range(game.robots)], 0, 0)
    everyone = dict(zip(game.body_names, bodies, strict=True))
    for robot in robots:
        for known in (everyone, {game.robot_names[robot]: bodies[robot]}):
            tracker = Tracker(game, robot)
            tracker.update(known | {POINT: replace(bodies[robot], slack=0.1)})
            tracker.observe()
