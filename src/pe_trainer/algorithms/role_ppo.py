"""PPO with one policy for each role and an adaptive KL penalty: `ippo`, and `balanced-ppo`."""

import math

import numpy as np
import torch
from torch import Tensor

from pe_core.state import Array
from pe_trainer.algorithms.ppo import Ppo, approx_kl
from pe_trainer.algorithms.settings import RolePpoSettings
from pe_trainer.models.base import tie_copies
from pe_trainer.models.ensemble import EnsembleMlp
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

    def build(self) -> None:
        settings, numbers = self.settings, self.game.role_numbers(self.team)
        self._members = self.tensor(torch.eye(max(numbers) + 1)[numbers])
        self.actor.tie(self._members)
        super().build()  # the critic is the role head
        tie_copies(self.critic, self._members)
        if settings.staged:
            sizes = (self.width, *settings.critic_hidden, 1)
            self.common = EnsembleMlp(1, sizes, self.actor.blueprint.dtype).to(self.device)
            self.common_optimiser = self.optimiser(self.common, settings.critic_lr)
        self.penalties = self.tensor(torch.ones(max(numbers) + 1))
        self.swings = -1 if settings.staged else 0
        """The iterations of stage two so far; -1 in stage one."""
        self.returns = np.zeros(0)
        self._is_common = self.tensor([not term.role for term in self.game.rewards])

    def rewards(self, terms: Tensor) -> Tensor:
        """In stage one, the common part alone."""
        return super().rewards(terms * self._is_common if self.swings < 0 else terms)

    def value(self, seen: Tensor) -> Tensor:
        value = super().value(seen)
        return value + self.common(seen.flatten(0, 1)[None]).view_as(value) if self.settings.staged else value

    def _fit_critic(self, seen: Tensor, returns: Tensor) -> Tensor:
        """The role head is frozen in stage one."""
        if not self.settings.staged:
            return super()._fit_critic(seen, returns)
        loss = (self.value(seen) - returns).square().mean()
        return self.common_optimiser.minimise(loss, *[self.critic_optimiser] * (self.swings >= 0))

    def surrogate(self, log_ratio: Tensor, advantage: Tensor) -> Tensor:
        return log_ratio.exp() * advantage - (self._members @ self.penalties) * approx_kl(log_ratio)

    @torch.no_grad()
    def after_iteration(self, rollout: Frame) -> dict[str, Tensor]:
        """Double or halve each role's penalty if its KL missed its target, and see if stage one is over."""
        settings, raw = self.settings, self.actor.unroll(rollout.inputs, rollout.follows)
        moved = approx_kl(self.log_prob(raw, rollout.outputs) - rollout.log_prob).mean((0, 1))  # type: ignore[operator]
        moved = moved @ self._members / self._members.sum(0)
        swing = (settings.swing, settings.swing_period, max(self.swings, 0), self.progress, len(moved))
        target = self.tensor(pendulum(settings.kl_target, *swing)).float()
        if self.updates > settings.critic_lead:
            doublings = (moved > KL_TOLERANCE * target).float() - (moved < target / KL_TOLERANCE).float()
            self.penalties.mul_(2**doublings).clamp_(*PENALTY_RANGE)
        self.returns = np.append(self.returns, float(rollout.reward.mean()))[-2 * settings.level_window :]
        if self.swings >= 0 or self._levelled() or self.progress >= settings.last_stage_one:
            self.swings += 1
            if self.swings == 0:
                self.graphs.forget()
        roles = zip(self.game.roles(self.team), moved, strict=True)
        return {f"kl_{role}": kl for role, kl in roles} | {"stage": torch.tensor(1 + (self.swings >= 0))}

    def _levelled(self) -> bool:
        if len(self.returns) < 2 * self.settings.level_window:
            return False
        earlier, later = np.reshape(self.returns, (2, -1)).mean(1)
        return bool(later - earlier < LEVEL_GAIN * abs(earlier))
