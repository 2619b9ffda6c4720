"""What a differential-drive robot observes: its nearest neighbours and walls, in its own frame.

Positions are in units of 2 m, and velocities in units of the robot's top speed. An absent body is all
zeros, with its flag at 0.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pe_core.game import Layout
from pe_core.games.hunt.scripts import detour
from pe_core.geometry import distance, next_nearest, unit
from pe_core.kernel import kernel
from pe_core.state import Array, Bodies, Body, Pair

if TYPE_CHECKING:
    from pe_core.games.pursuit.rules import Pursuit

PER_METRE = 0.5
PURSUER_SLOTS = (1, 2, 3)
EVADER_SLOTS = (3, 1, 3)
"""How many opponents, teammates and obstacles each observes."""

WALL_VECTORS = 4
NEAR_M = 0.25
SWERVE_M = 1.0


def layout(pursuer: bool) -> Layout:
    """The features that `observe` writes."""
    walls = [f"{whose}wall_{k}" for whose in ("", "opponent_0.") for k in range(2)]
    vectors = [f"{wall}.direction" for wall in walls]
    scalars = ["speed", "turn", *(f"{wall}.gap" for wall in walls)]
    for kind, count in zip(("opponent", "teammate", "obstacle"), _slots(pursuer), strict=True):
        for name in (f"{kind}_{k}" for k in range(count)):
            vectors += [f"{name}.position", f"{name}.{'nearness' if kind == 'obstacle' else 'velocity'}"]
            scalars += [f"{name}.present"]
    return Layout(tuple(vectors), (*scalars, "swerve_ahead", "swerve_to_opponent_0"))


@kernel
def _slots(pursuer: bool) -> tuple[int, int, int]:
    return PURSUER_SLOTS if pursuer else EVADER_SLOTS


@kernel
def observe(game: Pursuit, view: Bodies, me: int, out: Array) -> None:
    """Write robot `me`'s observation."""
    own, slots = view[me], _slots(me < game.pursuers)
    frame = (math.cos(own.yaw), math.sin(own.yaw))
    scalars = 2 * WALL_VECTORS + 4 * (slots[0] + slots[1] + slots[2])
    swerves = scalars + 2 + WALL_VECTORS + slots[0] + slots[1] + slots[2]
    for feature in range(len(out)):
        out[feature] = 0.0
    out[scalars] = (own.vx * frame[0] + own.vy * frame[1]) / own.top_speed
    out[scalars + 1] = own.turn / game.top_turn
    out[swerves] = _swerve(game, view, me, frame, SWERVE_M)
    _walls(game, own, frame, out, 0, scalars + 2)
    groups = (game.other_side(me), game.own_side(me), (game.robots, len(view)))
    taken = 0
    for group in range(len(groups)):
        index = -1
        for slot in range(taken, taken + slots[group]):
            index = next_nearest(view, me, groups[group][0], groups[group][1], index)
            if index < 0:
                break
            other, at = view[index], 2 * WALL_VECTORS + 4 * slot
            _put(out, at, frame, other.x - own.x, other.y - own.y, PER_METRE)
            if index < game.robots:
                _put(out, at + 2, frame, other.vx, other.vy, 1.0 / own.top_speed)
            else:
                x, y = unit(other.x - own.x, other.y - own.y)
                gap = max(0.0, distance(own, other) - own.radius - other.radius)
                _put(out, at + 2, frame, x, y, NEAR_M / (NEAR_M + gap))
            out[scalars + 2 + WALL_VECTORS + slot] = 1.0
            if slot == 0:
                _walls(game, other, frame, out, WALL_VECTORS, scalars + 4)
                out[swerves + 1] = _swerve(
                    game, view, me, unit(other.x - own.x, other.y - own.y), distance(own, other)
                )
        taken += slots[group]


@kernel
def _swerve(game: Pursuit, view: Bodies, me: int, aim: Pair, within: float) -> float:
    """The angle by which a direction must turn to pass the obstacles `within` this distance."""
    x, y = detour(game, view, me, aim, within)
    return math.atan2(y * aim[0] - x * aim[1], x * aim[0] + y * aim[1])


@kernel
def _walls(game: Pursuit, body: Body, frame: Pair, out: Array, vector: int, scalar: int) -> None:
    """The direction and gap from a body to the nearer wall on each axis, the nearest first."""
    gap_x = 0.5 * game.width - abs(body.x) - body.radius
    gap_y = 0.5 * game.height - abs(body.y) - body.radius
    x_slot = 0 if gap_x <= gap_y else 1
    _put(out, vector + 2 * x_slot, frame, math.copysign(1.0, body.x), 0.0, 1.0)
    _put(out, vector + 2 - 2 * x_slot, frame, 0.0, math.copysign(1.0, body.y), 1.0)
    out[scalar + x_slot], out[scalar + 1 - x_slot] = gap_x * PER_METRE, gap_y * PER_METRE


@kernel
def _put(out: Array, at: int, frame: Pair, x: float, y: float, scale: float) -> None:
    out[at] = scale * (x * frame[0] + y * frame[1])
    out[at + 1] = scale * (y * frame[0] - x * frame[1])
