"""The deterministic actor-critic learner: DDPG, MADDPG, MATD3, P3C-MADDPG and their prioritised forms."""

from copy import deepcopy

import torch
from torch import Tensor

from pe_trainer.algorithms.learner import Experience
from pe_trainer.algorithms.off_policy import OffPolicy
from pe_trainer.algorithms.settings import ActorCriticSettings
from pe_trainer.models.ensemble import Stack


class ActorCritic(OffPolicy):
    """Learns one value for a team that shares its actor and critic, and otherwise one for each agent."""

    settings: ActorCriticSettings

    def _build(self) -> None:
        super()._build()
        settings, width = self.settings, self.lens.size + self.game.action_space.outputs
        self.critic = self.make_critic(settings.critics, width)
        self._critic_optimiser = self.optimiser("critic", self.critic, settings.critic_lr)
        self._target_actor, self._target_critic = deepcopy(self.actor), deepcopy(self.critic)
        self._first_actor = deepcopy(self.actor).requires_grad_(False)
        self._anchor = torch.zeros((), device=self.device)
        self.parts |= {"target_actor": self._target_actor, "target_critic": self._target_critic}
        self.parts["first_actor"] = self._first_actor

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:
        if self.updates == 0:
            self._target_actor.follow(self.actor, 1.0)
            self._first_actor.follow(self.actor, 1.0)
        self._anchor.fill_(self.settings.anchor * (1.0 - self.progress))
        return super()._learn(experience, progress)

    def update(self, rows: Tensor, weights: Tensor | float, losses: dict[str, Tensor]) -> Tensor:
        settings, shape = self.settings, (len(rows), self.agents, self.game.action_space.outputs)
        noise = self.tensor(torch.randn(shape, generator=self.generator)) if settings.target_noise else None
        losses["critic_loss"], losses["target_q"], errors = self.graphs(
            self._fit_critics, rows, weights, noise
        )
        self.updates += 1
        if self.updates % settings.actor_delay == 0:
            if self.updates > settings.critic_lead:
                noise = (
                    self.tensor(self.random.gumbel(size=shape)).float()
                    if self.game.action_space.choices
                    else None
                )
                critic = int(self.random.integers(settings.critics)) if settings.averaged else 0
                losses["actor_loss"] = self.graphs(self._fit_actors, rows, noise, critic)
            self.graphs(self._move_targets)
        return errors

    def _fit_critics(self, rows: Tensor, weights: Tensor | float, noise: Tensor | None) -> tuple[Tensor, ...]:
        """Returns the loss, the mean target and the squared TD errors."""
        inputs, outputs, reward, next_inputs, discount = self.unpack(rows)
        target = self.target(reward, next_inputs, discount, noise)
        errors = (self.q(self.critic, inputs, outputs) - target).square()
        loss = self.descend((errors.sum(0) * weights).sum(0).mean(), self._critic_optimiser)
        return loss, target.mean(), errors.detach().mean(0)

    def _fit_actors(self, rows: Tensor, gumbel: Tensor | None, critic: int) -> Tensor:
        settings, (inputs, outputs, *_) = self.settings, self.unpack(rows)
        raw = self.raw_outputs(inputs)
        own = self.squash(raw if gumbel is None else raw + settings.exploration * gumbel)
        loss = (
            settings.saturation * raw.square().mean()
            - self._value_of_own(inputs, outputs, own, critic).mean()
        )
        if settings.anchor:
            first = self.squash(self.raw_outputs(inputs, self._first_actor))
            loss = loss + self._anchor * (own - first).square().mean()
        return self.descend(loss, self._actor_optimiser)

    def _move_targets(self) -> None:
        self._target_actor.follow(self.actor, self.settings.tau)
        self._target_critic.follow(self.critic, self.settings.tau)

    @torch.no_grad()
    def target(
        self, reward: Tensor, next_inputs: Tensor, discount: Tensor, noise: Tensor | None = None
    ) -> Tensor:
        """(values, batch): r + discount * the target critics' least, or mean, at the target actions."""
        raw = self.raw_outputs(next_inputs, self._target_actor)
        if noise is not None:
            raw = raw + self.settings.target_noise * noise
        values = self.q(self._target_critic, next_inputs, self.squash(raw))
        return reward.T + discount.T * (values.mean(0) if self.settings.averaged else values.amin(0))

    def q(self, critic: Stack, inputs: Tensor, outputs: Tensor) -> Tensor:
        """(critics, values, batch)."""
        return self.values_of(critic, self.critic_view(torch.cat([inputs, outputs], dim=-1)))

    def _value_of_own(self, inputs: Tensor, replayed: Tensor, own: Tensor, critic: int) -> Tensor:
        """One critic of each value, on the actors' own actions in place of the replayed."""
        if self.settings.shared or not self.settings.central:
            view = self.critic_view(torch.cat([inputs, own], dim=-1))
        else:
            mine = torch.eye(self.agents, dtype=torch.bool, device=self.device)[:, None, :, None]
            outputs = torch.where(mine, own, replayed)
            view = torch.cat([inputs.expand(self.agents, -1, -1, -1), outputs], dim=-1).flatten(2)
        actors = len(self.actor.tensors[0])
        return self.critic(view, only=slice(critic * actors, (critic + 1) * actors))
