"""The deterministic actor-critics: DDPG, MADDPG, MATD3, P3C-MADDPG and their prioritised forms."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from pe_trainer.algorithms.off_policy import Batch, OffPolicy
from pe_trainer.algorithms.settings import ActorCriticSettings
from pe_trainer.models.ensemble import polyak_update


class ActorCritic(OffPolicy):
    """Learns one value for a team that shares its actor and critic, and otherwise one for each agent."""

    settings: ActorCriticSettings

    def build(self) -> None:
        super().build()
        self.critic = self.make_critic(self.settings.critics, of_actions=True)
        self.actor_optimiser = self.optimiser(self.actor, self.settings.actor_lr)
        self.critic_optimiser = self.optimiser(self.critic, self.settings.critic_lr)
        self.target_actor, self.target_critic = deepcopy(self.actor), deepcopy(self.critic)
        self.first_actor = deepcopy(self.actor).requires_grad_(False)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        settings, shape, done = self.settings, batch.outputs.shape, self.updates + 1
        if done == 1:  # imitation has moved the actor since `build`
            polyak_update(self.target_actor, self.actor, 1.0)
            polyak_update(self.first_actor, self.actor, 1.0)
        logged = self.graphs(self._fit_critics, self.normal(shape) if settings.target_noise else None, *batch)
        if done % settings.actor_delay == 0:
            if done > settings.critic_lead:
                gumbel = self.gumbel(shape) if self.game.action_space.choices else None
                critic = int(self.random.integers(settings.critics)) if settings.averaged else 0
                anchor = self.tensor(settings.anchor * (1.0 - self.progress)) if settings.anchor else None
                logged = logged | self.graphs(self._fit_actors, *batch[:2], gumbel, critic, anchor)
            self.graphs(self._move_targets)
        return logged

    @torch.no_grad()
    def target(self, batch: Batch, noise: Tensor | None = None) -> Tensor:
        """(values, batch): r + discount * the target critics' least, or mean, at the target actions."""
        raw = self.target_actor(batch.next_inputs)
        if noise is not None:
            raw = raw + self.settings.target_noise * noise
        values = self.target_critic(torch.cat([batch.next_inputs, self.actor.squash(raw)], dim=-1))
        return batch.reward.T + batch.discount.T * (
            values.mean(0) if self.settings.averaged else values.amin(0)
        )

    def _fit_critics(self, noise: Tensor | None, *parts: Any) -> dict[str, Tensor]:
        batch = Batch(*parts)
        target = self.target(batch, noise)
        errors = (self.critic(torch.cat([batch.inputs, batch.outputs], dim=-1)) - target).square()
        loss = self.critic_optimiser.minimise((errors.sum(0) * batch.weights).sum(0).mean())
        return {"critic_loss": loss, "target_q": target.mean(), "errors": errors.detach().mean(0)}

    def _fit_actors(
        self, inputs: Tensor, replayed: Tensor, gumbel: Tensor | None, critic: int, anchor: Tensor | None
    ) -> dict[str, Tensor]:
        settings, raw = self.settings, self.actor(inputs)
        own = outputs = self.actor.squash(raw if gumbel is None else raw + settings.exploration * gumbel)
        loss = settings.saturation * raw.square().mean()
        if anchor is not None:
            loss = loss + anchor * (own - self.actor.squash(self.first_actor(inputs))).square().mean()
        if settings.central and not settings.shared:  # each agent's critic sees the others' replayed actions
            mine = torch.eye(self.agents, dtype=torch.bool, device=self.device)[:, None, :, None]
            inputs, outputs = inputs.expand(self.agents, -1, -1, -1), torch.where(mine, own, replayed)
        loss = loss - self.critic(torch.cat([inputs, outputs], dim=-1), only=critic).mean()
        return {"actor_loss": self.actor_optimiser.minimise(loss)}

    def _move_targets(self) -> None:
        polyak_update(self.target_actor, self.actor, self.settings.tau)
        polyak_update(self.target_critic, self.critic, self.settings.tau)
