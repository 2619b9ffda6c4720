import multiprocessing

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import pe_core
from pe_core import PeError
from pe_core.games.registry import PRESETS
from pe_core.play.scores import wilson_interval
from pe_core.sim import thread_pool


def idle(env):
    return {team: np.zeros((env.num_envs, len(robots), 2)) for team, robots in env.game.teams.items()}


@pytest.mark.parametrize("name", PRESETS)
def test_pettingzoo_api(name):
    parallel_api_test(pe_core.parallel_env(name), num_cycles=100)
    parallel_seed_test(lambda: pe_core.parallel_env(name), num_cycles=20)


def test_an_episode_does_not_depend_on_the_batch():
    one, many = pe_core.make("tag", 1, seed=7), pe_core.make("tag", 8, seed=7)
    many.reset()
    for episode in range(8):
        one.reset()
        assert np.array_equal(one.positions[0], many.positions[episode])


def test_the_time_limit_truncates_and_restarts():
    env = pe_core.make("tag", 4)
    first = env.reset()["pursuer"]
    steps = [env.step(idle(env)) for _ in range(30)]
    assert [step.truncated.all() for step in steps] == [False] * 29 + [True]
    assert not any(step.terminated.any() or step.success.any() for step in steps)
    assert np.array_equal(steps[-1].final_obs["pursuer"], first)
    assert not np.array_equal(steps[-1].obs["pursuer"], first)


@pytest.mark.parametrize("reuse", [False, True])
def test_a_step_stays_valid_unless_buffers_are_reused(reuse):
    env = pe_core.make("tag-wide", 4, reuse=reuse, scripts={"pursuer": "pure", "evader": "random"})
    step = env.step({})
    kept = step.obs["pursuer"].copy()
    env.step({})
    assert np.array_equal(step.obs["pursuer"], kept) != reuse


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ({"evader": np.full((2, 1, 2), np.nan)}, "not finite"),
        ({"evader": np.zeros((2, 2))}, r"expected \(2, 1, 2\)"),
        ({"evaders": np.zeros((2, 1, 2))}, "evader"),
        ({}, "no actions for the evader"),
    ],
)
def test_bad_actions_are_refused(actions, cause):
    with pytest.raises(PeError, match=cause):
        pe_core.make("tag", 2, scripts={"pursuer": "pure"}).step(actions)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"num_envs": 10**9}, "num_envs must be"), ({"pursuers": 1000}, "64"), ({"pursuers": 60}, "no room")],
)
def test_limits(fields, cause):
    with pytest.raises(PeError, match=cause):
        pe_core.make("tag", **fields)


def test_wilson_interval():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe (1998)


def test_cores_share_a_step_without_changing_it(monkeypatch):
    def played(threads):
        monkeypatch.setattr(thread_pool, "core_count", lambda: threads)
        env = pe_core.make("tag", 101, scripts={"pursuer": "lead", "evader": "random"})
        return [env.step({}).obs["pursuer"] for _ in range(40)]

    monkeypatch.setattr(thread_pool, "LEAST_SHARE_S", 1e-12)
    assert np.array_equal(played(1), played(3))


def test_a_shared_loop_covers_each_item_once_in_a_forked_process_too(monkeypatch):
    monkeypatch.setattr(thread_pool, "core_count", lambda: 3)
    monkeypatch.setattr(thread_pool, "LEAST_SHARE_S", 1e-12)
    loop = thread_pool.SharedLoop(10)

    def check(shares):
        done = []
        loop.run(lambda *share: done.append(share))
        assert sorted(done) == shares

    check([(0, 10)])
    check([(0, 3), (3, 6), (6, 10)])
    child = multiprocessing.get_context("fork").Process(target=check, args=[[(0, 3), (3, 6), (6, 10)]])
    child.start()
    child.join(60)
    assert child.exitcode == 0
