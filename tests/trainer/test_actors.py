"""Each actor is one function in torch, in NumPy and as ONNX."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
from click.testing import CliRunner

import pe_core
from pe_bringup.cli import cli
from pe_core import PeError
from pe_core.games.chase import Chase
from pe_core.games.pursuit import Pursuit
from pe_core.games.registry import PRESETS
from pe_core.play.pilot import Pilot
from pe_core.policies.actor import Controller
from pe_core.policies.players import ladder
from pe_core.policies.policy import Policy
from pe_core.terms import Layout
from pe_trainer.models import export
from pe_trainer.runs.folder import read_curves
from pe_trainer.runs.plan import Budget
from pe_trainer.runs.training import train


class Plain(torch.nn.Sequential):
    def __init__(self, inputs, outputs):
        super().__init__(torch.nn.Linear(inputs, 32), torch.nn.Tanh(), torch.nn.Linear(32, outputs))


class Recurrent(torch.nn.Module):
    state_size = 8

    def __init__(self, inputs, outputs):
        super().__init__()
        self.cell, self.last = torch.nn.GRUCell(inputs, 8), torch.nn.Linear(8, outputs)

    def forward(self, inputs, state):
        state = self.cell(inputs, state)
        return self.last(state), state


class Narrow(Plain):
    def forward(self, inputs):
        return super().forward(inputs)[:, :1]


class Noisy(Plain):
    def forward(self, inputs):
        return super().forward(inputs + torch.randn_like(inputs))


class Wider(Pursuit):
    def layout(self, team):
        own = super().layout(team)
        return Layout(("home", *own.vectors), (*own.scalars[:3], "luck", *own.scalars[3:]))


class WiderChase(Chase):
    def layout(self, team):
        own = super().layout(team)
        return Layout((), ("luck", *own.scalars), spans=(1, *own.spans))


@pytest.fixture(autouse=True)
def mine(monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(**globals()))


def observations(game, team, steps=3, envs=5):
    shape, dice = (steps, envs, len(game.teams[team]), game.features[team]), np.random.default_rng(0)
    return np.where(dice.random(shape) > 0.2, dice.uniform(-1, 1, shape), 0).astype(np.float32)


@pytest.mark.parametrize(
    ("game", "algo", "settings"),
    [
        *((name, "mappo", {"actor": actor}) for name in PRESETS for actor in ("mlp", "gru", "attention")),
        *(
            (name, "mappo", {"actor": actor, "shared": shared})
            for name, shared in (("pursuit", False), ("formation", True))
            for actor in ("mine:Plain", "mine:Recurrent")
        ),
        *(("pursuit", "mappo", {"actor": actor, "shared": False}) for actor in ("mlp", "gru", "attention")),
        ("pursuit", "mappo", {"actor": "attention", "TEAM": "evader", "lens": "none"}),
        ("formation", "guided-dqn", {}),
        ("chase", "fuzzy-dqn", {}),
        ("chase", "fuzzy-q", {}),
    ],
    ids=str,
)
def test_torch_numpy_and_onnx_give_the_same_actions(learner_of, game, algo, settings):
    actor = learner_of(game, algo, scrambled=True, **settings).actor
    policy = Policy.from_bytes(actor.policy().to_bytes())
    obs = observations(policy.game, policy.team)
    follows = torch.ones(obs.shape[:2], dtype=torch.bool)
    follows[0, 1] = False
    inputs = actor.transform.to_inputs(torch.tensor(obs))
    inputs = torch.cat([inputs, torch.zeros(*obs.shape[:3], actor.state_size)], dim=-1)
    wanted = actor.to_action(actor.squash(actor.unroll(inputs, follows)), inputs).detach().numpy()
    last = obs.shape[2] - 1
    team, robot = Controller(policy, 5, range(last + 1)), Controller(policy, 5, [last])
    for now, expected, goes_on in zip(obs, wanted, follows.numpy(), strict=True):
        assert team.act(now) == pytest.approx(expected, abs=1e-4)
        assert robot.act(now[:, last:]) == pytest.approx(expected[:, last:], abs=1e-4)
        assert policy.act(now) == pytest.approx(expected, abs=1e-4)
        for player in (team, robot, policy):
            player.reset(~goes_on)
    raw, state = (
        actor(inputs[0]).detach(),
        np.zeros((actor.copies, 5 * (last + 1) // actor.copies, actor.state_size), "f4"),
    )
    assert raw.std() > 0.05
    if actor.space.choices and actor.architecture != "custom":  # the scores too, and not only the best
        seen = actor.by_copy(inputs[0])[0].numpy()[
            ..., [policy.inputs.index(name) for name in policy.network.reads]
        ]
        assert policy.network.forward(seen, state)[0].ravel() == pytest.approx(
            raw.ravel(), rel=1e-3, abs=1e-4
        )
    assert export.check(policy, export.to_onnx(policy)) <= export.TOLERANCE


def test_the_gru_is_torchs_own(learner_of):
    actor, cell = learner_of("tag", actor="gru", memory=6, scrambled=True).actor, torch.nn.GRUCell(64, 6)
    for name, stack in (("ih", actor.gates), ("hh", actor.recurrent)):
        getattr(cell, f"weight_{name}").data, getattr(cell, f"bias_{name}").data = (
            stack.weight_0[0].T,
            stack.bias_0[0, 0],
        )
    inputs, state = torch.randn(1, 4, actor.size), torch.randn(1, 4, 6)
    assert torch.allclose(
        actor.network(inputs, state)[1][0], cell(actor.encoder(inputs).relu()[0], state[0]), atol=1e-6
    )


def test_a_robot_keeps_its_memory_when_new_weights_arrive(learner_of):
    policy = learner_of("pursuit", actor="gru", scrambled=True).policy()
    game = policy.game.replace(decision_ticks=1)
    policy, tracks = (
        policy.fitted(game, "pursuer", any_scale=True),
        dict(zip(game.body_names, game.bodies(), strict=True)),
    )
    steady, swapped = Pilot(game, 0, policy), Pilot(game, 0, policy)
    first = [pilot.step(tracks)[1].action for pilot in (steady, swapped)]
    swapped.swap(policy)
    assert (
        steady.step(tracks)[1].action.tolist() == swapped.step(tracks)[1].action.tolist() != first[0].tolist()
    )


@pytest.mark.parametrize("fields", ["pursuers=1 obstacles=0", "pursuers=2", "pursuers=8 evaders=2"])
def test_one_attention_policy_fits_any_number_of_bodies(learner_of, fields):
    game = pe_core.load_game("tag-wide", fields.split())
    policy = learner_of("tag-wide", actor="attention", scrambled=True).policy().fitted(game, "pursuer")
    assert export.check(policy, export.to_onnx(policy)) <= export.TOLERANCE
    obs, names = observations(game, "pursuer")[0], game.layout("pursuer").names
    if game.pursuers == 8:
        swap = {"teammate_0": "teammate_6", "teammate_6": "teammate_0"}
        order = [names.index(swap.get(name[:10], name[:10]) + name[10:]) for name in names]
        assert policy.act(obs[..., order]) == pytest.approx(policy.act(obs), abs=1e-5)
        moved = obs + np.array([name.startswith("teammate_6") for name in names], np.float32)
        assert policy.act(moved) != pytest.approx(policy.act(obs), abs=1e-3)


@pytest.mark.parametrize(
    ("game", "actor"), [("Wider", None), ("Wider", "gru"), ("Wider", "attention"), ("WiderChase", None)]
)
def test_a_game_with_more_features_plays_and_starts_from_its_parents_policy(
    learner_of, tmp_path, game, actor
):
    wider, source = pe_core.load_game(f"mine:{game}"), "learned"
    if actor:
        learner_of("pursuit", actor=actor, scrambled=True).policy().save(
            source := tmp_path / "first.safetensors"
        )
    parent = pe_core.load_policy(source if actor else wider.rules)
    played = pe_core.load_player(wider, "pursuer", str(source))
    started = learner_of(wider.name, INIT=str(source)).policy()
    names = wider.layout("pursuer").names
    assert "luck" in started.inputs
    for obs in observations(wider, "pursuer"):
        expected = parent.act(obs[..., [names.index(name) for name in parent.game.layout("pursuer").names]])
        assert played.act(obs) == pytest.approx(expected, abs=1e-5)
        assert started.act(obs) == pytest.approx(expected, abs=1e-5)
    assert ladder(wider, "evader") == ladder(parent.game, "evader")
    with pytest.raises(PeError, match=r"lacks .*luck"):
        started.fitted(parent.game, "pursuer")


@pytest.mark.parametrize(
    ("algo", "actor"), [("mappo", "gru"), ("mappo", "attention"), ("matd3", "gru"), ("mappo", "mine:Plain")]
)
def test_each_actor_learns_from_random_weights(plan_of, tmp_path, algo, actor):
    pace = {"rollout_steps": 2048} if algo == "mappo" else {"batch": 128, "memory": 8}
    untaught = {
        "imitation_steps": 0,
        "critic_lead": 0,
        "envs": 64,
        "review_episodes": 100,
        "critic_hidden": [64, 64],
    }
    plan = plan_of("tag-wide", algo, actor=actor, OPPONENT="random", **untaught, **pace)
    train(plan, Budget(steps=60_000 if algo == "mappo" else 30_000), tmp_path, quiet=True)
    first, *_, last = read_curves(tmp_path)
    assert first["validation/random"] < 0.3 < 0.6 < last["validation/random"]
    if algo == "mappo":
        assert last["loss/noise"] != pytest.approx(plan.settings.exploration, rel=1e-3)
        assert last["loss/entropy"] == pytest.approx(
            np.log(2 * np.pi * np.e * last["loss/noise"] ** 2), abs=1e-4
        )
        assert 0 < last["loss/approx_kl"] < 0.1
        assert 0 <= last["loss/clip_fraction"] < 0.5


def test_the_masac_example_learns_from_random_weights(plan_of, tmp_path, monkeypatch):
    examples = Path(__file__).parents[2] / "examples"
    monkeypatch.syspath_prepend(examples)
    assert len((examples / "masac.py").read_text().splitlines()) < 120
    small = {"envs": 64, "batch": 128, "critic_hidden": [64, 64], "review_episodes": 200}
    plan = plan_of("tag", "masac:Masac", OPPONENT="potential", **small)
    train(plan, Budget(steps=30_000), tmp_path, quiet=True)
    first, *_, last = read_curves(tmp_path)
    assert plan.settings.imitation_steps == 0
    assert first["validation/potential"] < 0.5 < 0.8 < last["validation/potential"]


def test_a_users_actor_plays_with_neither_torch_nor_its_module_and_trains_on(learner_of, tmp_path):
    policy, file = (
        learner_of("tag", actor="mine:Recurrent", scrambled=True).policy(),
        tmp_path / "a.safetensors",
    )
    policy.save(file)
    code = f"""
import sys, numpy, pe_core
print(pe_core.load_policy({str(file)!r}).act(numpy.ones((1, 3, 20))).sum(), "torch" in sys.modules)"""
    total, has_torch = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    expected = policy.act(np.ones((1, 3, 20))).sum()
    assert (float(total), has_torch) == (pytest.approx(expected), "False")
    again = learner_of("tag", actor="mine:Recurrent", INIT=str(file)).policy()
    assert again.act(np.ones((1, 3, 20))).sum() == pytest.approx(expected)
    with pytest.raises(PeError, match=r"algo\.actor=module:Class"):
        learner_of("tag", INIT=str(file))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Narrow", r"must give \(batch, 2\)"), ("Noisy", "other outputs"), ("Wider", "Module")],
)
def test_a_mistake_in_a_users_actor_shows_before_training(learner_of, name, cause):
    with pytest.raises(PeError, match=cause):
        learner_of("tag", actor=f"mine:{name}")


def test_the_onnx_file_has_its_state_and_says_what_it_fits(learner_of, tmp_path):
    policy, out = learner_of("pursuit", actor="gru", scrambled=True).policy(), tmp_path / "team.onnx"
    policy.save(tmp_path / "team.safetensors")
    result = CliRunner().invoke(cli, ["export", str(tmp_path / "team.safetensors"), f"--out={out}", "--json"])
    assert json.loads(result.stdout)["bytes"] == out.stat().st_size
    session, features = onnxruntime.InferenceSession(out), policy.game.features["pursuer"]
    assert {end.name: end.shape for end in (*session.get_inputs(), *session.get_outputs())} == {
        name: ["envs", "agents", size]
        for name, size in (("observation", features), ("state", 64), ("action", 2), ("next_state", 64))
    }
    assert json.loads(session.get_modelmeta().custom_metadata_map["pe"])["control_period_s"] == 0.5
    wider = pe_core.load_game("mine:Wider")
    ours, played = (
        policy.fitted(wider, "pursuer"),
        Controller(pe_core.load_player(wider, "pursuer", str(out)), 5, range(3)),
    )
    for obs in observations(wider, "pursuer"):
        assert played.act(obs) == pytest.approx(ours.act(obs), abs=1e-4)


def test_a_model_that_acts_otherwise_is_refused(learner_of):
    one, other = (learner_of("tag", scrambled=scrambled).policy() for scrambled in (True, False))
    with pytest.raises(PeError, match="differ from the policy's"):
        export.check(one, export.to_onnx(other))
