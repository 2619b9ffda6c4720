"""Pursuers against evaders."""

from pydantic import Field

from pe_core.config import positive
from pe_core.game import MAX_ROBOTS, Game
from pe_core.state import Body


class Sides(Game):
    """The pursuers come first."""

    pursuers: int = Field(3, ge=1, le=MAX_ROBOTS, description="How many pursuers play.")
    evaders: int = Field(1, ge=1, le=MAX_ROBOTS, description="How many evaders play.")
    pursuer_speed: float = positive(..., "A pursuer's top speed (m/s).", 100)
    evader_speed: float = positive(..., "An evader's top speed (m/s).", 100)
    capture_distance: float = positive(..., "Between centres, for a capture (m).")

    def team_sizes(self) -> dict[str, int]:
        """Pursuers, then evaders."""
        return {"pursuer": self.pursuers, "evader": self.evaders}

    def extent(self, body: Body) -> float:
        """How much room players leave a body."""
        return body.radius

    def own_side(self, me: int) -> tuple[int, int]:
        """The index range of `me`'s team."""
        return (0, self.pursuers) if me < self.pursuers else (self.pursuers, self.robots)

    def other_side(self, me: int) -> tuple[int, int]:
        """The index range of `me`'s opponents."""
        return (self.pursuers, self.robots) if me < self.pursuers else (0, self.pursuers)
