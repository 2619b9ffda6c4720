"""Who a team meets in training, and what its policy says of that and of imitation."""

import csv
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import pe_core
from pe_core.games.registry import PRESETS
from pe_core.policies.actor import Controller
from pe_core.policies.players import ladder
from pe_trainer.opponents import league
from pe_trainer.opponents.member import Member
from pe_trainer.opponents.shares import by_name, share_out
from pe_trainer.runs.collector import Collector
from pe_trainer.runs.plan import Budget, make_plan
from pe_trainer.runs.training import train

SMALL = {"envs": 32, "review_episodes": 4, "hidden": [8], "critic_hidden": [8]}


def test_shares_become_environments():
    assert share_out({"a": 3, "b": 0, "c": 1}, 8) == {"a": slice(0, 6), "c": slice(6, 8)}


@pytest.mark.parametrize(("hardness", "chances"), [(0, [3 / 4, 1 / 4]), (1, [1 / 3, 2 / 3])])
def test_a_chance_is_the_share_times_how_often_the_opponent_wins(plan_of, hardness, chances):
    own = Collector(plan_of("tag", pool="{random: 3, lookahead: 1}", hardness=hardness)).league
    own.members[0].recent_success, own.members[1].recent_success = 1.0, 0.5  # 3 * 0.1 against 1 * 0.6
    assert own.chances() == pytest.approx(chances)


def test_opponents_change_only_between_episodes_and_the_harder_is_met_more(plan_of, learner_of):
    collector = Collector(plan_of("tag-wide", "mappo", pool="{random: 1, learned: 1}"))
    learner, own, changes = learner_of("tag-wide", "mappo"), collector.league, 0
    learner.imitation = SimpleNamespace(teacher="pure")
    for _ in range(300):
        before = own.seats.copy()
        ended = collector.collect(learner, 0.0)[0].ended
        assert np.array_equal(own.seats[~ended], before[~ended])
        assert np.array_equal(
            collector.state_dict()["league"]["seats"], np.where(own.seats, "learned", "random")
        )
        changes += (own.seats != before).sum()
    easy, hard = own.payoffs()
    assert changes > 100
    assert easy["wins"] > 0.9 * easy["episodes"] > 0
    assert hard["wins"] < 0.1 * hard["episodes"]
    assert hard["episodes"] > 3 * easy["episodes"]


def test_a_member_remembers_in_its_own_environments_as_it_would_alone(learner_of):
    policy = learner_of("tag", actor="gru", TEAM="evader", scrambled=True).policy()
    member, alone, own = Member("it", policy, 3, [0]), Controller(policy, 3, [0]), np.array([1, 0, 1], bool)
    for step, obs in enumerate(
        np.random.default_rng(0).random((4, 3, 1, policy.game.features["evader"]), "f4")
    ):
        member.act(obs, own, action := np.zeros((3, 1, 2), "f4"))
        assert action == pytest.approx(alone.act(obs) * own[:, None, None], abs=1e-5)
        ended = np.array([step == 1, False, False])
        member.end(ended, np.zeros(0, bool))
        alone.reset(ended)


def test_a_users_player_is_told_of_every_episodes_end(plan_of, learner_of, monkeypatch):
    told = []

    class Still:
        def __init__(self, game, team):
            self.reset = told.append

        def act(self, obs):
            return np.zeros((*obs.shape[:2], 2))

    monkeypatch.setitem(sys.modules, "still", SimpleNamespace(Still=Still))
    collector = Collector(plan_of("tag", envs=4, pool="{random: 1, 'still:Still': 1}"))
    learner = learner_of("tag")
    ends = [collector.collect(learner, 0.0)[0].ended for _ in range(70)]
    assert np.array_equal(told, [[True] * 4, *(ended for ended in ends[:-1] if ended.any())])
    assert len(told) > 2


def test_a_run_stores_its_snapshots_and_payoffs_and_an_eval_marks_whom_it_met(plan_of, tmp_path, monkeypatch):
    monkeypatch.setattr(league, "MAX_SNAPSHOTS", 3)
    plan = plan_of("tag", "mappo", pool="{lookahead: 1, co-trained: 1, past: 2}", past_every=1000, **SMALL)
    train(plan, Budget(steps=8000), tmp_path, quiet=True)
    with (tmp_path / "league/payoffs.csv").open() as file:
        payoffs = {row["opponent"]: row for row in csv.DictReader(file)}
    stored = sorted((tmp_path / "league").glob("*.safetensors"))
    assert {file.stem for file in stored} | {"lookahead"} == {
        k for k, v in payoffs.items() if float(v["chance"])
    }
    assert [pe_core.load_policy(file).team for file in stored] == ["evader"] * 3
    assert sum(int(row["episodes"]) > 5 for row in payoffs.values()) > 2
    rungs = pe_core.evaluate(plan.game, str(tmp_path), episodes=2)["rungs"]
    assert [name for name, rung in rungs.items() if rung["trained_against"]] == ["lookahead"]


@pytest.mark.parametrize("name", [name for name, game in PRESETS.items() if len(game.teams) > 1])
def test_default_training_never_meets_one_rung_of_each_ladder(name):
    for team in PRESETS[name].teams:
        plan, other = make_plan(name, team=team), PRESETS[name].other_team(team)
        met = by_name(plan.settings.pool, plan.game, other, plan.settings.held_out)
        assert len(set(ladder(plan.game, other)) - set(met)) == 1


def test_a_rung_that_a_user_names_is_not_held_out(plan_of):
    assert "potential" in plan_of("tag").settings.held_out
    assert "potential" not in plan_of("tag", pool="{potential: 1}").settings.held_out


@pytest.mark.parametrize(
    ("game", "algo", "given", "imitates"),
    [
        ("tag", None, {}, ["janosov"]),
        ("tag", "mappo", {}, []),
        ("tag", "matd3", {"teacher": "lead"}, ["lead"]),
        ("tag", "matd3", {"imitation_steps": 500}, ["janosov"]),
        ("tag", None, {"COMPARED": True}, []),
        ("pursuit sensing_range=1.5", None, {}, ["learned"]),
        ("pursuit sensing_range=1.5", "mappo", {}, []),
        ("shadow", "p3c-maddpg", {}, []),
    ],
)
def test_a_named_algorithm_imitates_only_when_asked(plan_of, game, algo, given, imitates):
    plan = plan_of(game, algo, **given)
    assert plan.imitates == imitates
    assert not (plan.rival and plan.rival.imitation_steps and not imitates)
    assert imitates or not getattr(plan.settings, "anchor", 0)


def test_imitation_is_told_and_is_handed_down_to_a_policy_that_starts_from_it(plan_of, tmp_path, capsys):
    first, second = tmp_path / "first", tmp_path / "second"
    train(plan_of("tag", OPPONENT="random", imitation_steps=96, **SMALL), Budget(steps=128), first)
    assert "mappo on tag, imitating janosov" in capsys.readouterr().err
    plan = plan_of("tag", "matd3", INIT=str(first), OPPONENT="lookahead", envs=32, review_episodes=4)
    for steps in (32, 64):
        train(plan, Budget(steps=steps), second, resume=True, quiet=True)
    about = pe_core.load_policy(second / "last.safetensors").provenance
    assert (about["imitated"], about["trained_against"]) == (["janosov"], ["random", "lookahead"])


def test_a_released_policy_tells_both_by_its_settings():
    result = pe_core.evaluate(pe_core.load_game("tag"), team="evader", episodes=2)
    met = [name for name, rung in result["rungs"].items() if rung["trained_against"]]
    assert (result["algo"], met, len(result["imitated"])) == ("matd3", ["lead", "janosov", "voronoi"], 1)
