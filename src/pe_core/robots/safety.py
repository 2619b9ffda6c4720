"""The safety filter between every player and its differential-drive robot.

Each wall and known body gives a barrier h: the gap to it, less what pose error, stale tracks, commands
still on their way and the other's own approach may take. The robot may close on it no faster than
h / horizon, where the horizon covers a tick and a full stop. The filter returns the command nearest to
the player's that meets every such condition, and is never faster than the player's.

"Nearest" is measured on the velocity (v, lever * w) of a point ahead of the axle, so a robot beside a
wall may turn away from it freely, and towards it only slowly. The lever shrinks with the speed asked for,
because a round robot can always turn on the spot.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pe_core.geometry import FAR, TOLERANCE, clip, length, trim
from pe_core.kernel import kernel
from pe_core.robots.unicycle import within_wheels
from pe_core.sensing.tracks import COAST_S
from pe_core.state import UNSEEN, Bodies, Mind, Pair

if TYPE_CHECKING:
    from pe_core.games.pursuit.rules import Pursuit

WALLS = 4
BLIND_S = 0.35
"""A robot that has had no track of itself for longer than this stops."""

LEVER_S = 0.5
FORESEEN_S, FORESEEN_M, FORESEEN_SPEED = 0.6, 0.15, 0.55
"""Up to this delay, distance within it, and speed, a robot's present motion tells where it will go."""


@kernel
def safe_command(game: Pursuit, view: Bodies, me: int, mind: Mind, speed: float, turn: float) -> Pair:
    """The safe (speed, turn rate) nearest to the one given, judged on robot `me`'s own view."""
    own = view[me]
    if own.age_s > BLIND_S:
        return 0.0, 0.0
    if speed <= 0.0:
        return 0.0, turn
    cos, sin = math.cos(own.yaw), math.sin(own.yaw)
    lever = LEVER_S * speed
    wish = (speed, lever * turn)

    # The axle goes where the robot points when the command arrives, whatever turn it asks for.
    lag_s = game.worst_delay_s + game.tick_s
    unforeseen = game.top_turn * game.unforeseen_s
    swing_left = lag_s * max(own.turn, mind.command_1, 0.0) + unforeseen
    swing_right = lag_s * max(-own.turn, -mind.command_1, 0.0) + unforeseen
    limit = speed
    slack = FAR
    for index in range(WALLS + len(view)):
        ahead, left, bound = _barrier(game, view, me, mind, index, cos, sin)
        facing = min(1.0, ahead + max(left * swing_left, -left * swing_right))
        if facing * limit > bound:
            limit = bound / facing
        slack = min(slack, bound - ahead * wish[0] - left * wish[1])
    if limit == speed and slack >= 0.0:
        return speed, turn

    # Add the half-planes one by one. Each that cuts off the best point holds the next best on its edge.
    best = (limit, wish[1])
    for index in range(WALLS + len(view)):
        ahead, left, bound = _barrier(game, view, me, mind, index, cos, sin)
        if ahead * best[0] + left * best[1] <= bound + TOLERANCE:
            continue
        edge = (bound * ahead, bound * left, -left, ahead)
        span = trim(edge, (1.0, 0.0, limit), trim(edge, (-1.0, 0.0, 0.0), (-FAR, FAR)))
        for earlier in range(index):
            span = trim(edge, _barrier(game, view, me, mind, earlier, cos, sin), span)
        along = max(span[0], min(span[1], ahead * wish[1] - left * wish[0]))
        best = (edge[0] + along * edge[2], edge[1] + along * edge[3])
    speed = max(0.0, min(limit, best[0]))
    return within_wheels(speed, clip(best[1] / lever, game.top_turn), own.top_speed, game.half_track)


@kernel
def _barrier(
    game: Pursuit, view: Bodies, me: int, mind: Mind, index: int, cos: float, sin: float
) -> tuple[float, float, float]:
    """The direction to wall or body `index` in the robot's frame, and the fastest safe approach."""
    own = view[me]
    if index < WALLS:
        sign = 1.0 if index % 2 == 0 else -1.0
        nx, ny = (sign, 0.0) if index < 2 else (0.0, sign)
        gap = 0.5 * (game.width if index < 2 else game.height) - nx * own.x - ny * own.y
    else:
        other = view[index - WALLS]
        if index - WALLS == me or other.age_s >= UNSEEN:
            return 1.0, 0.0, FAR
        dx, dy = other.x - own.x, other.y - own.y
        apart = length(dx, dy)
        nx, ny = (dx / apart, dy / apart) if apart > 0.0 else (cos, sin)
        gap = apart - other.radius - other.slack - other.top_speed * min(other.age_s, COAST_S)
        gap -= max(0.0, -nx * other.vx - ny * other.vy) * (game.worst_delay_s + game.horizon_s)
    ahead, left = nx * cos + ny * sin, ny * cos - nx * sin
    closing = max(0.0, nx * own.vx + ny * own.vy, ahead * mind.command_0 * game.worst_gain)
    gap -= own.radius + own.slack + game.margin + own.top_speed * own.age_s + closing * game.worst_delay_s
    gap -= own.top_speed * game.unforeseen_s
    gap -= max(length(own.vx, own.vy) - FORESEEN_SPEED, 0.0) * game.horizon_s
    return ahead, left, max(gap, 0.0) / (game.horizon_s * game.worst_gain)
