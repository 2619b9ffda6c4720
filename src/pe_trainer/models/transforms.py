"""The observation transforms of `pe_core.policies.transforms`, in torch. ONNX has no complex numbers."""

import torch
from torch import Tensor, nn

from pe_core.terms import Layout


class Transform(nn.Module):
    """Passes observations and actions through unchanged."""

    distance: int | None = None
    """Which input is the distance to the nearest opponent, if any is."""

    def __init__(self, layout: Layout, planar: bool) -> None:  # noqa: ARG002
        super().__init__()

    def to_inputs(self, obs: Tensor) -> Tensor:
        return obs

    def to_action(self, output: Tensor, inputs: Tensor, turn: float = 1.0) -> Tensor:  # noqa: ARG002
        """The game's action for a network's output on these inputs. A `turn` of -1 goes the other way."""
        return output


class SightTransform(Transform):
    """Turns every vector into the frame of the line of sight."""

    swap: Tensor
    add_pairs: Tensor
    spread: Tensor

    def __init__(self, layout: Layout, planar: bool) -> None:
        super().__init__(layout, planar)
        count, self._axis, self._planar = len(layout.vectors), layout.vectors.index(layout.axis), planar
        self._pairs, self._sight_at = 2 * count, len(layout.names) + count
        self.distance = self._pairs + self._axis
        # Products with these are quicker than work on every other column.
        each = torch.eye(count)
        self.register_buffer("swap", each.kron(torch.tensor([[0.0, -1.0], [1.0, 0.0]])), persistent=False)
        self.register_buffer("add_pairs", each.kron(torch.ones(2, 1)), persistent=False)
        self.register_buffer("spread", torch.eye(2).kron(torch.ones(1, 2)), persistent=False)

    def to_inputs(self, obs: Tensor) -> Tensor:
        vectors, at = obs[..., : self._pairs].contiguous(), 2 * self._axis
        x, y = vectors[..., at : at + 1], vectors[..., at + 1 : at + 2]
        angle = -torch.atan2(-y, torch.where(x == 0, 1e-30, x))  # in this form ONNX agrees on the axes too
        cos, sin = angle.cos(), angle.sin()
        turned = torch.addcmul(vectors * cos, vectors @ self.swap, sin)
        lengths = ((vectors * vectors) @ self.add_pairs).sqrt()
        return torch.cat([turned, lengths, obs[..., self._pairs :], cos, sin, angle], dim=-1)

    def to_action(self, output: Tensor, inputs: Tensor, turn: float = 1.0) -> Tensor:
        if not self._planar:
            return output
        plane, sight = output[..., :2], inputs[..., self._sight_at : self._sight_at + 2]
        cos, sin = (sight @ self.spread).split(2, -1)
        turned = torch.addcmul(plane * cos, plane @ self.swap[:2, :2], sin, value=-turn)
        return turned if output.shape[-1] == 2 else torch.cat([turned, output[..., 2:]], dim=-1)


TRANSFORMS: dict[str, type[Transform]] = {"none": Transform, "sight": SightTransform}
