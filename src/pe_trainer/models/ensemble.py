"""An ensemble of small networks of one shape, run as one batched product a layer."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

LAST_LAYER_SCALE = 0.1
FEW_OUTPUTS = 8
"""BLAS works a layer this narrow out two or three times as quickly with the batch last."""


class EnsembleMlp(nn.Module):
    """`copies` ReLU networks. Inputs are (copies, batch, features), or have 1 first to feed them all."""

    def __init__(
        self, copies: int, sizes: Sequence[int], dtype: torch.dtype = torch.float32, *, inner: bool = False
    ) -> None:
        """Hidden layers are worked out in `dtype`. The last is one too, if the stack is an `inner` one."""
        super().__init__()
        self.copies, self._dtype, self._last_dtype = copies, dtype, dtype if inner else torch.float32
        self.layers: list[tuple[Tensor, Tensor]] = []
        for index, (inputs, outputs) in enumerate(pairwise(sizes)):
            small = index == len(sizes) - 2 and not inner
            bound = (3.0 / max(inputs, 1)) ** 0.5 * (LAST_LAYER_SCALE if small else 1.0)
            weight = nn.Parameter(torch.empty(copies, inputs, outputs).uniform_(-bound, bound))
            bias = nn.Parameter(torch.zeros(copies, 1, outputs))
            self.register_parameter(f"weight_{index}", weight)
            self.register_parameter(f"bias_{index}", bias)
            self.layers.append((weight, bias))

    def forward(self, inputs: Tensor, only: slice | None = None) -> Tensor:
        """The outputs of all copies; or of `only` some, whose weights then get no gradient."""
        layers = (
            self.layers if only is None else [(w.detach()[only], b.detach()[only]) for w, b in self.layers]
        )
        hidden = inputs
        for weight, bias in layers[:-1]:
            hidden = _affine(hidden, weight, bias, self._dtype).relu_()
        return _affine(hidden, *layers[-1], self._last_dtype)

    def by_columns(self, inputs: Tensor) -> Tensor:
        """One layer on (copies, slots, features, batch). With the batch last, sums over slots are quick."""
        ((weight, bias),) = self.layers
        weight, bias = (part.transpose(1, 2)[:, None].to(self._dtype) for part in (weight, bias))
        return weight @ inputs.to(self._dtype) + bias


def _affine(inputs: Tensor, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> Tensor:
    if weight.dtype != dtype:
        weight, bias = weight.type(dtype), bias.type(dtype)
    inputs = inputs if inputs.dtype == dtype else inputs.type(dtype)
    copies, _, outputs = weight.shape
    inputs = inputs if inputs.shape[0] == copies else inputs.expand(copies, -1, -1)
    if outputs > FEW_OUTPUTS or copies == outputs == 1:
        return torch.baddbmm(bias, inputs, weight)
    bias, weight, inputs = (part.transpose(1, 2) for part in (bias, weight, inputs))
    return torch.baddbmm(bias, weight.contiguous(), inputs).transpose(1, 2).contiguous()


@torch.no_grad()
def polyak_update(target: nn.Module, source: nn.Module, tau: float) -> None:
    """Move a target network `tau` of the way to its source's weights."""
    torch._foreach_lerp_(_parameters(target), _parameters(source), tau)


def _parameters(network: nn.Module) -> list[Tensor]:
    """Kept, since walking a module's tree takes longer than the update."""
    if "_listed" not in vars(network):
        vars(network)["_listed"] = list(network.parameters())
    return vars(network)["_listed"]
