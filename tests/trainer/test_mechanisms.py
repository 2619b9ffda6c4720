import numpy as np
import pytest
import torch

import pe_core
from pe_trainer.algorithms.registry import make_learner
from pe_trainer.algorithms.settings import settings_for
from pe_trainer.opponents.pool import share_out
from pe_trainer.storage.replay import Ranking, Replay, SumTree
from pe_trainer.storage.returns import Frame, advantages, n_step

TAG = pe_core.load_game("tag")


def learner(algo, preset="published", **changes):
    return make_learner(TAG, "pursuer", settings_for(algo, preset, {"bfloat16": False, **changes}), seed=0)


def frames():
    """Decisions paid 1, 2 and 4, discounted by 0.5. The second goes on, terminates, or times out."""
    discounts, follows = [[0.5] * 3, [0.5, 0, 0.5], [0.5] * 3], [[1, 1, 1], [1, 0, 0], [1, 1, 1]]
    lanes = np.ones((3, 1))
    return [
        Frame(
            k * lanes,
            lanes,
            2**k * lanes,
            (k + 1) * lanes,
            np.array(discounts[k]),
            np.array(follows[k], bool),
        )
        for k in range(3)
    ]


def test_n_step_stops_at_an_end_and_bootstraps_through_a_time_limit():
    joined = n_step(frames())
    assert joined.reward[:, 0].tolist() == [3, 2, 2]
    assert joined.discount.tolist() == [0.125, 0, 0.25]
    assert joined.next_inputs[:, 0].tolist() == [3, 2, 2]


def test_advantages():
    rollout, value = Frame(*map(np.stack, zip(*frames(), strict=True))), np.full((3, 3, 1), 2.0)
    # TD errors are 0, then 1 (or 0 on termination), then 3.
    assert advantages(rollout, value, value, 0.5)[0, :, 0].tolist() == [0.25 + 3 / 16, 0, 0.25]


def test_the_sum_tree_draws_in_proportion():
    tree, weights = SumTree(5), np.array([1.0, 0.0, 2.0, 3.0, 4.0])
    tree.set(np.arange(5), weights)
    counts = np.bincount(tree.draw(1000, np.random.default_rng(0)), minlength=5)
    assert counts == pytest.approx(100 * weights, abs=1)


def test_priority_falls_with_rank_and_weights_undo_it():
    ranking = Ranking(4, alpha=0.6, beta=0.5)
    ranking.add(np.arange(3), 3)
    ranking.update(np.arange(3), np.array([0.5, 9.0, 2.0]))
    ranking.add(np.array([3]), 4)
    places, weights = ranking.draw(10_000, np.random.default_rng(0))
    priority = np.array([4.0, 2.0, 3.0, 1.0]) ** -0.6
    assert np.bincount(places) / 10_000 == pytest.approx(priority / priority.sum(), abs=1e-3)
    assert weights == pytest.approx((priority[places] / priority.min()) ** -0.5)


def test_replay_overwrites_the_oldest():
    replay = Replay(3, 1)
    for value in range(5):
        replay.add(np.array([[value]], np.float32))
    assert sorted(replay.take(np.arange(len(replay))).flatten().tolist()) == [2, 3, 4]


@pytest.mark.parametrize(("algo", "rewards"), [("deper-matd3", [2, 5, 4]), ("per-matd3", [1, 1, 1])])
def test_individual_penalties_are_decoupled_or_shared(algo, rewards):
    terms = np.array([[[6, -1, -1, -2], [6, -1, 0, 0], [6, -1, 0, -1]]], np.float32)
    assert learner(algo).rewards(terms).tolist() == [rewards]


def test_the_target_takes_the_smaller_critic():
    matd3 = learner("matd3")
    weight, bias = matd3.parts["target_critic"].layers[-1]
    with torch.no_grad():
        weight.zero_()
        bias[:, 0, 0] = torch.tensor([1.0, 5.0, 3.0, 2.0, 4.0, 6.0])  # both critics of three agents
    target = matd3.target(torch.ones(1, 3), torch.zeros(1, 3, matd3.lens.size), torch.tensor([[0.5]]))
    assert target[:, 0].tolist() == [1.5, 3.0, 2.5]


@pytest.mark.parametrize(("algo", "sees_teammates"), [("ddpg", False), ("maddpg", True)])
def test_only_centralised_critics_see_teammates(algo, sees_teammates):
    team = learner(algo)
    inputs, actions = torch.ones(1, 3, team.lens.size), torch.zeros(1, 3, 2)
    before = team.q(team.critic, inputs, actions)[0, 0]
    actions[0, 1] = 1.0
    assert torch.equal(team.q(team.critic, inputs, actions)[0, 0], before) != sees_teammates


@pytest.mark.parametrize("preset", ["tuned", "published"])
def test_the_numpy_policy_acts_as_the_torch_actor(preset):
    team, obs = learner("matd3", preset), pe_core.make(TAG, 16).reset()["pursuer"]
    inputs, frame = team.lens.look(obs)
    outputs = team.squash(team.raw_outputs(torch.tensor(inputs))).detach().numpy()
    assert team.policy().act(obs) == pytest.approx(team.lens.to_action(outputs, frame), abs=1e-5)


def test_opponents_share_the_lanes():
    assert share_out({"a": 3, "b": 0, "c": 1}, 8) == {"a": slice(0, 6), "c": slice(6, 8)}
