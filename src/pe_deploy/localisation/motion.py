"""How fast a base really moves. Drivers get their twist wrong more often than their pose."""

import math
from collections import deque

from pe_core.geometry import clip, wrap
from pe_core.planar import Planar
from pe_deploy.localisation.odometry import Odometry

WINDOW_S = 0.1
SPEED_TOLERANCE, TURN_TOLERANCE, SHARE_TOLERANCE = 0.005, 0.05, 0.25
"""A twist is believed within this many m/s or rad/s, and this share, of what the window's poses show."""

NOISE_SIGMAS = 5.0
_LEAST_STEPS, _NOISE_STEPS, _HISTORY = 10, 40, 200


class Motion:
    """`history` is recent odometry, in which a speed or turn rate that the poses contradict is theirs.

    That mends a twist that is always near zero or lies along the world's axes, and the turn rate of
    125 rad/s that a TurtleBot3 reports when its heading passes 180 degrees.
    """

    def __init__(self, top_turn: float) -> None:
        self.history: deque[Odometry] = deque(maxlen=_HISTORY)
        self._top_turn = top_turn
        self._window: deque[Odometry] = deque(maxlen=_HISTORY)  # as reported
        self._sideways: deque[float] = deque(maxlen=_NOISE_STEPS)

    @property
    def noise_m(self) -> float:
        """The most that noise may seem to move it, or infinity while that is not known yet.

        Wheels cannot move a base sideways, so its sideways steps measure the noise.
        """
        if len(self._sideways) < _LEAST_STEPS:
            return math.inf
        return NOISE_SIGMAS * math.hypot(*self._sideways) / math.sqrt(len(self._sideways))

    def restart(self, new: Odometry) -> None:
        """Begin again from a message that does not follow from the last."""
        self._window = deque([new], _HISTORY)
        self.history = deque([new._replace(turn=clip(new.turn, self._top_turn))], _HISTORY)

    def add(self, new: Odometry) -> Odometry:
        """Returns it as mended."""
        window = self._window
        if not window or new.stamp_s <= window[-1].stamp_s:
            self.restart(new)
            return self.history[-1]
        self._sideways.append(_step(window[-1].pose, new.pose).at.imag)
        window.append(new)
        while new.stamp_s - window[1].stamp_s >= WINDOW_S - 1e-3:
            window.popleft()
        seconds = new.stamp_s - window[0].stamp_s
        speed = turn = told_speed = told_turn = 0.0
        for before, after in zip(window, list(window)[1:], strict=False):
            step, half = _step(before.pose, after.pose), 0.5 * (after.stamp_s - before.stamp_s) / seconds
            speed, turn = speed + step.at.real / seconds, turn + step.yaw / seconds
            told_speed += half * (before.speed + after.speed)
            told_turn += half * (before.turn + after.turn)
        if not _agree(told_speed, speed, SPEED_TOLERANCE + self.noise_m / seconds):
            new = new._replace(speed=speed)
        if not _agree(told_turn, turn, TURN_TOLERANCE):
            new = new._replace(turn=turn)
        self.history.append(new)
        return new


def _step(before: Planar, after: Planar) -> Planar:
    """How far forwards and sideways it went, along its mean heading, and how far it turned."""
    turned = wrap(after.yaw - before.yaw)
    return Planar(Planar(before.at, before.yaw + turned / 2).inverse().then(after).at, turned)


def _agree(told: float, seen: float, tolerance: float) -> bool:
    return abs(told - seen) <= tolerance + SHARE_TOLERANCE * abs(seen)
