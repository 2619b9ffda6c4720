"""The back end that runs a game as plain Python, as the nodes do. It is slow, and its errors name a line."""

from collections.abc import Callable

import numpy as np

from pe_core.errors import blaming_the_user
from pe_core.game import Game
from pe_core.sim import batch
from pe_core.sim.records import instances, records
from pe_core.state import Body, Drive, Episode, Mind

_KINDS = (Episode, Body, Drive, Mind, Body)


class Interpreter:
    """A back end is made from a game and its arrays, and has `step`. A compiling one calls `check` first."""

    def __init__(
        self, game: Game, state: batch.Batch, _results: batch.Results, _check: Callable[[], None]
    ) -> None:
        self._game, self._state = game, state

    def step(self, results: batch.Results, seed: int, episode_limit: int) -> None:
        """Run `batch.advance` on every environment."""
        game, arrays = self._game, self._state[: len(_KINDS)]
        objects = [instances(kind, array) for kind, array in zip(_KINDS, arrays, strict=True)]
        with blaming_the_user(f"The rules of '{game.name}' failed"):
            for env in range(len(self._state.episodes)):
                batch.advance(
                    game, (*objects, *self._state[len(_KINDS) :]), results, seed, episode_limit, env
                )
        for array, nested in zip(arrays, objects, strict=True):
            if array.size:
                array[...] = records(list(np.ravel(nested))).reshape(array.shape)
