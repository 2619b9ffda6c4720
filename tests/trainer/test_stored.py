"""What earlier releases wrote still opens. Each fixture was made by a release of its format."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pe_core
from pe_bringup.cli import cli
from pe_core.policies.players import SHIPPED
from pe_trainer.runs.folder import read_curves
from pe_trainer.runs.plan import Budget, make_plan
from pe_trainer.runs.training import train
from pe_trainer.storage import checkpoint

FIXTURES = Path(__file__).parents[1] / "fixtures"
ACTIONS = {
    folder / name: actions
    for folder in sorted(FIXTURES.glob("runs_v*"))
    for name, actions in json.loads((folder / "actions.json").read_text()).items()
}
RUNS = [FIXTURES / "run_v1", *(folder for folder in ACTIONS if folder.is_dir())]


def named(path):
    return f"{path.parent.name}/{path.name}"


@pytest.mark.parametrize("source", ACTIONS, ids=named)
def test_a_policy_gives_the_same_actions(source):
    policy = pe_core.load_policy(
        source / "last.safetensors" if source.is_dir() else SHIPPED / f"{source.name}.safetensors"
    )
    shape = 4, len(policy.game.teams[policy.team]), policy.game.features[policy.team]
    obs = np.sin(np.arange(1, 1 + np.prod(shape)) ** 2.0).reshape(shape)
    assert policy.act(obs) == pytest.approx(np.array(ACTIONS[source]), abs=1e-5)


@pytest.mark.parametrize("source", RUNS, ids=named)
def test_a_run_resumes_with_its_weights_and_its_episodes_and_learns_on(source, tmp_path):
    folder = shutil.copytree(source, tmp_path / "run")
    before, stored = read_curves(folder), pe_core.load_policy(folder / "last.safetensors")
    steps, plan = int(before[-1]["env_steps"]), make_plan(stored.game.name, resume=folder)
    train(plan, Budget(steps=steps), folder, resume=True, quiet=True)
    opened = pe_core.load_policy(folder / "last.safetensors")
    assert all(np.array_equal(opened.weights[name], weight) for name, weight in stored.weights.items())
    world = checkpoint.load(folder / "checkpoint.safetensors")["collector"]["world"]
    assert world["episodes.tick"].any() or world["episodes.index"].min() >= plan.settings.envs

    train(
        make_plan(stored.game.name, resume=folder), Budget(steps=steps + 100), folder, resume=True, quiet=True
    )
    after = read_curves(folder)
    assert after[: len(before) - 1] == before[:-1]
    assert after[-1]["updates"] > before[-1]["updates"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_study_keeps_its_finished_runs_and_does_the_others(tmp_path, version):
    folder = shutil.copytree(FIXTURES / f"study_v{version}", tmp_path / "study")
    (folder / "fuzzy-q/seed_0/result.json").unlink()  # as if it had been killed before its first checkpoint
    kept = (folder / "fuzzy-ga/seed_0/result.json").read_text()
    words = ["reproduce", "chase", f"--out={folder}", "--seeds=1", "--steps=40", "--json"]
    words += ["--set=algo.review_episodes=4", "--set=algo.hidden=[4]"]
    methods = json.loads(CliRunner().invoke(cli, words, catch_exceptions=False).stdout)["methods"]
    assert methods["fuzzy-ga"]["seconds"]["mean"] == json.loads(kept)["seconds"]
    assert methods["fuzzy-q"]["env_steps"]["mean"] == 40
    assert json.loads((folder / "study.json").read_text())["format"] == version


def test_a_sweep_of_format_1_goes_on_imitating_as_it_began_and_says_so(tmp_path):
    run = shutil.copytree(FIXTURES / "runs_v1/imitating", tmp_path / "mappo/seed_0")
    stored = json.loads((run / "run.json").read_text())
    run.parent.rename(tmp_path / stored["algo"])
    about = {"format": 1, "game": stored["game"]["game"], "preset": "tuned", "overrides": []}
    (tmp_path / "study.json").write_text(json.dumps(about | {"budget": vars(Budget(steps=200))}))
    words = [
        "sweep",
        about["game"],
        f"--algo={stored['algo']}",
        f"--out={tmp_path}",
        "--seeds=1",
        "--steps=200",
    ]
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert f"`{stored['algo']}`, imitating" in result.stdout
