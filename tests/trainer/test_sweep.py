import json
import signal
from contextlib import suppress

import psutil
import pytest
from click.testing import CliRunner

from pe_bringup.cli import cli
from pe_core import PeError
from pe_core.policies.policy import Policy
from pe_trainer.experiments.sweep import parse_axes
from pe_trainer.runs.folder import read_curves
from pe_trainer.storage import checkpoint

SMALL = ("--steps=4096", "--seeds=2", "--opponent=random", "--set=algo.reviews=1", "--json")
MINE = """
import torch
from pe_trainer.algorithms.ppo import Ppo
from pe_trainer.algorithms.settings import PpoSettings

class Settings(PpoSettings):
    luck: int = 1
    rollout_steps: int = 1024

class Fragile(Ppo):
    settings: Settings

    def learn(self, frame):
        return super().learn(frame) | {"odds": 1 / self.settings.luck}

class Net(torch.nn.Linear):
    pass
"""


def test_values_are_yaml_and_may_be_lists():
    axes = parse_axes(["algo.hidden=[8, 8],[16]", " algo = matd3, mappo", "algo.actor_lr=1e-3,0.01"])
    assert axes == {
        "algo.hidden": ["[8,8]", "[16]"],
        "algo": ["matd3", "mappo"],
        "algo.actor_lr": ["0.001", "0.01"],
    }


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--vary algo.batch", "KEY=VALUE,VALUE"),
        ("--vary algo.batch=8,8", "one value twice"),
        ("--vary algo.batch=8,0", "batch"),
        ("--vary algo.bacth=8,16", "Choose from: .*batch"),
        ("--vary algo=matd3,td4", "Choose from: .*maddpg"),
        ("--vary opponent=random,lokahead", "Did you mean 'lookahead'"),
        ("--seeds 1000 --vary pursuers=1,2,3,4,5,6,7,8,9,10,11", "limit is 10,000"),
        ("--vary algo=matd3,mappo --algo ddpg", "both given one value and varied"),
        ("--vary algo.actor=mlp,absent:Net", "Cannot import"),
        ("--address head", "not HOST:PORT"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(tmp_path, line, expected):
    with pytest.raises(PeError, match=expected):
        CliRunner().invoke(cli, ["sweep", "tag", f"--out={tmp_path}", *line.split()], catch_exceptions=False)
    assert not list(tmp_path.iterdir())


def ask(program, question):
    """The answer of each of its processes that lives to give one."""
    answers = {}
    for process in program.survivors():
        with suppress(psutil.Error):
            answers[process] = question(process)
    return answers


def workers(program):
    """Its grandchildren: a server forks each trial's process."""
    children = psutil.Process(program.process.pid).children()
    return [process for process, parent in ask(program, psutil.Process.parent).items() if parent in children]


def test_it_outlives_a_worker_and_a_failing_setting_and_skips_what_is_finished(start_pe, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    sweep = (
        "sweep",
        "tag",
        "--algo=mine:Fragile",
        "--set=algo.actor=mine:Net",
        "--out=out",
        "--jobs=1",
        *SMALL,
    )
    first = start_pe(*sweep, "--vary=algo.luck=1,2,0")
    first.wait_until((tmp_path / "out/algo.luck=1/seed_0/checkpoint.safetensors").exists)
    first.wait_until(lambda: [worker.kill() for worker in workers(first)])
    assert first.finish() == 1
    first.wait_until(lambda: not first.survivors())
    assert "died" in first.output
    result = json.loads(first.stdout)
    assert (result["trained"], len(result["failed"])) == (4, 2)
    assert all(
        "luck=0" in line and "mine.py, line 14: ZeroDivisionError" in line for line in result["failed"]
    )
    about = Policy.load(tmp_path / "out/algo.luck=2/seed_1/best.safetensors").provenance
    assert (about["seed"], about["settings"]["luck"], about["settings"]["actor"]) == (1, 2, "mine:Net")
    assert about["validation"]["updates"] > 0

    again = start_pe(*sweep, "--vary=algo.luck=1,2").result()
    assert (again["trained"], again["settings"]) == (0, result["settings"])
    mean = again["settings"]["algo.luck=2"]["ladder"]["mean"]
    assert f"{mean:.1%} ± " in (tmp_path / "out/table.md").read_text().splitlines()[3]
    assert (tmp_path / "out/curves.png").stat().st_size > 10_000


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_no_worker_outlives_a_study_and_each_saves_first(start_pe, tmp_path, number):
    program = start_pe("reproduce", "tag", "--out=out", "--seeds=1", "--steps=100000000", "--jobs=2")
    runs = [tmp_path / "out" / method / "seed_0" for method in ("deper-matd3", "per-matd3")]
    program.wait_until(lambda: all((run / "curves.csv").exists() for run in runs))
    assert len(workers(program)) == 2
    program.process.send_signal(number)
    program.finish()
    program.wait_until(lambda: not program.survivors())
    for run in runs:
        steps = checkpoint.load(run / "checkpoint.safetensors")["learner"]["steps"]
        assert steps >= read_curves(run)[-1]["env_steps"]


@pytest.mark.parametrize("words", ["sweep tag", "reproduce tag"])
@pytest.mark.parametrize("name", ["table.md", "study.json"])
def test_a_folder_with_other_files_is_refused(tmp_path, words, name):
    (tmp_path / name).write_bytes(b"\xff mine")
    with pytest.raises(PeError, match="Choose"):
        CliRunner().invoke(cli, [*words.split(), f"--out={tmp_path}"], catch_exceptions=False)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"\xff mine"]
