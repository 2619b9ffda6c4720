"""One robot's view outside the batched simulator, where tracks come by name and may name strangers."""

from collections.abc import Mapping

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.sensing.tracks import forget, remember
from pe_core.state import UNSEEN, Array, Body

MAX_STRANGERS = 64
STRANGER_RADIUS = 0.25
"""A track that the game does not name is avoided as an obstacle of this size. Past the limit, the
one unseen for longest is forgotten."""

_NO_TRACK = Body(age_s=UNSEEN)


def check_room(game: Game, tracks: Mapping[str, Body]) -> None:
    """Refuse tracks with more strangers than a tracker can remember."""
    if len(tracks.keys() - game.body_names) > MAX_STRANGERS:
        raise PeError(f"The tracks name more than {MAX_STRANGERS} bodies that the game does not have.")


class Tracker:
    """It lasts for one episode. Call `update` once a tick."""

    def __init__(self, game: Game, robot: int) -> None:
        self._game, self._robot = game, robot
        self.view = game.bodies()
        forget(self.view)
        self._named = dict(zip(game.body_names, self.view, strict=True))

    def update(self, tracks: Mapping[str, Body]) -> None:
        named, own = self._named, len(self._game.body_names)
        for name in sorted(tracks.keys() - named.keys()):
            named[name] = Body(radius=STRANGER_RADIUS, age_s=UNSEEN)
        gone = sorted(
            (name for name in list(named)[own:] if name not in tracks), key=lambda n: named[n].age_s
        )
        while gone and len(named) > own + MAX_STRANGERS:
            del named[gone.pop()]
        self.view = list(named.values())
        remember(self._game, [tracks.get(name, _NO_TRACK) for name in named], self.view, self._robot)

    def observe(self) -> Array:
        observation = np.zeros(self._game.features[self._game.team_of(self._robot)], np.float32)
        self._game.observe(self.view, self._robot, observation)
        return observation
