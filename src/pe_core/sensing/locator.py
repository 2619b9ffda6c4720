"""Keeps a robot's pose on a map: a Kalman filter over odometry and scans, which knows when it fails."""

import cmath
import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from pe_core.planar import Planar
from pe_core.sensing.matching import LEAST_POINTS, Cloud, Match, Matcher

ROUGH_M, ROUGH_RAD = 0.6, math.radians(40)
"""How far off a hint may be."""
SURE_FIT, FAIR_FIT, MOST_PIERCED = 0.8, 0.55, 0.1
"""A new pose needs the first share of points on walls, or the second with few beams through them."""
LOST_FIT, LOST_S, LOST_SPREAD = 0.4, 0.5, 0.15
CARRIED_M, CARRIED_WITHIN_S = 0.15, 2.0
"""It has been carried or pushed if its scans move it this much more than its wheels explain."""
SLIP = 0.08
"""The standard deviation of odometry's distances and turns, as a share of them."""
VEER = 0.3
"""And of its heading for each metre, as with wheels of unequal size (rad)."""

_SUSPICIOUS_DROP, _CARRY_SEARCH_M, _CARRY_SEARCH_RAD = 0.15, 1.3, math.radians(4)
_LEAST_VARIANCES = np.diag([0.002, 0.002, 0.002]) ** 2
_ROUGH_VARIANCES = np.diag([0.1, 0.1, 0.07]) ** 2
_TIMING_S, _RETRY_AFTER_S = 0.01, 1.0


def slack_of(spread: float) -> float:
    """Three deviations, less the 3 cm that the filter's margin always allows for."""
    return max(3.0 * spread - 0.03, 0.0)


class Locator:
    """`origin` is where the odometry's frame lies on the map. It holds unless there is a `problem`."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.origin: Planar | None = None
        self.problem = "it has not found itself on the map yet"
        self.fit = 0.0
        self.twist = (0.0, 0.0)
        self._covariance = _ROUGH_VARIANCES
        self._odometry = Planar(0j, 0.0)
        self._usual_fit, self._fitted_s, self._retry_s = 0.0, 0.0, -math.inf
        self._steps: deque[tuple[float, complex, float]] = deque()  # each one's time, correction and length

    @property
    def spread(self) -> float:
        """The standard deviation of its position, along the way in which that is largest (m)."""
        (xx, xy), (_, yy) = self._covariance[:2, :2].tolist()
        return math.sqrt(0.5 * (xx + yy) + math.hypot(0.5 * (xx - yy), xy))

    def update(
        self, cloud: Cloud, odometry: Planar, turn: float, now_s: float, hints: Sequence[Planar]
    ) -> None:
        """Take a scan, with the odometry at its end. While lost, it tries the hints and its last pose."""
        moved, self._odometry = self._odometry.inverse().then(odometry), odometry
        smear = 1e-4 + _TIMING_S * abs(turn), 1e-3 + abs(turn)  # a sweep may run either way
        if len(cloud.points) < LEAST_POINTS:
            if self.origin and not self.problem:
                self._predict(self.origin.then(odometry), moved)
        elif self.origin and not self.problem:
            self._follow(cloud, self.origin.then(odometry), moved, smear, now_s)
        elif now_s >= self._retry_s:
            self._find(cloud, [*hints, *([self.origin.then(odometry)] if self.origin else [])], smear, now_s)
        if not self.problem and self.spread > LOST_SPREAD:
            self.lose(
                f"it is unsure of its place by {self.spread:.2f} m, as its lidar sees too little", now_s
            )

    def lose(self, problem: str, now_s: float) -> None:
        """It stays lost for long enough that the fleet hears of it."""
        self.problem, self._retry_s = problem, now_s + _RETRY_AFTER_S

    def forget(self, problem: str) -> None:
        """Its last pose is no longer even a hint."""
        self.origin = None
        self.lose(problem, self._fitted_s)

    def _find(self, cloud: Cloud, hints: Sequence[Planar], smear: tuple[float, float], now_s: float) -> None:
        found = [self._near(cloud, hint, ROUGH_M, ROUGH_RAD, smear) for hint in hints]
        if not (match := max(found, key=lambda each: each.support, default=None)):
            return
        self.fit = match.fit
        if match.fit >= SURE_FIT or (
            match.fit >= FAIR_FIT and self.matcher.pierced(cloud, match.pose) <= MOST_PIERCED
        ):
            self._take(match)
            self.problem, self._usual_fit, self._fitted_s = "", match.fit, now_s
            self._steps.clear()
        else:
            self.problem = f"only {match.fit:.0%} of its scan fits the map where it is thought to be"

    def _follow(
        self, cloud: Cloud, expected: Planar, moved: Planar, smear: tuple[float, float], now_s: float
    ) -> None:
        self._predict(expected, moved)
        match = self.matcher.refine(cloud, expected, self._covariance, smear)
        if match.fit < self._usual_fit - _SUSPICIOUS_DROP:
            other = self._near(cloud, expected, _CARRY_SEARCH_M, _CARRY_SEARCH_RAD, smear)
            if other.fit > match.fit + 0.1 + len(cloud.points) ** -0.5 and other.support > match.support:
                match = other
        self._usual_fit += 0.2 * (match.fit - self._usual_fit)
        self.fit = match.fit
        if match.fit >= LOST_FIT:
            self._take(match)
            self._fitted_s = now_s
        elif now_s - self._fitted_s > LOST_S:
            self.lose(
                f"it is lost, or has been carried: only {match.fit:.0%} of its scan fits the map", now_s
            )
        if match.fit >= LOST_FIT:
            self._check_steps(match.pose.at - expected.at, abs(moved.at), now_s)

    def _check_steps(self, correction: complex, driven: float, now_s: float) -> None:
        steps = self._steps
        steps.append((now_s, correction, driven))
        while steps[0][0] < now_s - CARRIED_WITHIN_S:
            steps.popleft()
        shifted = abs(sum(step[1] for step in steps))
        if shifted > CARRIED_M + 2.0 * SLIP * sum(step[2] for step in steps):
            self.lose(f"it has been carried or pushed, by {shifted:.2f} m or more", now_s)

    def _near(
        self, cloud: Cloud, hint: Planar, metres: float, radians: float, smear: tuple[float, float]
    ) -> Match:
        return self.matcher.refine(
            cloud, self.matcher.search(cloud, hint, metres, radians), _ROUGH_VARIANCES, smear
        )

    def _predict(self, expected: Planar, moved: Planar) -> None:
        """A wheel's error is the same at every step, so deviations add up, and not variances."""
        driven, way = abs(moved.at), cmath.rect(1.0, expected.yaw)
        swing = np.eye(3)
        swing[:2, 2] = -way.imag * moved.at.real, way.real * moved.at.real
        covariance = swing @ self._covariance @ swing.T + _LEAST_VARIANCES * (driven > 0.0)
        errors = SLIP * driven, SLIP * abs(moved.yaw) + VEER * driven
        for axis, error in zip(np.array([(way.real, way.imag, 0.0), (0.0, 0.0, 1.0)]), errors, strict=True):
            covariance += np.outer(axis, axis) * error * (error + 2.0 * math.sqrt(axis @ covariance @ axis))
        self._covariance = covariance

    def _take(self, match: Match) -> None:
        """Scans from one place repeat their errors, so no number of them makes it certain."""
        self.origin, self.twist = match.pose.then(self._odometry.inverse()), match.twist
        variances, axes = np.linalg.eigh(match.covariance)
        self._covariance = axes * np.maximum(variances, 0.006**2) @ axes.T
