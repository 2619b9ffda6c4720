"""MAPPO: proximal policy optimisation, with a clipped objective and a centralised value."""

import math
from functools import partial

import torch
from torch import Tensor, nn

from pe_core.sim.thread_pool import side_by_side
from pe_trainer.algorithms.base import LOG_ROOT_TAU, Algorithm
from pe_trainer.algorithms.imitation import Expert, cloning_loss
from pe_trainer.algorithms.settings import PpoSettings
from pe_trainer.storage.returns import Frame, advantages

LOG_NOISE_RANGE = (math.log(1e-4), math.log(9.9))
EXPERT_HUBER = 0.5
"""Wide, so that an actor that cannot see what the expert does takes the mean of what it may be doing."""


class Ppo(Algorithm):
    """The policy is a Gaussian around the actor's action, whose width is learned.

    Among choices it is a softmax at a fixed temperature, since the scores' own scale is learned.
    """

    settings: PpoSettings
    on_policy = True

    def build(self) -> None:
        settings = self.settings
        self.critic = self.make_critic()
        self.log_noise = nn.Parameter(self.tensor(math.log(settings.exploration)))
        self.actor_optimiser = self.optimiser(self.actor, settings.actor_lr)
        self.critic_optimiser = self.optimiser(self.critic, settings.critic_lr)
        self.noise_optimiser = self.optimiser(self.log_noise, settings.noise_lr)
        self.expert = Expert(self, settings.expert) if settings.expert else None

    @property
    def exploration(self) -> float:
        return math.exp(min(max(self.log_noise.item(), LOG_NOISE_RANGE[0]), LOG_NOISE_RANGE[1]))

    def act(self, inputs: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """A Gaussian's log-probability follows from its draw at once."""
        if self.game.action_space.choices:
            return super().act(inputs)
        (raw, state), scale = self.actor.step(inputs), self.exploration
        noise, normaliser = self.normal(raw.shape), raw.shape[-1] * (math.log(scale) + LOG_ROOT_TAU)
        log_prob = ((noise * noise) @ self.actor.ones[0]).mul_(-0.5).sub_(normaliser)
        return self.actor.squash(raw).add(noise, alpha=scale), state, log_prob

    def learn(self, frame: Frame) -> dict[str, Tensor]:
        settings, sequence = self.settings, self.settings.sequence if self.actor.state_size else 1
        self.rollout.append(frame)
        if len(self.rollout) * len(frame.inputs) < settings.rollout_steps or len(self.rollout) % sequence:
            return {}
        rollout = self.rollout.stacked()
        self.rollout.clear()
        parts = [*self._targets(rollout), rollout.inputs, rollout.outputs, rollout.follows]
        if self.expert:
            parts.append(self.expert(rollout.inputs.flatten(0, 1)).view_as(rollout.outputs))
        # Each row becomes a sequence of decisions.
        parts = [part.unflatten(0, (-1, sequence)).transpose(1, 2).flatten(0, 1) for part in parts]
        logged: dict[str, Tensor] = {}
        for _ in range(round(self.pace * settings.epochs) or 1):
            epoch = []
            for rows in self.tensor(torch.randperm(len(parts[0]))).split(max(settings.batch // sequence, 1)):
                if self.out_of_time():
                    return logged
                latest = self.update(*(part.index_select(0, rows) for part in parts))
                epoch.append(torch.stack(list(latest.values())) if "approx_kl" in latest else None)
                logged |= latest
        if whole := [figures for figures in epoch if figures is not None]:
            logged = dict(zip(latest, torch.stack(whole).mean(0), strict=True))
        with torch.no_grad():
            logged |= {
                "entropy": self._entropy(self.actor(rollout.inputs[-1])),
                "noise": self.log_noise.exp(),
            }
        return logged | self.after_iteration(rollout)

    @torch.no_grad()
    def _targets(self, rollout: Frame) -> tuple[Tensor, ...]:
        """The critic's inputs and its returns, the old log-probabilities and the normalised advantages."""
        (seen,) = self.in_team_order(rollout.inputs.flatten(0, 1))
        value, breaks = self.value(seen).reshape(rollout.reward.shape), ~rollout.follows
        next_value, breaks[-1] = value.roll(-1, 0), True
        next_value[breaks] = self.value(*self.in_team_order(rollout.next_inputs[breaks]))
        advantage = advantages(rollout, value, next_value, self.settings.gae_lambda)
        normalised = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
        assert rollout.log_prob is not None
        return seen.view_as(rollout.inputs), advantage + value, rollout.log_prob, normalised

    def update(self, *minibatch: Tensor) -> dict[str, Tensor]:
        """One step for the critic and, after its warm-up, one for the actor."""
        seen, returns, *played = minibatch
        critic = partial(self.graphs, self._fit_critic, seen.flatten(0, 1), returns.flatten(0, 1))
        actor = partial(self.graphs, self._fit_actor, *(part.transpose(0, 1) for part in played))
        self.updates += 1
        if self.updates <= self.settings.critic_lead:
            return {"critic_loss": critic()}
        loss, logged = side_by_side(critic, actor) if self._on_cpu else (critic(), actor())
        return {"critic_loss": loss} | logged

    def value(self, seen: Tensor) -> Tensor:
        """(batch, values)."""
        return self.critic(seen)[0].T

    def surrogate(self, log_ratio: Tensor, advantage: Tensor) -> Tensor:
        """The clipped objective."""
        ratio, clip = log_ratio.exp(), self.settings.clip
        return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)

    def after_iteration(self, rollout: Frame) -> dict[str, Tensor]:  # noqa: ARG002
        """Called with each whole rollout, after its updates. Returns figures to log."""
        return {}

    def _fit_critic(self, seen: Tensor, returns: Tensor) -> Tensor:
        return self.critic_optimiser.minimise((self.value(seen) - returns).square().mean())

    def _fit_actor(self, *played: Tensor) -> dict[str, Tensor]:
        """Tensors are (time, sequences, agents, ...)."""
        old_log_prob, advantage, inputs, outputs, follows, *shown = played
        settings, raw = self.settings, self.actor.unroll(inputs, follows)
        scale = (
            settings.exploration if self.actor.space.choices else self.log_noise.clamp(*LOG_NOISE_RANGE).exp()
        )
        log_ratio = self.log_prob(raw, outputs, scale) - old_log_prob
        loss = settings.saturation * raw.square().mean() - self.surrogate(log_ratio, advantage).mean()
        if settings.entropy_bonus:
            loss = loss - settings.entropy_bonus * self._entropy(raw)
        if shown:
            loss = loss + settings.expert_weight * cloning_loss(self, raw, shown[0], EXPERT_HUBER)
        log_ratio = log_ratio.detach()
        return {
            "actor_loss": self.actor_optimiser.minimise(loss, self.noise_optimiser),
            "approx_kl": approx_kl(log_ratio).mean(),
            "clip_fraction": (log_ratio.expm1().abs() > settings.clip).float().mean(),
        }

    def _entropy(self, raw: Tensor) -> Tensor:
        if self.game.action_space.choices:
            log_probs = (raw / self.settings.exploration).log_softmax(-1)
            return -(log_probs.exp() * log_probs).sum(-1).mean()
        return raw.shape[-1] * (self.log_noise + LOG_ROOT_TAU + 0.5)


def approx_kl(log_ratio: Tensor) -> Tensor:
    """Its mean over the old policy's actions is the KL divergence from that policy."""
    return log_ratio.expm1() - log_ratio
