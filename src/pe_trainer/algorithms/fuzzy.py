"""Fuzzy controllers: each rule picks one of a few actions, and the picks are blended by firing strength."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pe_core.policies.heads import blend, firing_strengths, networks_per_actor
from pe_core.policies.policy import Policy
from pe_core.state import Array
from pe_trainer.algorithms.learner import Experience, Learner
from pe_trainer.algorithms.settings import FuzzySettings
from pe_trainer.models.ensemble import Stack


class Memory(dict[str, Array]):
    """Named arrays that a checkpoint keeps."""

    def state_dict(self) -> dict[str, Array]:
        return dict(self)

    def load_state_dict(self, state: dict[str, Array]) -> None:
        self.update(state)


class Fuzzy(Learner):
    """One robot's rules, each with a table of values. `learn` must follow each `explore`."""

    settings: FuzzySettings

    def _draw_actor(self) -> Stack:
        actor = Stack(self.rules, (self.lens.size, self.settings.levels), self.generator)
        actor.tensors[0].data.zero_()  # a table is a network that has only its biases
        self.table = actor.tensors[1].data.numpy()[:, 0]
        return actor

    @property
    def rules(self) -> int:
        """One for each way to take a fuzzy set of each input."""
        return networks_per_actor("fuzzy", self.lens.size)

    def _build(self) -> None:
        self.memory = self.parts["memory"] = Memory()
        self._spans = self.game.layout(self.team).spans

    def policy(self, **about: Any) -> Policy:
        """Each rule picks its largest value."""
        return replace(super().policy(**about), head="fuzzy")

    def explore(self, obs: Array) -> Array:
        """The blend of the rules' picks, which are kept for `learn`."""
        picks = self.memory["picks"] = self._pick(obs[:, 0])
        return blend(firing_strengths(obs[:, 0], self._spans), picks, self.settings.levels)[:, None]

    def values_by_rule(self, inputs: Array) -> Array:
        """(lanes, rules, levels)."""
        return np.broadcast_to(self.table, (len(inputs), *self.table.shape))

    def _pick(self, inputs: Array) -> Array:
        """(lanes, rules): each rule is epsilon-greedy by itself, and breaks ties at random."""
        values = self.values_by_rule(inputs)
        lots = self.random.random(values.shape)
        explores = self.random.random((*values.shape[:2], 1)) < self.settings.epsilon
        return (lots * (explores | (values == values.max(-1, keepdims=True)))).argmax(-1)

    def shares(self, experience: Experience) -> Array:
        """(lanes, rules, levels): each rule's firing strength, at its pick."""
        picked = np.eye(self.settings.levels, dtype=np.float32)[self.memory["picks"]]
        return firing_strengths(experience.obs[:, 0], self._spans)[..., None] * picked

    def target(self, experience: Experience) -> Array:
        """(lanes,): r + discount * the rules' best values, weighted by their next firing strengths."""
        after = experience.next_obs[:, 0]
        best = (firing_strengths(after, self._spans) * self.values_by_rule(after).max(-1)).sum(-1)
        return self.rewards(experience.terms)[:, 0] + self.discounts(experience) * best


class FuzzyQ(Fuzzy):
    """Tabular Q-learning, with eligibility traces if they do not decay at once."""

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:  # noqa: ARG002
        settings, shares = self.settings, self.shares(experience)
        error = self.target(experience) - (shares * self.table).sum((1, 2))
        traces = np.minimum(shares + settings.gamma * settings.trace * self.memory.get("traces", 0.0), 1.0)
        self.table += settings.q_step * (error[:, None, None] * traces).mean(0)
        self.memory["traces"] = traces * ~experience.ended[:, None, None]
        self.updates += 1
        return {"critic_loss": torch.tensor(np.square(error).mean())}


class FuzzyDqn(Fuzzy):
    """A dueling network for each rule, all trained by the one TD error."""

    def _draw_actor(self) -> Stack:
        sizes = (self.lens.size, *self.settings.hidden, self.settings.levels + 1)
        return Stack(self.rules, sizes, self.generator)

    def policy(self, **about: Any) -> Policy:
        """The advantages alone decide the picks."""
        policy = super().policy(**about)
        weight, bias = policy.layers[-1]
        return replace(policy, layers=[*policy.layers[:-1], (weight[..., 1:], bias[..., 1:])])

    def q(self, inputs: Array) -> Tensor:
        """(lanes, rules, levels): the state's value, plus each advantage less their mean."""
        hidden = torch.tensor(inputs).expand(self.rules, -1, -1)
        for index, (weight, bias) in enumerate(self.actor.layers):
            hidden = torch.baddbmm(bias, hidden.sigmoid() if index else hidden, weight)
        value, advantage = hidden[..., :1], hidden[..., 1:]
        return (value + advantage - advantage.mean(-1, keepdim=True)).transpose(0, 1)

    @torch.no_grad()
    def values_by_rule(self, inputs: Array) -> Array:
        return self.q(inputs).numpy()

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:  # noqa: ARG002
        q = (torch.tensor(self.shares(experience)) * self.q(experience.obs[:, 0])).sum((1, 2))
        wanted = q.detach().lerp(torch.tensor(self.target(experience)).float(), self.settings.q_step)
        self.updates += 1
        return {"critic_loss": self.descend((q - wanted).square().mean(), self._actor_optimiser)}


class FuzzyGa(Fuzzy):
    """A genetic algorithm on the rules' picks. Each lane tries one child for an episode.

    Fitness is the return for each step, since a plain sum would pay for putting the end off.
    """

    def _build(self) -> None:
        super()._build()
        settings = self.settings
        self.memory.update(
            picks=self.random.integers(settings.levels, size=(settings.envs, self.rules)),
            tally=np.zeros((settings.envs, 2)),
            genes=np.zeros((0, self.rules), int),
            fitness=np.zeros(0),
        )

    def _pick(self, inputs: Array) -> Array:
        return self.memory["picks"][: len(inputs)]

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:  # noqa: ARG002
        memory, size = self.memory, self.settings.population
        memory["tally"][: len(experience.obs)] += np.c_[
            self.rewards(experience.terms), np.ones(len(experience.obs))
        ]
        for lane in np.flatnonzero(experience.ended):  # the child replaces the oldest, so no luck lasts
            memory["genes"] = np.vstack([memory["genes"], memory["picks"][lane]])[-size:]
            memory["fitness"] = np.append(memory["fitness"], np.divide(*memory["tally"][lane]))[-size:]
            memory["picks"][lane], memory["tally"][lane] = self._child(), 0.0
            self.table[:] = np.eye(self.settings.levels)[memory["genes"][memory["fitness"].argmax()]]
            self.updates += 1
        return {}

    def _child(self) -> Array:
        """Random until the population is full; then two tournaments' winners, crossed and mutated."""
        genes, fitness = self.memory["genes"], self.memory["fitness"]
        fresh = self.random.integers(self.settings.levels, size=self.rules)
        if len(genes) < self.settings.population:
            return fresh
        mother, father = (
            max(three, key=fitness.__getitem__) for three in self.random.choice(len(genes), (2, 3))
        )
        child = np.where(self.random.random(self.rules) < 0.5, genes[mother], genes[father])
        return np.where(self.random.random(self.rules) < self.settings.mutation, fresh, child)
