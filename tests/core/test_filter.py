"""The safety filter lets no player touch anything, in any setting that is accepted."""

import math
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st

import pe_core
from pe_core.sim.env import Env

EXAMPLES = Path(__file__).parents[2] / "examples"
STYLES = ("straight", "ram", "wander", "feint", "jitter", "graze")
SEARCH = int(os.environ.get("PE_SEARCH", "0"))
"""Set it to a number of examples, for a longer search that is new each time."""


def hostile_actions(env, random, step):
    """Each environment has one style. They know the true poses, and so are worse than any policy."""
    bodies, robots = env.state.bodies, env.game.robots
    at = bodies["x"] + 1j * bodies["y"]
    ways = at[:, None] - at[:, :robots, None]
    gaps = np.where(ways == 0, np.inf, abs(ways) - bodies["radius"][:, None])
    bearing = np.angle(
        np.take_along_axis(ways, gaps.argmin(-1)[..., None], -1)[..., 0] * np.exp(-1j * env.headings)
    )
    ones, number = np.ones(bearing.shape), np.arange(env.num_envs)[:, None]
    phase = (step // (1 + number // len(STYLES) % 7)) % 4 * ones
    by_style = [
        (ones, 0 * ones),
        (ones, 3 * bearing),
        (ones, random.normal(0, 0.3, ones.shape)),
        (np.where(phase % 2, 1, -1), np.where(phase % 2, 0, 1 - phase)),  # turns, then goes before that shows
        random.choice([-1.0, 1.0], (2, *ones.shape)),
        (ones, 3 * (bearing - np.sign(bearing) * 1.4)),
    ]
    actions = np.choose((number % len(STYLES))[..., None], [np.stack(pair, -1) for pair in by_style])
    return {team: actions[:, members] for team, members in env.game.teams.items()}


def contacts(game, envs=42, ticks=400, seed=0):
    env, random, total = Env(game, envs, seed), np.random.default_rng(seed), 0
    for step in range(ticks // game.decision_ticks):
        total += env.step(hostile_actions(env, random, step)).contacts.sum()
    return total


def playable(**fields):
    """With the least capture distance that is accepted, so that robots of both teams come close."""
    game = pe_core.load_game("pursuit", capture_distance=1000, **fields)
    return game.replace(capture_distance=game.nearest_approach + 1e-3)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"vary": True},
        {"pose_noise": 0.03},
        {"pose_noise": 0.1, "vary": True},
        {"track_loss": 0.9},
        {"track_loss": 0.7, "sensing_range": 0.6},
        {"delay_s": 0.4},
        {"delay_s": 1.2},
        {"start_gap": 0.0},
        {"vary": True, "delay_s": 0.2, "pursuer_speed": 1.0, "evader_speed": 1.0},
    ],
    ids=str,
)
def test_no_contact_in_hard_settings(fields):
    assert contacts(playable(width=2.5, height=2.5, decision_ticks=1, **fields), envs=84) == 0


def test_a_base_that_is_slow_to_turn_does_not_shuffle_into_a_wall():
    flaws = {"pose_noise": math.exp(-3), "wheel_gain": 1.5, "vary": True, "turn_accel": 1.0}
    tight = {"start_gap": 0.0, "sensing_range": 1.0, "clearance": math.exp(-3)}
    assert contacts(playable(width=2.5, height=2.5, decision_ticks=1, **flaws, **tight), seed=2) == 0


def spread(low, high):
    return st.floats(math.log(low), math.log(high)).map(math.exp)


FIELDS = {
    "pose_noise": spread(1e-3, 0.3),
    "track_loss": st.floats(0, 0.9),
    "delay_s": st.floats(0, 1.4),
    "wheel_gain": st.floats(0.3, 2),
    "vary": st.booleans(),
    "vary_delay_s": st.floats(0, 0.7),
    "vary_pose_noise": st.floats(0, 0.05),
    "vary_track_loss": st.floats(0, 0.9),
    "vary_wheel_gain": st.floats(0, 0.5),
    "vary_accel": st.floats(0, 0.9),
    "pursuer_speed": spread(0.05, 3),
    "evader_speed": spread(0.05, 3),
    "top_turn": spread(0.3, 20),
    "accel": spread(0.05, 20),
    "turn_accel": spread(0.3, 100),
    "tick_s": spread(0.02, 1),
    "body_radius": spread(0.02, 0.25),
    "half_track": spread(0.02, 0.4),
    "clearance": spread(0.005, 0.05),
    "sensing_range": spread(0.3, 3),
    "start_gap": st.floats(0, 0.1),
    "evaders": st.integers(1, 2),
}


@settings(
    derandomize=not SEARCH,
    max_examples=SEARCH or 80,
    deadline=None,
    database=None,
    suppress_health_check=HealthCheck,
)
@given(st.fixed_dictionaries({}, optional=FIELDS), st.integers(1, 3), st.integers(0, 99))
def test_no_contact_in_any_setting(fields, decision_ticks, seed):
    try:
        game = playable(width=2.5, height=2.5, decision_ticks=decision_ticks, **fields)
    except pe_core.PeError:
        reject()
    assert contacts(game, seed=seed) == 0


@pytest.mark.parametrize("name", ["fleet.yaml", "two_against_one.yaml"])
def test_a_robot_put_down_3_degrees_and_2_cm_off_never_crosses_a_wall(name):
    game = pe_core.load_game(EXAMPLES / name, on_marks=True, decision_ticks=1, time_limit_s=90)
    env, random, least = Env(game, 120), np.random.default_rng(0), np.inf
    marks = np.array([complex(x, y) for x, y, _ in game.marks])
    for step in range(900):
        env.step(hostile_actions(env, random, step))
        for turn in np.exp(1j * np.radians([-3, 3])):
            true = marks + (env.positions @ [1, 1j] - marks) * turn
            gap = np.minimum(game.width / 2 - abs(true.real), game.height / 2 - abs(true.imag)).min()
            least = min(least, gap - game.body_radius - 0.02)
    assert 0 < least < 0.15


@pytest.mark.parametrize("drift", ["", ", drift: 0.05"])
def test_a_fleet_is_simulated_with_its_margins(tmp_path, drift):
    (file := tmp_path / "lab.yaml").write_text(
        "timeout_s: 0.5\nrules: {vary_delay_s: 0.1, on_marks: true}\narena: {width: 9, height: 9}\nrobots:\n"
        f"  - {{name: cat, team: pursuer, profile: turtlebot3_burger, start: {{x: -4, y: 0}}{drift}}}\n"
        "  - {name: mouse, team: evader, profile: turtlebot3_burger, start: {x: -1, y: 0}, pose_error: 0.1}\n"
    )
    env = pe_core.make(file)
    assert env.game.worst_delay_s == pytest.approx(0.1 + 0.5 - 0.22)
    charge = {"pursuer": [[[1.0, 0.0]]], "evader": [[[-1.0, 0.0]]]}
    step = next(step for step in (env.step(charge) for _ in range(60)) if step.success[0])
    # 3 m apart at first, so the pursuer has driven all but the capture distance. The gap is two radii, the
    # margin, 0.132 m/s over the delay and the horizon, and both robots' slack.
    reach, rate = step.measures[0, 0], math.radians(3) + (0.05 if drift else 0.015)
    assert reach == pytest.approx(
        0.25 + 0.045 + 0.132 * (0.38 + 0.431) + 0.1 + 0.02 + rate * (3 - reach), abs=0.002
    )


def test_the_capture_distance_does_not_grow_while_the_filter_allows_a_capture(tmp_path):
    text = (EXAMPLES / "two_against_one.yaml").read_text()
    (file := tmp_path / "lab.yaml").write_text(text.replace("_burger\n", "_burger\n    pose_source: mocap\n"))
    result = pe_core.evaluate(pe_core.load_game(file, on_marks=True), "lead", "potential", episodes=20)
    assert (result["capture_distance"], result["ci95"]) == (pytest.approx(0.4), None)
