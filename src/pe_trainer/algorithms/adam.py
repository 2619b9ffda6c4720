"""Adam, as one fused call that a CUDA graph can hold.

torch's optimiser classes cost more than a small network's step, and import its compiler.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

_CONSTANTS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
_CONSTANTS |= {"amsgrad": False, "maximize": False, "fused": True}


class Adam:
    """Moves some tensors, in place, against their gradients."""

    def __init__(self, tensors: list[Tensor], rate: float) -> None:
        self.tensors, self._first_rate = tensors, rate
        # A graph keeps the numbers that it was captured with, but reads a tensor anew.
        self._rate: Tensor | float = tensors[0].new_tensor(rate) if tensors[0].is_cuda else rate
        self._state = {
            "exp_avg": [torch.zeros_like(tensor) for tensor in tensors],
            "exp_avg_sq": [torch.zeros_like(tensor) for tensor in tensors],
            "step": [tensor.new_zeros(()) for tensor in tensors],
        }

    def slow_to(self, share: float) -> None:
        """Go on at this share of the first rate."""
        if isinstance(self._rate, Tensor):
            self._rate.fill_(share * self._first_rate)
        else:
            self._rate = share * self._first_rate

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor]) -> None:
        """Each gradient must be laid out in memory as its tensor is."""
        means, squares, steps = self._state.values()
        adam(self.tensors, list(gradients), means, squares, [], steps, lr=self._rate, **_CONSTANTS)

    def state_dict(self) -> dict[str, Any]:
        each = range(len(self.tensors))
        return {"state": {at: {name: own[at] for name, own in self._state.items()} for at in each}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for at, saved in state["state"].items():
            for name, own in self._state.items():
                own[at].copy_(saved[name])
