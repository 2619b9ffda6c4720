"""Fuzzy rules in NumPy: each rule picks one of a few actions, and the picks are blended."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np

from pe_core.game import Game
from pe_core.policies.mlp import Mlp, sigmoid
from pe_core.spaces import Space
from pe_core.state import Array

FUZZY_SETS = 3
MAX_FUZZY_INPUTS = 4


def suits(game: Game, team: str) -> bool:
    """Whether fuzzy rules can play the team: a lone robot with one action and a few features."""
    lone = len(game.teams[team]) == 1
    return lone and game.action_space.outputs == 1 and game.features[team] <= MAX_FUZZY_INPUTS


@cache
def peaks(inputs: int) -> Array:
    """(rules, inputs): where each rule fires alone. The last input changes fastest."""
    return np.array(list(product(np.linspace(-1, 1, FUZZY_SETS), repeat=inputs)), np.float32)


def firing_strengths(inputs: Array, spans: Array) -> Array:
    """(..., rules), adding to 1.

    Each input is negative, zero or positive: triangles that peak at -1, 0 and 1 spans, level beyond.
    """
    held = (inputs / spans).clip(-1, 1)
    return np.maximum(1 - np.abs(held[..., None, :] - peaks(inputs.shape[-1])), 0).prod(-1)


def blend(strengths: Array, picks: Array, levels: int) -> Array:
    """(..., 1): the weighted mean of the rules' picks among `levels` values from -1 to 1."""
    return (strengths * (2 * picks / (levels - 1) - 1)).sum(-1, keepdims=True).astype(np.float32).clip(-1, 1)


class Fuzzy(Mlp):
    """The stack `net` has a copy for each rule, which values its picks. `spans` scales the inputs."""

    copies = 1

    @property
    def settings(self) -> dict[str, Any]:
        *hidden, levels = self.widths("net")
        shape = {"rules": "networks", "hidden": tuple(hidden)} if hidden else {"rules": "table"}
        return {"actor": "fuzzy", "levels": levels, **shape}

    def forward(self, inputs: Array, state: Array) -> tuple[Array, Array]:
        values = self.stack("net", inputs, sigmoid)
        strengths = firing_strengths(inputs, self.weights["spans"])
        return blend(strengths, values.argmax(-1).T, values.shape[-1]), state

    def squash(self, outputs: Array, space: Space) -> Array:  # noqa: ARG002
        """The blend is an action already."""
        return outputs
