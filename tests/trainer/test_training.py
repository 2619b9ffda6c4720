import itertools
import json
import resource
import signal
import sys
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest

import pe_core
from pe_core import PeError
from pe_core.games.tag import Tag
from pe_core.sim import thread_pool
from pe_core.state import FAILURE, RUNNING, SUCCESS, TIMEOUT
from pe_core.transitions import Transition
from pe_trainer.runs import run
from pe_trainer.runs.collector import Collector
from pe_trainer.runs.feed import Feed
from pe_trainer.runs.folder import read_curves
from pe_trainer.runs.plan import Budget, make_plan
from pe_trainer.runs.run import Run
from pe_trainer.runs.training import train
from pe_trainer.storage import checkpoint

SMALL = [
    f"algo.{setting}"
    for setting in ("envs=32", "imitation_steps=640", "review_episodes=20", "batch=64", "critic_hidden=[16]")
]
UNTAUGHT = ["algo.imitation_steps=0", "algo.critic_lead=0", "algo.envs=64", "algo.review_episodes=100"]


def small(algo="matd3", *overrides, **given):
    extra = ["algo.rollout_steps=512"] if algo == "mappo" else ["algo.warmup_steps=200"]
    return make_plan("tag", [*SMALL, "algo.critic_lead=4", *extra, *overrides], algo=algo, **given)


def weights(folder):
    return np.concatenate(
        [w.ravel() for _, w in sorted(pe_core.load_policy(folder / "last.safetensors").weights.items())]
    )


@pytest.mark.parametrize("algo", ["ddpg", "maddpg", "matd3", "per-matd3", "deper-matd3", "mappo"])
def test_each_algorithm_learns_from_random_weights(algo, tmp_path):
    pace = (
        ["algo.rollout_steps=2048"] if algo == "mappo" else ["algo.critic_hidden=[64, 64]", "algo.batch=128"]
    )
    plan = make_plan("tag-wide", UNTAUGHT + pace, algo=algo, opponent="random")
    totals = train(plan, Budget(steps=60_000 if algo == "mappo" else 30_000), tmp_path, quiet=True)
    assert totals["updates"] > 100
    assert read_curves(tmp_path)[0]["validation/random"] < 0.5
    assert pe_core.evaluate(plan.game, str(tmp_path), "random", episodes=300)["success_rate"] > 0.85


def test_an_evader_learns_to_exploit_a_frozen_team(tmp_path):
    plan = make_plan("tag-wide", UNTAUGHT, algo="matd3", team="evader", opponent="pure")
    train(plan, Budget(steps=60_000), tmp_path, quiet=True)
    assert pe_core.evaluate(plan.game, "pure", str(tmp_path), episodes=300)["success_rate"] < 0.8


@pytest.mark.parametrize(("algo", "actor"), [("deper-matd3", "mlp"), ("mappo", "mlp"), ("mappo", "gru")])
def test_a_seed_repeats_exactly_even_across_a_crash(algo, actor, tmp_path, monkeypatch):
    budget, own = Budget(steps=3000), (algo, f"algo.actor={actor}", "algo.past_every=800")
    train(small(*own), budget, tmp_path / "whole", quiet=True)
    train(small(*own, seed=1), budget, tmp_path / "other", quiet=True)
    collect = Collector.collect

    def crashing(collector, learner, progress):
        if learner.steps > 1500:
            raise KeyboardInterrupt
        monkeypatch.setattr(run, "CHECKPOINT_EVERY_S", 0.0 if 1200 < learner.steps < 1300 else 1e9)
        return collect(collector, learner, progress)

    monkeypatch.setattr(Collector, "collect", crashing)
    with pytest.raises(KeyboardInterrupt):
        train(small(*own), budget, tmp_path / "cut", quiet=True)
    monkeypatch.undo()
    assert 1200 < checkpoint.load(tmp_path / "cut/checkpoint.safetensors")["learner"]["steps"] < 1400
    train(small(*own), budget, tmp_path / "cut", resume=True, quiet=True)
    assert np.array_equal(weights(tmp_path / "cut"), weights(tmp_path / "whole"))
    assert not np.array_equal(weights(tmp_path / "other"), weights(tmp_path / "whole"))


def test_a_seed_gives_the_same_weights_on_one_core_as_on_two(tmp_path, monkeypatch):
    for cores in (1, 2):
        monkeypatch.setattr(thread_pool, "core_count", lambda cores=cores: cores)
        totals = train(small("mappo"), Budget(steps=2000), tmp_path / str(cores), quiet=True)
    assert totals["updates"] > 20
    assert np.array_equal(weights(tmp_path / "1"), weights(tmp_path / "2"))


def test_a_run_folder(tmp_path):
    train(small(), Budget(steps=2000), tmp_path, quiet=True)
    config = json.loads((tmp_path / "run.json").read_text())
    assert (config["format"], config["seed"], config["settings"]["envs"]) == (2, 0, 32)
    assert "torch" in config["versions"]
    assert {f"reward/{term}" for term in small().game.reward_terms} <= read_curves(tmp_path)[-1].keys()
    assert list((tmp_path / "tensorboard").glob("events.*"))
    best = max(row["validation/merit"] for row in read_curves(tmp_path))
    assert pe_core.load_policy(tmp_path).provenance["validation"]["validation/merit"] == best
    with pytest.raises(PeError, match="--resume"):
        train(small(), Budget(steps=4000), tmp_path)
    with pytest.raises(PeError, match="seed = 0, not 1"):
        train(small(seed=1), Budget(steps=4000), tmp_path, resume=True)


@pytest.mark.parametrize("name", ["curves.csv", ".lock", ".notes.partial.txt"])
@pytest.mark.parametrize("resume", [False, True])
def test_other_files_are_never_overwritten(tmp_path, resume, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(PeError, match="other files"):
        train(small(), Budget(steps=100), tmp_path, resume=resume)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_diverging_run_stops_and_keeps_its_best(tmp_path):
    plan = small()
    plan = replace(plan, settings=plan.settings.model_copy(update={"critic_lr": 1e30}))
    with pytest.raises(PeError, match="diverged"):
        train(plan, Budget(steps=4000), tmp_path, quiet=True)
    assert pe_core.evaluate(small().game, str(tmp_path), "random", episodes=50)["success_rate"] > 0.5


@pytest.mark.parametrize("weight", [np.nan, 1e30])
def test_weights_that_could_not_be_opened_replace_no_policy(tmp_path, weight):
    run = Run(make_plan("formation", ["algo.review_episodes=4"], algo="double-dqn"), Budget(), tmp_path)
    run.open(resume=False)
    with closing(run):
        run.evaluate()
        run.learner.actor.net.weight_0.data.fill_(weight)
        with pytest.raises(PeError, match="diverged"):
            run.evaluate()
    for name in ("best", "last"):
        assert abs(pe_core.load_policy(tmp_path / f"{name}.safetensors").weights["net.weight_0"]).max() < 1


def test_a_failed_write_leaves_the_last_checkpoint(tmp_path):
    checkpoint.save(tmp_path / "state", {"step": 1})
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(PeError, match="Cannot write"):
            checkpoint.save(tmp_path / "state", {"step": 2, "rows": np.zeros(10_000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [checkpoint.load(file) for file in tmp_path.iterdir()] == [{"step": 1}]


def test_a_feed_counts_gaps_and_never_joins_across_one_or_an_end(tmp_path):
    plan = small("matd3", "algo.imitation_steps=0", "algo.n_step=2", "algo.gamma=0.5", "algo.reward_scale=1")
    live = run.Run(plan, Budget(), tmp_path)
    live.open(resume=False)
    feed, game = Feed(live), plan.game
    obs = {"pursuer": np.ones((3, game.features["pursuer"]))}
    played = [
        (0, 0, 0, RUNNING),
        (1, 0, 1, RUNNING),
        (4, 0, 4, FAILURE),
        (5, 1, 0, RUNNING),
        (6, 1, 1, RUNNING),
    ]
    for header in played:
        terms = {"pursuer": np.tile([8.0, 0, 0, 0], (3, 1))}
        feed.take(Transition(*header, obs, {"pursuer": np.zeros((3, 2))}, terms, obs))
    live.close()
    rows = live.learner.algorithm.replay.take(np.arange(4))
    assert feed.lost == 2
    assert rows[:, -1].tolist() == [0.25, 0.5, 0.0, 0.25]
    assert rows[:, 3 * (live.learner.actor.size + 2)].tolist() == pytest.approx([12, 8, 8, 12])


def test_a_run_with_no_checkpoint_is_not_started_again(tmp_path):
    train(small(), Budget(steps=700), tmp_path, quiet=True)
    (tmp_path / "checkpoint.safetensors").unlink()
    before = {file: file.read_bytes() for file in tmp_path.glob("*.*")}
    with pytest.raises(PeError, match=r"no checkpoint.*--init"):
        train(make_plan("tag", resume=tmp_path), Budget(steps=2000), tmp_path, resume=True)
    assert {file: file.read_bytes() for file in tmp_path.glob("*.*")} == before


def test_a_run_resumes_when_the_policy_that_it_began_from_is_gone(tmp_path):
    first, out = tmp_path / "first.safetensors", tmp_path / "run"
    pe_core.load_policy("tag").save(first)
    train(make_plan("tag", ["algo.review_episodes=5"], init=str(first)), Budget(steps=256), out, quiet=True)
    first.unlink()
    totals = train(make_plan("tag", resume=out), Budget(steps=512), out, resume=True, quiet=True)
    assert (totals["env_steps"], totals["best"]["validation/worst"]) == (512, 1.0)


class Edited(Tag):
    open: ClassVar[bool] = True

    def judge(self, episode, bodies, drives, terms):
        return super().judge(episode, bodies, drives, terms) if self.open else RUNNING


def test_a_resume_after_the_rules_were_edited_keeps_no_old_score_or_reward(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "edited", SimpleNamespace(Edited=Edited))
    plan = make_plan("edited:Edited", SMALL, algo="matd3", opponent="random")
    assert train(plan, Budget(steps=1280), tmp_path, quiet=True)["best"]["validation/worst"] > 0.5
    monkeypatch.setattr(Edited, "open", False)
    plan = make_plan("edited:Edited", resume=tmp_path)
    assert train(plan, Budget(steps=1600), tmp_path, resume=True, quiet=True)["best"]["validation/worst"] == 0
    assert pe_core.load_policy(tmp_path).provenance["validation"]["validation/worst"] == 0
    assert (
        checkpoint.load(tmp_path / "checkpoint.safetensors")["learner"]["algorithm"]["replay"]["added"] <= 320
    )


@pytest.mark.parametrize(
    ("game", "algo", "settings"),
    [
        ("tag", "mappo", {"batch": 1, "epochs": 1000, "rollout_steps": 256, "imitation_steps": 0}),
        ("tag", "matd3", {"steps_per_update": 0.001, "warmup_steps": 1, "imitation_steps": 0}),
        ("formation", "guided-dqn", {"guide_updates": 10**9, "warmup_steps": 1}),
        (
            "tag time_limit_s=3600 width=900 height=900",
            "mappo",
            {"imitation_steps": 0, "review_episodes": 10**5},
        ),
    ],
)
def test_a_budget_in_seconds_ends_work_that_would_take_hours(
    tmp_path, monkeypatch, plan_of, game, algo, settings
):
    ticks = itertools.count()  # each look at this clock takes 10 ms
    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=lambda: next(ticks) / 100))
    plan = plan_of(game, algo, **{"review_episodes": 2} | settings)
    totals = train(plan, Budget(seconds=3), tmp_path, quiet=True)
    assert totals["seconds"] < 3.1 + run.GRACE_S
    assert pe_core.load_policy(tmp_path).team == plan.team
    assert "3600" not in game or totals["best"]["validation/worst"] is None


class Drawn(Tag):
    def wins(self, team, outcome):
        return outcome == (SUCCESS if team == "pursuer" else FAILURE)


@pytest.mark.parametrize(("kind", "rate"), [(Tag, 1), (Drawn, 0)])
def test_a_draw_is_no_win_for_the_second_team(tmp_path, monkeypatch, plan_of, kind, rate):
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(Mine=kind))
    plan = plan_of("mine:Mine time_limit_s=0.1", TEAM="evader", OPPONENT="pure", envs=8, review_episodes=8)
    train(plan, Budget(steps=16), tmp_path / "simulated", quiet=True)
    assert read_curves(tmp_path / "simulated")[-1]["train/success"] == rate
    live, obs = Run(plan, Budget(), tmp_path / "live"), {"evader": np.ones((1, plan.game.features["evader"]))}
    live.open(resume=False)
    with closing(live):
        Feed(live).take(
            Transition(0, 0, 0, TIMEOUT, obs, {"evader": np.zeros((1, 2))}, {"evader": np.zeros((1, 4))}, obs)
        )
    assert live.statistics.take()["train/success"] == rate
