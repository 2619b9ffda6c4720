"""Fits a base's delay, gains and limits to how far it drove between poses.

The model is the simulator's: a command is scaled to within the wheels' top speed, takes effect after a delay,
is multiplied by a gain, and is approached at a limited rate. Its integral is compared with the distance and
angle between poses, so noisy poses are never differentiated, and sparse ones will do.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import solve_banded
from scipy.optimize import least_squares

from pe_analysis.bag.timeline import timing
from pe_core.state import Array

MAX_DELAY_S = 1.5

DELAY, GAIN, ACCEL, TURN_GAIN, TURN_ACCEL, CAP = range(6)
"""The places of the fitted values. The limits are logarithms, and the cap is on a wheel's commanded speed."""

_LOWER = np.array([-0.1, 0.0, np.log(0.01), 0.0, np.log(0.05), np.log(0.01)])
_UPPER = np.array([MAX_DELAY_S, 5.0, np.log(50.0), 5.0, np.log(400.0), np.log(1e7)])
_STEPS = (0.05, 0.05, 0.5, 0.05, 0.5, 0.2)
_DELAY_GRID_S = np.arange(0.0, MAX_DELAY_S, 0.05)
_FIRST_LIMITS = ((1.0, 8.0), (0.2, 1.5))
_NO_CAP = np.log(2e6)  # above any command that is read
_LEAST_NOISE = np.array([[2e-4], [1e-3]])  # m, rad
_CARRIED = (0.0, 0.5, 0.75, 0.9, 0.95)
_MAD_TO_SIGMA = 1.4826
_LEAST_EVIDENCE = 25.0  # a rise in chi-square of five standard deviations
_MOST_LIMIT_ERROR = 0.25
_MOST_TURN_GAIN_ERROR = 0.05


@dataclass(frozen=True)
class Drives:
    """Commands that each hold until the next, and windows between poses. Rows are forward, then turning."""

    command_s: Array  # (commands,)
    commands: Array  # (2, commands)
    window_s: Array  # (2, windows): start, end
    moved: Array  # (2, windows): m, rad
    half_track: float

    @property
    def wheel_speeds(self) -> Array:
        """What each command asks of the faster wheel."""
        return abs(self.commands[0]) + self.half_track * abs(self.commands[1])

    def predict(self, values: Array) -> Array:
        """How far the model moves in each window, (2, windows)."""
        commands = self.commands / np.maximum(self.wheel_speeds / np.exp(values[CAP]), 1.0)
        at_s = (self.window_s - values[DELAY]).clip(self.command_s[0])
        held, lengths_s = timing.latest(self.command_s, at_s), np.diff(self.command_s)
        moved = []
        for targets, limit in zip(
            values[[GAIN, TURN_GAIN], None] * commands, np.exp(values[[ACCEL, TURN_ACCEL]]), strict=True
        ):
            starts = _ramp_starts(targets, limit * lengths_s)
            totals = np.r_[0.0, np.cumsum(_ramp_distance(starts[:-1], targets[:-1], limit, lengths_s))]
            rest = _ramp_distance(starts[held], targets[held], limit, at_s - self.command_s[held])
            moved.append(np.diff(totals[held] + rest, axis=0)[0])
        return np.array(moved)

    def asked_m(self) -> Array:
        """How far a perfect base would drive in each window."""
        return self.predict(np.array([0.0, 1.0, _UPPER[ACCEL], 1.0, _UPPER[TURN_ACCEL], _NO_CAP]))[0]


@dataclass(frozen=True)
class Estimate:
    """`values` and their standard `errors` are by place."""

    values: Array
    errors: Array
    pressed: frozenset[int]
    """The limits that the commands pressed against, and so showed."""
    unexplained: float
    """The share of the forward motion's mean square that the model misses."""

    def summary(self) -> dict[str, Any]:
        """In SI units, with None for what the bag does not show."""
        values, errors = self.values.tolist(), self.errors.tolist()
        limits = {place: float(np.exp(values[place])) for place in self.pressed}
        return {
            "delay_s": max(values[DELAY], 0.0),
            "delay_error_s": errors[DELAY],
            "gain": values[GAIN],
            "gain_error": errors[GAIN],
            "accel": limits.get(ACCEL),
            "top_speed": limits[CAP] * values[GAIN] if CAP in limits else None,
            "turn_gain": values[TURN_GAIN] if errors[TURN_GAIN] < _MOST_TURN_GAIN_ERROR else None,
            "turn_accel": limits.get(TURN_ACCEL),
            "unexplained": self.unexplained,
        }


def estimate(drives: Drives) -> Estimate:
    """A robust least-squares fit, so that a bump or a pose jump does not pull it."""
    values = min((_first_guess(drives, limits) for limits in _FIRST_LIMITS), key=lambda guess: guess[0])[1]
    for _ in range(3):  # each round weighs the two axes by the noise that the last one left
        noise = _noise(drives, values)
        values, errors = _refine(drives, values, noise, [DELAY, GAIN, ACCEL, TURN_GAIN, TURN_ACCEL])

    def is_better(these: Array, than: Array) -> bool:
        return _cost(drives, than, noise) - _cost(drives, these, noise) > _LEAST_EVIDENCE

    # A base that is asked for more than its top speed would otherwise pass for one with a low gain.
    wheel_speed = np.array([1.0, drives.half_track]) @ abs(drives.moved) / np.diff(drives.window_s, axis=0)[0]
    capped = values.copy()
    capped[[GAIN, TURN_GAIN]] = 1.0
    capped[CAP] = np.log(max(min(np.percentile(wheel_speed, 90), 0.9 * drives.wheel_speeds.max()), 0.02))
    capped, capped_errors = _refine(drives, capped, noise, list(range(len(values))))
    pressed = set()
    if is_better(capped, values):
        values, errors, pressed = capped, capped_errors, {CAP}
    for place in (ACCEL, TURN_ACCEL):
        free = np.where(np.arange(len(values)) == place, _UPPER, values)
        if errors[place] < _MOST_LIMIT_ERROR and is_better(values, free):
            pressed.add(place)
    return Estimate(values, errors, frozenset(pressed), _unexplained(drives, values))


def with_gains_from(drives: Drives, timed: Estimate) -> Estimate:
    """Keep the delay and limits of `timed`, for poses too sparse to show those."""
    values = timed.values
    for _ in range(2):
        values, errors = _refine(drives, values, _noise(drives, values), [GAIN, TURN_GAIN])
    errors = np.maximum(errors, timed.errors)
    return replace(timed, values=values, errors=errors, unexplained=_unexplained(drives, values))


def _refine(drives: Drives, values: Array, noise: "_Noise", free: list[int]) -> tuple[Array, Array]:
    """The best values, of which only the `free` ones move, and their standard errors."""
    values, errors = values.copy(), np.zeros(len(values))

    def misses(trial: Array) -> Array:
        values[free] = trial
        return noise.weigh(drives.predict(values) - drives.moved).ravel()

    lower, upper, steps = _LOWER[free], _UPPER[free], np.take(_STEPS, free)
    fitted = least_squares(
        misses, values[free], bounds=(lower, upper), loss="soft_l1", x_scale=steps, ftol=1e-4, max_nfev=20
    )
    values[free] = fitted.x
    errors[free] = np.diag(np.linalg.inv(fitted.jac.T @ fitted.jac + np.diag((upper - lower) ** -2.0))) ** 0.5
    return values, errors


def _ramp_starts(targets: Array, most_changes: Array) -> Array:
    """The speed as each command takes effect."""
    speeds, speed = [0.0], 0.0
    for target, most in zip(targets.tolist(), most_changes.tolist(), strict=False):
        speed = target if abs(target - speed) <= most else speed + math.copysign(most, target - speed)
        speeds.append(speed)
    return np.array(speeds)


def _ramp_distance(start: Array, target: Array, limit: float, length_s: Array) -> Array:
    ramp_s = np.minimum(abs(target - start) / limit, length_s)
    change = np.sign(target - start) * limit * ramp_s
    return start * length_s + change * (length_s - ramp_s / 2)


def _first_guess(drives: Drives, limits: tuple[float, float]) -> tuple[float, Array]:
    """The best delay on a grid, with its gains and its misfit, since the fit has other minima."""
    guesses = []
    for delay_s in _DELAY_GRID_S:
        values = np.array([delay_s, 1.0, np.log(limits[0]), 1.0, np.log(limits[1]), _NO_CAP])
        unit = drives.predict(values)
        gains = ((unit * drives.moved).sum(1) / (unit * unit).sum(1).clip(1e-12)).clip(0.05, 4.0)
        values[[GAIN, TURN_GAIN]] = gains
        misfit = np.log(abs(gains[:, None] * unit - drives.moved).mean(1) + _LEAST_NOISE[:, 0]).sum()
        guesses.append((misfit, values))
    return min(guesses, key=lambda guess: guess[0])


@dataclass(frozen=True)
class _Noise:
    """Weighs misses, for each axis. A noisy pose lengthens one window by what it takes from the next."""

    carried: list[float]
    """The share of a miss that the next one is expected to undo."""
    size: Array

    def weigh(self, misses: Array) -> Array:
        return np.array([_carry(*axis) for axis in zip(misses, self.carried, strict=True)]) / self.size


def _carry(misses: Array, share: float) -> Array:
    """Each, plus `share` of the result before it."""
    return solve_banded((1, 0), np.outer((1.0, -share), np.ones(len(misses))), misses, check_finite=False)


def _noise(drives: Drives, values: Array) -> _Noise:
    """Taken while it moves, since a robot at rest fits any model perfectly."""
    predicted = drives.predict(values)
    moving = (abs(predicted) > _LEAST_NOISE).any(0)
    moving |= not moving.any()
    sizes = np.array(
        [
            [np.median(abs(_carry(axis, share))[moving]) for share in _CARRIED]
            for axis in predicted - drives.moved
        ]
    )
    size = np.maximum(_MAD_TO_SIGMA * sizes.min(1, keepdims=True), _LEAST_NOISE)
    return _Noise([_CARRIED[best] for best in sizes.argmin(1)], size)


def _cost(drives: Drives, values: Array, noise: _Noise) -> float:
    return float(2 * (np.hypot(1, noise.weigh(drives.predict(values) - drives.moved)) - 1).sum())


def _unexplained(drives: Drives, values: Array) -> float:
    """Second by second, over which the poses' noise is small."""
    second = np.unique(np.floor(drives.window_s[0]), return_inverse=True)[1]
    predicted, moved = (np.bincount(second, part[0]) for part in (drives.predict(values), drives.moved))
    return float(np.mean((predicted - moved) ** 2) / (np.mean(moved**2) + 1e-12))
