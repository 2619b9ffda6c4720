"""What the referee hands to whoever started it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from pe_core.play.scores import Scores


class Outcome(BaseModel):
    """How one episode ended, for the game's first team. Contacts count until all are at rest."""

    episode: int
    success: bool
    seconds: float
    contacts: int

    def describe(self) -> str:
        contacts = f", contacts: {self.contacts}" if self.contacts else ""
        return f"{'success' if self.success else 'failure'} after {self.seconds:.1f} s{contacts}"


class Report(BaseModel):
    """The times run from the first step that every robot answered."""

    outcomes: list[Outcome] = []
    simulated_s: float = 0.0
    wall_s: float = 0.0
    paths: list[list[list[tuple[float, float, float]]]] = []
    """x, y and yaw, by episode, tick and body, for the first few episodes."""


class HardwareOutcome(Outcome):
    """On real robots, `stopped` is what cut the episode short, if anything did."""

    stopped: str | None

    def describe(self) -> str:
        return f"{super().describe()}, stopped by {self.stopped}" if self.stopped else super().describe()


class HardwareReport(BaseModel):
    """What the referee of real robots hands back."""

    outcomes: list[HardwareOutcome]


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """See `Scores.summary`."""
    return Scores(*np.array([(each.success, each.seconds, each.contacts) for each in outcomes]).T).summary()


def describe_scores(result: dict[str, Any]) -> list[str]:
    """Lines for a person, from what `summarise` gives."""
    (low, high), episodes = result["ci95"], result["episodes"]
    wins = episodes - result["failures"]
    return [
        f"  success   {wins} of {episodes}: {wins / episodes:.1%} (95% interval {low:.1%} to {high:.1%})",
        *([f"  mean time {result['mean_success_s']:.1f} s to a success"] if result["mean_success_s"] else []),
        f"  contacts  {result['contacts']}",
    ]
