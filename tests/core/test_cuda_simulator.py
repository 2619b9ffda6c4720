"""The GPU back end: games compile for it, and its copies, played on the CPU, give the same episodes."""

import os
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import pe_core
from pe_core import PeError
from pe_core.games.registry import PRESETS
from pe_core.jit.records import record
from pe_core.jit.snapshot import Snapshot
from pe_core.sim import batch, cpu, cuda
from pe_core.sim.backend import Backend
from pe_core.sim.env import Env

FAMILIES = list({game.rules: name for name, game in reversed(PRESETS.items())}.values())
COMPILED = FAMILIES if os.environ.get("PE_EVERY_PTX") else ["seek"]
"""Each takes half a minute, and `seek` uses the most of the compiler."""


def has_gpu():
    try:
        return bool(cuda.Gpu())
    except PeError:
        return False


@pytest.mark.parametrize("name", COMPILED)
def test_each_game_compiles_to_ptx(name, monkeypatch):
    pytest.importorskip("numba_cuda")
    from numba import cuda as driver

    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
    found = []

    class Compiling(Backend):
        def __init__(self, game, state, results, check):
            snapshot = Snapshot(batch.advance, game)
            given = record(snapshot.numbers), tuple(state), tuple(results), 0, 0, np.zeros(1, np.uint8)
            found.append(
                driver.compile_ptx(cuda.kernel_of(snapshot), tuple(map(numba.typeof, given)), cc=(9, 0))[0]
            )

        def step(self, *_):
            pass

    Env(pe_core.load_game(name), backend=Compiling)
    assert found[0].count(".entry") == 1
    assert found[0].count("st.global.f32") > 10  # the observations and rewards


class Copy:
    """Memory of its own, which only these calls reach."""

    def __init__(self, array):
        self.array = array.copy(order="K")

    def copy_to_device(self, array):
        self.array[...] = array

    def copy_to_host(self, array=None):
        return self.array.copy() if array is None else np.copyto(array, self.array)


def host_as_gpu(game, *, failing=False):
    """It runs the CPU's machine code on the copies."""

    def launch(numbers, state, results, seed, limit, failed):
        state, results = (tuple(copy.array for copy in part) for part in (state, results))
        code = cpu.Cpu(game, batch.Batch(*state), batch.Results(*results), lambda: None)._run
        code(numbers.array, state, results, seed, limit, 0, len(failed.array))
        failed.array[-1] = failing

    return lambda: SimpleNamespace(
        copy_of=Copy, address=lambda copy: copy.array.ctypes.data, launcher=lambda *_: launch
    )


def played(game, backend):
    """With restarts, a change of script, and a return to a saved state."""
    env, steps = Env(game, 3, 4, backend=backend), []
    env.script("evader", game.scripts["evader"][1])
    env.reset()
    for step in range(12):
        if step == 2:
            saved = env.state_dict()
        if step == 7:
            env.load_state_dict(saved)
            env.script("evader", game.scripts["evader"][2])
        result = env.step({"pursuer": np.full((3, 3, game.action_space.size), step % 2)})
        steps += [result.obs["pursuer"], result.reward["evader"], result.episode, env.last_actions("evader")]
    assert result.episode.min() >= 3
    return np.concatenate([part.ravel() for part in (*steps, env.positions)])


GAMES = [("pursuit", {"time_limit_s": 2}), ("seek", {"time_limit_s": 4, "plans": 5})]


@pytest.mark.parametrize(("name", "fields"), GAMES)
def test_its_copies_of_the_state_and_the_maps_give_the_same_episodes(name, fields, monkeypatch):
    game = pe_core.load_game(name, **fields)
    monkeypatch.setattr(cuda, "Gpu", host_as_gpu(game.for_seed(4)))
    assert np.array_equal(played(game, "cuda"), played(game, "cpu"))


@pytest.mark.skipif(not has_gpu(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize(("name", "fields"), GAMES)
def test_a_gpu_gives_the_same_episodes(name, fields):
    game = pe_core.load_game(name, **fields)
    assert played(game, "cuda") == pytest.approx(played(game, "cpu"), abs=1e-3)


def test_a_flag_that_a_thread_left_set_is_an_error(monkeypatch):
    game = pe_core.load_game("tag")
    monkeypatch.setattr(cuda, "Gpu", host_as_gpu(game, failing=True))
    with pytest.raises(PeError, match="failed on the GPU"):
        Env(game, 2, backend="cuda")


@pytest.mark.skipif(has_gpu(), reason="needs a machine with no GPU")
def test_with_no_gpu_it_says_what_it_needs():
    with pytest.raises(PeError, match="The simulator cuda needs"):
        Env(pe_core.load_game("tag"), backend="cuda")
