"""Imitation, with DAgger: of a script before reinforcement learning, or of an expert during it."""

from typing import Any

import torch
from torch import Tensor

from pe_core.errors import PeError
from pe_core.policies.players import load_player
from pe_core.policies.policy import Policy
from pe_trainer.algorithms.adam import Adam
from pe_trainer.algorithms.base import Algorithm
from pe_trainer.models.actors import MODELS
from pe_trainer.storage.returns import Samples

ROUNDS, EPOCHS, BATCH, RATE, HUBER = 3, 6, 256, 5e-3, 0.1


def cloning_loss(algorithm: Algorithm, raw: Tensor, shown: Tensor, huber: float) -> Tensor:
    """How far the actor's raw outputs are from those `shown`. Errors beyond `huber` count linearly."""
    if algorithm.actor.space.choices:
        return -algorithm.log_prob(raw, shown, algorithm.settings.exploration).mean()
    return torch.nn.functional.smooth_l1_loss(algorithm.actor.squash(raw), shown, beta=huber)


class Expert:
    """A frozen policy that is shown the true state, and says what it would have done in the actor's place."""

    def __init__(self, algorithm: Algorithm, name: str) -> None:
        policy, lens = load_player(algorithm.game, algorithm.team, name), algorithm.settings.lens
        if not isinstance(policy, Policy) or policy.network.state_size or not policy.network.settings:
            raise PeError(f"algo.expert must be a policy of a built-in actor with no memory, not '{name}'.")
        if policy.lens != lens:
            raise PeError(f"The expert '{name}' needs algo.lens={policy.lens}, not {lens}.")
        self._actor, self._model = (
            algorithm.actor,
            MODELS[policy.architecture].of(policy).to(algorithm.device),
        )

    @torch.no_grad()
    def __call__(self, inputs: Tensor) -> Tensor:
        """Its actions, as the outputs that the actor would have to give for these inputs."""
        model, true = self._model, inputs[..., -self._actor.size :]
        return self._actor.to_outputs(model.to_action(model.squash(model(true)), true), inputs)


class Imitation:
    """The teacher takes every other decision, so that it shows how to mend the actor's errors."""

    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm, self._settings = algorithm, algorithm.settings
        self._samples, self._turns = Samples(algorithm.device), 0
        self.finished = self._settings.imitation_steps == 0

    @property
    def teacher(self) -> str | None:
        """The script that should take the next decision, if any."""
        return None if self.finished or self._turns % 2 else self._settings.teacher

    def learn(self, inputs: Tensor, outputs: Tensor, steps: int) -> None:
        """Keep what the teacher did, and fit the actor to it after each round. `steps` is the total."""
        if self.teacher:
            self._samples.append((inputs, outputs))
        self._turns += 1
        before, now = (ROUNDS * n // self._settings.imitation_steps for n in (steps - len(inputs), steps))
        if now > before:
            self.finished = now >= ROUNDS
            self._fit(EPOCHS * (1 + self.finished), *self._samples.joined())
        if self.finished:
            self._samples.clear()

    def _fit(self, epochs: int, inputs: Tensor, outputs: Tensor) -> None:
        algorithm = self._algorithm
        batches = algorithm.tensor(torch.cat([torch.randperm(len(inputs)) for _ in range(epochs)])).split(
            BATCH
        )
        optimiser = algorithm.optimiser(algorithm.actor, RATE)
        for index, rows in enumerate(batches):
            if algorithm.out_of_time():
                break
            optimiser.slow_to(1.0 - index / len(batches))
            algorithm.graphs(
                self._clone, inputs.index_select(0, rows), outputs.index_select(0, rows), optimiser
            )
        algorithm.graphs.forget()

    def _clone(self, inputs: Tensor, outputs: Tensor, optimiser: Adam) -> None:
        raw = self._algorithm.actor.reactive(inputs)
        error = cloning_loss(self._algorithm, raw, outputs, HUBER)
        optimiser.minimise(error + self._settings.saturation * raw.square().mean())

    def state_dict(self) -> dict[str, Any]:
        return {"turns": self._turns, "finished": self.finished, "samples": self._samples.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._turns, self.finished = state["turns"], self.finished or state["finished"]
        self._samples.load_state_dict(state["samples"])
