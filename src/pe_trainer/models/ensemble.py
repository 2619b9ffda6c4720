"""Many small networks of one shape, run as one batched product a layer."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pe_core.policies.policy import DISC_EPSILON
from pe_core.state import Array

LAST_LAYER_SCALE = 0.1


class Stack(nn.Module):
    """`copies` ReLU networks. Inputs are (copies, batch, features), or have 1 first to feed them all."""

    def __init__(
        self,
        copies: int,
        sizes: Sequence[int],
        generator: torch.Generator,
        device: torch.device | None = None,
        hidden_type: torch.dtype = torch.float32,
    ) -> None:
        """The hidden layers are worked out in `hidden_type`. Weights and outputs are always float32."""
        super().__init__()
        self._hidden_type = hidden_type
        self.layers: list[tuple[Tensor, Tensor]] = []
        for index, (inputs, outputs) in enumerate(pairwise(sizes)):
            bound = (3.0 / inputs) ** 0.5 * (LAST_LAYER_SCALE if index == len(sizes) - 2 else 1.0)
            drawn = torch.empty(copies, inputs, outputs).uniform_(-bound, bound, generator=generator)
            weight, bias = (
                nn.Parameter(drawn.to(device)),
                nn.Parameter(torch.zeros(copies, 1, outputs).to(device)),
            )
            self.register_parameter(f"weight_{index}", weight)
            self.register_parameter(f"bias_{index}", bias)
            self.layers.append((weight, bias))
        self.tensors = [tensor for layer in self.layers for tensor in layer]

    def forward(self, inputs: Tensor, only: slice | None = None) -> Tensor:
        """The outputs of all copies; or of `only` some, whose weights then get no gradient."""
        layers = (
            self.layers if only is None else [(w.detach()[only], b.detach()[only]) for w, b in self.layers]
        )
        kind = self._hidden_type
        hidden = inputs.to(kind).expand(len(layers[0][0]), -1, -1)
        for weight, bias in layers[:-1]:
            hidden = torch.baddbmm(bias.to(kind), hidden, weight.to(kind)).relu_()
        weight, bias = layers[-1]
        return torch.baddbmm(bias, hidden.float(), weight)

    def arrays(self) -> list[tuple[Array, Array]]:
        """A copy of the layers, as a policy holds them."""
        return [(w.numpy(force=True).copy(), b.numpy(force=True).copy()) for w, b in self.layers]

    @torch.no_grad()
    def follow(self, leader: "Stack", tau: float) -> None:
        """Move `tau` of the way to another's weights."""
        for own, other in zip(self.tensors, leader.tensors, strict=True):
            own.lerp_(other, tau)


def clip_gradients(gradients: Sequence[Tensor], limit: float) -> None:
    """Limit the norm of a stack's gradient in place, for each copy by itself."""
    norm = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1).view(-1, 1, 1)
    scale = (limit / (norm + 1e-6)).clamp_(max=1.0)
    for gradient in gradients:
        gradient.mul_(scale)


def squash(output: Tensor, *, disc: bool) -> Tensor:
    """Into the unit box, or the unit disc, as `Policy.act` does."""
    if not disc:
        return output.tanh()
    size = (output.square().sum(-1, keepdim=True) + DISC_EPSILON).sqrt()
    return output * (size.tanh() / size)
