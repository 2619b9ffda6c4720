"""The craft, field and constraints of `shadow`."""

import math
from functools import cached_property
from itertools import combinations
from typing import Annotated

from pydantic import Field, model_validator

from pe_core.config import nonnegative, positive, redefault
from pe_core.errors import PeError
from pe_core.game import Game, Shape
from pe_core.games.shadow.polygons import edge_list
from pe_core.state import Body, Episode

BODY_RADIUS = 0.7
"""For pictures. The rules measure from centres."""
Coordinate = Annotated[float, Field(ge=-1e4, le=1e4)]
Polygon = Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=3, max_length=64)]
OBSTACLES = (
    ((-24.0, 6.0), (-17.0, 3.0), (-12.0, 8.0), (-14.0, 14.0), (-21.0, 13.0)),
    ((12.0, -13.0), (19.0, -15.0), (24.0, -10.0), (22.0, -4.0), (17.0, -3.0), (14.0, -7.0)),
)


class ShadowSettings(Game):
    """Distances are between centres."""

    width: float = redefault(Game, "width", 100.0)
    height: float = redefault(Game, "height", 60.0)
    tick_s: float = Field(0.25, ge=0.1, le=0.5, description="The time between commands (s).")
    decision_ticks: int = redefault(Game, "decision_ticks", 2)
    time_limit_s: float = redefault(Game, "time_limit_s", 120.0)
    pursuers: int = Field(3, ge=1, le=8, description="How many pursuers play.")
    pursuer_speed: float = positive(3.0, "A pursuer's top speed (m/s).", 20)
    evader_speed: float = positive(3.0, "The evader's top speed (m/s).", 20)
    pursuer_accel: float = positive(1.0, "A pursuer's limit on each axis (m/s^2).", 4)
    evader_accel: float = positive(1.2, "The evader's limit on each axis (m/s^2).", 4)
    response_s: float = positive(0.4, "A velocity error over the acceleration it causes (s).")
    lag_s: float = positive(0.26, "How long that acceleration takes to build up (s).")
    delay_s: float = nonnegative(0.2, "From a command to the start of that (s).", 1)
    separation: float = positive(6.0, "The nearest that two may come (m).")
    clearance: float = nonnegative(3.0, "The nearest to an obstacle or the boundary (m).")
    watch_range: float = positive(10.0, "The farthest that a pursuer is on station (m).")
    match_speed: float = positive(0.3, "The most that speeds on station differ (m/s).")
    match_degrees: float = positive(15.0, "The most that courses on station differ.", 180)
    obstacles: tuple[Polygon, ...] = Field(
        OBSTACLES, min_length=1, max_length=16, description="Polygons, each a list of `[x, y]` corners."
    )
    jink_speed: float = positive(0.8, "The speed at which `jink` circles (m/s).")
    safety_filter: bool = Field(True, description="Brake each craft before it breaks a constraint.")
    caution: float = nonnegative(0.4, "The further room that it leaves between teammates (m).")
    aids: bool = Field(
        True, description="Also observe velocities, and the nearness of obstacles and boundary."
    )
    distance_weight: float = nonnegative(0.4, "Of the distance cost, and of the evader's reward.")
    success_weight: float = nonnegative(0.3, "Of a bonus of 100.")
    penalty_weight: float = nonnegative(0.1, "Of each of the three penalties of 10 a second.")
    match_weight: float = nonnegative(0.0, "Of a cost for the velocity's difference from the evader's.")

    @model_validator(mode="after")
    def _is_playable(self) -> "ShadowSettings":
        if self.watch_range <= self.separation:
            raise PeError("watch_range must exceed separation.")
        if self.tick_s > 2 * self.response_s:
            raise PeError("tick_s may be at most twice response_s, or the simulated flight is unstable.")
        if any(math.dist(*pair) < 1e-6 for corners in self.obstacles for pair in combinations(corners, 2)):
            raise PeError("An obstacle names a corner twice. Its outline closes by itself.")
        self.start(Episode(), self.bodies(), [])
        return self

    def team_sizes(self) -> dict[str, int]:
        """Pursuers, then one evader."""
        return {"pursuer": self.pursuers, "evader": 1}

    def bodies(self) -> list[Body]:
        """The craft, then each obstacle at the mean of its corners."""
        speeds = [self.pursuer_speed] * self.pursuers + [self.evader_speed]
        bodies = [Body(radius=BODY_RADIUS, top_speed=speed) for speed in speeds]
        for corners in self.obstacles:
            x, y = (sum(part) / len(corners) for part in zip(*corners, strict=True))
            bodies.append(Body(x, y, radius=max(math.dist((x, y), corner) for corner in corners)))
        return bodies

    def shapes(self) -> list[Shape]:
        """The obstacles' outlines."""
        pairs = zip(self.obstacles, self.bodies()[self.robots :], strict=True)
        return [Shape(outline=tuple((x - at.x, y - at.y) for x, y in corners)) for corners, at in pairs]

    @cached_property
    def edges(self) -> list[float]:
        """Of all obstacles."""
        return edge_list(self.obstacles)

    @cached_property
    def lead_s(self) -> float:
        """A command this far ahead of the velocity, by an acceleration, settles to that acceleration."""
        return self.response_s + self.delay_s

    @cached_property
    def polygons(self) -> int:
        """How many obstacles there are."""
        return len(self.obstacles)

    def accel(self, me: int) -> float:
        """A craft's limit on each axis."""
        return self.pursuer_accel if me < self.pursuers else self.evader_accel
