"""What a back end of the batched simulator is, and each of ours by name."""

from collections.abc import Callable
from importlib import import_module

from pe_core.errors import unknown
from pe_core.game import Game
from pe_core.sim import batch

BACKENDS = {"cpu": "pe_core.sim.cpu:Cpu", "cuda": "pe_core.sim.cuda:Cuda"}


class Backend:
    """Runs `batch.advance` on every environment. One that compiles a game calls `check` first."""

    def __init__(
        self,
        game: Game,
        state: batch.Batch,
        results: batch.Results,  # noqa: ARG002
        check: Callable[[], None],  # noqa: ARG002
    ) -> None:
        self._game, self._state = game, state

    def step(self, results: batch.Results, seed: int, episode_limit: int) -> None:
        """The state's `episodes`, `players` and `actions` are read before, and are up to date after."""
        raise NotImplementedError

    def pull(self) -> None:
        """Bring the rest of the state up to date, if the back end works on a copy."""

    def push(self) -> None:
        """Take up changes to the rest of the state."""


def backend_named(name: str) -> type[Backend]:
    """It is imported only now, since each needs its own compiler."""
    if name not in BACKENDS:
        raise unknown("simulator", name, BACKENDS)
    module, _, kind = BACKENDS[name].partition(":")
    return getattr(import_module(module), kind)  # type: ignore[no-any-return]
