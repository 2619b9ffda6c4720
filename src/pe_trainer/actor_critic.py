"""The deterministic actor-critic learner: DDPG, MADDPG, MATD3, P3C-MADDPG and their prioritised forms."""

from copy import deepcopy

import torch
from torch import Tensor

from pe_trainer.learner import Experience
from pe_trainer.networks import Stack
from pe_trainer.off_policy import OffPolicy
from pe_trainer.settings import ActorCriticSettings


class ActorCritic(OffPolicy):
    """Learns one value for a team that shares its actor and critic, and otherwise one for each agent."""

    settings: ActorCriticSettings

    def _build(self) -> None:
        super()._build()
        settings, width = self.settings, self.lens.size + self.game.outputs
        self.critic = self.make_critic(settings.critics, width)
        self._critic_optimiser = self.optimiser("critic", self.critic, settings.critic_lr)
        self._target_actor, self._target_critic = deepcopy(self.actor), deepcopy(self.critic)
        self._first_actor, self._anchor = deepcopy(self.actor).requires_grad_(False), settings.anchor
        self.parts |= {"target_actor": self._target_actor, "target_critic": self._target_critic}
        self.parts["first_actor"] = self._first_actor

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:
        if self.updates == 0:
            self._target_actor.follow(self.actor, 1.0)
            self._first_actor.follow(self.actor, 1.0)
        self._anchor = self.settings.anchor * (1.0 - self.progress)
        return super()._learn(experience, progress)

    def update(self, rows: Tensor, weights: Tensor | float, losses: dict[str, Tensor]) -> Tensor:
        settings = self.settings
        inputs, outputs, reward, next_inputs, discount = self.unpack(rows)

        target = self.target(reward, next_inputs, discount)
        errors = (self.q(self.critic, inputs, outputs) - target).square()
        loss = (errors.sum(0) * weights).sum(0).mean()
        losses["critic_loss"] = self.descend(loss, self.critic, self._critic_optimiser)
        losses["target_q"] = target.mean()
        self.updates += 1

        if self.updates % settings.actor_delay == 0:
            if self.updates > settings.critic_lead:
                raw = self.raw_outputs(inputs)
                own = self.squash(raw + self._gumbel(raw) if self.game.choices else raw)
                loss = (
                    settings.saturation * raw.square().mean()
                    - self._value_of_own(inputs, outputs, own).mean()
                )
                if self._anchor:
                    first = self.squash(self.raw_outputs(inputs, self._first_actor))
                    loss = loss + self._anchor * (own - first).square().mean()
                losses["actor_loss"] = self.descend(loss, self.actor, self._actor_optimiser)
            self._target_actor.follow(self.actor, settings.tau)
            self._target_critic.follow(self.critic, settings.tau)
        return errors.detach().mean(0)

    @torch.no_grad()
    def target(self, reward: Tensor, next_inputs: Tensor, discount: Tensor) -> Tensor:
        """(values, batch): r + discount * the target critics' least, or mean, at the target actions."""
        raw = self.raw_outputs(next_inputs, self._target_actor)
        if self.settings.target_noise:
            noise = self.tensor(torch.randn(raw.shape, generator=self.generator))
            raw = raw + self.settings.target_noise * noise
        values = self.q(self._target_critic, next_inputs, self.squash(raw))
        return reward.T + discount.T * (values.mean(0) if self.settings.averaged else values.amin(0))

    def _gumbel(self, raw: Tensor) -> Tensor:
        return self.settings.exploration * self.tensor(self.random.gumbel(size=raw.shape)).float()

    def q(self, critic: Stack, inputs: Tensor, outputs: Tensor) -> Tensor:
        """(critics, values, batch)."""
        return self.values_of(critic, self.critic_view(torch.cat([inputs, outputs], dim=-1)))

    def _value_of_own(self, inputs: Tensor, replayed: Tensor, own: Tensor) -> Tensor:
        """Each value's first critic, or a random one, on the actors' own actions in place of the replayed."""
        if self.settings.shared or not self.settings.central:
            view = self.critic_view(torch.cat([inputs, own], dim=-1))
        else:
            mine = torch.eye(self.agents, dtype=torch.bool, device=self.device)[:, None, :, None]
            outputs = torch.where(mine, own, replayed)
            view = torch.cat([inputs.expand(self.agents, -1, -1, -1), outputs], dim=-1).flatten(2)
        actors = len(self.actor.tensors[0])
        critic = int(self.random.integers(self.settings.critics)) if self.settings.averaged else 0
        return self.critic(view, only=slice(critic * actors, (critic + 1) * actors))
