"""What `tag` and `pursuit` share: pursuers, evaders and round obstacles between walls."""

import math
from dataclasses import asdict
from functools import cached_property
from typing import Any, ClassVar

from pydantic import Field, model_validator

from pe_core.config import Config
from pe_core.dice import reseed, uniform
from pe_core.errors import PeError
from pe_core.game import MAX_ROBOTS, Game, Reward
from pe_core.games.hunt import scripts
from pe_core.geometry import FAR, distance, hold_in_walls, next_nearest, push_apart, widest_gap
from pe_core.state import Array, Bodies, Body, Dice, Drives, Mind, Pair

CAPTURE, DISTANCE, OBSTACLE, TEAMMATE = range(4)
PURE, LEAD, JANOSOV, VORONOI = range(4)
RANDOM, POTENTIAL, LOOKAHEAD = range(3)
MAX_OBSTACLES = 64
DRAWS_PER_BODY = 200
LAYOUT_DRAWS = 200
TRIAL_LAYOUTS = 3


class Obstacle(Config):
    """A round obstacle that stays where it is."""

    x: float = Field(description="Its centre in the arena frame (m).")
    y: float = Field(description="Its centre in the arena frame (m).")
    radius: float = Field(gt=0, description="Its radius (m).")


class Hunt(Game):
    """The first capture of any evader ends the episode. Subclasses give the bodies and the physics."""

    scripts: ClassVar[dict[str, tuple[str, ...]]] = {
        "pursuer": ("pure", "lead", "janosov", "voronoi"),
        "evader": ("random", "potential", "lookahead"),
    }
    teachers: ClassVar[dict[str, str]] = {"pursuer": "janosov", "evader": "lookahead"}
    reward_terms: ClassVar[tuple[str, ...]] = (
        "capture",
        "distance",
        Reward("obstacle", individual=True),
        Reward("teammate", individual=True),
    )

    pursuers: int = Field(3, ge=1, le=MAX_ROBOTS, description="How many pursuers play.")
    evaders: int = Field(1, ge=1, le=MAX_ROBOTS, description="How many evaders play.")
    pursuer_speed: float = Field(gt=0, le=100, description="A pursuer's top speed (m/s).")
    evader_speed: float = Field(gt=0, le=100, description="An evader's top speed (m/s).")
    capture_distance: float = Field(gt=0, description="Between centres, for a capture (m).")
    obstacles: int = Field(ge=0, le=MAX_OBSTACLES, description="Obstacles placed anew each episode.")
    obstacle_radius: float = Field(gt=0, description="The radius of those obstacles (m).")
    fixed_obstacles: tuple[Obstacle, ...] = Field(
        (), max_length=MAX_OBSTACLES, description="Further obstacles, each `{x, y, radius}`."
    )
    start_share: float = Field(
        0.3, ge=0, le=1, description="An evader starts this share of the shorter side from each pursuer."
    )
    start_gap: float = Field(0.0, ge=0, description="The least gap between bodies and walls at a start (m).")
    wander_s: float = Field(gt=0, description="How long `random` keeps a heading, on average (s).")
    capture_reward: float = Field(10.0, description="Paid to each pursuer, and by each evader, on capture.")
    encircle_reward: float = Field(
        1.0, description="Taken from that for each radian that the widest gap around the evader is too wide."
    )
    distance_reward: float = Field(description="Each tick, for each metre from evader to nearest pursuer.")
    overlap_reward: float = Field(description="Each tick, for each square metre of squared overlap.")

    @model_validator(mode="after")
    def _has_room(self) -> "Hunt":
        bodies, dice = self.bodies(), Dice()
        for trial in range(TRIAL_LAYOUTS):
            reseed(dice, 0, trial, 0)
            if self.scatter(bodies, dice):
                return self
        raise PeError(
            f"A {self.width:g} x {self.height:g} arena has no room to start {self.robots} robots among"
            f" {len(bodies) - self.robots} obstacles. Enlarge it, or lower the counts or start_share."
        )

    def team_sizes(self) -> dict[str, int]:
        """Pursuers, then evaders."""
        return {"pursuer": self.pursuers, "evader": self.evaders}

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

    def own_side(self, me: int) -> tuple[int, int]:
        """The index range of `me`'s team."""
        return (0, self.pursuers) if me < self.pursuers else (self.pursuers, self.robots)

    def other_side(self, me: int) -> tuple[int, int]:
        """The index range of `me`'s opponents."""
        return (self.pursuers, self.robots) if me < self.pursuers else (0, self.pursuers)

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
            limit_x = 0.5 * self.width - body.radius - self.start_gap
            limit_y = 0.5 * self.height - body.radius - self.start_gap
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
            least = bodies[index].radius + bodies[other].radius + self.start_gap
            if index < self.pursuers <= other < self.robots:
                least = max(least, self.start_distance)
            if distance(bodies[index], bodies[other]) < least:
                return False
        return True

    def collide(self, bodies: Bodies, drives: Drives, across_teams: bool) -> None:
        """Push robots out of each other, of obstacles and of walls, and note the overlaps."""
        for me in range(self.robots):
            for other in range(me + 1, self.robots if across_teams else self.own_side(me)[1]):
                depth = push_apart(bodies[me], bodies[other], 0.5)
                drives[me].robot_overlap += depth * depth
                drives[other].robot_overlap += depth * depth
            for other in range(self.robots, self.robots + self.all_obstacles):
                depth = push_apart(bodies[me], bodies[other], 1.0)
                drives[me].obstacle_overlap += depth * depth
            hold_in_walls(bodies[me], self.width, self.height)

    def pay_tick(self, bodies: Bodies, drives: Drives, terms: Array) -> None:
        """The rewards of a tick with no capture."""
        least = FAR
        for evader in range(self.pursuers, self.robots):
            for pursuer in range(self.pursuers):
                least = min(least, distance(bodies[pursuer], bodies[evader]))
        for me in range(self.robots):
            terms[me, DISTANCE] += self.distance_reward * (-least if me < self.pursuers else least)
            terms[me, OBSTACLE] -= self.overlap_reward * drives[me].obstacle_overlap
            terms[me, TEAMMATE] -= self.overlap_reward * drives[me].robot_overlap

    def pay_capture(self, bodies: Bodies, evader: int, terms: Array) -> None:
        """The rewards of a capture: more for pursuers who stand evenly around the evader."""
        excess = widest_gap(bodies, self.pursuers, evader) - math.tau / self.pursuers
        for me in range(self.robots):
            won = self.capture_reward - self.encircle_reward * excess
            terms[me, CAPTURE] += won if me < self.pursuers else -self.capture_reward

    def aim(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
        """The direction in which a scripted player wants to go. With no opponent in sight it wanders."""
        first, stop = self.other_side(me)
        target = next_nearest(view, me, first, stop, -1)
        if target < 0 or (me >= self.pursuers and player == RANDOM):
            return scripts.wander(mind, self.wander_s, self.tick_s)
        if me >= self.pursuers:
            return scripts.potential(self, view, me) if player == POTENTIAL else self.lookahead(view, me)
        apart = distance(view[me], view[target])
        if player == JANOSOV:
            return scripts.detour(self, view, me, scripts.janosov(self, view, me, target), apart)
        if player == VORONOI:
            return scripts.detour(self, view, me, scripts.voronoi(self, view, me, target), apart)
        return scripts.lead(view[me], view[target], 0.5 if player == LEAD else 0.0)

    def lookahead(self, view: Bodies, me: int) -> Pair:
        """The best of 16 directions by `outlook`."""
        best, best_score = 0, -FAR
        for heading in range(len(scripts.HEADINGS)):
            score = self.outlook(view, me, heading)
            if score > best_score:
                best, best_score = heading, score
        return scripts.HEADINGS[best]

    def outlook(self, view: Bodies, me: int, heading: int) -> float:
        """How safe the evader would be if it kept to one of `scripts.HEADINGS`."""
        raise NotImplementedError


def redefault(name: str, default: Any) -> Any:
    """A field of `Hunt`, with its bounds and description, under another default."""
    field = Hunt.model_fields[name]
    return Field(default, description=field.description, **_bounds(field.metadata))


def _bounds(constraints: list[Any]) -> dict[str, Any]:
    return {key: value for constraint in constraints for key, value in asdict(constraint).items()}
