import json
from contextlib import suppress

import psutil
import pytest
from click.testing import CliRunner

from pe_bringup.cli import cli
from pe_core import PeError
from pe_core.policies.policy import Policy
from pe_trainer.experiments.sweep import parse_axes

SMALL = ("--steps=4096", "--seeds=2", "--opponent=random", "--set=algo.imitation_steps=0", "--json")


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


def working(program):
    """The Ray workers that are in a trial."""
    return [
        process
        for process, words in ask(program, psutil.Process.cmdline).items()
        if "run_anywhere" in str(words)
    ]


def test_it_outlives_a_worker_and_a_diverging_setting_and_skips_what_is_finished(start_pe, tmp_path):
    sweep = ("sweep", "tag", "--algo=matd3", "--out=out", "--jobs=1", *SMALL)
    first = start_pe(*sweep, "--vary=algo.critic_lr=0.002,0.004,1e30")
    busy = []
    first.wait_until(lambda: busy.extend(working(first)) or busy or first.process.poll() is not None)
    links = [link for own in ask(first, psutil.Process.net_connections).values() for link in own]
    assert {end.ip.removeprefix("::ffff:") for link in links for end in (link.laddr, link.raddr) if end} - {
        "::1"
    } == {"127.0.0.1"}
    busy[0].kill()
    assert first.finish() == 1
    first.wait_until(lambda: not first.survivors())
    assert "worker died" in first.output
    result = json.loads(first.stdout)
    assert (result["trained"], len(result["failed"])) == (4, 2)
    assert all("1e+30" in line and "diverged" in line for line in result["failed"])
    about = Policy.load(tmp_path / "out/algo.critic_lr=0.004/seed_1/best.safetensors").provenance
    assert (about["seed"], about["settings"]["critic_lr"]) == (1, 0.004)
    assert about["validation"]["updates"] > 0

    again = start_pe(*sweep, "--vary=algo.critic_lr=0.002,0.004").result()
    assert (again["trained"], again["settings"]) == (0, result["settings"])
    mean = again["settings"]["algo.critic_lr=0.004"]["ladder"]["mean"]
    assert f"{mean:.1%} ± " in (tmp_path / "out/table.md").read_text().splitlines()[3]
    assert (tmp_path / "out/curves.png").stat().st_size > 10_000
