"""Many small networks of one shape, run as one batched product a layer."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pe_core.policy import DISC_EPSILON

LAST_LAYER_SCALE = 0.1


class Stack(nn.Module):
    """`copies` ReLU networks. Inputs are (copies, batch, features), or have 1 first to feed them all."""

    def __init__(self, copies: int, sizes: Sequence[int], generator: torch.Generator) -> None:
        super().__init__()
        self.layers: list[tuple[Tensor, Tensor]] = []
        for index, (inputs, outputs) in enumerate(pairwise(sizes)):
            bound = (3.0 / inputs) ** 0.5 * (LAST_LAYER_SCALE if index == len(sizes) - 2 else 1.0)
            weight = nn.Parameter(
                torch.empty(copies, inputs, outputs).uniform_(-bound, bound, generator=generator)
            )
            bias = nn.Parameter(torch.zeros(copies, 1, outputs))
            self.register_parameter(f"weight_{index}", weight)
            self.register_parameter(f"bias_{index}", bias)
            self.layers.append((weight, bias))
        self.tensors = [tensor for layer in self.layers for tensor in layer]

    def forward(self, inputs: Tensor, first: int | None = None) -> Tensor:
        """The outputs of all copies; or of the `first` few, whose weights then get no gradient."""
        layers = (
            self.layers
            if first is None
            else [(w.detach()[:first], b.detach()[:first]) for w, b in self.layers]
        )
        hidden = inputs.expand(len(layers[0][0]), -1, -1)
        for index, (weight, bias) in enumerate(layers):
            hidden = torch.baddbmm(bias, hidden.relu_() if index else hidden, weight)
        return hidden

    @torch.no_grad()
    def follow(self, leader: "Stack", tau: float) -> None:
        """Move `tau` of the way to another's weights."""
        for own, other in zip(self.tensors, leader.tensors, strict=True):
            own.lerp_(other, tau)

    @torch.no_grad()
    def clip_gradients(self, limit: float) -> None:
        """Limit the gradient's norm, for each copy by itself."""
        gradients = [tensor.grad for tensor in self.tensors if tensor.grad is not None]
        norm = (
            torch.stack([gradient.square().sum((1, 2), keepdim=True) for gradient in gradients]).sum(0).sqrt()
        )
        scale = (limit / (norm + 1e-6)).clamp_(max=1.0)
        for gradient in gradients:
            gradient.mul_(scale)


def squash(output: Tensor, *, disc: bool) -> Tensor:
    """Into the unit box, or the unit disc, as `Policy.act` does."""
    if not disc:
        return output.tanh()
    size = (output.square().sum(-1, keepdim=True) + DISC_EPSILON).sqrt()
    return output * (size.tanh() / size)
