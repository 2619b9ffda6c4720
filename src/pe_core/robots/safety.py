"""The safety filter between every player and its differential-drive robot.

Each wall and known body gives a barrier h: the gap to it, less what pose error, stale tracks, commands
still on their way and the other's own approach may take. The robot may close on it no faster than
h / horizon, where the horizon covers a tick and a full stop. The filter returns the command nearest to
the player's that meets every such condition, and is never faster than the player's.
`pe_core.robots.stopping` has the last word on its speed.

"Nearest" is measured on the velocity (v, lever * w) of a point ahead of the axle, so a robot beside a
wall may turn away from it freely, and towards it only slowly. The lever shrinks with the speed asked for,
because a round robot can always turn on the spot.
"""

import math

from pe_core.geometry import FAR, TOLERANCE, clip, length, trim
from pe_core.kernel import kernel
from pe_core.robots.limits import Limits
from pe_core.robots.stopping import WALLS, note_command, stoppable_speed
from pe_core.robots.unicycle import within_wheels
from pe_core.sensing.sensors import COAST_S, Sensor
from pe_core.state import UNSEEN, Bodies, Mind, Pair

BLIND_S = 0.35
"""A robot that has had no track of itself for longer than this stops."""

LEVER_S = 0.5
FORESEEN_S, FORESEEN_M, FORESEEN_SPEED = 0.6, 0.15, 0.55
"""Up to this delay, distance within it, and speed, a robot's present motion tells where it will go."""


@kernel
def safe_command(limits: Limits, sensor: Sensor, view: Bodies, me: int, mind: Mind, command: Pair) -> Pair:
    """The safe (speed, turn rate) nearest to the one given, on robot `me`'s own view. Call it once a tick."""
    speed, turn = _within_barriers(limits, view, me, mind, command[0], command[1])
    if speed > 0.0:
        speed = stoppable_speed(limits, sensor, view, me, mind, (speed, turn))
    if speed <= 0.0:
        turn = _turn_on_the_spot(limits, mind, turn)
    note_command(mind, speed, turn)
    return speed, turn


@kernel
def _turn_on_the_spot(limits: Limits, mind: Mind, turn: float) -> float:
    """Unequal wheels drive a little with each turn that is asked for, whether or not the base has begun it.

    So one that is slow to begin would shuffle into a wall, and is asked only for what it can follow.
    """
    flaws = limits.possible
    shuffle = flaws.skew * limits.half_track * limits.top_turn**2 / flaws.turn_accel
    if shuffle < 0.25 * limits.least_gap:
        return turn
    return mind.command_1 + clip(turn - mind.command_1, flaws.turn_accel * limits.tick_s / flaws.gain)


@kernel
def _within_barriers(limits: Limits, view: Bodies, me: int, mind: Mind, speed: float, turn: float) -> Pair:
    own = view[me]
    if own.age_s > BLIND_S:
        return 0.0, 0.0
    if speed <= 0.0:
        return 0.0, turn
    cos, sin = math.cos(own.yaw), math.sin(own.yaw)
    lever = LEVER_S * speed
    wish = (speed, lever * turn)

    # The axle goes where the robot points when the command arrives, whatever turn it asks for.
    lag_s = limits.allowed.delay_s + limits.tick_s
    unforeseen = limits.top_turn * limits.unforeseen_s
    swing_left = lag_s * max(own.turn, mind.command_1, 0.0) + unforeseen
    swing_right = lag_s * max(-own.turn, -mind.command_1, 0.0) + unforeseen
    own_speed = max(abs(own.vx) + abs(own.vy), mind.command_0 * limits.allowed.gain)
    reach = own.radius + own.slack + limits.margin + own.top_speed * (own.age_s + limits.unforeseen_s)
    reach += own_speed * limits.allowed.delay_s + max(own_speed - FORESEEN_SPEED, 0.0) * limits.horizon_s
    reach += (speed + abs(wish[1])) * limits.horizon_s * limits.allowed.gain * (1.0 + limits.slack_rate)
    limit = speed
    slack = FAR
    for index in range(len(WALLS) + len(view)):
        if _is_beyond(limits, view, me, index, reach):
            continue
        ahead, left, bound = _barrier(limits, view, me, mind, index, cos, sin)
        facing = min(1.0, ahead + max(left * swing_left, -left * swing_right))
        if facing * limit > bound:
            limit = bound / facing
        slack = min(slack, bound - ahead * wish[0] - left * wish[1])
    if limit == speed and slack >= 0.0:
        return speed, turn

    # Add the half-planes one by one. Each that cuts off the best point holds the next best on its edge.
    best = (limit, wish[1])
    for index in range(len(WALLS) + len(view)):
        if _is_beyond(limits, view, me, index, reach):
            continue
        ahead, left, bound = _barrier(limits, view, me, mind, index, cos, sin)
        if ahead * best[0] + left * best[1] <= bound + TOLERANCE:
            continue
        edge = (bound * ahead, bound * left, -left, ahead)
        span = trim(edge, (1.0, 0.0, limit), trim(edge, (-1.0, 0.0, 0.0), (-FAR, FAR)))
        for earlier in range(index):
            span = trim(edge, _barrier(limits, view, me, mind, earlier, cos, sin), span)
        along = max(span[0], min(span[1], ahead * wish[1] - left * wish[0]))
        best = (edge[0] + along * edge[2], edge[1] + along * edge[3])
    speed = max(0.0, min(limit, best[0]))
    return within_wheels(speed, clip(best[1] / lever, limits.top_turn), own.top_speed, limits.half_track)


@kernel
def _is_beyond(limits: Limits, view: Bodies, me: int, index: int, reach: float) -> bool:
    """Most barriers are too far off to bind, and this shows it with no root or division."""
    own = view[me]
    if index < len(WALLS):
        along, side = (own.x, limits.width) if index < 2 else (own.y, limits.height)
        return 0.5 * side - abs(along) > reach
    other = view[index - len(WALLS)]
    reach += other.radius + other.slack + other.top_speed * min(other.age_s, COAST_S)
    reach += (abs(other.vx) + abs(other.vy)) * (limits.allowed.delay_s + limits.horizon_s)
    return index - len(WALLS) == me or (other.x - own.x) ** 2 + (other.y - own.y) ** 2 > reach * reach


@kernel
def _barrier(
    limits: Limits, view: Bodies, me: int, mind: Mind, index: int, cos: float, sin: float
) -> tuple[float, float, float]:
    """The direction to wall or body `index` in the robot's frame, and the fastest safe approach."""
    own = view[me]
    if index < len(WALLS):
        nx, ny = WALLS[index]
        gap = 0.5 * (limits.width if index < 2 else limits.height) - nx * own.x - ny * own.y
    else:
        other = view[index - len(WALLS)]
        if index - len(WALLS) == me or other.age_s >= UNSEEN:
            return 1.0, 0.0, FAR
        dx, dy = other.x - own.x, other.y - own.y
        apart = length(dx, dy)
        nx, ny = (dx / apart, dy / apart) if apart > 0.0 else (cos, sin)
        gap = apart - other.radius - other.slack - other.top_speed * min(other.age_s, COAST_S)
        gap -= max(0.0, -nx * other.vx - ny * other.vy) * (limits.allowed.delay_s + limits.horizon_s)
    ahead, left = nx * cos + ny * sin, ny * cos - nx * sin
    closing = max(0.0, nx * own.vx + ny * own.vy, ahead * mind.command_0 * limits.allowed.gain)
    gap -= (
        own.radius + own.slack + limits.margin + own.top_speed * own.age_s + closing * limits.allowed.delay_s
    )
    gap -= own.top_speed * limits.unforeseen_s
    gap -= max(length(own.vx, own.vy) - FORESEEN_SPEED, 0.0) * limits.horizon_s
    bound = max(gap, 0.0) / (limits.horizon_s * limits.allowed.gain)
    if limits.slack_rate > 0.0:  # driving narrows every gap, so a robot must keep edging away
        size = length(ahead + limits.slack_rate, left)
        return (ahead + limits.slack_rate) / size, left / size, bound / size
    return ahead, left, bound
