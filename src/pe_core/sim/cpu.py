"""The back end that compiles a game for the processor, keeps the result on disk, and uses every core."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from pe_core.errors import PeError
from pe_core.files import write_atomic
from pe_core.game import Game
from pe_core.sim import batch, compiler
from pe_core.sim.fingerprint import Snapshot
from pe_core.sim.interpreter import Interpreter
from pe_core.sim.records import record
from pe_core.sim.thread_pool import SharedLoop

# Kernels allocate nothing, so reference counting, which would cost more than the rules, is off.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "forceinline": True}
MAX_CACHED = 200

_loaded: dict[str, CompileResult] = {}


class Cpu:
    """See `Interpreter` for what a back end is."""

    def __init__(
        self, game: Game, state: batch.Batch, results: batch.Results, check: Callable[[], None]
    ) -> None:
        snapshot = Snapshot(game)
        self._game, self._state, self._record = game, state, record(snapshot.numbers)
        self._loop = SharedLoop(len(state.episodes))
        signature = tuple(map(numba.typeof, (self._record, tuple(state), tuple(results), 0, 0, 0, 0)))
        key = _digest(f"{snapshot.digest}{signature}{_toolchain()}".encode()).hex()[:32]
        if key not in _loaded:
            file = Path(numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or "~/.cache", "pe", key)
            if not (compiled := _load(file)):
                check()
                _store(file, compiled := _compile(game, snapshot, signature))
            _loaded[key] = compiled
        self._run = _loaded[key].entry_point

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


def _compile(game: Game, snapshot: Snapshot, signature: Any) -> CompileResult:
    as_game, advance = compiler.teach(snapshot, OPTIONS), snapshot.entry

    def run(numbers: Any, state: Any, results: Any, seed: int, limit: int, first: int, stop: int) -> None:
        game = as_game(numbers[0])
        for env in range(first, stop):
            advance(game, state, results, seed, limit, env)

    run.__qualname__ = f"run_{_digest(f'{snapshot.digest}{signature}'.encode()).hex()[:16]}"
    try:
        return numba.njit(signature, nogil=True, **OPTIONS)(run).overloads[signature]
    except (PeError, MemoryError):
        raise
    except Exception as error:
        raise compiler.refusal(game.name, snapshot, error) from error


def _load(file: Path) -> CompileResult | None:
    """A file that is missing, unreadable or damaged only means compiling again."""
    with suppress(OSError, RuntimeError):
        data = file.expanduser().read_bytes()
        if data[:32] == _digest(data[32:]):
            cpu_target.target_context.refresh()
            return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(data[32:]))
    return None


def _store(file: Path, compiled: CompileResult) -> None:
    """Where it can. Code that points into this process, as at a large array, is not kept."""
    if not compiled.library.has_dynamic_globals:
        data = serialize.dumps(compiled._reduce())
        with suppress(OSError, RuntimeError):
            write_atomic(file := file.expanduser(), _digest(data) + data)
            for old in sorted(file.parent.glob("?" * 32), key=os.path.getmtime)[:-MAX_CACHED]:
                old.unlink()


@cache
def _toolchain() -> str:
    own = _digest(Path(__file__).read_bytes() + Path(compiler.__file__).read_bytes())
    return repr((own, sys.version, numba.__version__, cpu_target.target_context.codegen().magic_tuple()))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
