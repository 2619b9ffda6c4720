import math

import numpy as np
import pytest
import torch

import pe_core
from pe_trainer.algorithms.adam import Adam
from pe_trainer.algorithms.learner import Feedback
from pe_trainer.algorithms.off_policy import Batch
from pe_trainer.runs.collector import Collector
from pe_trainer.storage.replay import Ranking, Replay, SumTree
from pe_trainer.storage.returns import Frame, Rollout, advantages, n_step


def frames():
    """Decisions paid 1, 2 and 4, discounted by 0.5. The second goes on, terminates, or times out."""
    discounts = torch.tensor([[0.5] * 3, [0.5, 0, 0.5], [0.5] * 3])
    follows, one = torch.tensor([[1, 1, 1], [1, 0, 0], [1, 1, 1]]).bool(), torch.ones(3, 1, 1)
    rollout = Rollout(torch.device("cpu"))
    rollout += [
        Frame(k * one, one, 2**k * one[:, 0], (k + 1) * one, discounts[k], follows[k]) for k in range(3)
    ]
    return rollout


def test_n_step_stops_at_an_end_and_bootstraps_through_a_time_limit():
    joined = n_step(frames())
    assert joined.reward[:, 0].tolist() == [3, 2, 2]
    assert joined.discount.tolist() == [0.125, 0, 0.25]
    assert joined.next_inputs.flatten().tolist() == [3, 2, 2]


def test_advantages():
    rollout, value = frames().stacked(), torch.full((3, 3, 1), 2.0)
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
        replay.add(torch.tensor([[float(value)]]))
    assert sorted(replay.take(np.arange(len(replay))).flatten().tolist()) == [2, 3, 4]


@pytest.mark.parametrize("limit", [None, 0.1])
def test_adam_moves_as_torchs_own_does(limit):
    ours, theirs = (torch.nn.Parameter(torch.arange(6.0).view(1, 2, 3)) for _ in range(2))
    adam, reference = Adam([ours], 0.1, limit), torch.optim.Adam([theirs], 0.1)
    for scale in (1.0, 30.0, 1e-4, 2.0):
        adam.minimise(scale * ours.sin().sum())
        reference.zero_grad()
        (scale * theirs.sin().sum()).backward()
        torch.nn.utils.clip_grad_norm_(theirs, limit or math.inf)
        reference.step()
    assert torch.allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(("algo", "rewards"), [("deper-matd3", [2, 5, 4]), ("per-matd3", [1, 1, 1])])
def test_individual_penalties_are_decoupled_or_shared(learner_of, algo, rewards):
    terms = torch.tensor([[[6.0, -1, -1, -2], [6, -1, 0, 0], [6, -1, 0, -1]]])
    assert learner_of("tag", algo, "published").algorithm.rewards(terms).tolist() == [rewards]


def test_the_target_takes_the_smaller_critic(learner_of):
    matd3 = learner_of("tag", "matd3", "published").algorithm
    weight, bias = matd3.target_critic.net.layers[-1]
    with torch.no_grad():
        weight.zero_()
        bias[:, 0, 0] = torch.tensor([1.0, 5.0, 3.0, 2.0, 4.0, 6.0])  # both critics of three agents
    batch = Batch(None, None, torch.ones(1, 3), torch.zeros(1, 3, matd3.width), torch.tensor([[0.5]]))
    assert matd3.target(batch)[:, 0].tolist() == [1.5, 3.0, 2.5]


@pytest.mark.parametrize(("algo", "sees_teammates"), [("ddpg", False), ("maddpg", True)])
def test_only_centralised_critics_see_teammates(learner_of, algo, sees_teammates):
    team = learner_of("tag", algo, "published").algorithm
    seen = torch.ones(1, 3, team.width + 2)
    before = team.critic(seen)[0, 0]
    seen[0, 1, -2:] = 0.0
    assert torch.equal(team.critic(seen)[0, 0], before) != sees_teammates


def test_a_pooled_critic_minds_neither_the_order_nor_the_number_of_agents(learner_of):
    three, five = (learner_of(f"pursuit pursuers={n}", "matd3", critic="pooled").algorithm for n in (3, 5))
    five.critic.load_state_dict(three.critic.state_dict())
    seen = torch.randn(4, 3, three.width + 2)
    values = three.critic(seen)
    assert torch.allclose(five.critic(seen.flip(1).repeat(1, 2, 1)), values, atol=1e-6)
    assert not torch.allclose(three.critic(seen[:, :2]), values, atol=1e-6)


def test_the_true_state_reaches_a_privileged_critic_and_never_the_actor(plan_of, learner_of):
    game, settings = "pursuit sensing_range=0.9", {"privileged": True, "actor": "gru", "envs": 8}
    learner = learner_of(game, **settings, scrambled=True)
    frame = learner.frame(Collector(plan_of(game, **settings)).collect(learner, 0.0)[0])
    actor, seen = learner.actor, learner.actor.input_names.index("opponent_0.present")
    assert frame.inputs[..., seen - actor.size].mean() == 1 > frame.inputs[..., seen].mean()
    blind = frame.inputs.clone()
    blind[..., -actor.size :] = 0.0
    assert torch.equal(actor(blind), actor(frame.inputs))
    assert not torch.equal(learner.algorithm.critic(blind), learner.algorithm.critic(frame.inputs))


def test_the_expert_acts_on_the_true_state_and_the_actor_learns_to_follow(plan_of, learner_of):
    game, settings = (
        "pursuit sensing_range=1.5",
        {"envs": 32, "rollout_steps": 256, "batch": 64, "actor": "gru"},
    )
    learner, collector = learner_of(game, **settings), Collector(plan_of(game, **settings))
    actor, expert = learner.actor, learner.algorithm.expert
    feedback, _ = collector.collect(learner, 0.0)
    inputs = learner.frame(feedback).next_inputs
    shown = expert(inputs)
    assert shown.numpy() == pytest.approx(
        pe_core.load_policy("pursuit").act(feedback.next_obs[:, 1]), abs=1e-4
    )
    before = (actor.squash(actor(inputs)) - shown).square().mean()
    for _ in range(160):
        learner.learn(collector.collect(learner, 0.0)[0], 0.0)
    assert (actor.squash(actor(inputs)) - shown).square().mean() < 0.75 * before


@pytest.mark.parametrize(
    ("given", "cause"), [({"expert": "pure"}, "no memory"), ({"lens": "none"}, "lens=sight")]
)
def test_an_expert_that_cannot_be_followed_is_refused(learner_of, given, cause):
    with pytest.raises(pe_core.PeError, match=cause):
        learner_of("tag", **{"expert": "learned", "privileged": True} | given)


@pytest.mark.parametrize("game", ["tag", "formation"])
def test_ppo_keeps_the_log_probability_of_what_it_played(plan_of, learner_of, game):
    settings = {"imitation_steps": 0, "envs": 8, "exploration": 0.4}
    learner = learner_of(game, "mappo", **settings, scrambled=True)
    frame = learner.frame(Collector(plan_of(game, "mappo", **settings)).collect(learner, 0.0)[0])
    raw = learner.actor(frame.inputs)
    if game == "tag":
        expected = torch.distributions.Normal(learner.actor.squash(raw), 0.4).log_prob(frame.outputs).sum(-1)
    else:
        expected = torch.distributions.OneHotCategorical(logits=raw / 0.4).log_prob(frame.outputs)
    assert torch.allclose(frame.log_prob, expected, atol=1e-4)


def test_an_action_from_elsewhere_gets_the_log_probability_of_the_weights_that_each_robot_had(learner_of):
    learner = learner_of("tag", "mappo", imitation_steps=0)
    old, obs = (
        learner_of("tag", "mappo", scrambled=True).actor,
        np.random.default_rng(0).random((1, 3, 20), "f4"),
    )
    action, no = old.policy().act(obs), np.array([False])
    feedback = Feedback(np.zeros((1, 3, 4), "f4"), obs, no, no)
    learner.watch(obs, action, [(old, 0.1), (old, 0.2), (learner.actor, 0.1)])
    learner.learn(feedback, 0.0)
    first, second, third = learner.algorithm.rollout[0].log_prob[0].tolist()
    assert (first, second) == pytest.approx([-math.log(math.tau * s * s) for s in (0.1, 0.2)], abs=1e-4)
    apart = np.square(action - learner.policy().act(obs))[0, 2].sum()
    assert apart > 1e-3
    assert third == pytest.approx(first - apart / (2 * 0.1**2), abs=1e-3)
    learner.watch(obs, action)
    learner.learn(feedback, 0.0)
    assert [frame.follows.item() for frame in learner.algorithm.rollout] == [False]
