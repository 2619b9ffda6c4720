"""Double DQN, and its form that a predictor of the immediate reward guides."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from pe_trainer.algorithms.off_policy import Batch, OffPolicy
from pe_trainer.algorithms.settings import QSettings
from pe_trainer.models.base import Blueprint, Model
from pe_trainer.models.ensemble import polyak_update
from pe_trainer.models.mlp import Guided
from pe_trainer.storage.returns import Frame, Samples


class DoubleDqn(OffPolicy):
    """The actor is the Q-network: each agent picks from its own values."""

    settings: QSettings

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.actor.shift_outputs(self.settings.first_q)

    def build(self) -> None:
        super().build()
        self.actor_optimiser = self.optimiser(self.q_network, self.settings.actor_lr)
        self.target_actor = deepcopy(self.actor)

    @property
    def q_network(self) -> torch.nn.Module:
        return self.actor

    def q(self, actor: Model, inputs: Tensor) -> Tensor:
        return actor(inputs)

    def explore(self, raw: Tensor, inputs: Tensor) -> Tensor:  # noqa: ARG002
        """Random while the buffer is first filled, and then greedy with a chance that rises to 1."""
        settings, shape = self.settings, (*raw.shape[:-1], 1)
        chance = settings.first_greed + (1.0 - settings.first_greed) * self.progress / settings.greedy_from
        greedy = self.tensor(torch.rand(shape) < (chance if self.updates else 0.0))
        picks = raw.argmax(-1, keepdim=True).where(greedy, self.tensor(torch.randint(raw.shape[-1], shape)))
        return torch.zeros_like(raw).scatter_(-1, picks, 1.0)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        if self.updates % self.settings.copy_every == 0:
            polyak_update(self.target_actor, self.actor, 1.0)
        return self.graphs(self._fit_q, *batch)

    @torch.no_grad()
    def target(self, batch: Batch) -> Tensor:
        """(batch, agents): r + discount * the target network's value of the Q-network's best move."""
        best = self.q(self.actor, batch.next_inputs).argmax(-1, keepdim=True)
        value = self.q(self.target_actor, batch.next_inputs).gather(-1, best)[..., 0]
        return batch.reward + batch.discount * value

    def _fit_q(self, *parts: Any) -> dict[str, Tensor]:
        batch = Batch(*parts)
        q = (self.q(self.actor, batch.inputs) * batch.outputs).sum(-1)
        errors = (q - self.target(batch)).square().T
        loss = self.actor_optimiser.minimise((errors * batch.weights).mean())
        return {"critic_loss": loss, "summed_q": q.detach().sum(1).mean(), "errors": errors.detach()}


class GuidedDqn(DoubleDqn):
    """The guide learns once, from the transitions that first fill the buffer.

    While Q is positive it draws an agent to the special moves, and where Q is negative it keeps it from them.
    It fades, since a risky move whose Q stays positive would otherwise be favoured for ever.
    """

    actor: Guided

    def blueprint(self) -> Blueprint:
        return replace(super().blueprint(), actor=Guided.architecture)

    def build(self) -> None:
        super().build()
        self.guide_optimiser = self.optimiser(self.actor.guide, self.settings.critic_lr)
        self.guide_samples = Samples(self.device)
        self.actor.guide_floor.fill_(self.settings.guide_floor)

    @property
    def q_network(self) -> torch.nn.Module:
        return self.actor.net

    def q(self, actor: Model, inputs: Tensor) -> Tensor:
        return actor.reactive(inputs)

    def remember(self, frame: Frame) -> None:
        if self.replay.added <= self.settings.warmup_steps:
            self.guide_samples.append(frame[:3])
        super().remember(frame)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        if self.guide_samples:
            self._fit_guide(*self.guide_samples.joined())
            self.guide_samples.clear()
        if until := self.settings.guide_until:
            self.actor.guide_gain.fill_(max(1.0 - self.progress / until, 0.0))
        return super().update(batch)

    def _fit_guide(self, inputs: Tensor, chosen: Tensor, reward: Tensor) -> None:
        for _ in range(self.settings.guide_updates):
            if self.out_of_time():
                return
            rows = torch.randint(len(inputs), (self.settings.batch,))
            expected = (self.actor.expected_rewards(inputs[rows]) * chosen[rows]).sum(-1)
            self.guide_optimiser.minimise((expected - reward[rows]).square().mean())
