"""A differential-drive robot: commands are (forward speed, turn rate) about the middle of its axle."""

import math

from pe_core.geometry import clip, wrap
from pe_core.kernel import kernel
from pe_core.state import QUEUE_TICKS, Body, Drive, Pair


@kernel
def within_wheels(speed: float, turn: float, top_speed: float, half_track: float) -> Pair:
    """The command, scaled until neither wheel exceeds `top_speed`."""
    wheel = abs(speed) + half_track * abs(turn)
    scale = top_speed / wheel if wheel > top_speed else 1.0
    return speed * scale, turn * scale


@kernel
def in_steps(speed: float, step: float) -> float:
    """What a base that cuts each command down to a multiple of `step` makes of one."""
    return math.copysign(math.floor(abs(speed) / step + 1e-6) * step, speed) if step > 0.0 else speed


@kernel
def steer(error: float, over_s: float, top_speed: float, top_turn: float, half_track: float) -> Pair:
    """The command that removes a heading error over `over_s`, as fast as the wheels allow."""
    turn = clip(error / over_s, top_turn)
    return max(top_speed - half_track * abs(turn), 0.0) * max(math.cos(error), 0.0), turn


@kernel
def delayed(drive: Drive, speed: float, turn: float, tick_s: float) -> Pair:
    """Queue a command, and return the mean of what arrives over this tick."""
    slot = 2 * (drive.sent % QUEUE_TICKS)
    drive.queue[slot], drive.queue[slot + 1] = speed, turn
    ticks = int(drive.delay_s / tick_s)
    late = drive.delay_s / tick_s - ticks
    new = 2 * ((drive.sent - ticks) % QUEUE_TICKS)
    old = 2 * ((drive.sent - ticks - 1) % QUEUE_TICKS)
    drive.sent += 1
    return (
        (1.0 - late) * drive.queue[new] + late * drive.queue[old],
        (1.0 - late) * drive.queue[new + 1] + late * drive.queue[old + 1],
    )


@kernel
def with_gains(drive: Drive, speed: float, turn: float, half_track: float) -> Pair:
    """What a command becomes on wheels that run fast or slow."""
    common, skew = 0.5 * (drive.right_gain + drive.left_gain), 0.5 * (drive.right_gain - drive.left_gain)
    return common * speed + skew * half_track * turn, common * turn + skew * speed / half_track


@kernel
def _ramp(value: float, target: float, rate: float, dt: float) -> Pair:
    """Approach `target` at `rate` for `dt`. Returns the last value and the mean."""
    change = clip(target - value, rate * dt)
    return value + change, value + change * (1.0 - 0.5 * abs(change) / (rate * dt))


@kernel
def roll(body: Body, speed: float, turn: float, accel: float, turn_accel: float, dt: float) -> None:
    """Follow a command for `dt`, within the acceleration limits."""
    present = body.vx * math.cos(body.yaw) + body.vy * math.sin(body.yaw)
    last_speed, mean_speed = _ramp(present, speed, accel, dt)
    body.turn, mean_turn = _ramp(body.turn, turn, turn_accel, dt)
    swept = mean_turn * dt
    chord = mean_speed * dt * (1.0 - swept * swept / 24.0)
    body.x += chord * math.cos(body.yaw + 0.5 * swept)
    body.y += chord * math.sin(body.yaw + 0.5 * swept)
    body.yaw = wrap(body.yaw + swept)
    body.vx, body.vy = last_speed * math.cos(body.yaw), last_speed * math.sin(body.yaw)
