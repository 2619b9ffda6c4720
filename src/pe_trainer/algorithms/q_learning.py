"""The Q-learner: double DQN, and its form that a predictor of the immediate reward guides."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pe_core.policies.policy import Policy
from pe_core.state import Array
from pe_trainer.algorithms.learner import Experience
from pe_trainer.algorithms.off_policy import OffPolicy
from pe_trainer.algorithms.settings import QSettings
from pe_trainer.models.ensemble import Stack


class QLearner(OffPolicy):
    """The actor is the Q-network: each agent picks from its own values."""

    settings: QSettings

    def _build(self) -> None:
        super()._build()
        self._target = self.parts["target"] = deepcopy(self.actor)
        if self.settings.guide_updates:
            self.guide = super()._draw_actor()
            self._guide_optimiser = self.optimiser("guide", self.guide, self.settings.critic_lr)

    def _draw_actor(self) -> Stack:
        actor = super()._draw_actor()
        actor.tensors[-1].data += self.settings.first_q
        return actor

    def policy(self, **about: Any) -> Policy:
        """With the guide's networks after the Q-networks, if there is a guide."""
        policy = super().policy(**about)
        if not self.settings.guide_updates:
            return policy
        layers = [
            (np.concatenate([own[0], guide[0]]), np.concatenate([own[1], guide[1]]))
            for own, guide in zip(policy.layers, self.guide.arrays(), strict=True)
        ]
        return replace(policy, layers=layers, head="guided")

    def explore(self, obs: Array) -> Array:
        """Random while the buffer is first filled, and then greedy with a chance that rises to 1."""
        settings, greedy = self.settings, self.policy().act(obs)
        chance = settings.first_greed + (1.0 - settings.first_greed) * self.progress / settings.greedy_from
        if self.updates == 0:
            chance = 0.0
        drawn = self.random.integers(self.game.action_space.choices, size=greedy.shape)
        return np.where(self.random.random(greedy.shape) < chance, greedy, drawn).astype(np.float32)

    def remember(self, experience: Experience, progress: float = 0.0) -> None:
        """The guide learns from the transitions that first fill the buffer."""
        if self.replay.added <= self.settings.warmup_steps and self.settings.guide_updates:
            frame = self.frame(experience)
            self._lessons.append((frame.inputs, np.concatenate([frame.outputs, frame.reward[..., None]], -1)))
        super().remember(experience, progress)

    def update(self, rows: Tensor, weights: Tensor | float, losses: dict[str, Tensor]) -> Tensor:
        if self._lessons:
            self._fit_guide()
        if self.updates % self.settings.copy_every == 0:
            self._target.follow(self.actor, 1.0)
        losses["critic_loss"], losses["summed_q"], errors = self.graphs(self._fit_q, rows, weights)
        self.updates += 1
        return errors

    def _fit_q(self, rows: Tensor, weights: Tensor | float) -> tuple[Tensor, ...]:
        """Returns the loss, the team's mean summed Q and the squared TD errors."""
        inputs, chosen, reward, next_inputs, discount = self.unpack(rows)
        q = (self.raw_outputs(inputs) * chosen).sum(-1)
        errors = (q - self.target(reward, next_inputs, discount)).square().T
        loss = self.descend((errors * weights).mean(), self._actor_optimiser)
        return loss, q.detach().sum(1).mean(), errors.detach()

    @torch.no_grad()
    def target(self, reward: Tensor, next_inputs: Tensor, discount: Tensor) -> Tensor:
        """(batch, agents): r + discount * the target network's value of the Q-network's best move."""
        best = self.raw_outputs(next_inputs).argmax(-1, keepdim=True)
        return reward + discount * self.raw_outputs(next_inputs, self._target).gather(-1, best)[..., 0]

    def _fit_guide(self) -> None:
        inputs, outcomes = (self.tensor(np.concatenate(part)) for part in zip(*self._lessons, strict=True))
        self._lessons = []
        for _ in range(self.settings.guide_updates):
            rows = torch.randint(len(inputs), (self.settings.batch,), generator=self.generator)
            chosen, reward = outcomes[rows, :, :-1], outcomes[rows, :, -1]
            expected = (self.raw_outputs(inputs[rows], self.guide) * chosen).sum(-1)
            self.descend((expected - reward).square().mean(), self._guide_optimiser)
