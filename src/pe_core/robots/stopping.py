"""The safety filter's last check: whatever a robot has been sent, it can still stop short of everything.

The barriers of `pe_core.robots.safety` judge each tick by its own tracks, so with noise, loss or delay every
lucky tick would let a robot creep on. This check uses averaged poses, less their uncertainty, and all the
commands that may still be on their way. It bites only where a barrier has already been crossed.
"""

import math

from pe_core.geometry import length, wrap
from pe_core.kernel import kernel
from pe_core.robots.limits import Limits
from pe_core.sensing.sensors import COAST_S, Sensor
from pe_core.state import QUEUE_TICKS, UNSEEN, Bodies, Body, Mind, Pair

DEVIATIONS = 5.0
"""An averaged pose is taken to be within this many of its standard deviations."""

WALLS = ((1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0))
_HALVINGS = 4


@kernel
def stoppable_speed(
    limits: Limits, sensor: Sensor, view: Bodies, me: int, mind: Mind, command: Pair
) -> float:
    """The command's speed, or as much of it as is safe."""
    own, flaws = view[me], limits.possible
    window = math.ceil(flaws.delay_s / limits.tick_s - 1e-6)
    speed, left, right = 0.0, max(command[1], 0.0), max(-command[1], 0.0)
    for back in range(1, min(window + int(own.age_s / limits.tick_s + 0.5), mind.sent, QUEUE_TICKS) + 1):
        slot = 2 * ((mind.sent - back) % QUEUE_TICKS)
        speed, left, right = (
            max(speed, mind.queue[slot]),
            max(left, mind.queue[slot + 1]),
            max(right, -mind.queue[slot + 1]),
        )
    speed = max(flaws.gain * speed, length(own.vx, own.vy))
    turns = max(flaws.gain * left, own.turn), max(flaws.gain * right, -own.turn)
    moving_s = own.age_s + (window + 1) * limits.tick_s

    wanted = min(command[0], _blind_speed(limits, sensor, view, me, mind, moving_s))
    for _ in range(_HALVINGS):
        if wanted <= 0.0 or _stops_in_time(
            limits, sensor, view, me, max(speed, flaws.gain * wanted), turns, moving_s
        ):
            return wanted
        wanted *= 0.5
    return 0.0


@kernel
def note_command(mind: Mind, speed: float, turn: float) -> None:
    """Remember what was sent."""
    slot = 2 * (mind.sent % QUEUE_TICKS)
    mind.queue[slot], mind.queue[slot + 1] = speed, turn
    mind.sent += 1


@kernel
def _blind_speed(limits: Limits, sensor: Sensor, view: Bodies, me: int, mind: Mind, moving_s: float) -> float:
    """A body that the robot does not know may be one whose tracks were dropped, and may be coming as fast."""
    if (mind.sent + 0.5) * limits.tick_s < sensor.longest_gap_s:
        for index in range(len(view)):
            if view[index].age_s >= UNSEEN:
                return 0.0
    if sensor.reach >= UNSEEN:
        return UNSEEN
    own, flaws = view[me], limits.possible
    room = 0.5 * max(sensor.reach - own.radius - limits.least_gap - 2.0 * own.slack, 0.0)
    change = flaws.accel * (sensor.longest_gap_s + moving_s)
    return (math.sqrt(change * change + 2.0 * flaws.accel * room) - change) / flaws.gain


@kernel
def _stops_in_time(
    limits: Limits, sensor: Sensor, view: Bodies, me: int, speed: float, turns: Pair, moving_s: float
) -> bool:
    """After `moving_s` at that speed, and at up to those turn rates to the left and right."""
    own, flaws = view[me], limits.possible
    braking_s = speed / flaws.accel
    travel = speed * (moving_s + 0.5 * braking_s)
    keep, farthest = own.radius + own.slack + limits.least_gap, travel * (1.0 + limits.slack_rate)
    wall_keep = keep + DEVIATIONS * math.sqrt(own.variance)
    for x, y in WALLS:
        gap = (
            0.5 * (abs(x) * limits.width + abs(y) * limits.height)
            - x * own.mean_x
            - y * own.mean_y
            - wall_keep
        )
        if gap < farthest:
            heading, swing = _headings(limits, own, turns, moving_s, speed)
            if travel * (_facing(heading, swing, x, y) + limits.slack_rate) > max(gap, 0.0):
                return False
    for index in range(len(view)):
        other = view[index]
        x, y = other.mean_x - own.mean_x, other.mean_y - own.mean_y
        error = flaws.gain * other.top_speed * min(other.age_s, max(COAST_S, sensor.longest_gap_s))
        error += DEVIATIONS * math.sqrt(own.variance + other.variance)
        near = keep + other.radius + other.slack + error
        if x * x + y * y < (near + 2.0 * farthest) ** 2 and index != me and other.age_s < UNSEEN:
            apart = length(x, y)
            heading, swing = _headings(limits, own, turns, moving_s, speed)
            swing += 1.6 * error / max(apart, error, 1e-9)  # the way to it is uncertain too
            room = max(
                apart - near - _approach(limits, other, -x, -y, moving_s + braking_s),
                0.5 * (apart - near),
                0.0,
            )
            if travel * (_facing(heading, swing, x, y) + limits.slack_rate) > room:
                return False
    return True


@kernel
def _headings(limits: Limits, own: Body, turns: Pair, moving_s: float, speed: float) -> Pair:
    """The middle of the headings that a robot may take before it stops, and their swing to each side."""
    flaws = limits.possible
    braking_s = speed / flaws.accel
    doubt = (
        DEVIATIONS * math.sqrt(own.yaw_variance)
        + flaws.skew * speed * (moving_s + braking_s) / limits.half_track
    )
    doubt += min(flaws.gain * limits.top_turn, flaws.turn_accel * braking_s) * braking_s
    left = turns[0] * (moving_s + 0.5 * turns[0] / flaws.turn_accel)
    right = turns[1] * (moving_s + 0.5 * turns[1] / flaws.turn_accel)
    return own.mean_yaw + 0.5 * (left - right), doubt + 0.5 * (left + right)


@kernel
def _approach(limits: Limits, other: Body, x: float, y: float, seconds: float) -> float:
    """How far another body could come along (x, y) in that time. Its own filter leaves half of any gap."""
    gain, seconds = limits.possible.gain, seconds + limits.possible.delay_s
    swing = gain * limits.top_turn * (seconds + other.age_s) + DEVIATIONS * math.sqrt(other.yaw_variance)
    return (
        gain * other.top_speed * seconds * max(_facing(other.mean_yaw, swing, x, y) + limits.slack_rate, 0.0)
    )


@kernel
def _facing(heading: float, swing: float, x: float, y: float) -> float:
    """The greatest cosine between a direction and any heading within `swing` of this one."""
    return math.cos(max(abs(wrap(math.atan2(y, x) - heading)) - swing, 0.0))
