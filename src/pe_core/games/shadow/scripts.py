"""The scripted pilots of `shadow`."""

import math

from pe_core.games.shadow.airspace import in_square, nearest_obstacle, nearness, room
from pe_core.games.shadow.settings import ShadowSettings
from pe_core.games.wander import HEADINGS, wander
from pe_core.geometry import FAR, distance, length, limit_length, unit
from pe_core.kernel import kernel
from pe_core.state import Bodies, Mind, Pair

RANDOM, POTENTIAL, LOOKAHEAD, JINK = range(4)
WANDER_S = 8.0
JINK_WARNING = 2.0
"""`jink` begins when all pursuers are this near to the watching range (m)."""
LOOKAHEAD_STEPS, LOOKAHEAD_STEP_S = 3, 2.0
STATION_GAIN = 0.4
DETOUR_GAP = 8.0


@kernel
def wanted_velocity(game: ShadowSettings, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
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
def _station(game: ShadowSettings, view: Bodies, me: int) -> Pair:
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
def _jink(game: ShadowSettings, view: Bodies, me: int) -> Pair:
    """Circle in the plane of velocities, at full acceleration, so that there is no course to match."""
    own = view[me]
    x, y = unit(own.vx, own.vy)
    push = game.evader_accel * game.lead_s
    along = game.jink_speed - length(own.vx, own.vy)
    return own.vx + along * x - 2.0 * push * y, own.vy + along * y + 2.0 * push * x


@kernel
def _potential(game: ShadowSettings, view: Bodies, me: int) -> Pair:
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
def _lookahead(game: ShadowSettings, view: Bodies, me: int) -> Pair:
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
