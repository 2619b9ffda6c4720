"""How the outputs of an actor's networks become an action."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Literal

import numpy as np

from pe_core.game import Game
from pe_core.state import Array

HeadName = Literal["plain", "guided", "fuzzy"]
FUZZY_SETS = 3
MAX_FUZZY_INPUTS = 4
MAX_GUIDANCE = 10.0


def networks_per_actor(head: HeadName, inputs: int) -> int:
    """One; or Q and then its guide; or one for each fuzzy rule."""
    return {"plain": 1, "guided": 2, "fuzzy": FUZZY_SETS**inputs}[head]


def suits(head: HeadName, game: Game, team: str) -> bool:
    """Whether a head can give the team's actions."""
    if head == "fuzzy":
        lone = len(game.teams[team]) == 1
        return lone and game.action_space.outputs == 1 and game.features[team] <= MAX_FUZZY_INPUTS
    return head == "plain" or (head == "guided" and game.action_space.choices > 0)


def guided(q: Array, expected_reward: Array) -> Array:
    """Q-values, magnified for the moves that are expected to earn or cost something at once."""
    return q * np.exp(np.abs(expected_reward).clip(max=MAX_GUIDANCE))


def sigmoid(x: Array) -> Array:
    """Written so that it cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * x)


@cache
def peaks(inputs: int) -> Array:
    """(rules, inputs): where each rule fires alone. The last input changes fastest."""
    return np.array(list(product(np.linspace(-1, 1, FUZZY_SETS), repeat=inputs)), np.float32)


def firing_strengths(inputs: Array, spans: Sequence[float] = ()) -> Array:
    """(..., rules), adding to 1.

    Each input is negative, zero or positive: triangles that peak at -1, 0 and 1 spans, level beyond.
    """
    held = (inputs / np.array(spans or 1, np.float32)).clip(-1, 1)
    return np.maximum(1 - np.abs(held[..., None, :] - peaks(inputs.shape[-1])), 0).prod(-1)


def blend(strengths: Array, picks: Array, levels: int) -> Array:
    """(..., 1): the weighted mean of the rules' picks among `levels` values from -1 to 1."""
    return (strengths * (2 * picks / (levels - 1) - 1)).sum(-1, keepdims=True).astype(np.float32).clip(-1, 1)
