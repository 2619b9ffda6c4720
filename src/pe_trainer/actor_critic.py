"""The deterministic actor-critic learner: DDPG, MADDPG, MATD3 and their prioritised forms."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pe_trainer.learner import Experience, Learner
from pe_trainer.networks import Stack
from pe_trainer.replay import Ranking, Replay
from pe_trainer.returns import n_step
from pe_trainer.settings import ActorCriticSettings


class ActorCritic(Learner):
    """Learns one value for a team that shares its actor and critic, and otherwise one for each agent."""

    settings: ActorCriticSettings

    def _build(self) -> None:
        settings, width = self.settings, self.lens.size + self.game.action_size
        self.critic = self.make_critic(settings.critics, width)
        self._critic_optimiser = self.optimiser("critic", self.critic, settings.critic_lr)
        self._target_actor, self._target_critic = deepcopy(self.actor), deepcopy(self.critic)
        self._first_actor, self._anchor = deepcopy(self.actor).requires_grad_(False), settings.anchor
        sizes = [self.agents * self.lens.size, self.agents * self.game.action_size, self.values]
        self._columns = [*sizes, sizes[0], 1]
        self.replay = Replay(settings.buffer, sum(self._columns), self.device)
        self._ranking = Ranking(settings.buffer if settings.prioritised else 1, settings.alpha, settings.beta)
        self.parts |= {"target_actor": self._target_actor, "target_critic": self._target_critic}
        self.parts |= {"first_actor": self._first_actor, "replay": self.replay, "ranking": self._ranking}

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:
        settings = self.settings
        prioritised = progress < settings.prioritised
        if self.updates == 0:
            self._target_actor.follow(self.actor, 1.0)
            self._first_actor.follow(self.actor, 1.0)
        self.remember(experience, progress)
        losses: dict[str, Tensor] = {}
        if self.replay.added > settings.warmup_steps:
            self.owed += self.pace * len(experience.obs) / settings.steps_per_update
        self._anchor = settings.anchor * (1.0 - min(progress, 1.0))
        while self.updates < self.owed:
            if prioritised:
                places, weights = self._ranking.draw(settings.batch, self.random)
                errors = self.update(self.replay.take(places), self.tensor(weights), losses)
                self._ranking.update(places, errors.numpy(force=True))
            else:
                self.update(self.replay.take(self.replay.draw(settings.batch, self.random)), 1.0, losses)
        return losses

    def remember(self, experience: Experience, progress: float = 0.0) -> None:
        """Store experience, once enough has followed it for an n-step return."""
        frame = self.frame(replace(experience, action=experience.action.clip(-1, 1)))
        if self.game.disc_actions:
            frame = frame._replace(
                outputs=frame.outputs / np.linalg.norm(frame.outputs, axis=-1, keepdims=True).clip(1)
            )
        self.frames.append(frame)
        if len(self.frames) == self.settings.n_step:
            self.store_oldest(progress)

    def store_oldest(self, progress: float = 0.0) -> None:
        """Move the oldest frame into the replay buffer."""
        parts = n_step(self.frames)[:5]
        places = self.replay.add(np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1))
        if progress < self.settings.prioritised:
            self._ranking.add(places, len(self.replay))
        del self.frames[0]

    def update(self, rows: Tensor, weights: Tensor | float, losses: dict[str, Tensor]) -> Tensor:
        """One update from replay rows. Returns each row's squared TD error."""
        settings = self.settings
        inputs, outputs, reward, next_inputs, discount = rows.split(self._columns, dim=1)
        inputs, outputs, next_inputs = (
            part.view(len(rows), self.agents, -1) for part in (inputs, outputs, next_inputs)
        )

        target = self.target(reward, next_inputs, discount)
        errors = (self.q(self.critic, inputs, outputs) - target).square()
        loss = (errors.sum((0, 1)) * weights).mean()
        losses["critic_loss"] = self.descend(loss, self.critic, self._critic_optimiser)
        self.updates += 1

        if self.updates % settings.actor_delay == 0:
            if self.updates > settings.critic_lead:
                raw = self.raw_outputs(inputs)
                own = self.squash(raw)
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
        return errors.detach().mean((0, 1))

    @torch.no_grad()
    def target(self, reward: Tensor, next_inputs: Tensor, discount: Tensor) -> Tensor:
        """(values, batch): r + discount * the least of the target critics, at the target actors' actions."""
        raw = self.raw_outputs(next_inputs, self._target_actor)
        if self.settings.target_noise:
            noise = self.tensor(torch.randn(raw.shape, generator=self.generator))
            raw = raw + self.settings.target_noise * noise
        return reward.T + discount.T * self.q(self._target_critic, next_inputs, self.squash(raw)).amin(0)

    def q(self, critic: Stack, inputs: Tensor, outputs: Tensor) -> Tensor:
        """(critics, values, batch)."""
        return self.values_of(critic, self.critic_view(torch.cat([inputs, outputs], dim=-1)))

    def _value_of_own(self, inputs: Tensor, replayed: Tensor, own: Tensor) -> Tensor:
        """Each value's first critic, with the actions that it judges replaced by the actors' own."""
        if self.settings.shared or not self.settings.central:
            view = self.critic_view(torch.cat([inputs, own], dim=-1))
        else:
            mine = torch.eye(self.agents, dtype=torch.bool, device=self.device)[:, None, :, None]
            outputs = torch.where(mine, own, replayed)
            view = torch.cat([inputs.expand(self.agents, -1, -1, -1), outputs], dim=-1).flatten(2)
        return self.critic(view, first=len(self.actor.tensors[0]))
