"""What the robots of `seek` keep, beyond what those of every game do."""

from dataclasses import dataclass, field

from pe_core.state import QUEUE_TICKS, Drive, Mind

MOVES = 10
STAY, CHARGE = 8, 9
"""The other moves are to the next place in each of a chart's directions."""

MOVE_FEATURES = {
    "pursuer": (
        *(
            "open",
            "stay",
            "charge",
            "ahead",
            "clearance",
            "crowded",
            "to_belief",
            "to_near_belief",
            "to_own_belief",
        ),
        *(
            "to_likeliest",
            "to_own_likeliest",
            "revealed",
            "to_suspect",
            "territory",
            "to_refuge",
            "to_teammate",
        ),
    ),
    "evader": (
        *("open", "stay", "charge", "ahead", "clearance", "crowded", "to_refuge", "to_cover", "territory"),
        *("lead", "way_on", "nearness", "from_pursuer", "from_second", "seen", "to_teammate"),
    ),
}
SITUATION = {
    "pursuer": (
        *("certainty", "belief_nearness", "own_share", "suspect_nearness", "teammates_nearer"),
        *("teammate_nearness_to_suspect", "behind_teammate", "suspect_territory", "teammate_nearness"),
    ),
    "evader": (
        "pursuer_nearness",
        "second_nearness",
        "own_territory",
        "refuge_nearness",
        "refuge_safety",
        "in_sight",
    ),
}
WIDTH = len(MOVE_FEATURES["pursuer"])
OPEN, IS_STAY, IS_CHARGE, AHEAD, CLEARANCE, CROWDED, OWN_FEATURES = range(7)
"""The first features of a move are the same for both teams."""

POSE = 7


@dataclass(slots=True)
class SeekMind(Mind):
    """`features` has `WIDTH` for each move, and then the situation's."""

    features: list[float] = field(default_factory=lambda: [0.0] * ((MOVES + 1) * WIDTH))
    place: int = 0  # where it decided
    target: int = 0  # the evader that it would charge
    stuck_s: float = 0.0  # for which the filter has held it back


@dataclass(slots=True)
class SeekDrive(Drive):
    """What the robot has reported in the last few ticks, which teammates may hear late."""

    poses: list[float] = field(default_factory=lambda: [0.0] * (QUEUE_TICKS * POSE))
    seen: list[float] = field(default_factory=lambda: [0.0] * (QUEUE_TICKS * POSE))  # as lidars show it
    sightings: list[int] = field(default_factory=lambda: [0] * QUEUE_TICKS)  # a bit for each evader
    message_ticks: int = 0  # how late messages reach it
    message_loss: float = 0.0
    by_lidar: bool = False  # whether sightings have a lidar's flaws
