"""A team that learns: it stands between a world's arrays and an algorithm's tensors."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pe_core.errors import PeError, blaming_the_user
from pe_core.game import Game
from pe_core.policies.policy import Policy
from pe_core.sim.env import Env, Step
from pe_core.state import Array
from pe_trainer.algorithms.adam import Adam
from pe_trainer.algorithms.base import Algorithm
from pe_trainer.algorithms.device import keep_freed_memory
from pe_trainer.algorithms.imitation import Imitation
from pe_trainer.algorithms.registry import class_of
from pe_trainer.algorithms.settings import Settings
from pe_trainer.models.base import Model
from pe_trainer.storage.returns import Frame

Behaviour = tuple[Model, float]
"""The weights that a robot acted with, and the scale of its noise."""


class Feedback(NamedTuple):
    """What followed a team's decision, in each environment."""

    terms: Array  # (envs, agents, reward terms)
    next_obs: Array  # a privileged learner's has the true observation too, on a second axis
    terminated: Array  # (envs,): nothing follows, so the value is not bootstrapped
    ended: Array  # terminated, or out of time
    first_obs: Array | None = None  # in the simulator: of the episodes that follow those that ended


class Learner:
    """Call `act` or `watch` for each decision, and then `learn` with what followed."""

    def __init__(
        self, game: Game, team: str, algo: str, settings: Settings, seed: int, init: Policy | None = None
    ) -> None:
        """`init` gives the actor's first weights."""
        keep_freed_memory()
        torch.manual_seed(seed)
        self.team, self.settings, self._algo = team, settings, algo
        with self._blamed():
            self.algorithm: Algorithm = class_of(algo, settings)(game, team, settings, seed)
            self.actor, self._tensor = self.algorithm.actor, self.algorithm.tensor
            if init is not None:
                self.actor.load(init)
            self.algorithm.build()
        self.imitation = Imitation(self.algorithm)
        self.steps, self._scripted = 0, False
        self._optimisers = [part for part in vars(self.algorithm).values() if isinstance(part, Adam)]
        self._state: Tensor | None = None
        self._upcoming: Tensor | None = None
        """The next decision's inputs, where they were worked out together with the last one's end."""

    @property
    def updates(self) -> int:
        return self.algorithm.updates

    @property
    def exploration(self) -> float:
        """The scale of the noise that it explores with."""
        return self.algorithm.exploration

    def policy(self, **about: Any) -> Policy:
        """The actor as it is now."""
        return self.actor.policy(**about)

    @torch.no_grad()
    def act(self, env: Env, obs: Array, true_obs: Array | None, envs: slice = slice(None)) -> Array:
        """Noisy actions, not yet clipped, for some environments. The teacher's script may play instead."""
        teacher, inputs = self.imitation.teacher, self._upcoming
        if teacher or self._scripted:
            env.script(self.team, teacher, envs)
        self._scripted = bool(teacher)
        self._inputs = (
            self._inputs_of(self._seen(obs, true_obs)[envs], self._state) if inputs is None else inputs
        )
        with self._blamed():
            self._outputs, self._next_state, self._log_prob = self.algorithm.act(self._inputs)
        action = self.actor.to_action(self._outputs, self._inputs).numpy(force=True)
        if not math.isfinite(action.sum()):
            raise self.divergence()
        return action

    def feedback(self, env: Env, step: Step, envs: slice = slice(None)) -> Feedback:
        """What followed `act`."""
        team, ended = self.team, (step.terminated | step.truncated)[envs]
        if self._scripted:
            self._outputs = self.actor.to_outputs(self._tensor(env.last_actions(team)[envs]), self._inputs)
        final = self._seen(step.final_obs[team], step.final_true_obs.get(team))[envs]
        first = self._seen(step.obs[team], step.true_obs.get(team))[envs][ended]
        return Feedback(step.terms[team][envs], final, step.terminated[envs], ended, first)

    @torch.no_grad()
    def watch(self, obs: Array, action: Array, behaviours: Sequence[Behaviour] = ()) -> None:
        """Note what robots did elsewhere. An on-policy algorithm needs their `behaviours` to learn."""
        self._inputs = inputs = self._inputs_of(obs, self._state)
        self._outputs, self._log_prob = self.actor.to_outputs(self._tensor(action), inputs), None
        self._next_state = self.actor.step(inputs)[1] if self.actor.state_size else None
        if behaviours:
            self._log_prob = inputs.new_zeros(inputs.shape[:2])
            for behaviour in set(behaviours):
                own = [member for member, each in enumerate(behaviours) if each == behaviour]
                raw, state = behaviour[0].step(inputs)
                self._log_prob[:, own] = self.algorithm.log_prob(raw, self._outputs, behaviour[1])[:, own]
                if self._next_state is not None:
                    self._next_state[:, own] = state[:, own]

    def frame(self, feedback: Feedback) -> Frame:
        """The last decision as the networks see it. The actor's state moves on, or is reset at an end."""
        terms, next_obs, terminated, ended, first_obs = feedback
        follows = self._tensor(~ended)
        if first_obs is not None and len(first_obs):  # one transform for both costs half as much as two
            both = self._inputs_of(np.concatenate([next_obs, first_obs]), self._next_state)
            next_inputs, first_inputs = both.split([len(next_obs), len(first_obs)])
            self._upcoming = next_inputs.index_copy(0, self._tensor(np.flatnonzero(ended)), first_inputs)
        else:
            next_inputs = self._inputs_of(next_obs, self._next_state)
            self._upcoming = None if first_obs is None else next_inputs
        if self._next_state is not None and first_obs is None:
            self._state = self._next_state * follows[:, None, None]
        reward = self.algorithm.rewards(self._tensor(terms))
        discount = self._tensor(np.float32(self.settings.gamma) * (~terminated | self.settings.bootstrap))
        return Frame(self._inputs, self._outputs, reward, next_inputs, discount, follows, self._log_prob)

    def learn(self, feedback: Feedback, progress: float) -> dict[str, float]:
        """Imitate, or make the updates now due. `progress` runs from 0 to 1. Returns figures to log."""
        algorithm, frame = self.algorithm, self.frame(feedback)
        self.steps += len(frame.inputs)
        algorithm.progress = min(progress, 1.0)
        if not self.imitation.finished:
            self.imitation.learn(frame.inputs, frame.outputs, self.steps)
            return {}
        if algorithm.on_policy and frame.log_prob is None:
            algorithm.rollout.cut()
            return {}
        for optimiser in self._optimisers:
            optimiser.slow_to(1.0 - (1.0 - self.settings.final_lr) * algorithm.progress)
        with self._blamed():
            logged = {
                name: float(x.detach() if isinstance(x, Tensor) else x)
                for name, x in algorithm.learn(frame).items()
            }
        if not math.isfinite(sum(logged.values())):
            raise self.divergence()
        return logged

    def cut(self) -> None:
        """The next decision does not follow on from the last."""
        self.algorithm.rollout.cut()
        self._state = self._upcoming = None

    def divergence(self) -> PeError:
        """The error for losses or weights that have left all bounds."""
        return PeError(f"The {self.team}'s learning diverged after {self.updates} updates. Lower its rates.")

    def state_dict(self) -> dict[str, Any]:
        """All that decides what the learner does next, but for torch's own random state."""
        stages = {"algorithm": self.algorithm.state_dict(), "imitation": self.imitation.state_dict()}
        return stages | {"steps": self.steps, "inputs": (self._state, self._upcoming)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.algorithm.load_state_dict(state["algorithm"])
        self.imitation.load_state_dict(state["imitation"])
        self.steps = state["steps"]
        self._state, self._upcoming = (own if own is None else self._tensor(own) for own in state["inputs"])

    def _seen(self, obs: Array, true_obs: Any) -> Array:
        return np.stack([obs, true_obs], axis=1) if self.settings.privileged else obs

    def _inputs_of(self, obs: Array, state: Tensor | None) -> Tensor:
        """See `Model`. Environments beyond those of `state` are at an episode's start."""
        inputs = self.actor.transform.to_inputs(self._tensor(obs))
        parts = list(inputs.unbind(1)) if self.settings.privileged else [inputs]
        if self.actor.state_size:
            parts.insert(1, inputs.new_zeros(*parts[0].shape[:2], self.actor.state_size))
            if state is not None:
                parts[1][: len(state)] = state
        return torch.cat(parts, dim=-1) if parts[1:] else inputs

    def _blamed(self) -> AbstractContextManager[None]:
        return (
            blaming_the_user(f"The algorithm '{self._algo}' failed") if ":" in self._algo else nullcontext()
        )
