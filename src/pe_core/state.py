"""What changes during an episode. Lengths are in metres and angles in radians, in the arena frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Pair = tuple[float, float]
Command = tuple[float, float, float]
"""A speed and a turn rate for a robot that steers; for any other, along x, along y, and a turn rate."""

UNSEEN = 1e9
"""The age of a body that a robot knows nothing of."""

REPORTED = "reported/"
"""Begins the name of a track that is a robot's own report of its pose, which no pursuer's policy is given."""

POINT = "point/"
"""Begins the name of a track that is a point of a scan. Its slack is the gap to keep from it."""

RUNNING, SUCCESS, FAILURE, TIMEOUT = range(4)
"""Outcomes of an episode, for the game's first team."""

QUEUE_TICKS = 16
NOTES = 8


@dataclass(slots=True)
class Body:
    """A robot or an obstacle: as it is, or as one robot believes it to be."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    turn: float = 0.0
    radius: float = 0.0
    top_speed: float = 0.0
    age_s: float = 0.0  # since it was last sensed
    slack: float = 0.0  # how far off its position may be, beyond the game's usual pose error
    ax: float = 0.0  # the change of velocity over the last tick, in games that observe it
    ay: float = 0.0
    top_steering: float = 0.0  # a car's
    caught: float = 0.0  # 1 for a robot that is out of the game, and stays where it is
    cos: float = 1.0  # of its yaw, in games that work them out once for all observation terms
    sin: float = 0.0
    mean_x: float = 0.0  # in a view: the pose when it was last sensed, with the noise averaged out
    mean_y: float = 0.0
    mean_yaw: float = 0.0
    variance: float = 0.0  # of that position, on each axis
    yaw_variance: float = 0.0


Bodies = Sequence[Body]


@dataclass(slots=True)
class Dice:
    """A stream of random numbers; see `pe_core.dice`."""

    key: int = 0
    count: int = 0


@dataclass(slots=True)
class Mind:
    """A player's own state, beside its view of the bodies."""

    dice: Dice = field(default_factory=Dice)
    action: list[float] = field(default_factory=lambda: [0.0] * 3)  # held between decisions
    command_0: float = 0.0  # the last one sent
    command_1: float = 0.0
    command_2: float = 0.0
    heading: float = 0.0  # where a wandering player is going
    heading_s: float = 0.0  # and for how much longer
    episode: int = 0
    decisions: int = 0  # in this episode, for a game that counts them
    sent: int = 0  # commands that have passed the safety filter, the latest of which are in the queue
    queue: list[float] = field(default_factory=lambda: [0.0] * (2 * QUEUE_TICKS))


@dataclass(slots=True)
class Drive:
    """The referee's side of one robot: its command, its flaws in this episode, and its contacts."""

    dice: Dice = field(default_factory=Dice)
    command_0: float = 0.0  # as it reaches the motors
    command_1: float = 0.0
    command_2: float = 0.0
    from_x: float = 0.0  # where the tick began
    from_y: float = 0.0
    obstacle_overlap: float = 0.0  # squared, summed over this tick
    robot_overlap: float = 0.0
    touching: bool = False
    episode: int = 0
    delay_s: float = 0.0
    left_gain: float = 1.0
    right_gain: float = 1.0
    accel_share: float = 1.0
    speed_step: float = 0.0
    pose_noise: float = 0.0
    track_loss: float = 0.0
    driven: float = 0.0  # since its pose was last fixed, at the place below
    fix_x: float = 0.0
    fix_y: float = 0.0
    sent: int = 0
    queue: list[float] = field(default_factory=lambda: [0.0] * (2 * QUEUE_TICKS))


Drives = Sequence[Drive]


@dataclass(slots=True)
class Episode:
    """The referee's state of one episode. `notes` start at zero, and are the game's to use."""

    dice: Dice = field(default_factory=Dice)
    index: int = 0
    tick: int = 0
    outcome: int = RUNNING
    contacts: int = 0
    notes: list[float] = field(default_factory=lambda: [0.0] * NOTES)
