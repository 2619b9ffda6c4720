"""The actor that scores each of a few moves with one small network, in NumPy."""

from typing import Any

import numpy as np

from pe_core.errors import PeError
from pe_core.policies.mlp import Mlp, relu
from pe_core.state import Array

CLOSED_PENALTY = 50.0


def split(names: list[str]) -> tuple[list[str], list[str], int]:
    """The inputs that belong to no move, the features that each move has, and the number of moves."""
    parts = [name.removeprefix("move_0.") for name in names if name.startswith("move_0.")]
    if not parts:
        raise PeError("The actor `moves` needs features of each choice, named such as `move_0.NAME`.")
    moves = sum(name.startswith("move_") and name.endswith(f".{parts[0]}") for name in names)
    each = {f"move_{k}.{part}" for k in range(moves) for part in parts}
    return [name for name in names if name not in each], parts, moves


class Moves(Mlp):
    """A move's score comes from its own features and the situation's. One whose `open` is 0 is ruled out."""

    def __init__(self, weights: dict[str, Array], inputs: list[str], available: list[str]) -> None:
        super().__init__(weights, inputs, available)
        self.own, self.parts, self.moves = split(inputs)
        self.reads = [*self.own, *(f"move_{k}.{part}" for k in range(self.moves) for part in self.parts)]

    @property
    def settings(self) -> dict[str, Any]:
        return {"actor": "moves", "hidden": self.widths("move") + self.widths("net")[:-1]}

    @property
    def rows(self) -> dict[str, list[str]]:
        return {"situation.weight_0": self.own, "move.weight_0": self.parts}

    def forward(self, inputs: Array, state: Array) -> tuple[Array, Array]:
        (copies, batch), at = inputs.shape[:2], len(self.own)
        moves = inputs[..., at:].reshape(copies, batch * self.moves, len(self.parts))
        hidden = self.stack("move", moves)
        by_move = hidden.reshape(copies, batch, self.moves, hidden.shape[-1])
        by_move += self.stack("situation", inputs[..., :at])[:, :, None]
        scores = self.stack("net", relu(hidden))
        if "open" in self.parts:
            scores += np.float32(CLOSED_PENALTY) * (moves[..., self.parts.index("open"), None] - 1)
        return scores.reshape(copies, batch, self.moves), state
