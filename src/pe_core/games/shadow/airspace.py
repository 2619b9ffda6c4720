"""How the craft of `shadow` keep clear of each other, obstacles and the boundary."""

import math

from pe_core.games.shadow.polygons import to_polygon
from pe_core.games.shadow.settings import ShadowSettings
from pe_core.geometry import FAR, clip, distance, unit
from pe_core.kernel import kernel
from pe_core.state import Bodies, Body, Pair

MARGIN = 0.5
"""What the filter keeps beyond each constraint (m)."""
BRAKING_SHARE = 0.6
REACTION_S = 1.0


@kernel
def nearest_obstacle(game: ShadowSettings, x: float, y: float) -> tuple[float, float, float]:
    """Its distance and direction."""
    best = (FAR, 0.0, 0.0)
    for polygon in range(game.polygons):
        found = to_polygon(game.edges, polygon, x, y)
        if found[0] < best[0]:
            best = found
    return best


@kernel
def room(game: ShadowSettings, x: float, y: float) -> float:
    """The distance to the nearest obstacle or boundary, negative beyond it."""
    return min(nearest_obstacle(game, x, y)[0], 0.5 * game.width - abs(x), 0.5 * game.height - abs(y))


@kernel
def nearness(game: ShadowSettings, body: Body) -> tuple[float, float, float, float]:
    """To the nearest obstacle and the boundary: 1 long at the clearance, and 0 a watching range beyond."""
    gap, nx, ny = nearest_obstacle(game, body.x, body.y)
    size = _nearness(game, gap)
    x, y = _nearness(game, 0.5 * game.width - abs(body.x)), _nearness(game, 0.5 * game.height - abs(body.y))
    return size * nx, size * ny, math.copysign(x, body.x), math.copysign(y, body.y)


@kernel
def _nearness(game: ShadowSettings, gap: float) -> float:
    return max(1.0 - (gap - game.clearance) / game.watch_range, 0.0)


@kernel
def in_square(x: float, y: float, limit: float) -> Pair:
    """The vector, shortened until it is within `limit` on both axes."""
    scale = limit / max(abs(x), abs(y), limit)
    return x * scale, y * scale


@kernel
def guard(game: ShadowSettings, view: Bodies, me: int, ax: float, ay: float) -> Pair:
    """The safety filter: an acceleration near the one given, which leaves room to brake for everything."""
    own, wanted, top = view[me], (ax, ay), game.accel(me)
    gap, nx, ny = nearest_obstacle(game, own.x, own.y)
    east, north = math.copysign(1.0, own.x), math.copysign(1.0, own.y)
    gap_x, gap_y = 0.5 * game.width - abs(own.x), 0.5 * game.height - abs(own.y)
    for _ in range(3):
        for index in range(game.robots):
            other = view[index]
            if index != me:
                way = unit(other.x - own.x, other.y - own.y)
                leaving = other.vx * way[0] + other.vy * way[1]
                between = distance(own, other) - game.separation
                if max(me, index) < game.pursuers:  # a teammate that is slowing will slow further
                    leaving += REACTION_S * min(other.ax * way[0] + other.ay * way[1], 0.0)
                    between -= game.caution
                wanted = _brake(game, own, wanted, way, between, leaving)
        wanted = _brake(game, own, wanted, (nx, ny), gap - game.clearance, 0.0)
        wanted = _brake(game, own, wanted, (east, 0.0), gap_x - game.clearance, 0.0)
        wanted = _brake(game, own, wanted, (0.0, north), gap_y - game.clearance, 0.0)
        wanted = clip(wanted[0], top), clip(wanted[1], top)
    return wanted


@kernel
def _brake(game: ShadowSettings, own: Body, wanted: Pair, way: Pair, gap: float, leaving: float) -> Pair:
    """Take from an acceleration what would close a gap along `way` too fast to stop in it.

    What lies there is `leaving` at some speed, and may itself brake.
    """
    braking = BRAKING_SHARE * min(game.pursuer_accel, game.evader_accel)
    closing = own.vx * way[0] + own.vy * way[1] - leaving
    left, slack = gap - MARGIN - closing * REACTION_S, braking * REACTION_S + max(leaving, 0.0)
    allowed = math.sqrt(2.0 * braking * left + slack * slack) - slack if left > 0.0 else left / REACTION_S
    excess = max(wanted[0] * way[0] + wanted[1] * way[1] - (allowed - closing) / REACTION_S, 0.0)
    return wanted[0] - excess * way[0], wanted[1] - excess * way[1]
