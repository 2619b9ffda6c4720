"""The fixed change of frame between an observation and an actor's network.

Seen along the line of sight to the nearest opponent, situations that differ only by a turn look the
same, and so are learned once. Plane vectors are handled as complex numbers.
"""

from typing import Literal, get_args

import numpy as np

from pe_core.errors import unknown
from pe_core.game import Game
from pe_core.state import Array

LensName = Literal["none", "sight"]


class Lens:
    """Passes observations and actions through unchanged."""

    distance: int | None = None
    """Which input is the distance to the nearest opponent, if any is."""

    def __init__(self, game: Game, team: str) -> None:
        """`size` is the number of inputs that the network gets."""
        self.size = game.features[team]

    def look(self, obs: Array) -> tuple[Array, Array]:
        """The network's inputs, and the frame that the other two methods take."""
        return obs, obs[..., :0]

    def to_action(self, output: Array, frame: Array) -> Array:  # noqa: ARG002
        """The game's action for a network's output."""
        return output

    def to_output(self, action: Array, frame: Array) -> Array:  # noqa: ARG002
        """The network's output for a game's action."""
        return action


class SightLens(Lens):
    """Turns every vector into the frame of the line of sight."""

    def __init__(self, game: Game, team: str) -> None:
        """The layout must have the vector that its `axis` names."""
        layout = game.layout(team)
        self._vectors = len(layout.vectors)
        self._axis = layout.vectors.index(layout.axis)
        self._turns_actions = game.action_space.planar
        self.distance = 2 * self._vectors + self._axis
        self.size = game.features[team] + self._vectors + 3

    def look(self, obs: Array) -> tuple[Array, Array]:
        """The turned vectors, their lengths, the scalars, and the line of sight's own direction."""
        vectors = _complex(obs[..., : 2 * self._vectors])
        angle = np.angle(vectors[..., self._axis, None])
        sight = _complex(np.concatenate([np.cos(angle), np.sin(angle)], axis=-1))
        turned = _real(vectors * sight.conj())
        parts = [turned, np.abs(vectors), obs[..., 2 * self._vectors :], _real(sight), angle]
        return np.concatenate(parts, axis=-1), sight

    def to_action(self, output: Array, frame: Array) -> Array:
        """A vector action is turned back."""
        return _real(_complex(output) * frame) if self._turns_actions else output

    def to_output(self, action: Array, frame: Array) -> Array:
        """A vector action is turned into the line of sight."""
        return self.to_action(action, frame.conj())


def make_lens(name: LensName, game: Game, team: str) -> Lens:
    """The lens of that name."""
    if name not in get_args(LensName):
        raise unknown("lens", name, get_args(LensName))
    return SightLens(game, team) if name == "sight" else Lens(game, team)


def _complex(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)


def _real(vectors: Array) -> Array:
    return np.ascontiguousarray(vectors, np.complex64).view(np.float32)
