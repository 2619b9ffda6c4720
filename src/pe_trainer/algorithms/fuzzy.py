"""Three ways to learn fuzzy rules. The rules are so few that their tables are quicker in NumPy."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pe_core.policies.fuzzy import blend, firing_strengths
from pe_core.state import Array
from pe_trainer.algorithms.base import Algorithm
from pe_trainer.algorithms.settings import FuzzySettings
from pe_trainer.models import fuzzy
from pe_trainer.models.base import Blueprint
from pe_trainer.storage.returns import Frame


class Fuzzy(Algorithm):
    """One robot's rules, each with a table of values. `learn` must follow each `act`."""

    settings: FuzzySettings
    actor: fuzzy.Fuzzy

    def blueprint(self) -> Blueprint:
        return replace(super().blueprint(), rules=self.settings.rules, levels=self.settings.levels)

    def build(self) -> None:
        self._views = self.actor.spans.numpy(), self.actor.net.layers[-1][1].detach().numpy()[:, 0]
        self.picks = np.zeros((self.settings.envs, len(self.table)), int)

    @property
    def table(self) -> Array:
        """(rules, levels): a view of the actor's last biases."""
        return self._views[1]

    def act(self, inputs: Tensor) -> tuple[Tensor, None, None]:
        """The blend of the rules' picks, which are kept for `learn`."""
        seen = inputs.numpy()[:, 0]
        self.picks = self.pick(seen)
        action = blend(self._strengths(seen), self.picks, self.settings.levels)
        return torch.from_numpy(action[:, None]), None, None

    def _strengths(self, inputs: Array) -> Array:
        return firing_strengths(inputs, self._views[0])

    def values_by_rule(self, inputs: Array) -> Array:
        """(envs, rules, levels)."""
        return self.table[None].repeat(len(inputs), 0)

    def pick(self, inputs: Array) -> Array:
        """(envs, rules): each rule is epsilon-greedy by itself, and breaks ties at random."""
        values = self.values_by_rule(inputs)
        lots = self.random.random(values.shape)
        explores = self.random.random((*values.shape[:2], 1)) < self.settings.epsilon
        return (lots * (explores | (values == values.max(-1, keepdims=True)))).argmax(-1)

    def shares(self, frame: Frame) -> Array:
        """(envs, rules, levels): each rule's firing strength, at its pick."""
        picked = np.eye(self.settings.levels, dtype=np.float32)[self.picks]
        return self._strengths(frame.inputs.numpy()[:, 0])[..., None] * picked

    def target(self, frame: Frame) -> Array:
        """(envs,): r + discount * the rules' best values, weighted by their next firing strengths."""
        after = frame.next_inputs.numpy()[:, 0]
        best = (self._strengths(after) * self.values_by_rule(after).max(-1)).sum(-1)
        return frame.reward.numpy()[:, 0] + frame.discount.numpy() * best


class FuzzyQ(Fuzzy):
    """Tabular Q-learning, with eligibility traces if they do not decay at once."""

    traces: Array | float = 0.0

    def learn(self, frame: Frame) -> dict[str, Tensor]:
        settings, shares, table = self.settings, self.shares(frame), self.table
        error = self.target(frame) - (shares * table).sum((1, 2))
        traces = np.minimum(shares + settings.gamma * settings.trace * self.traces, 1.0)
        table += settings.q_step * (error[:, None, None] * traces).mean(0)
        self.traces = traces * frame.follows.numpy()[:, None, None]
        self.updates += 1
        return {"critic_loss": error @ error / len(error)}


class FuzzyDqn(Fuzzy):
    """A dueling network for each rule, all trained by the one TD error."""

    def build(self) -> None:
        super().build()
        self.actor_optimiser = self.optimiser(self.actor.net, self.settings.actor_lr)

    @torch.no_grad()
    def values_by_rule(self, inputs: Array) -> Array:
        return self.actor.values(torch.from_numpy(inputs)).numpy()

    def learn(self, frame: Frame) -> dict[str, Tensor]:
        q = (torch.from_numpy(self.shares(frame)) * self.actor.values(frame.inputs[:, 0])).sum((1, 2))
        wanted = q.detach().lerp(torch.from_numpy(self.target(frame)).float(), self.settings.q_step)
        self.updates += 1
        return {"critic_loss": self.actor_optimiser.minimise((q - wanted).square().mean())}


class FuzzyGa(Fuzzy):
    """A genetic algorithm on the rules' picks. Each environment tries one child for an episode.

    Fitness is the return for each step, since a plain sum would pay for putting the end off.
    """

    def build(self) -> None:
        super().build()
        self.picks = self.random.integers(self.settings.levels, size=self.picks.shape)
        self.totals = np.zeros((self.settings.envs, 2))
        """Each child's return and steps so far."""
        self.genes, self.fitness = self.picks[:0], np.zeros(0)

    def pick(self, inputs: Array) -> Array:
        return self.picks[: len(inputs)]

    def learn(self, frame: Frame) -> dict[str, Tensor]:
        size, reward = self.settings.population, frame.reward.numpy()
        self.totals[: len(reward)] += np.c_[reward, np.ones(len(reward))]
        for env in np.flatnonzero(~frame.follows.numpy()):  # the child replaces the oldest, so no luck lasts
            self.genes = np.vstack([self.genes, self.picks[env]])[-size:]
            self.fitness = np.append(self.fitness, np.divide(*self.totals[env]))[-size:]
            self.picks[env], self.totals[env] = self._child(), 0.0
            self.table[:] = np.eye(self.settings.levels)[self.genes[self.fitness.argmax()]]
            self.updates += 1
        return {}

    def _child(self) -> Array:
        """Random until the population is full; then two tournaments' winners, crossed and mutated."""
        rules = self.picks.shape[1]
        fresh = self.random.integers(self.settings.levels, size=rules)
        if len(self.genes) < self.settings.population:
            return fresh
        mother, father = (
            max(three, key=self.fitness.__getitem__) for three in self.random.choice(len(self.genes), (2, 3))
        )
        child = np.where(self.random.random(rules) < 0.5, self.genes[mother], self.genes[father])
        return np.where(self.random.random(rules) < self.settings.mutation, fresh, child)
