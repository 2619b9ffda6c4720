"""Cars, quadrotors and waypoint followers in Gazebo, and a user's own game under ROS."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from pe_core import load_game
from pe_core.play.match import Match
from pe_env_node.gazebo.world import GazeboWorld
from pe_trainer.runs.folder import read_curves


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
    settings = "warmup_steps=2000 review_episodes=5 review_every=200 actor_lr=0.003 hidden=[32]"
    small = [f"--set={field}" for field in ("agents=2", "obstacles=0", "width=4", "height=4")]
    small += ["--set=progress_reward=1", "--set=broken_reward=0"]
    words = ["run", "formation", "--sim=builtin", "--train=live", "--algo=double-dqn", "--episodes=100000"]
    program = start_pe(*words, "--patience=100", *small, *(f"--set=algo.{each}" for each in settings.split()))
    folder = tmp_path / "live"

    def progress():
        """Of the robots themselves, for each step, in each row of the curves."""
        rows = read_curves(folder) if (folder / "curves.csv").exists() else []
        return [row["reward/progress"] / row["train/steps"] for row in rows if "train/steps" in row]

    program.wait_until(lambda: sum(progress()[10:][-3:]) / 3 > 0.06)  # of the 0.2 m that a step can make
    assert sum(progress()[:10]) / 10 < 0.03  # the warm-up; one row holds too few episodes to tell
    assert read_curves(folder)[-1]["updates"] > 100
    program.process.send_signal(signal.SIGINT)
    assert program.finish() == 130
