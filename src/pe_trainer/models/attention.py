"""The attention actor in torch."""

from typing import Any

import torch
from torch import Tensor, nn

from pe_core.policies.attention import ABSENT_SCORE, HEADS, Bodies
from pe_trainer.models.base import Blueprint, Model


class Attention(Model):
    """Encodes each body beside the robot's own inputs, and takes a weighted mean over each kind.

    A body's encoding is half as wide as the first hidden layer.
    """

    architecture = "attention"
    order: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        bodies, (first, *hidden) = Bodies(self.input_names, self.input_names), blueprint.hidden
        self._width = width = HEADS * max(first // (2 * HEADS), 1)
        self.encoder = self.stack(len(bodies.own), first, inner=True)
        self.kinds: Any = nn.ModuleDict()
        for kind, parts in bodies.parts.items():
            shapes = {"body": (len(parts), width), "own": (len(bodies.own), width), "score": (width, HEADS)}
            self.kinds[kind] = nn.ModuleDict(
                {k: self.stack(*sizes, inner=True) for k, sizes in shapes.items()}
            )
        self.net = self.stack(first + width * len(bodies.parts), *hidden, self.space.outputs)
        groups = [bodies.own, *bodies.inputs.values()]
        order = [self.input_names.index(name) for group in groups for name in group]
        self.register_buffer("order", torch.tensor(order), persistent=False)
        self._parts, self._sizes = bodies.parts, list(map(len, groups))

    def network(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        columns = inputs.to(self.blueprint.dtype).transpose(1, 2).contiguous().index_select(1, self.order)
        own, *kinds = columns[:, None].split(self._sizes, 2)
        found = [self.encoder.by_columns(own)[:, 0].relu()]
        found += [self._attend(kind, own, bodies) for kind, bodies in zip(self._parts, kinds, strict=True)]
        return self.net(torch.cat(found, dim=1).transpose(1, 2)), state

    def _attend(self, kind: str, own: Tensor, inputs: Tensor) -> Tensor:
        """(copies, width, batch). All zeros where no body of this kind is present."""
        layers, parts = self.kinds[kind], self._parts[kind]
        slots = int(inputs.shape[2]) // len(parts)
        bodies = inputs.reshape(self.copies, slots, len(parts), -1)
        encoded = (layers["body"].by_columns(bodies) + layers["own"].by_columns(own)).relu()
        scores = layers["score"].by_columns(encoded)
        if "present" in parts:
            present = bodies[:, :, parts.index("present"), None] > 0.5
            shares = torch.where(present, scores, ABSENT_SCORE).softmax(1) * present.to(scores.dtype)
        else:
            shares = scores.softmax(1)
        by_head = encoded.reshape(self.copies, slots, HEADS, self._width // HEADS, -1)
        return (shares[:, :, :, None] * by_head).sum(1).flatten(1, 2)
