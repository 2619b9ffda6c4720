"""Pursuers, evaders and round obstacles between walls, and where they start."""

from functools import cached_property

from pydantic import Field, model_validator

from pe_core.config import Config, nonnegative, positive, signed
from pe_core.dice import reseed, uniform
from pe_core.errors import PeError
from pe_core.games.sides import Sides
from pe_core.geometry import distance
from pe_core.state import Bodies, Body, Dice

MAX_OBSTACLES = 64
DRAWS_PER_BODY = 200
LAYOUT_DRAWS = 200
TRIAL_LAYOUTS = 3


class Obstacle(Config):
    """A round obstacle that stays where it is."""

    x: float = signed(..., "Its centre in the arena frame (m).")
    y: float = signed(..., "Its centre in the arena frame (m).")
    radius: float = positive(..., "Its radius (m).")


class HuntSettings(Sides):
    """Subclasses give the bodies their sizes."""

    obstacles: int = Field(ge=0, le=MAX_OBSTACLES, description="Obstacles placed anew each episode.")
    obstacle_radius: float = positive(..., "The radius of those obstacles (m).")
    fixed_obstacles: tuple[Obstacle, ...] = Field(
        (), max_length=MAX_OBSTACLES, description="Further obstacles, each `{x, y, radius}`."
    )
    start_share: float = nonnegative(
        0.3, "An evader starts this share of the shorter side from each pursuer.", 1
    )
    start_gap: float = nonnegative(0.0, "The least gap between bodies and walls at a start (m).")
    wander_s: float = positive(..., "How long `random` keeps a heading, on average (s).")
    capture_reward: float = signed(10.0, "Paid to each pursuer, and by each evader, on capture.")
    encircle_reward: float = signed(
        1.0, "Taken from that for each radian that the widest gap around the evader is too wide."
    )
    distance_reward: float = signed(..., "Each tick, for each metre from evader to nearest pursuer.")
    approach_reward: float = signed(0.0, "To a pursuer, for each metre that it moves towards that evader.")
    overlap_reward: float = signed(..., "Each tick, for each square metre of squared overlap.")

    @model_validator(mode="after")
    def _has_room(self) -> "HuntSettings":
        bodies, dice = self.bodies(), Dice()
        for trial in range(TRIAL_LAYOUTS):
            reseed(dice, 0, trial, 0)
            if self.scatter(bodies, dice):
                return self
        raise PeError(
            f"A {self.width:g} x {self.height:g} arena has no room to start {self.robots} robots among"
            f" {len(bodies) - self.robots} obstacles. Enlarge it, or lower the counts or start_share."
        )

    def hunt_bodies(self, pursuer_radius: float, evader_radius: float) -> list[Body]:
        """Robots, then the obstacles placed anew, then the fixed ones."""
        return [
            *(Body(radius=pursuer_radius, top_speed=self.pursuer_speed) for _ in range(self.pursuers)),
            *(Body(radius=evader_radius, top_speed=self.evader_speed) for _ in range(self.evaders)),
            *(Body(radius=self.obstacle_radius) for _ in range(self.obstacles)),
            *(Body(x=fixed.x, y=fixed.y, radius=fixed.radius) for fixed in self.fixed_obstacles),
        ]

    @cached_property
    def all_obstacles(self) -> int:
        """Placed anew or fixed."""
        return self.obstacles + len(self.fixed_obstacles)

    @cached_property
    def start_distance(self) -> float:
        """The least distance from an evader to a pursuer at a start."""
        return self.start_share * min(self.width, self.height)

    @cached_property
    def least_start_gap(self) -> float:
        """Between bodies and walls."""
        return self.start_gap

    def place(self, bodies: Bodies, dice: Dice) -> None:
        """Scatter robots and obstacles, starting over when a layout leaves no room."""
        for _ in range(LAYOUT_DRAWS):
            if self.scatter(bodies, dice):
                return
        raise PeError("The arena is too crowded to place the robots. Enlarge it, or lower the counts.")

    def scatter(self, bodies: Bodies, dice: Dice) -> bool:
        """Place obstacles, evaders and pursuers in turn, each uniformly where it is free to stand."""
        for index in range(self.robots + self.obstacles - 1, -1, -1):
            body = bodies[index]
            limit_x = 0.5 * self.width - body.radius - self.least_start_gap
            limit_y = 0.5 * self.height - body.radius - self.least_start_gap
            draws = 0
            while draws == 0 or not self.stands_free(bodies, index):
                if draws == DRAWS_PER_BODY or min(limit_x, limit_y) < 0.0:
                    return False
                body.x, body.y = uniform(dice, -limit_x, limit_x), uniform(dice, -limit_y, limit_y)
                draws += 1
        return True

    def stands_free(self, bodies: Bodies, index: int) -> bool:
        """Whether a body is clear of those after it, which are already placed."""
        for other in range(index + 1, len(bodies)):
            least = bodies[index].radius + bodies[other].radius + self.least_start_gap
            if index < self.pursuers <= other < self.robots:
                least = max(least, self.start_distance)
            if distance(bodies[index], bodies[other]) < least:
                return False
        return True
