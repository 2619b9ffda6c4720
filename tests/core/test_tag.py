import math

import numpy as np
import pytest

import pe_core
from pe_core.play.match import Match
from pe_core.state import SUCCESS


def placed(*points, **fields):
    """A match of tag-wide with no obstacles, and the robots at rest at these points."""
    match = Match(pe_core.load_game("tag-wide").replace(**{"obstacles": 0, **fields}), seed=0)
    match.begin(0)
    for body, (x, y) in zip(match.bodies, points, strict=False):
        body.x, body.y = x, y
    return match


@pytest.mark.parametrize(
    ("game", "team", "rate"),
    [("tag", "pure", 0.51), ("tag", "lead", 0.84), ("tag-wide", "pure", 0.23), ("tag-wide", "lead", 0.53)],
)
def test_calibration(game, team, rate):
    result = pe_core.evaluate(pe_core.load_game(game), team, "lookahead", episodes=8000)
    assert result["success_rate"] == pytest.approx(rate, abs=0.03)


def test_an_action_is_clipped_to_the_disc_then_damped():
    match = placed((-0.5, 0), (-0.5, 0.5), (-0.5, -0.5), (0.5, 0))
    for _ in range(2):
        match.step([(1, 1), (0, 0), (0, 0), (0, 0.5)])
    pursuer, evader = match.bodies[0], match.bodies[3]
    assert (pursuer.vx, pursuer.x) == pytest.approx((0.525 / 2**0.5, -0.5 + 0.0825 / 2**0.5))
    assert (evader.vy, evader.y) == pytest.approx((0.35, 0.055))


def test_a_capture_is_judged_within_the_step():
    match = placed((-0.04, 0), (-0.8, 0.8), (-0.8, -0.8), (0.04, 0.12))
    match.bodies[0].vx, match.bodies[3].vx = 1.0, -1.0
    match.step([(0, 0)] * 4)
    assert math.dist(*[(body.x, body.y) for body in match.bodies[::3]]) > 0.125
    assert match.episode.outcome == SUCCESS


def test_a_capture_pays_for_encirclement():
    even = [(0.1 * math.cos(k * math.tau / 3), 0.1 * math.sin(k * math.tau / 3)) for k in range(3)]
    assert placed(*even, (0, 0)).step([(0, 0)] * 4)[:, 0] == pytest.approx([10, 10, 10, -10])
    in_line = placed((0.1, 0), (0.4, 0), (0.7, 0), (0, 0)).step([(0, 0)] * 4)
    assert in_line[0, 0] == pytest.approx(10 - 2 * math.tau / 3)


def test_teammates_share_an_overlap_and_pay_for_it_themselves():
    match = placed((0, 0), (0.1, 0), (-0.8, 0), (0, 0.9))
    terms = match.step([(0, 0)] * 4)
    assert [body.x for body in match.bodies[:2]] == pytest.approx([-0.025, 0.125])
    assert terms[:, 3] == pytest.approx([-25 * 0.05**2, -25 * 0.05**2, 0, 0])


def test_starts_are_at_rest_and_apart():
    env = pe_core.make("tag", num_envs=2000)
    env.reset()
    assert not env.velocities.any()
    assert np.linalg.norm(env.positions[:, :3] - env.positions[:, 3:], axis=-1).min() >= 0.3
    assert np.linalg.norm(env.positions[:, :3, None] - env.obstacles[:, None], axis=-1).min() >= 0.125


def test_speeds_and_walls_hold():
    env, random = pe_core.make("tag", num_envs=256), np.random.default_rng(0)
    push = {"pursuer": random.normal(size=(256, 3, 2)), "evader": random.normal(size=(256, 1, 2))}
    for _ in range(60):
        env.step({team: 5 * action for team, action in push.items()})
        assert (np.linalg.norm(env.velocities, axis=-1) <= np.array([1, 1, 1, 1.3]) + 1e-9).all()
        assert (np.abs(env.positions).max(-1) <= np.array([0.425] * 3 + [0.45]) + 1e-9).all()
