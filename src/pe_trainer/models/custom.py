"""An actor that a user wrote: `algo.actor=module:Class`."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pe_core.config import import_object
from pe_core.errors import PeError, blaming_the_user
from pe_core.policies.custom import MODEL
from pe_core.policies.policy import Policy
from pe_trainer.models.base import Blueprint, Model
from pe_trainer.models.tracing import trace

TOLERANCE = 1e-3


class Custom(Model):
    """A torch module that is made as `Class(inputs, outputs)`, and maps (batch, inputs) to (batch, outputs).

    If it has a `state_size`, it takes a state as well, (batch, state_size), and also returns the next one.
    It runs in evaluation mode, since an action must not depend on the rest of a batch.
    """

    architecture = "custom"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self._name, kind = blueprint.actor, import_object(blueprint.actor)
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise PeError(f"The actor '{self._name}' is not a subclass of torch.nn.Module.")
        with blaming_the_user(f"The actor '{self._name}' cannot be made as Class(inputs, outputs)"):
            self.members = nn.ModuleList(kind(self.size, self.space.outputs) for _ in range(self.copies))
            self.state_size = int(getattr(self.members[0], "state_size", 0))
        self.eval()
        self._check()

    def network(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        with blaming_the_user(f"The actor '{self._name}' failed"):
            if not self.state_size:
                return torch.stack([member(inputs[k]) for k, member in enumerate(self.members)]), state
            results = [member(inputs[k], state[k]) for k, member in enumerate(self.members)]
            outputs, states = zip(*results, strict=True)
            return torch.stack(outputs), torch.stack(states)

    def shift_outputs(self, by: float) -> None:
        """Where its outputs begin is its author's choice."""

    def tie(self, members: Tensor) -> None:
        self.members = nn.ModuleList(self.members[k] for k in (members @ members.T).argmax(1).tolist())

    def policy(self, **about: Any) -> Policy:
        with blaming_the_user(f"The actor '{self._name}' cannot be stored as ONNX"):
            model = np.frombuffer(trace(deepcopy(self).cpu()), np.uint8)
        return Policy(
            self.blueprint.game, self.blueprint.team, self.weights() | {MODEL: model}, "custom", **about
        )

    def load(self, policy: Policy) -> None:
        shapes = {name: weight.shape for name, weight in policy.weights.items() if name != MODEL}
        own = self.policy()
        if policy.inputs != own.inputs or shapes != {name: w.shape for name, w in self.weights().items()}:
            raise PeError(
                f"The actor '{self._name}' can start only from its own policies, with the same features,"
                " algo.lens and algo.shared."
            )
        self.load_state_dict({name: torch.tensor(policy.weights[name]) for name in shapes})

    @torch.no_grad()
    def _check(self) -> None:
        """Find out now, rather than after training, whether the stored policy would act as this does."""
        own = self.blueprint
        obs = torch.rand(5, self.copies, own.game.features[own.team]) - 0.5
        state = torch.rand(self.copies, 5, self.state_size) - 0.5
        inputs = self.transform.to_inputs(obs)
        raw, renewed = self.network(inputs.transpose(0, 1), state)
        if raw.shape[1:] != (5, self.space.outputs) or renewed.shape != state.shape:
            raise PeError(
                f"The actor '{self._name}' must give (batch, {self.space.outputs}), and any state in the"
                f" shape that it got. For a batch of 5 it gave {tuple(raw.shape[1:])}."
            )
        if not list(self.parameters()):
            raise PeError(f"The actor '{self._name}' has no parameters to learn.")
        wanted = raw if self.space.choices else self.to_action(self.squash(raw), inputs.transpose(0, 1))
        with blaming_the_user(f"The actor '{self._name}' does not run as ONNX"):
            stored, _ = self.policy().network.forward(obs.transpose(0, 1).numpy(), state.numpy())
        if stored.shape != wanted.shape or not np.allclose(stored, wanted, atol=TOLERANCE):
            raise PeError(
                f"As ONNX, the actor '{self._name}' gives other outputs. It must not draw random numbers, or"
                " branch in Python on its inputs."
            )
