"""The back end that runs a game as plain Python, as the nodes do. It is slow, and its errors name a line."""

from collections.abc import Iterable

import numpy as np

from pe_core.errors import blaming_the_user
from pe_core.jit.records import instances, records
from pe_core.sim import batch
from pe_core.sim.backend import Backend
from pe_core.state import Body, Episode


class Interpreter(Backend):
    """It turns the records into the dataclasses that the nodes use, and back."""

    def step(self, results: batch.Results, seed: int, episode_limit: int) -> None:
        self.advance(results, seed, episode_limit, range(len(self._state.episodes)))

    def advance(self, results: batch.Results, seed: int, episode_limit: int, envs: Iterable[int]) -> None:
        """Step only these environments."""
        kinds: tuple[type, ...] = Episode, Body, type(self._game.drive()), type(self._game.mind()), Body
        game, arrays = self._game, self._state[: len(kinds)]
        objects = [instances(kind, array) for kind, array in zip(kinds, arrays, strict=True)]
        with blaming_the_user(f"The rules of '{game.name}' failed"):
            for env in envs:
                batch.advance(game, (*objects, *self._state[len(kinds) :]), results, seed, episode_limit, env)
        for array, nested in zip(arrays, objects, strict=True):
            if array.size:
                array[...] = records(list(np.ravel(nested))).reshape(array.shape)
