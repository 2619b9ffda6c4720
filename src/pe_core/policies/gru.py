"""The recurrent actor in NumPy."""

from typing import Any

import numpy as np

from pe_core.policies.mlp import Mlp, relu, sigmoid
from pe_core.state import Array


class Gru(Mlp):
    """One layer encodes the inputs, and feeds a gated recurrent unit. The last layers get both."""

    @property
    def state_size(self) -> int:  # type: ignore[override]
        return int(self.weights["recurrent.weight_0"].shape[1])

    @property
    def settings(self) -> dict[str, Any]:
        hidden = self.widths("encoder") + self.widths("net")[:-1]
        return {"actor": "gru", "hidden": hidden, "memory": self.state_size}

    @property
    def rows(self) -> dict[str, list[str]]:
        return {"encoder.weight_0": self.reads}

    def forward(self, inputs: Array, state: Array) -> tuple[Array, Array]:
        encoded, size = relu(self.stack("encoder", inputs)), self.state_size
        new, old = self.stack("gates", encoded), self.stack("recurrent", state)
        gates = sigmoid(new[..., : 2 * size] + old[..., : 2 * size])
        reset, keep = gates[..., :size], gates[..., size:]
        candidate = np.tanh(new[..., 2 * size :] + reset * old[..., 2 * size :])
        state = candidate + keep * (state - candidate)
        return self.stack("net", np.concatenate([encoded, state], axis=-1)), state
