"""The proximal policy learner: MAPPO, with a clipped objective and a centralised value."""

import numpy as np
import torch
from torch import Tensor

from pe_trainer.algorithms.learner import Experience, Learner
from pe_trainer.algorithms.settings import PpoSettings
from pe_trainer.storage.returns import Frame, advantages


class Ppo(Learner):
    """The policy is a Gaussian of width `exploration` around the actor's action.

    Among choices, it is a softmax at that temperature.
    """

    settings: PpoSettings

    def _build(self) -> None:
        self.critic = self.make_critic(1, self.lens.size)
        self._critic_optimiser = self.optimiser("critic", self.critic, self.settings.critic_lr)

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:  # noqa: ARG002
        self.frames.append(self.frame(experience))
        if len(self.frames) * len(experience.obs) < self.settings.rollout_steps:
            return {}
        rollout = Frame(*map(np.stack, zip(*self.frames, strict=True)))
        self.frames.clear()
        inputs, outputs, next_inputs = (
            self.tensor(part).flatten(0, 1) for part in (rollout.inputs, rollout.outputs, rollout.next_inputs)
        )
        with torch.no_grad():
            before = self._log_density(self.raw_outputs(inputs), outputs)
            value, next_value = (
                self._value(x).numpy(force=True).reshape(rollout.reward.shape) for x in (inputs, next_inputs)
            )
        gain = advantages(rollout, value, next_value, self.settings.gae_lambda)
        returns = self.tensor(gain + value).flatten(0, 1)
        advantage = self.tensor((gain - gain.mean()) / (gain.std() + 1e-8)).flatten(0, 1)
        losses: dict[str, Tensor] = {}
        parts = inputs, outputs, before, advantage, returns
        for _ in range(round(self.pace * self.settings.epochs) or 1):
            order = self.tensor(torch.randperm(len(inputs), generator=self.generator))
            for rows in order.split(self.settings.batch):
                losses = self.update(*(part.index_select(0, rows) for part in parts))
        return losses | self._adapt(rollout, inputs, outputs, before)

    def update(
        self, inputs: Tensor, outputs: Tensor, before: Tensor, advantage: Tensor, returns: Tensor
    ) -> dict[str, Tensor]:
        """One update from part of a rollout. `before` is the log density when the actions were taken."""
        losses = {"critic_loss": self.graphs(self._fit_critic, inputs, returns)}
        self.updates += 1
        if self.updates > self.settings.critic_lead:
            losses["actor_loss"] = self.graphs(self._fit_actor, inputs, outputs, before, advantage)
        return losses

    def _fit_critic(self, inputs: Tensor, returns: Tensor) -> Tensor:
        return self._descend_value((self._value(inputs) - returns).square().mean())

    def _descend_value(self, loss: Tensor) -> Tensor:
        return self.descend(loss, self._critic_optimiser)

    def _fit_actor(self, inputs: Tensor, outputs: Tensor, before: Tensor, advantage: Tensor) -> Tensor:
        raw = self.raw_outputs(inputs)
        gain = self._gain(self._log_density(raw, outputs) - before, advantage)
        return self.descend(
            self.settings.saturation * raw.square().mean() - gain.mean(), self._actor_optimiser
        )

    def _gain(self, log_ratio: Tensor, advantage: Tensor) -> Tensor:
        """The clipped objective."""
        ratio, clip = log_ratio.exp(), self.settings.clip
        return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)

    def _adapt(self, rollout: Frame, inputs: Tensor, outputs: Tensor, before: Tensor) -> dict[str, Tensor]:  # noqa: ARG002
        """Called after each iteration, with its whole rollout. Returns figures for the curves."""
        return {}

    def _log_density(self, raw: Tensor, outputs: Tensor) -> Tensor:
        """(batch, agents), up to a constant."""
        if self.game.action_space.choices:
            return (outputs * (raw / self.settings.exploration).log_softmax(-1)).sum(-1)
        return -0.5 * ((outputs - self.squash(raw)) / self.settings.exploration).square().sum(-1)

    def _value(self, inputs: Tensor) -> Tensor:
        """(batch, values)."""
        return self.values_of(self.critic, self.critic_view(inputs))[0].T
