"""The agents, goal and sentinels of `escort`, and what both scripts and observations ask of them."""

import math
from functools import cached_property

from pydantic import Field, model_validator

from pe_core.config import nonnegative, positive, redefault, signed
from pe_core.errors import PeError
from pe_core.game import Game, Shape
from pe_core.games.stepping import Stepping
from pe_core.geometry import distance, unit
from pe_core.state import UNSEEN, Bodies, Body, Pair

BODY_RADIUS = 0.7
"""For pictures. The rules treat agents as points."""


class EscortSettings(Stepping):
    """Lengths are in arena units."""

    width: float = redefault(Game, "width", 100.0)
    height: float = redefault(Game, "height", 100.0)
    tick_s: float = Field(2.0, ge=0.01, le=10, description="The time that a move takes (s).")
    time_limit_s: float = redefault(Game, "time_limit_s", 400.0)
    runners: int = Field(2, ge=1, le=16, description="How many runners play.")
    shielders: int = Field(3, ge=1, le=16, description="How many shielders play.")
    sentinels: int = Field(4, ge=1, le=16, description="How many sentinels ring the goal.")
    step: float = positive(1.0, "The longest move.")
    ring: float = positive(12.0, "From the goal to each sentinel.")
    tag_range: float = positive(10.0, "How far a sentinel, or the goal, tags.")
    mask_range: float = positive(15.0, "How near a shielder must be to mask one.")
    mask_degrees: float = positive(15.0, "Masked to each side of the line to a shielder.", 90)
    sight: float = positive(20.0, "How far an agent sees.")
    crash_distance: float = nonnegative(0.1, "Two agents this near are both out.")
    goal_distance: float = positive(0.01, "A runner must pass this near the goal.")
    aids: bool = Field(True, description="Also observe a way to go, a partner and the nearest few, close up.")
    out_reward: float = signed(-5.0, "For an agent that is out, and for a tagged runner's partner.")
    find_reward: float = signed(1.0, "For all, when the goal is found.")
    approach_reward: float = signed(0.05, "For each unit nearer to the goal.")
    masked_reward: float = signed(0.2, "For each such unit of a masked runner, to it and its cover.")
    escort_reward: float = signed(0.1, "For each unit that a shielder gains on its partner.")
    reach_reward: float = signed(10.0, "For all, when a runner reaches the goal.")

    @model_validator(mode="after")
    def _has_room(self) -> "EscortSettings":
        if self.width < 6 * self.ring or self.height < 2.5 * self.ring:
            raise PeError("The field must be at least 6 times `ring` in width, and 2.5 times in height.")
        return self

    def team_sizes(self) -> dict[str, int]:
        """One team."""
        return {"escort": self.runners + self.shielders}

    def roles(self, team: str) -> dict[str, int]:  # noqa: ARG002
        """Runners, then shielders."""
        return {"runner": self.runners, "shielder": self.shielders}

    def bodies(self) -> list[Body]:
        """Agents, the goal, then sentinels. Those that are out or not yet found are unseen."""
        agents = [Body(radius=BODY_RADIUS, top_speed=self.step / self.tick_s) for _ in range(self.robots)]
        return agents + [Body(radius=self.tag_range) for _ in range(1 + self.sentinels)]

    def shapes(self) -> list[Shape]:
        """Each is drawn as far as it tags."""
        return [Shape("goal", solid=False)] + [Shape("sentinel", solid=False)] * self.sentinels

    @cached_property
    def mask_cosine(self) -> float:
        """Of the half angle of a masked sector."""
        return math.cos(math.radians(self.mask_degrees))

    def partner(self, view: Bodies, me: int) -> int:
        """The agent of the other role with the same number, if it is in; or else -1."""
        other = me + self.runners if me < self.runners else me - self.runners
        paired = min(me, other) < min(self.runners, self.shielders)
        return other if paired and view[other].age_s < UNSEEN else -1

    def way(self, view: Bodies, me: int) -> Pair:
        """The direction to the goal; until that is found, along a lane of its own and its partner's."""
        own, goal = view[me], view[self.robots]
        if goal.age_s < UNSEEN:
            return unit(goal.x - own.x, goal.y - own.y)
        pair = me if me < self.runners else me - self.runners
        lane = self.height * ((pair + 0.5) / self.runners - 0.5) if pair < self.runners else 0.0
        return unit(self.sight, lane - own.y)

    def nearness(self, view: Bodies, me: int, index: int, scale: float) -> Pair:
        """A vector towards a body, of length 2 at no distance, 1 at `scale`, and 0 from twice that."""
        if index < 0:
            return 0.0, 0.0
        x, y = unit(view[index].x - view[me].x, view[index].y - view[me].y)
        size = max(2.0 - distance(view[me], view[index]) / scale, 0.0)
        return size * x, size * y
