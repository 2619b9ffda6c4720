import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from click.testing import CliRunner

import pe_core
from pe_bringup.cli import cli
from pe_core import PeError
from pe_core.policies.policy import Policy

GAME = pe_core.load_game("pursuit")


def rewritten(policy, **changes):
    data = policy.to_bytes()
    about = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["pe"])
    return safetensors.numpy.save(safetensors.numpy.load(data), {"pe": json.dumps(about | changes)})


def test_a_policy_round_trips(linear_policy, tmp_path):
    policy = linear_policy(GAME, scale=0.1, version=4, provenance={"seed": 2})
    policy.save(tmp_path / "policy.safetensors")
    loaded = pe_core.load_policy(tmp_path / "policy.safetensors")
    obs = pe_core.make(GAME, 5).reset()["pursuer"]
    assert loaded.act(obs) == pytest.approx(np.tanh(obs @ policy.weights["net.weight_0"][0]), abs=1e-6)
    assert (loaded.game, loaded.version, loaded.provenance) == (GAME, 4, {"seed": 2})


@pytest.mark.parametrize(
    ("game", "team", "cause"),
    [
        (pe_core.load_game("tag"), "pursuer", "rules"),
        (GAME, "evader", "team"),
        (GAME.replace(pursuer_speed=0.2), "pursuer", "0.16 m/s.*0.2 m/s"),
        (GAME.replace(decision_ticks=2), "pursuer", "control_period_s"),
    ],
)
def test_a_misfit_is_named(linear_policy, game, team, cause):
    with pytest.raises(PeError, match=cause):
        linear_policy(GAME).fitted(game, team)


def test_other_counts_and_arenas_fit(linear_policy):
    assert not linear_policy(GAME).differences(GAME.replace(pursuers=5, width=6, obstacles=1), "pursuer")


def test_bad_files_are_refused(linear_policy):
    policy = linear_policy(GAME)
    weight, bias = policy.weights.values()
    for data, cause in [
        (policy.to_bytes()[:-9], "not a pe policy"),
        (safetensors.numpy.save({"weight.0": weight}), "not a pe policy"),
        (rewritten(policy, format=99), "format version 99"),
        (rewritten(policy, lens="fisheye"), "fisheye"),
        (rewritten(policy, game={"game": "this:Zen"}), "import this first"),
        (replace(policy, weights={"net.weight_0": weight * np.nan, "net.bias_0": bias}).to_bytes(), "finite"),
        (replace(policy, weights={"net.weight_0": weight[:, 1:], "net.bias_0": bias}).to_bytes(), "chain"),
        (replace(policy, weights={"net.weight_0": weight + 1e30, "net.bias_0": bias}).to_bytes(), "large"),
        (rewritten(policy, architecture="gru"), "chain"),
        (rewritten(policy, architecture="custom"), "chain"),
        (rewritten(policy, inputs=["luck", *policy.inputs[1:]]), "lacks luck"),
    ]:
        with pytest.raises(PeError, match=cause):
            Policy.from_bytes(data)


@pytest.mark.parametrize(("name", "rate"), [("pursuit", 0.96), ("tag", 0.99), ("tag-wide", 0.97)])
def test_shipped_teams_hold_the_ladder(name, rate):
    result = pe_core.evaluate(pe_core.load_game(name), episodes=500)
    assert list(result["rungs"]) == ["random", "potential", "lookahead", "learned"]
    assert result["success_rate"] >= rate
    assert name != "pursuit" or result["contacts"] == 0


@pytest.mark.parametrize("change", ["evader_speed=0.22", "top_turn=1.5", "decision_ticks=2"])
def test_the_shipped_opponent_plays_at_any_speed(change):
    game = pe_core.load_game("pursuit", [change])
    result = pe_core.evaluate(game, "janosov", episodes=2)
    assert (list(result["rungs"])[-1], result["missing_rungs"]) == ("learned", {})
    assert "learned" in pe_core.evaluate(game, "lookahead", episodes=2)["rungs"]
    assert pe_core.load_player(game, "evader", "learned").game == game  # as its node loads it


def test_the_headline_says_which_rung_is_missing_and_why():
    words = ["eval", "tag", "--policy=janosov", "--set=pursuers=2", "--episodes=2"]
    headline = CliRunner().invoke(cli, words).stdout.splitlines()[-1]
    assert "learned, is missing: the game's observation lacks opponent_2.position" in headline
    assert (
        "opponent_2"
        in json.loads(CliRunner().invoke(cli, [*words, "--json"]).stdout)["missing_rungs"]["learned"]
    )


def test_a_policy_is_scored_for_its_own_team(tmp_path, linear_policy):
    game = pe_core.load_game("tag")
    linear_policy(game, "evader").save(tmp_path / "still.safetensors")
    for policy in ("lookahead", str(tmp_path / "still.safetensors")):
        assert pe_core.evaluate(game, policy, "pure", episodes=5)["team"] == "evader"
