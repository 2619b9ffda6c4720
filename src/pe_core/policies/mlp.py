"""The multilayer perceptron in NumPy, which the other architectures build on."""

from collections.abc import Callable
from itertools import count, takewhile
from typing import Any

import numpy as np

from pe_core.spaces import Disc, Space
from pe_core.state import Array

DISC_EPSILON = 1e-6
MAX_GUIDANCE = 10.0


def relu(x: Array) -> Array:
    return np.maximum(x, 0, out=x)


def sigmoid(x: Array) -> Array:
    """Written so that it cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * x)


class Mlp:
    """ReLU layers. Arrays are (copies, batch, size): one copy for a whole team, or one for each robot.

    Layer `k` of a stack is the weights `STACK.weight_k`, (copies, inputs, outputs), and `STACK.bias_k`.
    Every architecture ends in the stack `net`.
    """

    state_size = 0

    def __init__(self, weights: dict[str, Array], inputs: list[str], available: list[str]) -> None:  # noqa: ARG002
        """It was trained on `inputs`, and now plays where there are those `available`."""
        self.weights = weights
        self.reads = inputs
        """The names of the inputs that `forward` takes."""
        self._stacks = {
            stack: [(weights[f"{stack}.weight_{k}"], weights[f"{stack}.bias_{k}"]) for k in layers]
            for stack in {name.rpartition(".")[0] for name in weights}
            if (layers := list(takewhile(lambda k, s=stack: f"{s}.weight_{k}" in weights, count())))  # type: ignore[misc]
        }

    @property
    def copies(self) -> int:
        """1 if the team shares the network; otherwise the team's size."""
        return len(self.weights["net.weight_0"])

    @property
    def settings(self) -> dict[str, Any]:
        """The `algo.` settings that give a network of this shape."""
        return {"actor": "mlp", "hidden": self.widths("net")[:-1]}

    @property
    def rows(self) -> dict[str, list[str]]:
        """For each weight whose rows depend on the game's features, the name of each row."""
        return {"net.weight_0": self.reads}

    def forward(self, inputs: Array, state: Array) -> tuple[Array, Array]:
        """The outputs, and the next state."""
        return self.stack("net", inputs), state

    def squash(self, outputs: Array, space: Space) -> Array:
        """A continuous action: tanh of each output, or of a disc action's length."""
        if not isinstance(space, Disc):
            return np.tanh(outputs)
        size = np.sqrt(np.einsum("...k,...k->...", outputs, outputs)[..., None] + DISC_EPSILON)
        return outputs * (np.tanh(size) / size)

    def stack(self, name: str, hidden: Array, activation: Callable[[Array], Array] = relu) -> Array:
        """Run a stack of layers, with the activation between them."""
        for index, (weight, bias) in enumerate(self._stacks[name]):
            hidden = (activation(hidden) if index else hidden) @ weight
            hidden += bias
        return hidden

    def widths(self, name: str) -> tuple[int, ...]:
        """The outputs of each layer of a stack."""
        return tuple(weight.shape[-1] for weight, _ in self._stacks[name])


class Guided(Mlp):
    """Q-values, magnified for the moves that the stack `guide` expects to earn or cost much at once.

    The factor is exp(`guide_gain` * (|expected reward| - `guide_floor`)), and 1 below that floor.
    """

    @property
    def rows(self) -> dict[str, list[str]]:
        return super().rows | {"guide.weight_0": self.reads}

    def forward(self, inputs: Array, state: Array) -> tuple[Array, Array]:
        special = (np.abs(self.stack("guide", inputs)) - self.weights["guide_floor"]).clip(min=0)
        guidance = (self.weights["guide_gain"] * special).clip(max=MAX_GUIDANCE)
        return self.stack("net", inputs) * np.exp(guidance), state
