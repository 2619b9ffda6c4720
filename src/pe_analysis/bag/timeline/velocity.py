"""How fast a robot went. A reported twist is believed only where it adds up to the reported poses."""

import numpy as np

from pe_analysis.bag.timeline.streams import Table
from pe_analysis.bag.timeline.timing import by_time
from pe_core.state import Array

SMOOTHING_S = 0.2
"""A rate is taken from poses this far apart, or their noise would pass for motion."""

_WINDOWS_S = (0.5, 4.0)
_TOLERANCE = 0.1  # of a window's motion, and of the windows that may miss by more
_LEAST_MOTION = 1e-3  # m or rad
_LEAST_JUMP, _JUMP_RATIO = 0.3, 5.0  # a step so long, and so many times those beside it, was not driven
_SPIKE = 10.0  # rad/s; TurtleBot3 reports about 125 as its heading crosses 180 degrees


def velocities(rows: Table) -> tuple[Array, Array]:
    """The speed, which is negative in reverse, and the turn rate, from tracks, odometry or poses."""
    fields = rows.dtype.names or ()
    if "vx" in fields:
        return _signed(rows.vx + 1j * rows.vy, rows.yaw), rows.turn
    return (rows.speed, rows.turn) if "speed" in fields else checked(rows)


def checked(rows: Table) -> tuple[Array, Array]:
    """From the twist, along the robot's axes or the world's, if the poses bear it out; else from them."""
    ordered, has_twist = by_time(rows), "speed" in (rows.dtype.names or ())
    if len(ordered) < 2:
        return (rows.speed, rows.turn) if has_twist else (np.full(len(rows), np.nan),) * 2
    times_s, headed = ordered.t, ordered[~np.isnan(ordered.yaw)]
    at = _without_jumps(ordered.x + 1j * ordered.y)
    heading = np.interp(times_s, headed.t, np.unwrap(headed.yaw)) if len(headed) else times_s * np.nan
    yaw = _without_jumps(heading)
    velocity, turn = _rate(times_s, at), _rate(times_s, yaw)
    speed = _signed(velocity, heading)
    if has_twist:
        twist = ordered.speed + 1j * ordered.lateral
        if not (np.diff(at).any() or (abs(np.diff(yaw)) > 0).any()):  # the pose was never filled in
            return _signed(rows.speed + 1j * rows.lateral, 0.0), rows.turn
        facing = heading if len(headed) else np.angle(velocity)
        frames = (facing, 0.0 * facing)
        misses = [_misses(times_s, at, twist * np.exp(1j * frame)) for frame in frames]
        if min(misses) <= _TOLERANCE:
            reported = _signed(twist, facing - frames[int(np.argmin(misses))])
            speed = np.where(np.isnan(reported), speed, reported)
        reported = np.where(abs(ordered.turn - turn) > _SPIKE, turn, ordered.turn)
        turn = reported if _misses(times_s, yaw, reported) <= _TOLERANCE else turn
    row = np.searchsorted(times_s, rows.t)
    return speed[row], turn[row]


def _signed(velocity: Array, heading: Array | float) -> Array:
    """The length of x + iy, negative if it points behind a known heading."""
    backwards = (velocity * np.exp(-1j * heading)).real < 0
    return np.where(backwards, -abs(velocity), abs(velocity))


def _without_jumps(series: Array) -> Array:
    """As if a robot had never been carried, or placed anew by its localiser."""
    steps = np.diff(series, prepend=series[0])
    sizes = np.pad(abs(steps), 1)
    jumps = sizes[1:-1] > np.maximum(_JUMP_RATIO * np.maximum(sizes[:-2], sizes[2:]), _LEAST_JUMP)
    return series - np.cumsum(steps * jumps * (len(steps) > 2))


def _rate(times_s: Array, series: Array) -> Array:
    before, after = ((times_s + side * SMOOTHING_S / 2).clip(times_s[0], times_s[-1]) for side in (-1, 1))
    return (np.interp(after, times_s, series) - np.interp(before, times_s, series)) / (after - before)


def _misses(times_s: Array, series: Array, rate: Array) -> float:
    """Of the windows with motion, the share in which the integral of `rate` is not the change of `series`."""
    total = np.r_[0.0, np.cumsum(np.nan_to_num(rate[1:] + rate[:-1]) / 2 * np.diff(times_s))]
    noise = 3 * np.median(abs(np.diff(series, 2, prepend=series[:1]))) + _LEAST_MOTION
    shares = []
    for window_s in _WINDOWS_S:
        edges = np.r_[np.unique(times_s // window_s, return_index=True)[1], len(times_s) - 1]
        moved, told = np.diff(series[edges]), np.diff(total[edges])
        motion = np.maximum(abs(moved), abs(told))
        shares.append(
            (abs(moved - told) > _TOLERANCE * motion + noise).sum() / max((motion > noise).sum(), 1)
        )
    return max(shares)
