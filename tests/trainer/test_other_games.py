"""The other papers' methods learn, their studies run, and their shipped policies hold."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import pe_core
from pe_bringup.cli import cli
from pe_core.games.registry import PRESETS
from pe_core.policies.players import PAPER_METHODS, paper_path
from pe_trainer.experiments.metrics import settled_at
from pe_trainer.experiments.studies import STUDIES
from pe_trainer.experiments.trials import study_trials
from pe_trainer.runs.folder import read_curves
from pe_trainer.runs.plan import Budget, make_plan
from pe_trainer.runs.training import train

UNTAUGHT = "algo.imitation_steps=0 algo.critic_lead=0 algo.review_episodes=20 algo.review_every=10000"
CHASE = "chase algo.envs=8 algo.pool={flee:\t1} time_limit_s=10"
FORMATION = (
    "formation agents=2 obstacles=0 width=4 height=4 algo.envs=32 algo.hidden=[32] algo.actor_lr=0.003"
)
ESCORT = "escort runners=1 shielders=1 algo.envs=32 algo.rollout_steps=1024 algo.batch=512 algo.hidden=[16]"
SHADOW = "shadow pursuers=1 algo.envs=32 algo.pool={random:\t1} algo.anchor=0 algo.actor_lr=0.003"
SMALL = " algo.critic_hidden=[32]"


@pytest.mark.parametrize(
    ("algo", "setting", "steps", "term", "least"),
    [
        ("fuzzy-q", CHASE, 8_000, "bearing", 0.2),
        ("fuzzy-q-lambda", CHASE, 8_000, "bearing", 0.2),
        ("fuzzy-dqn", CHASE, 8_000, "bearing", 0.2),
        ("fuzzy-ga", CHASE, 20_000, "bearing", 0.2),
        ("double-dqn", FORMATION, 20_000, "progress", 0.015),
        ("guided-dqn", FORMATION + " algo.guide_updates=100", 20_000, "progress", 0.015),
        ("maddpg", FORMATION + SMALL, 20_000, "progress", 0.015),
        ("mappo", FORMATION + SMALL + " algo.rollout_steps=1024 algo.batch=256", 20_000, "progress", 0.015),
        ("ippo", ESCORT + SMALL, 20_000, "approach", 0.005),
        ("balanced-ppo", ESCORT + SMALL, 20_000, "approach", 0.005),
        ("per-maddpg", SHADOW + SMALL, 15_000, "distance", -2.9),
        ("p3c-maddpg", SHADOW + SMALL, 15_000, "distance", -2.9),
    ],
)
def test_each_method_learns_from_nothing(tmp_path, algo, setting, steps, term, least):
    game, *overrides = f"{setting} {UNTAUGHT}".split(" ")
    plan = make_plan(game, overrides, algo=algo)
    train(plan, Budget(steps=steps), tmp_path, quiet=True, keep={"first.safetensors": 0.0})

    def earned(file):
        """The term's mean for each decision, over the first 30."""
        other = plan.game.other_team(plan.team)
        env = pe_core.make(plan.game, 64, scripts={other: next(iter(plan.settings.pool))} if other else None)
        policy, obs, terms = pe_core.load_policy(tmp_path / f"{file}.safetensors"), env.reset(), []
        for _ in range(30):
            step = env.step({plan.team: policy.act(obs[plan.team])})
            obs, terms = step.obs, [*terms, step.terms[plan.team]]
        return np.mean(terms, axis=(0, 1, 2))[plan.game.reward_terms.index(term)]

    assert earned("first") < least < earned("last")
    assert read_curves(tmp_path)[-1]["updates"] > 100


@pytest.mark.parametrize("name", STUDIES)
def test_every_method_of_every_study_has_a_plan_and_imitates_nothing(name, tmp_path):
    trials = study_trials(STUDIES[name], tmp_path, 1, 1)
    assert list(trials) == list(STUDIES[name].published)
    assert [own[0].plan.imitates for own in trials.values()] == [[]] * len(trials)
    assert len({json.dumps(own[0].plan.game.to_dict()) for own in trials.values()}) == 1


def test_a_curve_has_settled_once_it_stays_near_its_end():
    assert settled_at(np.arange(10, 70, 10), np.array([0, 9, 5, 9, 11, 10])) == 40


@pytest.mark.parametrize(
    ("study", "steps", "settings", "method", "figure"),
    [
        ("shadow", 1300, ["warmup_steps=1000", "gamma=0.5", "reviews=1"], "p3c-maddpg", "overestimate"),
        ("chase", 400, ["envs=4", "reviews=1"], "fuzzy-ga", "episodes"),
        ("formation", 600, ["warmup_steps=300", "reviews=1"], "guided-dqn", "summed_q"),
        (
            "escort",
            1000,
            ["envs=4", "rollout_steps=400", "hidden=[8]", "critic_hidden=[8]", "reviews=1"],
            "no stages",
            "area",
        ),
    ],
)
def test_a_study_writes_its_table_curves_and_paths(tmp_path, study, steps, settings, method, figure):
    words = ["reproduce", study, f"--out={tmp_path}", f"--steps={steps}", "--seeds=1", "--jobs=1", "--json"]
    result = CliRunner().invoke(cli, words + [f"--set=algo.{s}" for s in settings], catch_exceptions=False)
    methods = json.loads(result.stdout)["methods"]
    assert np.isfinite(methods[method][figure]["mean"])
    assert len({figures["env_steps"]["mean"] for figures in methods.values()}) == 1
    assert method in (tmp_path / "table.md").read_text()
    assert all((tmp_path / f"{name}.png").stat().st_size > 10_000 for name in ("curves", "paths"))


@pytest.mark.parametrize(
    ("name", "rate"),
    [("shadow", 0.88), ("chase", 0.98), ("formation", 0.92), ("formation-6", 0.93), ("escort", 0.95)],
)
def test_shipped_teams_hold_the_ladder(name, rate):
    assert pe_core.evaluate(pe_core.load_game(name), episodes=200)["success_rate"] >= rate


@pytest.mark.parametrize("name", [name for name, game in PRESETS.items() if game.rules in PAPER_METHODS])
def test_each_papers_own_method_learned_its_game_with_no_imitation(name):
    game = PRESETS[name]
    result, team = pe_core.evaluate(game, "paper", episodes=200), game.check_team(None)
    assert (result["algo"], result["imitated"]) == (PAPER_METHODS[game.rules], [])
    assert result["ci95"][1] > {"tag": 0.99, "chase": 0.99, "pursuit": 0.9, "formation-6": 0.9}.get(
        name, 0.95
    )
    assert pe_core.load_player(game, team, "paper").provenance["init"] is None
    assert paper_path(game, team).stat().st_size < 2**20
