"""The observation transform: a fixed change of frame ahead of a network. The setting `lens` names one.

Seen along the line of sight to the nearest opponent, situations that differ only by a turn look the
same, and so are learned once. Plane vectors are handled as complex numbers.
"""

from typing import Literal

import numpy as np

from pe_core.state import Array
from pe_core.terms import Layout

Lens = Literal["none", "sight"]


class Transform:
    """Passes observations and actions through unchanged."""

    def __init__(self, layout: Layout, planar: bool) -> None:
        """`planar` says whether actions are vectors in the frame of the observation's."""

    @staticmethod
    def input_names(layout: Layout) -> list[str]:
        """One for each number that the network gets."""
        return layout.names

    def to_inputs(self, obs: Array) -> tuple[Array, Array]:
        """The network's inputs, and the frame that `to_action` takes."""
        return obs, obs[..., :0]

    def to_action(self, output: Array, frame: Array) -> Array:  # noqa: ARG002
        """The game's action for a network's output."""
        return output


class SightTransform(Transform):
    """Turns every vector into the frame of the line of sight, which is the layout's `axis`."""

    def __init__(self, layout: Layout, planar: bool) -> None:
        self._vectors, self._axis = len(layout.vectors), layout.vectors.index(layout.axis)
        self._planar = planar

    @staticmethod
    def input_names(layout: Layout) -> list[str]:
        """The turned vectors, their lengths, the scalars, and the line of sight's own direction."""
        turned, lengths = layout.names[: 2 * len(layout.vectors)], [f"{v}.length" for v in layout.vectors]
        sight = [f"{part}({layout.axis})" for part in ("cos", "sin", "angle")]
        return [*turned, *lengths, *layout.scalars, *sight]

    def to_inputs(self, obs: Array) -> tuple[Array, Array]:
        vectors = _complex(obs[..., : 2 * self._vectors])
        angle = np.angle(vectors[..., self._axis, None])
        sight = _complex(np.concatenate([np.cos(angle), np.sin(angle)], axis=-1))
        turned = _real(vectors * sight.conj())
        parts = [turned, np.abs(vectors), obs[..., 2 * self._vectors :], _real(sight), angle]
        return np.concatenate(parts, axis=-1), sight

    def to_action(self, output: Array, frame: Array) -> Array:
        """A vector action is turned back."""
        if not self._planar:
            return output
        return np.concatenate([_real(_complex(output[..., :2]) * frame), output[..., 2:]], axis=-1)


TRANSFORMS: dict[str, type[Transform]] = {"none": Transform, "sight": SightTransform}


def _complex(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)


def _real(vectors: Array) -> Array:
    return np.ascontiguousarray(vectors, np.complex64).view(np.float32)
