"""What the safety filter must know of a differential-drive robot and its arena."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Flaws:
    """The worst that a base may do with its commands."""

    delay_s: float
    gain: float
    """True wheel speed over commanded."""
    skew: float
    """Half the difference between the two wheels' gains."""
    accel: float
    turn_accel: float


@dataclass(frozen=True)
class Limits:
    """Lengths are in metres."""

    width: float
    height: float
    tick_s: float
    top_turn: float
    half_track: float
    margin: float
    """The gap that the barriers keep, as the tracks show it."""
    horizon_s: float
    """Two ticks, and the stopping distance over the speed under the weakest brakes."""
    unforeseen_s: float
    """For how long commands already on their way may turn and carry a robot in any direction."""
    least_gap: float
    """What the last check keeps, whatever the errors."""
    slack_rate: float
    """How much a robot's slack may grow with each metre that it drives."""
    allowed: Flaws
    """All that training varies. The barriers allow for it in every game, so that they never change."""
    possible: Flaws
    """What this game's robots can really have."""
