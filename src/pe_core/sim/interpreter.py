"""The back end that runs a game as plain Python, as the nodes do. It is slow, and its errors name a line."""

from collections.abc import Callable

import numpy as np

from pe_core.errors import blaming_the_user
from pe_core.game import Game
from pe_core.jit.records import instances, records
from pe_core.sim import batch
from pe_core.state import Body, Episode


class Interpreter:
    """A back end is made from a game and its arrays, and has `step`. A compiling one calls `check` first."""

    def __init__(
        self,
        game: Game,
        state: batch.Batch,
        results: batch.Results,  # noqa: ARG002
        check: Callable[[], None],  # noqa: ARG002
    ) -> None:
        self._game, self._state = game, state
        self._kinds: tuple[type, ...] = Episode, Body, type(game.drive()), type(game.mind()), Body

    def step(self, results: batch.Results, seed: int, episode_limit: int) -> None:
        """Run `batch.advance` on every environment."""
        game, arrays = self._game, self._state[: len(self._kinds)]
        objects = [instances(kind, array) for kind, array in zip(self._kinds, arrays, strict=True)]
        with blaming_the_user(f"The rules of '{game.name}' failed"):
            for env in range(len(self._state.episodes)):
                batch.advance(
                    game, (*objects, *self._state[len(self._kinds) :]), results, seed, episode_limit, env
                )
        for array, nested in zip(arrays, objects, strict=True):
            if array.size:
                array[...] = records(list(np.ravel(nested))).reshape(array.shape)
