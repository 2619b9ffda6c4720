import time

import numpy as np
import pytest
from PIL import Image

from pe_core import load_game, load_player
from pe_core.games.palette import body_colours
from pe_core.sim.evaluation import play_episodes

PATIENT = ("--patience", 100, "--json")


def options(overrides):
    return [f"--set={override}" for override in overrides]


@pytest.mark.parametrize(
    ("name", "overrides", "policy", "opponent"),
    [
        ("pursuit", ["vary=true", "width=3", "height=2.5", "obstacles=1", "pursuers=2"], "lead", "random"),
        ("tag", [], "own.safetensors", "random"),
    ],
)
def test_the_built_in_world_plays_the_episodes_of_the_batched_simulator(
    start_pe, linear_policy, tmp_path, monkeypatch, name, overrides, policy, opponent
):
    game = load_game(name, overrides)
    linear_policy(game, scale=0.5).save(tmp_path / "own.safetensors")
    monkeypatch.chdir(tmp_path)
    arguments = (
        "--policy",
        policy,
        "--opponent",
        opponent,
        "--episodes",
        5,
        "--seed",
        3,
        *options(overrides),
    )
    run = start_pe("run", name, "--sim", "builtin", *arguments, *PATIENT)
    players = {
        "pursuer": load_player(game, "pursuer", policy),
        "evader": load_player(game, "evader", opponent),
    }
    expected = play_episodes(game, players, 5, 3)
    result = run.result()
    assert [o["success"] for o in result["outcomes"]] == expected.success.tolist()
    assert [o["seconds"] for o in result["outcomes"]] == pytest.approx(expected.seconds)
    assert [o["contacts"] for o in result["outcomes"]] == expected.contacts.tolist()
    assert (result["sim"], result["episodes"]) == ("builtin", 5)
    assert result["success_rate"] == expected.success.mean() > 0


@pytest.mark.gazebo
def test_a_gazebo_run_repeats_to_the_pixel_while_another_plays_beside_it(start_pe, tmp_path):
    arguments = ("run", "pursuit", "--policy", "lead", "--opponent", "potential", *PATIENT)
    first = start_pe(*arguments, "--episodes", 2, "--picture", "a.gif").result()
    other = start_pe(*arguments, "--episodes", 100_000, "--seed", 1, "--rate", 5)
    second = start_pe(*arguments, "--episodes", 2, "--picture", "b.gif").result()
    other.wait_for("episode 0:")
    other.process.terminate()
    other.finish()
    assert (first["sim"], first["contacts"]) == ("gazebo", 0)
    assert first["success_rate"] > 0
    assert first["outcomes"] == second["outcomes"]
    assert (tmp_path / "a.gif").read_bytes() == (tmp_path / "b.gif").read_bytes()
    with Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames > 10


def test_a_rate_holds_the_run_back_and_the_summary_says_where_the_picture_is(start_pe, tmp_path):
    arguments = ("--policy", "pure", "--episodes", 1, "--set", "time_limit_s=1", "--patience", 100)
    started = time.monotonic()
    run = start_pe(
        "run", "pursuit", "--sim", "builtin", "--rate", 0.4, "--picture", "new/paths.png", *arguments
    )
    assert run.finish() == 0
    assert time.monotonic() - started > 1 / 0.4
    assert "0 of 1" in run.stdout
    assert str(tmp_path / "new/paths.png") in run.stdout
    with Image.open(tmp_path / "new/paths.png") as picture:
        pixels = np.asarray(picture.convert("RGB")) / 255
    for colour in body_colours(load_game("pursuit")):
        assert (np.abs(pixels - colour).max(axis=-1) < 0.01).sum() > 300


@pytest.mark.parametrize(
    ("line", "environment", "expected"),
    [
        ("rnu pursuit", {}, "Choose from: train, eval"),
        ("run tag --sim gazebo", {}, "play 'pursuit'"),
        ("run pursuit --set body_radius=0.1", {}, "cover its wheels"),
        ("run pursuit --sim builtin --external pursuer_9", {}, "pursuer_0, pursuer_1"),
        ("run pursuit --sim builtin --gui", {}, "RViz"),
        ("run pursuit --sim builtin --policy laed", {}, "pure, lead"),
        ("run pursuit --sim builtin --policy lead --picture a.avi", {}, ".gif, .mp4, .png"),
        ("run pursuit --sim builtin --policy lead --picture tag.safetensors/a.gif", {}, "Not a directory"),
        ("run pursuit --sim builtin --policy lead", {"ROS_DOMAIN_ID": "lab"}, "from 0 to 232"),
    ],
)
def test_bad_input_is_refused_with_the_way_out(
    start_pe, linear_policy, tmp_path, line, environment, expected
):
    linear_policy(load_game("tag")).save(tmp_path / "tag.safetensors")
    run = start_pe(*line.split(), **environment)
    assert run.finish() != 0
    assert expected in run.output
    assert run.stdout == ""
