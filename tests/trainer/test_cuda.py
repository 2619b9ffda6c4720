"""The learners on a GPU. These run only where there is one."""

import numpy as np
import pytest
import torch

import pe_core
from pe_core import PeError
from pe_trainer.algorithms import device
from pe_trainer.runs.plan import Budget, make_plan
from pe_trainer.runs.training import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")

SMALL = "envs=32 review_episodes=10 batch=64 critic_hidden=[16] critic_lead=4 bfloat16=false"
REPLAY, ROLLOUT = " warmup_steps=200 steps_per_update=32", " rollout_steps=256"
METHODS = [
    ("tag", "deper-matd3", REPLAY + " imitation_steps=640 anchor=0.5"),
    ("tag", "maddpg", REPLAY + " imitation_steps=0 shared=false max_gradient=0.5"),
    ("tag", "p3c-maddpg", REPLAY + " imitation_steps=0 shared=false"),
    ("tag", "mappo", ROLLOUT + " imitation_steps=640"),
    ("escort", "balanced-ppo", ROLLOUT + " imitation_steps=0"),
    ("formation", "guided-dqn", REPLAY + " guide_updates=20"),
    ("formation", "maddpg", REPLAY + " imitation_steps=0"),
    ("tag", "mappo", ROLLOUT + " imitation_steps=0 actor=gru sequence=4 privileged=true"),
    ("tag", "mappo", ROLLOUT + " imitation_steps=0 actor=attention critic=pooled"),
]


def trained(folder, method, on, steps=2000):
    game, algo, own = method
    settings = [f"algo.{setting}" for setting in f"{SMALL}{own} device={on}".split()]
    totals = train(make_plan(game, settings, algo=algo), Budget(steps=steps), folder, resume=True, quiet=True)
    assert totals["device"] == on
    return np.concatenate(
        [w.ravel() for _, w in sorted(pe_core.load_policy(folder / "last.safetensors").weights.items())]
    )


@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(method[:2]))
def test_graphs_learn_exactly_what_single_launches_do(method, tmp_path, monkeypatch):
    replayed = trained(tmp_path / "graphs", method, "cuda")
    monkeypatch.setattr(device, "EAGER_CALLS", 10**9)
    assert np.array_equal(replayed, trained(tmp_path / "eager", method, "cuda"))


@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(method[:2]))
def test_the_gpu_learns_what_the_cpu_does(method, tmp_path):
    first = trained(tmp_path / "first", method, "cpu", steps=1)
    on_cpu, on_gpu = (trained(tmp_path / on, method, on, steps=1000) for on in ("cpu", "cuda"))
    assert np.linalg.norm(on_gpu - on_cpu) < 0.1 * np.linalg.norm(on_cpu - first)


@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu")])
@pytest.mark.parametrize("method", [METHODS[0], METHODS[4]], ids=["replay", "roles"])
def test_a_run_resumes_on_the_other_device(method, devices, tmp_path):
    before = trained(tmp_path, method, devices[0], steps=1500)
    assert 0 < np.linalg.norm(trained(tmp_path, method, devices[1]) - before) < 0.2 * np.linalg.norm(before)


def test_a_replay_buffer_that_the_gpu_cannot_hold_is_refused(tmp_path):
    torch.cuda.set_per_process_memory_fraction(2**29 / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(PeError, match="no room"):
            trained(tmp_path, ("tag", "matd3", " buffer=5000000"), "cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
