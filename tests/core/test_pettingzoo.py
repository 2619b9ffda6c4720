import pickle

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from pe_core import PeError, make, parallel_env
from pe_core.games.registry import PRESETS


def play(env, seed):
    """The last step of an episode of random actions."""
    env.reset(seed=seed)
    while env.agents:
        step = env.step({agent: env.action_space(agent).sample() for agent in env.agents})
    return step


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", PRESETS)
def test_every_game_passes_pettingzoos_own_tests(name):
    env = parallel_env(name, render_mode="rgb_array")
    parallel_api_test(env, num_cycles=500)
    parallel_seed_test(lambda: parallel_env(name), num_cycles=50)
    assert env.state_space.contains(env.state())
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((448, 400, 3), np.uint8)
    assert (frame[..., 2] > frame[..., 0] + 100.0).any()  # the first team's colour


def test_episodes_differ_unless_seeded():
    def start(env):
        return env.reset()[0]["pursuer_0"].tolist()

    env = parallel_env("tag")
    starts = [start(each) for each in (env, env, parallel_env("tag"), pickle.loads(pickle.dumps(env)))]
    assert len({tuple(each) for each in starts}) == 4
    assert start(parallel_env("tag", seed=3)) == make("tag", seed=3).reset()["pursuer"][0, 0].tolist()


def test_the_state_is_the_truth_and_stays_at_an_episodes_end():
    env, batched = parallel_env("chase", scripts={"evader": "flee"}, time_limit_s=1), make("chase", 2, 5)
    play(env, 5)
    pursuer, used = env.state()[:7], env.state()[-1]
    assert (used, np.hypot(*pursuer[4:6])) == pytest.approx((1, 1))
    assert 0.5 < np.hypot(*pursuer[:2]) <= 1  # a second's drive from the origin
    env.reset()
    assert env.state()[:-1].reshape(2, 7)[:, :2] == pytest.approx(batched.positions[1])


def test_infos_hold_the_terms_contacts_and_measures():
    _, rewards, _, _, infos = play(parallel_env("shadow", time_limit_s=2), 0)
    assert len(infos) == 4
    for agent, info in infos.items():
        assert sum(info["terms"].values()) == pytest.approx(rewards[agent], abs=1e-6)
        assert (info["ticks"], info["success"], info["contacts"], info["breach_rate"]) == (8, False, 0, 0)


def test_rendering_needs_a_known_mode():
    with pytest.raises(PeError, match="rgb_array"):
        parallel_env("tag", render_mode="ansi")
    with pytest.raises(PeError, match="render_mode"):
        parallel_env("tag").render()
