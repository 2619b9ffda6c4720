"""Where scripted pursuers and evaders want to go. Each game turns a direction into its own action."""

import math

from pe_core.games.hunt.settings import HuntSettings
from pe_core.geometry import FAR, clip, distance, length, trim, unit
from pe_core.kernel import kernel
from pe_core.state import UNSEEN, Bodies, Body, Pair

JANOSOV_PREDICTION = 0.8
JANOSOV_REPULSION = 0.6
VORONOI_STRIKE = 2.0
WALL_REPULSION = 0.3
DETOUR_RADII = 1.7
LEAST_GAP = 1e-3


@kernel
def potential(game: HuntSettings, view: Bodies, me: int) -> Pair:
    """Flee down a field that falls off as one over the distance to pursuers, obstacles and walls."""
    own = view[me]
    x = WALL_REPULSION * _between_walls(own.x, 0.5 * game.width - game.extent(own))
    y = WALL_REPULSION * _between_walls(own.y, 0.5 * game.height - game.extent(own))
    for index in range(len(view)):
        other = view[index]
        if index != me and other.age_s < UNSEEN:
            gap = max(distance(own, other) - game.extent(own) - game.extent(other), LEAST_GAP)
            push = (1.0 if index < game.pursuers else 0.5 * WALL_REPULSION) / gap
            nx, ny = unit(own.x - other.x, own.y - other.y)
            x, y = x + push * nx, y + push * ny
    return unit(x, y)


@kernel
def _between_walls(position: float, limit: float) -> float:
    return 1.0 / max(limit + position, LEAST_GAP) - 1.0 / max(limit - position, LEAST_GAP)


@kernel
def lead(own: Body, target: Body, share: float) -> Pair:
    """Aim where the target will be after `share` of the time needed to reach where it is."""
    ahead_s = share * distance(own, target) / own.top_speed
    return unit(target.x + ahead_s * target.vx - own.x, target.y + ahead_s * target.vy - own.y)


@kernel
def detour(game: HuntSettings, view: Bodies, me: int, aim: Pair, within: float) -> Pair:
    """`aim`, or the tangent past the first obstacle that it would hit `within` this distance."""
    own = view[me]
    blocker, first = -1, within
    for index in range(game.robots, len(view)):
        dx, dy = view[index].x - own.x, view[index].y - own.y
        ahead, left = dx * aim[0] + dy * aim[1], dy * aim[0] - dx * aim[1]
        wide = view[index].radius + (DETOUR_RADII - 1.0) * own.radius + game.extent(own)
        if 0.0 < ahead < first and abs(left) < wide and view[index].age_s < UNSEEN:
            blocker, first = index, ahead
    if blocker < 0:
        return aim
    other = view[blocker]
    wide = other.radius + (DETOUR_RADII - 1.0) * own.radius + game.extent(own)
    nx, ny = unit(other.x - own.x, other.y - own.y)
    side = 1.0 if nx * aim[1] - ny * aim[0] > 0.0 else -1.0
    if not _has_room(game, view, own, blocker, other.x - side * wide * ny, other.y + side * wide * nx):
        side = -side
    sin = side * min(1.0, wide / max(distance(own, other), LEAST_GAP))
    cos = math.sqrt(1.0 - sin * sin)
    return nx * cos - ny * sin, ny * cos + nx * sin


@kernel
def _has_room(game: HuntSettings, view: Bodies, own: Body, beside: int, x: float, y: float) -> bool:
    gap = min(0.5 * game.width - abs(x), 0.5 * game.height - abs(y))
    for index in range(game.robots, len(view)):
        other = view[index]
        if index != beside and other.age_s < UNSEEN:
            gap = min(gap, length(other.x - x, other.y - y) - other.radius)
    return gap > game.extent(own)


@kernel
def janosov(game: HuntSettings, view: Bodies, me: int, target: int) -> Pair:
    """Chase the target's predicted position, repelled by teammates (after Janosov et al. 2017)."""
    own, prey = view[me], view[target]
    apart = distance(own, prey)
    ahead_s = JANOSOV_PREDICTION * apart / own.top_speed
    x, y = unit(
        clip(prey.x + ahead_s * prey.vx, 0.5 * game.width - game.extent(prey)) - own.x,
        clip(prey.y + ahead_s * prey.vy, 0.5 * game.height - game.extent(prey)) - own.y,
    )
    for index in range(game.pursuers):
        mate = view[index]
        if index != me and mate.age_s < UNSEEN and distance(own, mate) < apart:
            push = JANOSOV_REPULSION * (1.0 - distance(own, mate) / apart)
            nx, ny = unit(own.x - mate.x, own.y - mate.y)
            x, y = x + push * nx, y + push * ny
    return unit(x, y)


@kernel
def voronoi(game: HuntSettings, view: Bodies, me: int, target: int) -> Pair:
    """Head for the middle of the edge shared with the target's Voronoi cell, which shrinks it fastest.

    A pursuer with no such edge, or close enough to strike, leads the target instead.
    """
    own, prey = view[me], view[target]
    ty, tx = unit(prey.x - own.x, own.y - prey.y)
    edge = (0.5 * (own.x + prey.x), 0.5 * (own.y + prey.y), tx, ty)
    span = (-FAR, FAR)
    for sign in (-1.0, 1.0):
        span = trim(edge, (sign, 0.0, 0.5 * game.width), span)
        span = trim(edge, (0.0, sign, 0.5 * game.height), span)
    for index in range(game.pursuers):
        mate = view[index]
        if index != me and mate.age_s < UNSEEN:
            nx, ny = mate.x - prey.x, mate.y - prey.y
            span = trim(edge, (nx, ny, 0.5 * (nx * (mate.x + prey.x) + ny * (mate.y + prey.y))), span)
    if span[0] >= span[1] or distance(own, prey) < VORONOI_STRIKE * game.capture_distance:
        return lead(own, prey, 0.5)
    along = 0.5 * (span[0] + span[1])
    return unit(edge[0] + along * tx - own.x, edge[1] + along * ty - own.y)
