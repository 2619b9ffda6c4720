"""Adam, as one fused call that a CUDA graph can hold.

torch's optimiser classes cost more than a small network's step, and import its compiler.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_CONSTANTS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
_CONSTANTS |= {"amsgrad": False, "maximize": False}


class Adam:
    """Moves some tensors, in place, against their gradients."""

    def __init__(
        self, tensors: Iterable[Tensor], rate: float, max_gradient: float | None = None, copies: int = 1
    ) -> None:
        """`max_gradient` limits the gradient's norm, for each of the `copies` on the first axis."""
        self.tensors = tensors = [tensor for tensor in tensors if tensor.requires_grad]
        self._first_rate, self._max_gradient, self._copies = rate, max_gradient, copies
        # A graph keeps the numbers that it was captured with, but reads a tensor anew.
        self._rate: Tensor | float = tensors[0].new_tensor(rate) if tensors[0].is_cuda else rate
        self._moments = {name: list(map(torch.zeros_like, tensors)) for name in ("exp_avg", "exp_avg_sq")}
        self._steps = tensors[0].new_zeros(())

    def slow_to(self, share: float) -> None:
        """Go on at this share of the first rate."""
        if isinstance(self._rate, Tensor):
            self._rate.fill_(share * self._first_rate)
        else:
            self._rate = share * self._first_rate

    def minimise(self, loss: Tensor, *others: "Adam") -> Tensor:
        """One step down the loss, for this optimiser and any others. Returns the loss, detached."""
        tensors = [tensor for optimiser in (self, *others) for tensor in optimiser.tensors]
        gradients = iter(torch.autograd.grad(loss, tensors, materialize_grads=True))
        for optimiser in (self, *others):
            optimiser._step([next(gradients).contiguous() for _ in optimiser.tensors])
        return loss.detach()

    @torch.no_grad()
    def _step(self, gradients: list[Tensor]) -> None:
        excess = None
        if self._max_gradient is not None and self._copies == 1:
            norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
            excess = norm.div_(self._max_gradient).clamp_(min=1.0)
        elif self._max_gradient is not None:
            norms = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1).view(-1, 1, 1)
            shares = (self._max_gradient / norms).clamp_(max=1.0)
            gradients = [gradient * shares for gradient in gradients]
        (means, squares), steps = self._moments.values(), [self._steps.add_(1)] * len(gradients)
        given: dict[str, Any] = _CONSTANTS | {"lr": self._rate, "grad_scale": excess}
        torch._fused_adam_(self.tensors, gradients, means, squares, [], steps, **given)

    def state_dict(self) -> dict[str, Any]:
        """As torch's own Adam has it."""
        moments, each = self._moments.items(), range(len(self.tensors))
        return {
            "state": {at: {name: own[at] for name, own in moments} | {"step": self._steps} for at in each}
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for at, saved in state["state"].items():
            self._steps.copy_(saved["step"])
            for name, own in self._moments.items():
                own[at].copy_(saved[name])
