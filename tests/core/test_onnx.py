"""ONNX files as players: our own exports, and models shaped as other exporters write them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from pe_core import PeError, evaluate, load_game, load_player, load_policy
from pe_core.policies.actor import Controller

RELEASED = Path(__file__).parents[1] / "fixtures/export_v1.onnx"
"""`pe export chase`, by release 0.1."""
TAG = load_game("tag")
FEATURES = TAG.features["pursuer"]
DICE = np.random.default_rng(0)
WEIGHTS = DICE.normal(size=(FEATURES, 2)).astype("f4")
OBS = DICE.normal(size=(5, 3, FEATURES)).astype("f4")


@pytest.fixture
def model(tmp_path):
    """Writes a model from its graph in ONNX's text form, and returns its path."""

    def write(graph, metadata=None, **constants):
        made = onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["" : 13]> policy {graph}')
        made.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
        helper.set_model_props(made, metadata or {})
        onnx.save(made, tmp_path / "model.onnx")
        return str(tmp_path / "model.onnx")

    return write


def linear(axes, features=FEATURES, kind="float"):
    return f"({kind}[{axes}{features}] x) => ({kind}[{axes}n] y) {{ y = MatMul(x, w) }}"


def together_and_alone(player, obs):
    """As the batched simulator asks a team, and as each robot's node asks."""
    alone = [Controller(player, len(obs), [k]).act(obs[:, k : k + 1]) for k in range(obs.shape[1])]
    return Controller(player, len(obs), range(obs.shape[1])).act(obs), np.concatenate(alone, 1)


def test_a_released_export_plays_as_its_policy_does():
    game, obs = load_game("chase"), DICE.uniform(-1, 1, (50, 1, 2))
    assert load_policy(RELEASED).act(obs) == pytest.approx(load_policy("chase").act(obs), abs=1e-4)
    ours, theirs = (evaluate(game, policy, "flee", episodes=20) for policy in (None, str(RELEASED)))
    assert theirs["success_rate"] == ours["success_rate"] > 0.5


def test_our_metadata_is_checked_where_the_shape_would_fit():
    with pytest.raises(PeError, match=r"does not fit.*steering up to"):
        load_player(load_game("chase", ["pursuer_steering=0.7"]), "pursuer", str(RELEASED))
    with pytest.raises(PeError, match="plays the team 'pursuer'"):
        load_policy(RELEASED, "evader")


@pytest.mark.parametrize("axes", ["", "b,", "1,", "3,", "4,", "b,a,", "b,1,", "1,1,", "b,3,", "1,3,", "2,3,"])
@pytest.mark.parametrize("kind", ["float", "double"])
def test_any_batch_and_agents_axes_give_the_same_actions(model, axes, kind):
    path = model(linear(axes, kind=kind), w=WEIGHTS.astype("f4" if kind == "float" else "f8"))
    for actions in together_and_alone(load_player(TAG, "pursuer", path), OBS):
        assert actions == pytest.approx(OBS @ WEIGHTS, abs=1e-4)
    assert load_policy(path).act(OBS) == pytest.approx(OBS @ WEIGHTS, abs=1e-4)


@pytest.mark.parametrize("axes", ["b,3,", "3,"])
def test_each_robot_keeps_its_place_on_a_fixed_agents_axis(model, axes):
    graph = f"(float[{axes}{FEATURES}] x) => (float[{axes}2] y) {{ h = MatMul(x, w) y = Add(h, own) }}"
    own = np.arange(6, dtype="f4").reshape(3, 2)
    for actions in together_and_alone(load_player(TAG, "pursuer", model(graph, w=WEIGHTS, own=own)), OBS):
        assert actions == pytest.approx(OBS @ WEIGHTS + own, abs=1e-4)


def test_the_action_is_found_among_other_outputs(model):
    graph = f"""(float[b,{FEATURES}] input) => (float[b,2] values, float[b,2] actions)
        {{ actions = MatMul(input, w) values = Neg(actions) }}"""
    assert load_policy(model(graph, w=WEIGHTS)).act(OBS) == pytest.approx(OBS @ WEIGHTS, abs=1e-4)


@pytest.mark.parametrize("picks", [False, True])
def test_a_discrete_game_takes_scores_or_a_choice(model, picks):
    game = load_game("formation")
    features = game.features["agent"]
    weights = DICE.normal(size=(features, game.action_space.choices)).astype("f4")
    picking = f"""(float[b,{features}] x) => (int64[b] y)
        {{ h = MatMul(x, w) y = ArgMax<axis = 1, keepdims = 0>(h) }}"""
    player = load_player(game, "agent", model(picking if picks else linear("b,", features), w=weights))
    obs = DICE.normal(size=(5, game.robots, features)).astype("f4")
    assert (player.act(obs)[..., 0] == (obs @ weights).argmax(-1)).all()


@pytest.mark.parametrize(
    ("axes", "state"), [("e,a,", "e,a,"), ("e,3,", "e,3,"), ("b,", "1,b,"), ("1,", "1,1,")]
)
def test_a_state_is_carried_and_starts_again_with_each_episode(model, axes, state):
    graph = f"""(float[{state}2] state, float[{axes}{FEATURES}] observation)
        => (float[{state}2] next_state, float[{axes}2] action)
        {{ h = MatMul(observation, w) next_state = Add(h, state)
           s = Shape(h) action = Reshape(next_state, s) }}"""
    team = Controller(load_player(TAG, "pursuer", model(graph, w=WEIGHTS)), 5, range(3))
    team.act(OBS)
    team.reset(np.arange(5) == 1)
    assert team.act(OBS) == pytest.approx(
        np.array([2, 1, 2, 2, 2])[:, None, None] * (OBS @ WEIGHTS), abs=1e-4
    )


@pytest.mark.parametrize(
    ("graph", "weights", "cause"),
    [
        (linear("b,", 7), np.ones((7, 2), "f4"), f"takes 7 features, and the game has {FEATURES}"),
        (linear("b,"), np.ones((FEATURES, 5), "f4"), "gives 5 numbers"),
        (linear("b,4,"), WEIGHTS, "for 4 robots, not 3"),
        (linear("b,c,h,"), WEIGHTS, "must take floats"),
        (linear("b,"), WEIGHTS * np.nan, "not finite"),
        (linear("b,").replace(" x)", " x, float[b,9] goal)").replace("n]", "2]"), WEIGHTS, "input 'goal'"),
        (
            linear("b,3,").replace("y = M", "m = Softmax<axis=1>(x) y = M").replace("(x, w", "(m, w"),
            WEIGHTS,
            "others'",
        ),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_the_cause(model, graph, weights, cause):
    with pytest.raises(PeError, match=cause):
        load_player(TAG, "pursuer", model(graph, w=weights))


def test_damaged_files_are_refused(model, tmp_path):
    with pytest.raises(PeError, match="damaged metadata"):
        load_policy(model(linear("b,"), {"pe": "[1"}, w=WEIGHTS))
    (tmp_path / "cut.onnx").write_bytes(RELEASED.read_bytes()[:500])
    with pytest.raises(PeError, match="not an ONNX model"):
        load_policy(tmp_path / "cut.onnx")


def test_the_runtime_is_loaded_only_for_an_onnx_file():
    script = "import sys, pe_core; pe_core.load_policy('tag'); assert 'onnxruntime' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
