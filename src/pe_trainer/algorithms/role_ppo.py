"""PPO with one policy for each role and an adaptive KL penalty: `ippo`, and `balanced-ppo`."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pe_core.state import Array
from pe_trainer.algorithms.ppo import Ppo
from pe_trainer.algorithms.settings import RolePpoSettings
from pe_trainer.models.ensemble import Stack
from pe_trainer.storage.returns import Frame

KL_TOLERANCE = 1.5
PENALTY_RANGE = (1e-3, 1e3)
LEVEL_GAIN = 0.05
"""A return has levelled off when it gains less than this share from one window to the next."""


def pendulum(
    target: float, swing: float, period: float, iteration: int, progress: float, roles: int
) -> Array:
    """Each role's KL target. Neighbouring roles swing in opposite phase, less and less."""
    phase = math.sin(math.tau * iteration / period)
    return target * (1.0 + (-1.0) ** np.arange(roles) * swing * (1.0 - min(progress, 1.0)) * phase)


class RolePpo(Ppo):
    """Each agent has its own copy of its role's networks, and the copies share their gradients."""

    settings: RolePpoSettings
    may_share = False

    def _build(self) -> None:
        super()._build()  # the critic is the role head
        numbers = self.game.role_numbers(self.team)
        self._members = self.tensor(np.eye(max(numbers) + 1, dtype=np.float32)[numbers])
        _tie(self.actor, self._members)
        _tie(self.critic, self._members)
        if self.settings.staged:
            self.common = self.network(1, (self.lens.size, *self.settings.critic_hidden, 1))
            self._common_optimiser = self.optimiser("common", self.common, self.settings.critic_lr)
        self.penalties = self.tensor(np.ones(max(numbers) + 1, np.float32))
        self.swings = -1 if self.settings.staged else 0
        """The iterations of stage two so far; -1 in stage one."""
        self._returns: list[float] = []
        self._common = np.array([not term.role for term in self.game.rewards])

    def rewards(self, terms: Array) -> Array:
        """In stage one, the common part alone."""
        return super().rewards(terms * self._common if self.swings < 0 else terms)

    def _value(self, inputs: Tensor) -> Tensor:
        value = super()._value(inputs)
        return (
            value + self.common(inputs.flatten(0, 1)[None]).view_as(value) if self.settings.staged else value
        )

    def _descend_value(self, loss: Tensor) -> Tensor:
        """The role head is frozen in stage one."""
        if self.settings.staged:
            self.descend(loss, self._common_optimiser, again=self.swings >= 0)
        return super()._descend_value(loss) if self.swings >= 0 else loss.detach()

    def _gain(self, log_ratio: Tensor, advantage: Tensor) -> Tensor:
        return log_ratio.exp() * advantage - (self._members @ self.penalties) * _divergence(log_ratio)

    @torch.no_grad()
    def _adapt(self, rollout: Frame, inputs: Tensor, outputs: Tensor, before: Tensor) -> dict[str, Tensor]:
        """Double or halve each role's penalty if its KL missed its target, and see if stage one is over."""
        settings = self.settings
        moved = _divergence(self._log_density(self.raw_outputs(inputs), outputs) - before).mean(0)
        moved = moved @ self._members / self._members.sum(0)
        swing = (settings.swing, settings.swing_period, max(self.swings, 0), self.progress, len(moved))
        target = self.tensor(pendulum(settings.kl_target, *swing)).float()
        if self.updates > settings.critic_lead:
            doublings = (moved > KL_TOLERANCE * target).float() - (moved < target / KL_TOLERANCE).float()
            self.penalties.mul_(2**doublings).clamp_(*PENALTY_RANGE)
        self._returns = [*self._returns, float(rollout.reward.mean())][-2 * settings.level_window :]
        if self.swings >= 0 or self._levelled() or self.progress >= settings.last_stage_one:
            self.swings += 1
            if self.swings == 0:
                self.graphs.forget()
        roles = zip(self.game.roles(self.team), moved, strict=True)
        return {f"kl_{role}": kl for role, kl in roles} | {"stage": torch.tensor(1 + (self.swings >= 0))}

    def _levelled(self) -> bool:
        if len(self._returns) < 2 * self.settings.level_window:
            return False
        earlier, later = np.reshape(self._returns, (2, -1)).mean(1)
        return bool(later - earlier < LEVEL_GAIN * abs(earlier))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"roles": (self.penalties, self.swings, self._returns)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        penalties, self.swings, self._returns = state["roles"]
        self.penalties = self.tensor(penalties)


def _divergence(log_ratio: Tensor) -> Tensor:
    """Its mean over the old policy's actions is the KL divergence from that policy."""
    return log_ratio.exp() - 1.0 - log_ratio


def _tie(network: Stack, members: Tensor) -> None:
    """Keep the copies of each role equal. `members` is (copies, roles)."""
    same = members @ members.T
    for tensor in network.tensors:
        tensor.data.copy_(tensor.data[same.argmax(1)])
        tensor.register_hook(lambda gradient: (same @ gradient.flatten(1)).view_as(gradient))
