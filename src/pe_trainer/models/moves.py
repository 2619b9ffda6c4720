"""The actor that scores each of a few moves with one small network, in torch."""

import torch
from torch import Tensor

from pe_core.errors import PeError
from pe_core.policies.moves import CLOSED_PENALTY, split
from pe_trainer.models.base import Blueprint, Model


class Moves(Model):
    """Critics value a situation and not a move, so they are spared the moves' features."""

    architecture = "moves"
    own: Tensor
    each: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        (own, self._parts, self._moves), (first, *hidden) = split(self.input_names), blueprint.hidden
        if self._moves != self.space.choices:
            raise PeError(f"The actor `moves` needs a choice for each of its {self._moves} moves.")
        self.situation, self.move = (
            self.stack(len(names), first, inner=True) for names in (own, self._parts)
        )
        self.net = self.stack(first, *hidden, 1)
        each = [f"move_{k}.{part}" for k in range(self._moves) for part in self._parts]
        self.for_critics = [self.input_names.index(name) for name in own]
        self.register_buffer("own", torch.tensor(self.for_critics, dtype=torch.long), persistent=False)
        self.register_buffer(
            "each", torch.tensor([self.input_names.index(name) for name in each]), persistent=False
        )

    def network(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        moves = inputs.index_select(2, self.each).reshape(self.copies, -1, len(self._parts))
        situation = self.situation(inputs.index_select(2, self.own))[:, :, None]
        hidden = self.move(moves).reshape(self.copies, -1, self._moves, situation.shape[-1]) + situation
        scores = self.net(hidden.relu_().flatten(1, 2))
        if "open" in self._parts:
            scores = scores + CLOSED_PENALTY * (moves[..., self._parts.index("open"), None] - 1)
        return scores.reshape(self.copies, -1, self._moves), state
