"""The back end that compiles a game for the processor, and uses every core."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.jit import compiler, machine_code
from pe_core.jit.records import record
from pe_core.jit.snapshot import Snapshot
from pe_core.sim import batch
from pe_core.sim.backend import Backend
from pe_core.sim.interpreter import Interpreter
from pe_core.sim.thread_pool import SharedLoop


class Cpu(Backend):
    """It works on the state in place."""

    def __init__(
        self, game: Game, state: batch.Batch, results: batch.Results, check: Callable[[], None]
    ) -> None:
        snapshot = Snapshot(batch.advance, game)
        super().__init__(game, state, results, check)
        self._record = record(snapshot.numbers)
        self._loop = SharedLoop(len(state.episodes))

        def entry() -> Callable[..., None]:
            check()
            as_game, advance = compiler.teach(snapshot, machine_code.OPTIONS), snapshot.entry

            def run(
                numbers: Any, state: Any, results: Any, seed: int, limit: int, first: int, stop: int
            ) -> None:
                game = as_game(numbers[0])
                for env in range(first, stop):
                    advance(game, state, results, seed, limit, env)

            return run

        signature = machine_code.signature_of((self._record, tuple(state), tuple(results), 0, 0, 0, 0))
        try:
            self._run = machine_code.load_or_compile(snapshot, signature, entry)
        except (PeError, MemoryError):
            raise
        except Exception as error:
            raise compiler.refusal(game.name, snapshot, error) from error

    def step(self, results: batch.Results, seed: int, episode_limit: int) -> None:
        try:
            self._loop.run(
                partial(self._run, self._record, tuple(self._state), tuple(results), seed, episode_limit)
            )
        except IndexError:  # users' code is compiled with checks of bounds, which know no line
            Interpreter(self._game, self._state, results, lambda: None).step(results, seed, episode_limit)
            raise PeError(
                f"The rules of '{self._game.name}' used an index past the end of an array."
            ) from None
