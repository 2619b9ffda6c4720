"""A run uses what the user gave, or refuses it."""

import json
import math
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from pe_bringup.cli import cli
from pe_core import PeError
from pe_core.games.shadow import Shadow
from pe_trainer.algorithms.registry import ALGORITHMS
from pe_trainer.runs.plan import make_plan
from pe_trainer.runs.recipes import PRESETS

KINDS = {kind: algo for algo, (kind, _) in reversed(ALGORITHMS.items())}


class Mine(Shadow):
    distance_weight: float = 0.4


def test_a_recipe_replaces_no_field_that_was_given_though_it_equals_the_default(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(Mine=Mine))
    (tmp_path / "game.yaml").write_text("game: shadow\ndistance_weight: 0.4\n")
    assert (Shadow().distance_weight, make_plan("shadow").game.distance_weight) == (0.4, 1.2)
    for given in ([str(tmp_path / "game.yaml")], ["mine:Mine"], ["shadow", ["distance_weight=0.4"]]):
        game = make_plan(*given).game
        assert (game.distance_weight, game.match_weight) == (0.4, 2.0)


@pytest.mark.parametrize(
    ("fields", "given", "expert"),
    [
        ("sensing_range=1.5", {}, "learned"),
        ("sensing_range=1.5", {"actor": "gru"}, "learned"),
        ("", {}, None),
        ("sensing_range=1.5 pursuer_speed=0.1", {}, None),
        *(
            ("sensing_range=1.5", {key: value}, None)
            for key, value in {
                "imitation_steps": 0,
                "teacher": "pure",
                "expert": "null",
                "lens": "none",
            }.items()
        ),
        ("sensing_range=1.5", {"privileged": False}, None),
        ("sensing_range=1.5", {"TEAM": "evader"}, None),
        ("sensing_range=1.5", {"INIT": "learned"}, None),
        ("sensing_range=1.5", {"algo": "mappo", "SOURCE": "topics"}, None),
    ],
)
def test_a_short_sighted_team_has_an_expert_unless_that_is_ruled_out(plan_of, fields, given, expert):
    assert plan_of(f"pursuit {fields}", **given).settings.expert == expert


@pytest.mark.parametrize(
    ("fields", "given", "reward"),
    [
        ("pursuers=2", {"algo": "mappo"}, 2.0),
        ("approach_reward=0", {"algo": "mappo"}, 0.0),
        ("", {"algo": "mappo", "teacher": "lead"}, 0.0),
        ("", {"INIT": "learned"}, 0.0),
    ],
)
def test_ppo_is_paid_to_approach_only_when_it_starts_from_nothing(plan_of, fields, given, reward):
    assert plan_of(f"pursuit {fields}", **given).game.approach_reward == reward


def test_no_recipe_changes_the_rewards_that_a_bag_was_paid():
    assert make_plan("shadow", from_bags=True).game.distance_weight == 0.4


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ("tag", {"INIT": "learned", "hidden": [8]}, r"hidden cannot be \[8\]"),
        ("tag", {"INIT": "learned", "actor": "gru"}, "start from has mlp"),
        ("tag", {"INIT": "learned", "lens": "none"}, "start from has sight"),
        ("chase", {"INIT": "learned", "algo": "mappo"}, "cannot start from"),
        ("formation", {"lens": "sight"}, "no vector"),
        ("chase", {"algo": "mappo", "TEAM": "evader", "imitation_steps": 100}, "algo.teacher"),
        ("tag", {"teacher": "jansov"}, "Did you mean 'janosov'"),
        ("tag", {"SOURCE": "topics", "privileged": True}, "no true state"),
        ("tag", {"OPPONENT": "random", "pool": "{scripts: 1}"}, "no effect"),
        ("formation", {"OPPONENT": "structure"}, "no opponent"),
        ("escort", {"pool": "{scripts: 1}"}, "no opponent"),
        ("tag", {"actor": "lstm"}, "attention, moves, module:Class"),
        ("tag", {"algo": "json:JSONDecoder"}, "not a subclass"),
        ("tag", {"critic": "pooled", "shared": False}, "algo.shared"),
        ("tag", {"expert": "learned"}, "algo.privileged"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(plan_of, game, settings, cause):
    with pytest.raises(PeError, match=cause):
        plan_of(game, **settings)


@pytest.mark.parametrize(
    ("words", "game", "given"),
    [
        ("mappo", "pursuit", {}),
        ("maddpg --game formation --preset published", "formation", {"preset": "published"}),
    ],
)
def test_pe_list_prints_what_a_run_would_use(words, game, given):
    listed = json.loads(CliRunner().invoke(cli, ["list", *words.split(), "--json"]).stdout)
    used = make_plan(game, algo=words.split()[0], **given).to_dict()["settings"]
    assert {key: field["value"] for key, field in listed.items()} == {f"algo.{k}": v for k, v in used.items()}


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("algo", ALGORITHMS)
def test_every_preset_resolves(algo, preset):
    game = "chase" if "fuzzy" in algo else "formation"
    settings = make_plan(game, algo=algo, preset=preset).settings
    assert settings.model_dump(include=set(ALGORITHMS[algo][1])) == ALGORITHMS[algo][1]


def numbers(schema):
    """The schema of each number in a field."""
    inner = [*schema.get("anyOf", ()), *filter(None, map(schema.get, ("items", "additionalProperties")))]
    own = [schema] if schema.get("type") in {"number", "integer"} and "const" not in schema else []
    return own + [number for each in inner for number in numbers(each)]


@pytest.mark.parametrize("kind", KINDS, ids=KINDS.get)
def test_every_number_has_both_bounds_and_absurd_values_are_refused(kind):
    good = ALGORITHMS[KINDS[kind]][1]
    for name, schema in kind.model_json_schema()["properties"].items():
        for number in numbers(schema):
            assert (
                -1e12 <= number["minimum"] < number.get("maximum", number.get("exclusiveMaximum")) <= 1e12
            ), name
        for value in (1e300, -1e300, 1e30, 10**30, math.nan, math.inf, "2024-01-01", [1e30], {"a": 1e300}):
            if name not in {"teacher", "rival"} or not isinstance(value, str):
                with pytest.raises(PeError):
                    kind.checked(good | {name: value})
