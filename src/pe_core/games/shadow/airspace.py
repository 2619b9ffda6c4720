"""How the craft of `shadow` keep clear of each other, obstacles and the boundary, and its scripted pilots."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pe_core.games.hunt.scripts import HEADINGS, wander
from pe_core.games.shadow.polygons import to_polygon
from pe_core.geometry import FAR, clip, distance, length, limit_length, unit
from pe_core.kernel import kernel
from pe_core.state import Bodies, Body, Mind, Pair

if TYPE_CHECKING:
    from pe_core.games.shadow.rules import Shadow

RANDOM, POTENTIAL, LOOKAHEAD, JINK = range(4)
MARGIN = 0.5
"""What the filter keeps beyond each constraint (m)."""
BRAKING_SHARE = 0.6
REACTION_S = 1.0
WANDER_S = 8.0
JINK_WARNING = 2.0
"""`jink` begins when all pursuers are this near to the watching range (m)."""
LOOKAHEAD_STEPS, LOOKAHEAD_STEP_S = 3, 2.0
STATION_GAIN = 0.4
DETOUR_GAP = 8.0


@kernel
def nearest_obstacle(game: Shadow, x: float, y: float) -> tuple[float, float, float]:
    """Its distance and direction."""
    best = (FAR, 0.0, 0.0)
    for polygon in range(game.polygons):
        found = to_polygon(game.edges, polygon, x, y)
        if found[0] < best[0]:
            best = found
    return best


@kernel
def room(game: Shadow, x: float, y: float) -> float:
    """The distance to the nearest obstacle or boundary, negative beyond it."""
    return min(nearest_obstacle(game, x, y)[0], 0.5 * game.width - abs(x), 0.5 * game.height - abs(y))


@kernel
def nearness(game: Shadow, body: Body) -> tuple[float, float, float, float]:
    """To the nearest obstacle and the boundary: 1 long at the clearance, and 0 a watching range beyond."""
    gap, nx, ny = nearest_obstacle(game, body.x, body.y)
    size = _nearness(game, gap)
    x, y = _nearness(game, 0.5 * game.width - abs(body.x)), _nearness(game, 0.5 * game.height - abs(body.y))
    return size * nx, size * ny, math.copysign(x, body.x), math.copysign(y, body.y)


@kernel
def _nearness(game: Shadow, gap: float) -> float:
    return max(1.0 - (gap - game.clearance) / game.watch_range, 0.0)


@kernel
def in_square(x: float, y: float, limit: float) -> Pair:
    """The vector, shortened until it is within `limit` on both axes."""
    scale = limit / max(abs(x), abs(y), limit)
    return x * scale, y * scale


@kernel
def guard(game: Shadow, view: Bodies, me: int, ax: float, ay: float) -> Pair:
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
def _brake(game: Shadow, own: Body, wanted: Pair, way: Pair, gap: float, leaving: float) -> Pair:
    """Take from an acceleration what would close a gap along `way` too fast to stop in it.

    What lies there is `leaving` at some speed, and may itself brake.
    """
    braking = BRAKING_SHARE * min(game.pursuer_accel, game.evader_accel)
    closing = own.vx * way[0] + own.vy * way[1] - leaving
    left, slack = gap - MARGIN - closing * REACTION_S, braking * REACTION_S + max(leaving, 0.0)
    allowed = math.sqrt(2.0 * braking * left + slack * slack) - slack if left > 0.0 else left / REACTION_S
    excess = max(wanted[0] * way[0] + wanted[1] * way[1] - (allowed - closing) / REACTION_S, 0.0)
    return wanted[0] - excess * way[0], wanted[1] - excess * way[1]


@kernel
def wanted_velocity(game: Shadow, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
    """Where a scripted craft wants to fly. Evaders always want their top speed."""
    if me < game.pursuers:
        return _station(game, view, me)
    watchers = 0
    for index in range(game.pursuers):
        watchers += distance(view[index], view[me]) <= game.watch_range + JINK_WARNING
    if player == RANDOM:
        x, y = wander(mind, WANDER_S, game.tick_s)
    elif player == JINK and watchers == game.pursuers:
        return _jink(game, view, me)
    else:
        x, y = _potential(game, view, me) if player == POTENTIAL else _lookahead(game, view, me)
    return view[me].top_speed * x, view[me].top_speed * y


@kernel
def _station(game: Shadow, view: Bodies, me: int) -> Pair:
    """The evader's velocity, a pull to the middle of the band, and a push round teammates and obstacles."""
    own, evader = view[me], view[game.pursuers]
    nx, ny = unit(evader.x - own.x, evader.y - own.y)
    pull, side = STATION_GAIN * (distance(own, evader) - 0.5 * (game.separation + game.watch_range)), 0.0
    gap, to_x, to_y = nearest_obstacle(game, own.x, own.y)
    if gap < min(distance(own, evader), DETOUR_GAP) and nx * to_x + ny * to_y > 0.0:
        side = math.copysign(pull * (nx * to_x + ny * to_y), to_x * ny - to_y * nx)
    for index in range(game.pursuers):
        mate = view[index]
        if index != me:
            crowding = max(game.separation + 2.0 - distance(own, mate), 0.0)
            side += math.copysign(STATION_GAIN * crowding, (own.y - mate.y) * nx - (own.x - mate.x) * ny)
    return limit_length(evader.vx + pull * nx - side * ny, evader.vy + pull * ny + side * nx, own.top_speed)


@kernel
def _jink(game: Shadow, view: Bodies, me: int) -> Pair:
    """Circle in the plane of velocities, at full acceleration, so that there is no course to match."""
    own = view[me]
    x, y = unit(own.vx, own.vy)
    push = game.evader_accel * game.lead_s
    along = game.jink_speed - length(own.vx, own.vy)
    return own.vx + along * x - 2.0 * push * y, own.vy + along * y + 2.0 * push * x


@kernel
def _potential(game: Shadow, view: Bodies, me: int) -> Pair:
    """Flee down a field that falls off as one over the distance to pursuers, obstacles and the boundary."""
    own = view[me]
    near = nearness(game, own)
    x, y = -(near[0] + near[2]) / game.separation, -(near[1] + near[3]) / game.separation
    for index in range(game.pursuers):
        dx, dy = own.x - view[index].x, own.y - view[index].y
        span = max(dx * dx + dy * dy, 1.0)
        x, y = x + dx / span, y + dy / span
    return unit(x, y)


@kernel
def _lookahead(game: Shadow, view: Bodies, me: int) -> Pair:
    """Of 16 headings, the one that keeps farthest from where the pursuers are going, and in the open."""
    own, best, best_score = view[me], 0, -FAR
    for heading in range(len(HEADINGS)):
        x, y, vx, vy, score = own.x, own.y, own.vx, own.vy, 0.0
        for step in range(1, LOOKAHEAD_STEPS + 1):
            dvx, dvy = own.top_speed * HEADINGS[heading][0] - vx, own.top_speed * HEADINGS[heading][1] - vy
            dvx, dvy = in_square(dvx, dvy, game.evader_accel * LOOKAHEAD_STEP_S)
            x, y = x + (vx + 0.5 * dvx) * LOOKAHEAD_STEP_S, y + (vy + 0.5 * dvy) * LOOKAHEAD_STEP_S
            vx, vy, nearest, ahead_s = vx + dvx, vy + dvy, FAR, 0.5 * step * LOOKAHEAD_STEP_S
            for index in range(game.pursuers):
                other = view[index]
                nearest = min(
                    nearest, length(other.x + ahead_s * other.vx - x, other.y + ahead_s * other.vy - y)
                )
            score += nearest + 2.0 * min(room(game, x, y) - 2.0 * game.clearance, 0.0)
        if score > best_score:
            best, best_score = heading, score
    return HEADINGS[best]
