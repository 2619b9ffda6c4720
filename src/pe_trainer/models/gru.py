"""The recurrent actor in torch."""

import torch
from torch import Tensor

from pe_trainer.models.base import Blueprint, Model
from pe_trainer.models.ensemble import EnsembleMlp

LONGEST_KEEP_BIAS = 3.0
"""The units begin with memories from 2 to about 20 decisions long."""


class Gru(Model):
    """One layer encodes the inputs, and feeds a gated recurrent unit. The last layers get both.

    They begin with no weight on the memory, so it starts as an MLP and learns as quickly as one.
    """

    architecture = "gru"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        (width, *hidden), self.state_size = blueprint.hidden, blueprint.memory
        size = self.state_size
        self.encoder = self.stack(self.size, width, inner=True)
        self.gates = self.stack(width, 3 * size, inner=True)
        self.recurrent = EnsembleMlp(self.copies, (size, 3 * size), inner=True)
        self.net = self.stack(width + size, *hidden, self.space.outputs)
        self.gates.layers[0][1].data[..., size : 2 * size] = torch.linspace(0, LONGEST_KEEP_BIAS, size)
        self.net.layers[0][0].data[:, width:] = 0.0

    def network(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(inputs).relu()
        state = self._renewed(state, self.gates(encoded).float())
        return self._outputs(encoded, state), state

    def unroll(self, inputs: Tensor, follows: Tensor) -> Tensor:
        """Only the recurrence goes step by step."""
        flat, time = inputs.flatten(0, 1), len(inputs)
        seen, stored = self.by_copy(flat)
        encoded = self.encoder(seen).relu()
        carried = follows.repeat_interleave(inputs.shape[2] // self.copies, dim=1)[..., None]
        state, states = stored.chunk(time, dim=1)[0], []
        for new, goes_on in zip(self.gates(encoded).float().chunk(time, dim=1), carried, strict=True):
            states.append(self._renewed(state, new))
            state = states[-1] * goes_on
        outputs = self._outputs(encoded, torch.cat(states, dim=1))
        return self.by_agent(outputs, flat).unflatten(0, inputs.shape[:2])

    def reactive(self, inputs: Tensor) -> Tensor:
        seen, state = self.by_copy(inputs)
        return self.by_agent(self._outputs(self.encoder(seen).relu(), torch.zeros_like(state)), inputs)

    def _renewed(self, state: Tensor, new: Tensor) -> Tensor:
        sizes = [2 * self.state_size, self.state_size]
        (new_gates, new), (old_gates, old) = new.split(sizes, -1), self.recurrent(state).split(sizes, -1)
        reset, keep = (new_gates + old_gates).sigmoid().split(self.state_size, -1)
        return torch.addcmul(new, reset, old).tanh().lerp(state, keep)

    def _outputs(self, encoded: Tensor, state: Tensor) -> Tensor:
        return self.net(torch.cat([encoded, state.to(encoded.dtype)], dim=-1))
