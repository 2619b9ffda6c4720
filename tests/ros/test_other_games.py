"""Cars, quadrotors and waypoint followers in Gazebo, and a user's own game under ROS."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from pe_core import load_game
from pe_core.play.match import Match
from pe_env_node.gazebo.world import GazeboWorld


def paths(game, commands):
    """The first robot's x and y in Gazebo, and in the built-in world, under the same commands."""
    world, found = GazeboWorld(game), []
    for advance in (world.advance, None):
        match = Match(game, 0, advance)
        match.begin(0)
        world.place(match.bodies)
        found.append([])
        for command in commands:
            match.step([command] * game.robots)
            found[-1].append((match.bodies[0].x, match.bodies[0].y))
    return np.array(found)


@pytest.mark.gazebo
@pytest.mark.parametrize(
    ("name", "commands", "tolerance"),
    [
        ("shadow", [(1.0, 0.0)] * 12 + [(0.0, 1.0)] * 12, 0.1),
        ("formation", [(0.2, 0.0), (0.0, 0.2), (-0.2, 0.0), (0.14, -0.14)], 0.01),
        ("escort", [(0.4, 0.0), (0.0, 0.5), (0.3, -0.3), (0.0, 0.0)], 0.05),
    ],
)
def test_the_built_in_world_predicts_gazebo(domain, name, commands, tolerance):
    in_gazebo, built_in = paths(load_game(name), commands)
    assert in_gazebo == pytest.approx(built_in, abs=tolerance)


@pytest.mark.gazebo
def test_a_car_turns_on_the_bicycle_circle_through_the_other(domain):
    game = load_game("chase", ["start_x=0.6", "start_spread=0"])
    path = paths(game, [(1.0, 0.0)] * 20 + [(1.0, 1.0)] * 70)[0]
    assert path[19] == pytest.approx((2.0, 0.0), abs=0.2)
    assert np.ptp(path[25:], axis=0) == pytest.approx((2.0, 2.0), abs=0.1)


@pytest.mark.gazebo
@pytest.mark.parametrize("name", ["shadow", "chase", "formation", "escort"])
def test_a_shipped_team_wins_in_gazebo(start_pe, name):
    assert start_pe("run", name, "--episodes=1", "--patience=100", "--json").result()["success_rate"] == 1


def test_the_example_game_trains_and_runs_under_ros(start_pe, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "examples/rendezvous.py", tmp_path)
    game = "rendezvous:Rendezvous"
    assert start_pe("train", game, "--steps=60000", "--out=run", "--json").result()["updates"] > 100
    words = ["run", game, "--sim=builtin", "--policy=run", "--episodes=3", "--patience=100", "--json"]
    assert start_pe(*words).result()["success_rate"] == 1


def test_choices_train_over_topics(start_pe, tmp_path):
    settings = ["--set=algo.warmup_steps=50", "--set=algo.guide_updates=10", "--set=algo.review_episodes=5"]
    words = ["run", "formation", "--sim=builtin", "--set=agents=2", "--train=live", "--algo=guided-dqn"]
    result = start_pe(*words, "--episodes=20", "--patience=100", "--json", *settings).result()
    assert result["training"]["env_steps"] > 50
