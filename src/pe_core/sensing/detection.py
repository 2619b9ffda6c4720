"""Finds small things that stand alone among a scan's unexplained points, and follows them from scan to scan.

Another Burger is only its turret: a few beams nearby, and one now and then at 2 m. So a single point counts,
and it is a second sighting that confirms it.
"""

from dataclasses import dataclass

import numpy as np

from pe_core.state import Array

ALONE = 0.4
"""A robot keeps this far from what is unexplained, while people's and chairs' legs come in groups (m)."""
CLUTTER_S = 1.0
CONFIRM_S, COAST_S = 0.7, 0.25
"""The longest gap between sightings of one thing, and for how long after one it is still reported."""

_JOINED, _SPARE_WIDTH, _GATE = 0.12, 0.08, 0.12
_POSITION_GAIN, _VELOCITY_S = 0.6, 0.5


@dataclass
class Target:
    """Where it was when it was last seen."""

    at: complex
    seen_s: float
    velocity: complex = 0j
    sightings: int = 1

    def expected(self, now_s: float) -> complex:
        return self.at + self.velocity * (now_s - self.seen_s)


def candidates(points: Array, origin: complex, width: float) -> tuple[Array, Array]:
    """The centres of what could be robots of that width, seen from `origin`; and of all the other groups.

    `points` are in their order round the scan.
    """
    if not len(points):
        return points, points
    breaks = np.flatnonzero(abs(points - np.roll(points, 1)) > _JOINED)
    starts = breaks - breaks[0] if len(breaks) else np.zeros(1, int)
    points = np.roll(points, -breaks[0] if len(breaks) else 0)
    counts = np.diff(starts, append=len(points))
    middles = np.add.reduceat(points, starts) / counts
    small = np.maximum.reduceat(abs(points - middles.repeat(counts)), starts) <= 0.5 * (width + _SPARE_WIDTH)
    centres = middles + 0.4 * width * np.exp(1j * np.angle(middles - origin))
    alone = np.count_nonzero(abs(points - centres[:, None]) < ALONE, axis=1) <= counts
    return centres[small & alone], centres[~(small & alone)]


class Targets:
    """Joins each candidate to the nearest target, and smooths its place and velocity."""

    def __init__(self, top_speed: float) -> None:
        self._top_speed = top_speed
        self._targets: list[Target] = []
        self._clutter: list[tuple[float, Array]] = []

    def update(self, centres: Array, clutter: Array, now_s: float) -> None:
        """One leg often hides the other, so nothing is alone where there has just been clutter."""
        self._clutter = [each for each in self._clutter if now_s - each[0] < CLUTTER_S]
        if len(clutter):
            self._clutter.append((now_s, clutter))
        if self._clutter and len(centres):
            clutter = np.concatenate([each[1] for each in self._clutter])
            centres = centres[abs(clutter - centres[:, None]).min(1) > ALONE]
        waiting = [each for each in self._targets if 0.0 < now_s - each.seen_s <= CONFIRM_S]
        self._targets = []
        for centre in centres.tolist():
            target = min(waiting, key=lambda each: abs(each.expected(now_s) - centre), default=None)
            elapsed_s = now_s - target.seen_s if target else 0.0
            if not target or abs(centre - target.at) > _GATE + self._top_speed * elapsed_s:
                self._targets.append(Target(centre, now_s))
                continue
            waiting.remove(target)
            error = centre - target.expected(now_s)
            velocity = target.velocity + error / max(_VELOCITY_S, elapsed_s)
            velocity *= min(1.0, self._top_speed / (abs(velocity) + 1e-9))
            at = centre - (1.0 - _POSITION_GAIN) * error
            self._targets.append(Target(at, now_s, velocity, target.sightings + 1))
        self._targets += waiting

    def confirmed(self, scanned_s: float) -> list[Target]:
        """As of the latest scan."""
        return [each for each in self._targets if each.sightings > 1 and scanned_s - each.seen_s <= COAST_S]
