"""Fits a base's delay, gains and acceleration limits to how far it drove between poses.

The model is the simulator's: a command takes effect after a delay, is scaled by a gain, and is approached at
a limited rate; forward speed and turn rate share the delay. Its integral is compared with the distance and
angle between poses, so noisy poses are never differentiated, and sparse ones will do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from pe_analysis.bag import timing
from pe_core.state import Array

MAX_DELAY_S = 1.5

_DELAY_GRID_S = np.arange(0.0, MAX_DELAY_S, 0.05)
_FIRST_LIMITS = ((1.0, 8.0), (0.2, 1.5))
_LOWER = np.array([-0.1, 0.0, np.log(0.01), 0.0, np.log(0.05)])
_UPPER = np.array([MAX_DELAY_S, 5.0, np.log(50.0), 5.0, np.log(400.0)])
_LEAST_NOISE = np.array([[2e-4], [1e-3]])  # m, rad
_MAD_TO_SIGMA = 1.4826
_LEAST_EVIDENCE = 25.0  # a rise in chi-square of five standard deviations


@dataclass(frozen=True)
class Drives:
    """Commands that each hold until the next, and windows between poses. Rows are forward, then turning."""

    command_s: Array  # (commands,)
    commands: Array  # (2, commands)
    window_s: Array  # (2, windows): start, end
    moved: Array  # (2, windows): m, rad

    def predict(self, axis: int, delay_s: float, gain: float, limit: float) -> Array:
        """How far the model moves in each window."""
        targets, lengths_s = gain * self.commands[axis], np.diff(self.command_s)
        speeds, speed = [0.0], 0.0
        for target, most in zip(targets.tolist(), (limit * lengths_s).tolist(), strict=False):
            speed = min(max(target, speed - most), speed + most)
            speeds.append(speed)
        starts = np.array(speeds)
        totals = np.r_[0.0, np.cumsum(_ramp_distance(starts[:-1], targets[:-1], limit, lengths_s))]
        at_s = (self.window_s - delay_s).clip(self.command_s[0])
        held = timing.latest(self.command_s, at_s)
        reached = totals[held] + _ramp_distance(
            starts[held], targets[held], limit, at_s - self.command_s[held]
        )
        return reached[1] - reached[0]

    def errors(self, values: Array) -> Array:
        """(2, windows), for a delay, and each axis's gain and the logarithm of its limit."""
        delay_s, *rest = values
        predicted = [
            self.predict(axis, delay_s, rest[2 * axis], np.exp(rest[2 * axis + 1])) for axis in (0, 1)
        ]
        return np.array(predicted) - self.moved


@dataclass(frozen=True)
class Estimate:
    """Errors are standard errors. A limit that the commands never pressed against is None."""

    delay_s: float
    delay_error_s: float
    gain: float
    gain_error: float
    accel: float | None
    turn_gain: float | None
    turn_accel: float | None
    unexplained: float
    """The share of the forward motion's mean square that the model misses."""


def estimate(drives: Drives) -> Estimate:
    """A robust least-squares fit, so that a bump or a pose jump does not pull it."""
    values = min((_first_guess(drives, limits) for limits in _FIRST_LIMITS), key=lambda guess: guess[0])[1]
    for _ in range(3):  # each round weighs the two axes by the noise that the last one left
        noise = _noise(drives.errors(values), drives)
        fitted = least_squares(
            lambda trial, noise=noise: (drives.errors(trial) / noise).ravel(),
            values,
            bounds=(_LOWER, _UPPER),
            loss="soft_l1",
            x_scale=(0.05, 0.05, 0.5, 0.05, 0.5),
            ftol=1e-5,
            max_nfev=25,
        )
        values = fitted.x
    spread = np.sqrt(np.diag(np.linalg.inv(fitted.jac.T @ fitted.jac + np.diag((_UPPER - _LOWER) ** -2.0))))
    errors = drives.errors(values)
    limits = []
    for place in (2, 4):
        free = drives.errors(np.where(np.arange(len(values)) == place, _UPPER, values))
        shown = _cost(free / noise) - _cost(errors / noise) > _LEAST_EVIDENCE and spread[place] < 0.25
        limits.append(float(np.exp(values[place])) if shown else None)
    return Estimate(
        delay_s=max(float(values[0]), 0.0),
        delay_error_s=float(spread[0]),
        gain=float(values[1]),
        gain_error=float(spread[1]),
        accel=limits[0],
        turn_gain=float(values[3]) if spread[3] < 0.05 else None,
        turn_accel=limits[1],
        unexplained=float(np.mean(errors[0] ** 2) / max(np.mean(drives.moved[0] ** 2), 1e-12)),
    )


def _ramp_distance(start: Array, target: Array, limit: float, length_s: Array) -> Array:
    ramp_s = np.minimum(abs(target - start) / limit, length_s)
    change = np.sign(target - start) * limit * ramp_s
    return start * length_s + change * (length_s - ramp_s / 2)


def _first_guess(drives: Drives, limits: tuple[float, float]) -> tuple[float, Array]:
    """The best delay on a grid, with its gains and its misfit, since the fit has other minima."""
    best = np.inf, _LOWER
    for delay_s in _DELAY_GRID_S:
        unit = np.array([drives.predict(axis, delay_s, 1.0, limit) for axis, limit in enumerate(limits)])
        gains = ((unit * drives.moved).sum(1) / (unit * unit).sum(1).clip(1e-12)).clip(0.05, 4.0)
        misfit = np.log(abs(gains[:, None] * unit - drives.moved).mean(1) + _LEAST_NOISE[:, 0]).sum()
        if misfit < best[0]:
            best = misfit, np.array([delay_s, gains[0], np.log(limits[0]), gains[1], np.log(limits[1])])
    return best


def _noise(errors: Array, drives: Drives) -> Array:
    """Taken while it moves, since a robot at rest fits any model perfectly."""
    moving = (abs(errors + drives.moved) > _LEAST_NOISE).any(0)
    usual = np.median(abs(errors[:, moving] if moving.any() else errors), axis=1, keepdims=True)
    return np.maximum(_MAD_TO_SIGMA * usual, _LEAST_NOISE)


def _cost(scaled: Array) -> float:
    return float(2 * (np.sqrt(1 + scaled**2) - 1).sum())
