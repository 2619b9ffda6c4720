"""What the referee hands to whoever started it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from pe_core.play.scores import Scores
from pe_core.play.wire import Tracks


class Outcome(BaseModel):
    """How one episode ended, for the game's first team. Contacts count until all are at rest."""

    episode: int
    success: bool
    seconds: float
    contacts: int
    capture_distance: float | None = None
    """At its end, in a game in which that may vary (m)."""
    stopped: str | None = None
    """What cut the episode short, if anything did."""
    lost: str | None = None
    """A simulated robot that lost its place on the map, which ends the episode as a failure."""
    starts: list[tuple[float, float, float]] | None = None
    """In a series: each robot's x, y and yaw at the start."""

    def describe(self) -> str:
        contacts = f", contacts: {self.contacts}" if self.contacts else ""
        result = "success" if self.success else "no result" if self.stopped else "failure"
        stopped = f", stopped by {self.stopped}" if self.stopped else ""
        stopped += f", as {self.lost} was lost" * bool(self.lost)
        return f"{result} after {self.seconds:.1f} s{contacts}{stopped}"


class Report(BaseModel):
    """The times run from the first step that every robot answered."""

    outcomes: list[Outcome] = []
    simulated_s: float = 0.0
    wall_s: float = 0.0
    paths: list[list[list[tuple[float, float, float]]]] = []
    """x, y and yaw, by episode, tick and body, for the first few episodes."""
    tracks: list[list[Tracks]] = []
    """The first robot's in those episodes, if they are on a map. A picture shows its belief."""
    scans: list[list[list[tuple[float, float]]]] = []
    """And the points of its scans, if it had a lidar."""
    localisation: dict[str, float] | None = None
    """Under lidar perception: how far the robots' own poses were off, at the 95th percentile."""

    def note_errors(self, errors: Sequence[tuple[float, float]]) -> None:
        metres, radians = np.percentile(errors, 95, axis=0)
        self.localisation = {"error_m": float(metres), "error_deg": float(np.degrees(radians))}


class HardwareReport(BaseModel):
    """What the referee of real robots hands back."""

    outcomes: list[Outcome]


def summarise(outcomes: Sequence[Outcome], *, fixed_start: bool = False) -> dict[str, Any]:
    """See `Scores.summary`. An episode that was cut short is neither won nor lost, but its contacts count."""
    played = [each for each in outcomes if not each.stopped]
    success, seconds = (
        np.array([each.success for each in played]),
        np.array([each.seconds for each in played]),
    )
    contacts = np.array([each.contacts for each in outcomes])
    reaches = np.array([each.capture_distance for each in played if each.capture_distance])
    measures = {"capture_distance": reaches} if len(reaches) else {}
    summary = Scores(success, seconds, contacts, measures, fixed_start=fixed_start).summary()
    return summary if played else summary | {"success_rate": None, "ci95": None}


def describe_scores(result: dict[str, Any]) -> list[str]:
    """Lines for a person, from what `summarise` gives."""
    episodes, wins = result["episodes"], result["episodes"] - result["failures"]
    reach = result.get("capture_distance")
    interval = "no interval, as the starts were not drawn at random"
    if result["ci95"]:
        interval = "95% interval {:.1%} to {:.1%}".format(*result["ci95"])
    success = (
        f"{wins} of {episodes}: {wins / episodes:.1%} ({interval})"
        if episodes
        else "no episode ran to its end"
    )
    return [
        f"  success   {success}",
        *([f"  mean time {result['mean_success_s']:.1f} s to a success"] if result["mean_success_s"] else []),
        *([f"  capture   at {reach:.3f} m between centres, on average"] if reach else []),
        f"  contacts  {result['contacts']}",
    ]
