"""The scripted players of `seek`. Each takes the open move with the best weighted sum of its features."""

from typing import Any

from pe_core.games.seek.state import MOVE_FEATURES, MOVES, OPEN, STAY, WIDTH
from pe_core.geometry import FAR
from pe_core.kernel import kernel

_SMOOTH = {"ahead": 0.15, "clearance": 0.1, "crowded": -0.5}
_CHASE = _SMOOTH | {"charge": 2.0, "stay": -1.0}
_WARY = _SMOOTH | {"nearness": -1.0}

WEIGHTS = {
    "pursuer": {
        "nearest": _CHASE | {"to_likeliest": 1.0},
        "divide": _CHASE | {"to_own_likeliest": 1.0},
        "corner": _CHASE
        | {"to_own_belief": 1.0, "to_own_likeliest": 0.3, "to_belief": 0.4}
        | {"territory": 2.0, "to_refuge": 0.3, "to_teammate": -0.2},
    },
    "evader": {
        "still": {"stay": 1.0},
        "flee": _WARY | {"to_refuge": 1.0},
        "hide": _WARY | {"to_cover": 1.0},
        "roam": _WARY | {"lead": 1.0, "territory": 1.0, "way_on": 0.5, "from_pursuer": 0.3, "nearness": -3.0},
    },
}

TABLE = [
    [weights.get(name, 0.0) for name in MOVE_FEATURES[team]]
    for team, own in WEIGHTS.items()
    for weights in own.values()
]
"""A row for each script, the pursuers' first."""


@kernel
def best_move(weights: Any, mind: Any) -> int:
    best, most = STAY, -FAR
    for move in range(MOVES):
        score = 0.0
        for k in range(WIDTH):
            score += weights[k] * mind.features[WIDTH * move + k]
        if mind.features[WIDTH * move + OPEN] and score > most:
            best, most = move, score
    return best
