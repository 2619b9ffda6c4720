import json
import resource
import shutil
import signal
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import pe_core
from pe_core import PeError
from pe_core.state import FAILURE, RUNNING
from pe_core.transitions import Transition
from pe_trainer.runs import run
from pe_trainer.runs.collector import Practice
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
    return np.concatenate([w.ravel() for w, _ in pe_core.load_policy(folder / "last.safetensors").layers])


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


@pytest.mark.parametrize("algo", ["deper-matd3", "mappo"])
def test_a_seed_repeats_exactly_even_across_a_crash(algo, tmp_path, monkeypatch):
    budget = Budget(steps=4000)
    train(small(algo), budget, tmp_path / "whole", quiet=True)
    train(small(algo, seed=1), budget, tmp_path / "other", quiet=True)
    collect = Practice.collect

    def crashing(practice, learner, progress):
        if learner.steps > 1500:
            raise KeyboardInterrupt
        monkeypatch.setattr(run, "CHECKPOINT_EVERY_S", 0.0 if 1200 < learner.steps < 1300 else 1e9)
        return collect(practice, learner, progress)

    monkeypatch.setattr(Practice, "collect", crashing)
    with pytest.raises(KeyboardInterrupt):
        train(small(algo), budget, tmp_path / "cut", quiet=True)
    monkeypatch.undo()
    assert 1200 < checkpoint.load(tmp_path / "cut/checkpoint.safetensors")["learner"]["own"][0] < 1400
    train(small(algo), budget, tmp_path / "cut", resume=True, quiet=True)
    assert np.array_equal(weights(tmp_path / "cut"), weights(tmp_path / "whole"))
    assert not np.array_equal(weights(tmp_path / "other"), weights(tmp_path / "whole"))


def test_a_run_folder(tmp_path):
    train(small(), Budget(steps=2000), tmp_path, quiet=True)
    config = json.loads((tmp_path / "run.json").read_text())
    assert (config["format"], config["seed"], config["settings"]["envs"]) == (1, 0, 32)
    assert "torch" in config["versions"]
    assert {f"reward/{term}" for term in small().game.reward_terms} <= read_curves(tmp_path)[-1].keys()
    assert list((tmp_path / "tensorboard").glob("events.*"))
    best = max(row["validation/merit"] for row in read_curves(tmp_path))
    assert pe_core.load_policy(tmp_path).provenance["validation"]["validation/merit"] == best
    with pytest.raises(PeError, match="--resume"):
        train(small(), Budget(steps=4000), tmp_path)
    with pytest.raises(PeError, match="seed = 0, not 1"):
        train(small(seed=1), Budget(steps=4000), tmp_path, resume=True)


@pytest.mark.parametrize("resume", [False, True])
def test_other_files_are_never_overwritten(tmp_path, resume):
    (tmp_path / "curves.csv").write_text("mine")
    with pytest.raises(PeError, match="other files"):
        train(small(), Budget(steps=100), tmp_path, resume=resume)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_diverging_run_stops_and_keeps_its_best(tmp_path):
    with pytest.raises(PeError, match="diverged"):
        train(small("matd3", "algo.critic_lr=1e30"), Budget(steps=4000), tmp_path, quiet=True)
    assert pe_core.evaluate(small().game, str(tmp_path), "random", episodes=50)["success_rate"] > 0.5


@pytest.mark.parametrize("weight", [np.nan, 1e30])
def test_weights_that_could_not_be_opened_replace_no_policy(tmp_path, weight):
    run = Run(make_plan("formation", ["algo.review_episodes=4"], algo="double-dqn"), Budget())
    run.open(tmp_path, resume=False)
    with closing(run):
        run.review()
        run.learner.actor.tensors[0].data.fill_(weight)
        with pytest.raises(PeError, match="diverged"):
            run.review()
    for name in ("best", "last"):
        assert abs(pe_core.load_policy(tmp_path / f"{name}.safetensors").layers[0][0]).max() < 1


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
    live = run.Run(plan, Budget())
    live.open(tmp_path, resume=False)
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
    rows = live.learner.replay.take(np.arange(4))
    assert feed.lost == 2
    assert rows[:, -1].tolist() == [0.25, 0.5, 0.0, 0.25]
    assert rows[:, 3 * (live.learner.lens.size + 2)].tolist() == [12, 8, 8, 12]


def test_format_1_opens_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/run_v1", tmp_path / "run")
    assert pe_core.load_policy(folder).act(pe_core.make("tag").reset()["pursuer"]).shape == (1, 3, 2)
    before = read_curves(folder)
    train(make_plan("tag", resume=folder), Budget(steps=200), folder, resume=True, quiet=True)
    assert read_curves(folder)[: len(before)] == before
    assert read_curves(folder)[-1]["updates"] > before[-1]["updates"] > 0
