import os
import signal
import sys

import pytest

import pe_core
from pe_trainer.runs.folder import read_curves
from pe_trainer.storage import checkpoint

QUICK = ["--set=algo.imitation_steps=2000", "--set=algo.review_every=4000", "--set=algo.review_episodes=20"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_train_goes_on_from_where_a_signal_ended_it(start_pe, tmp_path, number):
    folder = tmp_path / "run"

    def saved():
        return checkpoint.load(folder / "checkpoint.safetensors")["learner"]["steps"]

    first = start_pe("train", "tag", "--out=run", "--steps=100000000", "--seed=3", *QUICK)
    first.wait_until(lambda: (folder / "curves.csv").exists() and len(read_curves(folder)) > 2 and saved())
    first.process.send_signal(number)
    assert first.finish() == (-number if number == signal.SIGKILL else 128 + number)
    steps, rows = saved(), read_curves(folder)
    assert steps >= (rows[0] if number == signal.SIGKILL else rows[-1])["env_steps"] > 0
    totals = start_pe("train", "tag", "--out=run", "--resume", f"--steps={steps + 1}", "--json").result()
    assert totals["env_steps"] == steps + 256
    assert read_curves(folder)[0] == rows[0]
    assert pe_core.load_policy(folder).provenance["seed"] == 3
    assert pe_core.evaluate(pe_core.load_game("tag"), str(folder), "random")["success_rate"] > 0.9


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("eval persuit", "pursuit"),
        ("eval tag --set pursers=2", "pursuers"),
        ("eval tag --policy leed", "lead"),
        ("train tag --out x --algo td3", "deper-matd3"),
        ("train tag --out x --set algo.gama=0.9", "gamma"),
        ("train tag --out x --init lead", "policy file"),
        ("run tag --algo mappo", "--train"),
        ("reproduce tog", "tag"),
    ],
)
def test_a_mistake_gets_the_choices_and_writes_nothing(start_pe, tmp_path, words, cause):
    program = start_pe(*words.split())
    assert program.finish() == 1
    assert cause in program.output
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("--algo=matd3 --set=algo.buffer=20000000", "no room"),
        (
            "--set=algo.envs=65536 --set=algo.hidden=[2048,2048] --set=algo.bfloat16=false --opponent=random",
            "no room",
        ),
    ],
)
def test_a_lack_of_memory_is_named(start, setting, cause):
    pe = f"{sys.executable} -m pe_bringup train tag --out=run --device=cpu {setting}"
    program = start("sh", "-c", f"ulimit -d 2000000; exec {pe}", OMP_NUM_THREADS="1")
    assert program.finish() == 1
    assert cause in program.output


def test_reproduce_writes_its_table_and_skips_finished_runs(start_pe, tmp_path):
    words = ["reproduce", "tag", "--out=study", "--seeds=2", "--steps=2200", "--jobs=2", "--json"]
    words += ["--set=algo.reviews=1"]
    result = start_pe(*words, "--set=algo.review_episodes=10").result()
    assert len(result["methods"]["deper-matd3"]["co_trained"]["values"]) == 2
    assert "83.25%" in (tmp_path / "study/table.md").read_text()
    assert (tmp_path / "study/curves.png").stat().st_size > 10_000
    assert start_pe(*words, "--set=algo.review_episodes=10").result() == result


def test_ppo_learns_over_topics_from_the_weights_that_acted(start_pe, tmp_path):
    settings = ["rollout_steps=64", "batch=64", "critic_lead=0", "review_episodes=5", "actor=gru", "epochs=1"]
    words = ["run", "tag", "--sim=builtin", "--train=live", "--algo=mappo", "--episodes=40", "--json"]
    result = start_pe(*words, "--patience=100", *(f"--set=algo.{each}" for each in settings)).result()
    assert result["training"]["updates"] >= result["training"]["env_steps"] // 64 // 2 > 1
    assert read_curves(tmp_path / "live")[-1]["loss/approx_kl"] > 0


def test_the_trainer_node_learns_over_topics_and_resumes_when_killed(start_pe, tmp_path):
    settings = ["review_every=300", "warmup_steps=100", "critic_lead=50", "review_episodes=200"]
    words = ["run", "tag-wide", "--sim=builtin", "--train=live", "--opponent=random", "--episodes=100000"]
    program = start_pe(*words, "--patience=100", *(f"--set=algo.{setting}" for setting in settings))
    folder = tmp_path / "live"

    def trainer():
        return next(process for process in program.survivors() if "pe_trainer" in process.cmdline())

    def last(column):
        return read_curves(folder)[-1].get(column, 0) if (folder / "curves.csv").exists() else 0

    program.wait_until(lambda: last("updates") > 0)
    trainer().terminate()
    program.wait_until(lambda: program.output.count("Training in") == 2)
    os.kill(trainer().pid, signal.SIGKILL)
    program.wait_until(lambda: program.output.count("Training in") == 3)
    assert program.output.count("from step 0.") == 1
    program.wait_until(lambda: last("train/success") > 0.7 and last("validation/random") > 0.7)
    assert read_curves(folder)[0]["validation/random"] < 0.5
    assert last("lost_transitions") > 0
    program.process.send_signal(signal.SIGINT)
    assert program.finish() == 130
    assert not program.survivors()
