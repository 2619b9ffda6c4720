"""Sensor models: what a game's robots know of the bodies. A game names one as its `sensor`."""

from dataclasses import dataclass

from pe_core.state import UNSEEN

COAST_S = 1.0
"""A dropped track keeps its velocity for this long, and is then held where it is."""


@dataclass(frozen=True)
class Sensor:
    """Tracks of the bodies within reach, which a robot remembers when they are dropped."""

    reach: float = UNSEEN
    """From the robot's centre to a body's edge (m)."""
    noise: float = 0.0
    """The most that the standard deviation of a track's position may be (m)."""
    longest_gap_s: float = 0.0
    """For how long a body within reach may go unsensed."""
    accel: float = 0.0
    turn_accel: float = 0.0
    """How hard a robot's motion may change, which bounds how much of the noise can be averaged out."""
    exact: bool = False
    """Whether every robot knows the true bodies. One that is absent from its tracks is then gone."""


TRUE_STATE = Sensor(exact=True)
