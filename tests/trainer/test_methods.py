"""Each paper's mechanism, against a value worked out on paper."""

import numpy as np
import pytest
import torch

from pe_core import PeError
from pe_core.policies.fuzzy import blend, firing_strengths
from pe_core.policies.policy import Policy
from pe_trainer.algorithms.learner import Feedback
from pe_trainer.algorithms.role_ppo import pendulum
from pe_trainer.runs.collector import Collector
from pe_trainer.runs.plan import TOPICS, make_plan
from pe_trainer.storage.replay import Proportion

NO = np.array([False])


def make_constant(network, outputs):
    weight, bias = network.layers[-1]
    with torch.no_grad():
        weight.zero_()
        bias[:, 0] = torch.tensor(outputs, dtype=torch.float32).view(len(bias), -1)


def flat(network):
    return torch.cat([tensor.detach().flatten(1) for tensor in network.parameters()], dim=1)


def test_the_target_is_the_mean_of_three_critics_and_the_actor_follows_any(learner_of):
    p3c = learner_of("shadow", "p3c-maddpg", "published").algorithm
    values = [1, 2, 3, 4, 2, 3, 10, 5, 0]  # three critics of three agents
    make_constant(p3c.target_critic.net, values)
    make_constant(p3c.critic.net, values)
    batch = p3c.batch(torch.zeros(1, p3c.replay.rows.shape[1]))
    paid = batch._replace(reward=torch.ones(1, 3), discount=torch.tensor([[0.5]]))
    assert p3c.target(paid)[:, 0].tolist() == [3.5, 2.5, 2.0]
    p3c.critic_optimiser.slow_to(0.0)
    followed = {round(-p3c.update(batch)["actor_loss"].item(), 1) for _ in range(40)}
    assert followed == {2, 3, 5}  # each critic's mean over the agents


def test_each_agent_draws_in_proportion_to_its_own_errors():
    priorities = Proportion(2, alpha=0.5, beta=1.0, lists=2)
    priorities.add(np.arange(2), 2)
    priorities.update(np.array([0, 1, 0, 1]), np.square([[0.99, 8.99, 7, 7], [7, 7, 15.99, 0.99]]))
    places, weights = priorities.draw(1000, np.random.default_rng(0))
    assert (places[:1000].mean(), places[1000:].mean()) == pytest.approx((3 / 4, 1 / 5), abs=2e-3)
    assert weights[0, :1000] / 2 == pytest.approx(np.where(places[:1000], 1 / 3, 1))
    assert weights[1, 1000:] / 2 == pytest.approx(np.where(places[1000:], 1, 1 / 4))
    assert not weights[0, 1000:].any()


def test_firing_strengths_and_the_blend():
    strengths = firing_strengths(np.array([[0.5, -0.5], [3.0, 0.0]]), spans=(2, 1))
    assert strengths.tolist() == [[0, 0, 0, 0.375, 0.375, 0, 0.125, 0.125, 0], [0, 0, 0, 0, 0, 0, 0, 1, 0]]
    picks = np.array([0, 0, 0, 4, 2, 0, 3, 0, 0])  # of -1, -0.5, 0, 0.5 and 1
    assert blend(strengths, picks, 5).tolist() == [[0.375 + 0.0625 - 0.125], [-1]]


@pytest.mark.parametrize(("algo", "first"), [("fuzzy-q", 0.3), ("fuzzy-q-lambda", 0.3 + 0.6 * 0.9 * 0.7)])
def test_a_table_learns_by_the_q_step_and_a_trace_reaches_back(learner_of, algo, first):
    learner = learner_of("chase", algo, "published")
    states = np.array([[0, 0], [1, 0], [-1, 0]], np.float32)[:, None, None]  # rules 4, 7 and 1 fire alone
    for step, reward in enumerate([1.0, 2.0]):
        learner.watch(states[step], learner.algorithm.act(torch.tensor(states[step]))[0])
        learner.learn(Feedback(np.float32([[[reward, 0]]]), states[step + 1], NO, NO), 0)
    assert learner.algorithm.table.sum(1) == pytest.approx([0, 0, 0, 0, first, 0, 0, 0.6, 0])


def test_a_dueling_network_takes_the_mean_advantage_away_and_its_policy_agrees(learner_of):
    learner = learner_of("chase", "fuzzy-dqn", "published", levels=3)
    dqn, obs = learner.algorithm, np.random.default_rng(0).normal(size=(9, 2)).astype(np.float32)
    blended = blend(firing_strengths(obs, (0.125, 2)), dqn.values_by_rule(obs).argmax(-1), 3)
    assert Policy.from_bytes(learner.policy().to_bytes()).act(obs[:, None])[:, 0] == pytest.approx(blended)
    make_constant(dqn.actor.net, [[5, 1, 2, 6]] * 9)
    assert dqn.values_by_rule(obs)[0, 0].tolist() == [3, 4, 8]


@pytest.mark.parametrize(("settings", "target"), [({}, 10.0), ({"bootstrap": False}, 1.0)])
def test_chase_bootstraps_through_a_capture(learner_of, settings, target):
    learner, obs = learner_of("chase", "fuzzy-q", "published", **settings), np.zeros((1, 1, 2), np.float32)
    learner.algorithm.table[:] = 10.0
    learner.watch(obs, obs[..., :1])
    frame = learner.frame(Feedback(np.float32([[[1, 0]]]), obs, ~NO, ~NO))
    assert learner.algorithm.target(frame) == pytest.approx([target])


def test_guided_dqn_stores_the_three_step_return_and_values_its_own_pick_by_the_target_network(learner_of):
    learner = learner_of("formation", "guided-dqn", "published", gamma=0.5)
    dqn, obs = learner.algorithm, np.zeros((1, 4, learner.actor.size), np.float32)
    for reward in (1, 2, 4):
        learner.watch(obs, np.full((1, 4, 1), 6))
        learner.learn(Feedback(np.tile(np.float32([0, 0, reward, 0]), (1, 4, 1)), obs, NO, NO), 0)
    make_constant(dqn.actor.net, [[0, 0, 1, 0, 0, 0, 0, 0]] * 4)
    make_constant(dqn.target_actor.net, [[0, 0, 16, 80, 0, 0, 0, 0]] * 4)
    batch = dqn.batch(dqn.replay.take(np.arange(1)))
    assert batch.outputs.argmax(-1).tolist() == [[6] * 4]
    assert dqn.target(batch).tolist() == [[1 + 1 + 1 + 16 / 8] * 4]


@pytest.mark.parametrize(("special_q", "move"), [(0.1, 1), (-0.1, 0)])
def test_the_guide_seeks_a_special_move_until_its_value_is_negative(learner_of, special_q, move):
    actor = learner_of("formation", "guided-dqn", "published").actor
    make_constant(actor.net, [[0.2, special_q, 0, 0, 0, 0, 0, 0]] * 4)
    make_constant(actor.guide, [[0, -1.5, 0, 0, 0, 0, 0, 0]] * 4)  # 0.1 e is 0.27
    policy, obs = Policy.from_bytes(actor.policy().to_bytes()), np.zeros((1, 4, actor.size))
    assert policy.act(obs).ravel().tolist() == [move] * 4
    assert policy.act(obs[:, :1], member=3).item() == move


def test_the_guide_leaves_ordinary_moves_to_q_and_fades(learner_of):
    dqn = learner_of("formation", "guided-dqn", "published", guide_until=0.5).algorithm
    make_constant(dqn.actor.net, [[0.2, 0.19, 0.1, 0, 0, 0, 0, 0]] * 4)
    make_constant(dqn.actor.guide, [[0, 0.4, -1.5, 0, 0, 0, 0, 0]] * 4)
    dqn.actor_optimiser.slow_to(0.0)
    for progress, factor in ((0.0, np.e), (0.25, np.e**0.5), (0.6, 1.0)):
        dqn.progress = progress
        dqn.update(dqn.batch(torch.zeros(1, dqn.replay.rows.shape[1])))
        scores = dqn.actor(torch.zeros(1, 4, dqn.actor.size))[0, 0, :3]
        assert scores.tolist() == pytest.approx([0.2, 0.19, 0.1 * factor])


def test_the_pendulum_swings_in_opposite_phase_and_dies_away():
    def targets(iteration, progress):
        return pendulum(0.02, 0.5, 8, iteration, progress, roles=2)

    assert targets(0, 0.0) == pytest.approx([0.02, 0.02])
    assert targets(2, 0.0) == pytest.approx([0.03, 0.01])
    assert targets(6, 0.5) == pytest.approx([0.015, 0.025])
    assert targets(2, 1.0) == pytest.approx([0.02, 0.02])


def test_the_role_head_is_frozen_in_stage_one_and_a_role_keeps_one_policy(plan_of, learner_of):
    run = "escort", "balanced-ppo", "published"
    small = {"envs": 8, "rollout_steps": 32, "hidden": [8], "critic_hidden": [8]}
    learner, collector = learner_of(*run, **small), Collector(plan_of(*run, **small))
    ppo = learner.algorithm

    def moves(progress):
        before = flat(ppo.common), flat(ppo.critic)
        for _ in range(4):
            learner.learn(collector.collect(learner, progress)[0], progress)
        return [
            not torch.equal(old, flat(new)) for old, new in zip(before, (ppo.common, ppo.critic), strict=True)
        ]

    terms = torch.tensor([1.0, 2, 4, 8, 16, 32]).expand(1, 5, -1)
    assert ppo.rewards(terms)[0, 0] == 7
    assert [moves(0.0), moves(0.5), moves(0.6)] == [[True, False], [True, False], [True, True]]
    assert ppo.rewards(terms)[0, 0] == 63
    actors = flat(ppo.actor)
    assert [torch.allclose(actors[k], actors[k + 1], atol=1e-5) for k in range(4)] == [
        True,
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("game", "algo", "given", "last"),
    [
        ("tag", "guided-dqn", {}, "balanced-ppo"),
        ("formation", "fuzzy-q", {}, "guided-dqn"),
        ("chase", "double-dqn", {}, "fuzzy-ga"),
        ("chase", "fuzzy-dqn", {"source": TOPICS}, "balanced-ppo"),
    ],
)
def test_an_algorithm_that_does_not_fit_gets_the_list_of_those_that_do(game, algo, given, last):
    with pytest.raises(PeError, match=rf"These can: ddpg, .*{last}\.$"):
        make_plan(game, algo=algo, **given)


@pytest.mark.parametrize("preset", ["tuned", "published"])
@pytest.mark.parametrize("game", ["shadow", "chase"])
def test_either_team_has_opponents_to_train_against(game, preset):
    pools = [Collector(make_plan(game, preset=preset, team=team)).league for team in ("pursuer", "evader")]
    assert [pool.team for pool in pools] == ["evader", "pursuer"]
