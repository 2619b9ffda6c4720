"""The back end that compiles a game for an NVIDIA GPU, where each environment is one thread."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.jit import compiler
from pe_core.jit.records import record
from pe_core.jit.shelf import Shelf, words
from pe_core.jit.snapshot import Snapshot
from pe_core.sim import batch
from pe_core.sim.backend import Backend
from pe_core.sim.interpreter import Interpreter
from pe_core.state import Array

THREADS_PER_BLOCK = 64


def kernel_of(snapshot: Snapshot) -> Callable[..., None]:
    """A thread that raises an error ends there, and so leaves its environment's flag set."""
    from numba import cuda

    as_game, advance = compiler.teach(snapshot, {"forceinline": True}), snapshot.entry

    def run(numbers: Any, state: Any, results: Any, seed: int, limit: int, failed: Any) -> None:
        env = cuda.grid(1)
        if env < len(failed):
            failed[env] = 1
            advance(as_game(numbers[0]), state, results, seed, limit, env)
            failed[env] = 0

    return run


class Gpu:
    """All that the back end asks of the driver."""

    def __init__(self) -> None:
        if not find_spec("numba_cuda"):
            raise PeError("The simulator cuda needs the extra of that name: pip install 'pe_bringup[cuda]'.")
        from numba import cuda

        if not cuda.is_available():
            raise PeError("The simulator cuda needs an NVIDIA GPU and its driver. Use algo.simulator=cpu.")
        self._cuda = cuda

    def copy_of(self, array: Array) -> Any:
        """It has `copy_to_device` and `copy_to_host`."""
        return self._cuda.to_device(array)

    def address(self, copy: Any) -> int:
        return int(copy.__cuda_array_interface__["data"][0])

    def launcher(self, snapshot: Snapshot, envs: int) -> Callable[..., None]:
        """It takes the arguments of `kernel_of`'s function, which it compiles at its first call."""
        blocks = -(-envs // THREADS_PER_BLOCK)
        return self._cuda.jit(kernel_of(snapshot))[blocks, THREADS_PER_BLOCK]  # type: ignore[no-any-return]


class _ShelfCopy:
    """A shelf on the GPU. An item is copied there once, when the shelf has come to hold it."""

    def __init__(self, shelf: Shelf, gpu: Gpu) -> None:
        self._shelf, self._gpu, self._rows = shelf, gpu, np.zeros_like(shelf.rows)
        self._copies: dict[int, list[Any]] = {}
        self.rows = gpu.copy_of(self._rows)

    def update(self) -> None:
        if new := sorted(self._shelf.items.keys() - self._copies.keys()):
            for slot in new:
                item = self._shelf.items[slot]
                self._copies[slot] = [
                    self._gpu.copy_of(part) for part in item if isinstance(part, np.ndarray)
                ]
                row = words(item, map(self._gpu.address, self._copies[slot]))
                self._rows[slot or slice(None)] = row  # as on the shelf, the first fills in
            self.rows.copy_to_device(self._rows)


class Cuda(Backend):
    """The state stays on the GPU. Each step sends it the actions, and fetches the results."""

    def __init__(
        self, game: Game, state: batch.Batch, results: batch.Results, check: Callable[[], None]
    ) -> None:
        super().__init__(game, state, results, check)
        gpu, snapshot, envs = Gpu(), Snapshot(batch.advance, game), len(state.episodes)
        check()
        self._shelves, numbers = [], dict(snapshot.numbers)
        for name, shelf in snapshot.shelves.items():
            self._shelves.append(copy := _ShelfCopy(shelf, gpu))
            numbers[f"{name}_rows"] = [gpu.address(copy.rows), shelf.count]
        self._numbers, self._failed = gpu.copy_of(record(numbers)), gpu.copy_of(np.zeros(envs, np.uint8))
        self._own_state = batch.Batch._make(map(gpu.copy_of, state))
        self._own_results = tuple(map(gpu.copy_of, results))
        self._launch = gpu.launcher(snapshot, envs)

    def step(self, results: batch.Results, seed: int, episode_limit: int) -> None:
        state, own = self._state, self._own_state
        for shelf in self._shelves:
            shelf.update()
        for name in ("episodes", "players", "actions"):
            getattr(own, name).copy_to_device(getattr(state, name))
        self._launch(self._numbers, tuple(own), self._own_results, seed, episode_limit, self._failed)
        if len(failed := np.flatnonzero(self._failed.copy_to_host())):
            self.pull()  # the same rules in plain Python may meet the error again, and then name it
            Interpreter(self._game, state, results, lambda: None).advance(
                results, seed, episode_limit, failed[:1]
            )
            raise PeError(f"The rules of '{self._game.name}' failed on the GPU. The CPU would say where.")
        _fetch([own.episodes, own.actions, *self._own_results], [state.episodes, state.actions, *results])

    def pull(self) -> None:
        _fetch(_rest(self._own_state), _rest(self._state))

    def push(self) -> None:
        for copy, array in zip(_rest(self._own_state), _rest(self._state), strict=True):
            if array.size:
                copy.copy_to_device(array)


def _rest(state: batch.Batch) -> list[Any]:
    return [state.bodies, state.drives, state.minds, state.views, state.memories]


def _fetch(copies: list[Any], arrays: list[Array]) -> None:
    for copy, array in zip(copies, arrays, strict=True):
        if array.size:
            copy.copy_to_host(array)
