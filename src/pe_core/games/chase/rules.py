"""One car chases another on an open plane, after Liu, Ye, Yue, Dong and Zhang."""

import math
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from pe_core.config import nonnegative, positive, redefault, signed
from pe_core.dice import uniform
from pe_core.game import Arena, Game
from pe_core.games.wander import wander
from pe_core.geometry import TOLERANCE, clip, distance, wrap
from pe_core.robots import car
from pe_core.robots.models import CAR, RobotModel
from pe_core.spaces import Box, Space
from pe_core.state import RUNNING, SUCCESS, Array, Bodies, Body, Drives, Episode, Mind, Pair
from pe_core.terms import Layout, feature

PURSUER, EVADER = range(2)
RANDOM, FLEE, DODGE = range(3)
WANDER_S = 2.0


class Chase(Game):
    """A fast car chases a slow one that turns more tightly."""

    rules: ClassVar[str] = "chase"
    robot: ClassVar[RobotModel] = CAR
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {
        "pursuer": ("pure",),
        "evader": ("random", "flee", "dodge"),
    }
    reward_terms: ClassVar[tuple[str, ...]] = ("bearing", "capture")
    action_space: ClassVar[Space] = Box(1)
    arena: ClassVar[Arena] = Arena(walled=False)

    width: float = redefault(Game, "width", 60.0)
    height: float = redefault(Game, "height", 60.0)
    time_limit_s: float = redefault(Game, "time_limit_s", 36.0)
    wheelbase: float = Field(0.3, ge=0.1, le=10, description="Between a car's axles (m).")
    pursuer_speed: float = positive(1.0, "The pursuer's constant speed (m/s).", 100)
    evader_speed: float = positive(0.5, "The evader's constant speed (m/s).", 100)
    pursuer_steering: float = positive(0.5, "The pursuer's steering limit (rad).", 1.2)
    evader_steering: float = positive(1.0, "The evader's steering limit (rad).", 1.2)
    capture_distance: float = positive(0.1, "Between rear axles, for a capture (m).")
    dodge_distance: float = nonnegative(3.0, "Within this, `dodge` turns to face the pursuer (m).")
    start_x: float = signed(0.0, "The middle of the evader's starts, from the pursuer (m).")
    start_y: float = signed(0.0, "The same along y (m).")
    start_spread: float = nonnegative(10.0, "It starts within this of there, on each axis (m).")
    capture_reward: float = signed(0.0, "For the pursuer, on a capture.")

    def team_sizes(self) -> dict[str, int]:
        """One of each."""
        return {"pursuer": 1, "evader": 1}

    def bodies(self) -> list[Body]:
        """The cars, which pass through each other."""
        speeds, radius = (self.pursuer_speed, self.evader_speed), 0.5 * self.wheelbase
        return [Body(radius=radius, top_speed=speeds[me], top_steering=self.steering(me)) for me in range(2)]

    def layout(self, team: str) -> Layout:
        """With the spans of the fuzzy sets; any further feature has 1."""
        names = super().layout(team)
        return replace(
            names, spans=tuple({"bearing": 0.125, "bearing_rate": 2.0}.get(n, 1.0) for n in names.names)
        )

    def action_meaning(self, team: str) -> list[str]:
        """A steering angle."""
        return [f"steering up to {self.steering(self.teams[team].start):g} rad"]

    def steering(self, me: int) -> float:
        """A car's steering limit."""
        return self.pursuer_steering if me == PURSUER else self.evader_steering

    @feature
    def bearing(self, view: Bodies, me: int) -> float:
        """From a car's heading to the other car."""
        own, other = view[me], view[1 - me]
        return wrap(math.atan2(other.y - own.y, other.x - own.x) - own.yaw)

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:  # noqa: ARG002
        """The pursuer at the origin, and both heading along x."""
        for me in range(2):
            bodies[me].x = bodies[me].y = bodies[me].yaw = 0.0
            bodies[me].vx = bodies[me].top_speed
        bodies[EVADER].x = self.start_x + self.start_spread * uniform(episode.dice, -1.0, 1.0)
        bodies[EVADER].y = self.start_y + self.start_spread * uniform(episode.dice, -1.0, 1.0)

    @feature
    def bearing_rate(self, view: Bodies, me: int) -> float:
        """How fast `bearing` changes (rad/s)."""
        own, other = view[me], view[1 - me]
        dx, dy = other.x - own.x, other.y - own.y
        return (dx * (other.vy - own.vy) - dy * (other.vx - own.vx)) / (
            dx * dx + dy * dy + TOLERANCE
        ) - own.turn

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
        """Steer by the angle to where the script wants to head."""
        own, other = view[me], view[1 - me]
        if me == PURSUER:
            angle = self.bearing(view, me)
        elif player == RANDOM:
            x, y = wander(mind, WANDER_S, self.tick_s)
            angle = math.atan2(y, x) - own.yaw
        elif player == DODGE and distance(own, other) <= self.dodge_distance:
            angle = other.yaw - own.yaw + math.pi
        else:
            angle = self.bearing(view, me) + math.pi
        return wrap(angle) / self.steering(me), 0.0

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:
        """The car's one speed, and the turn rate that the steering gives."""
        speed = view[me].top_speed
        return speed, car.turn_rate(speed, mind.action[0] * self.steering(me), self.wheelbase)

    def limit(self, body: Body, first: float, second: float) -> Pair:
        """No car exceeds its speed or its steering limit."""
        speed = clip(first, body.top_speed)
        return speed, clip(second, car.turn_rate(abs(speed), body.top_steering, self.wheelbase))

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """Speed and steering change at once."""
        for me in range(2):
            car.drive(bodies[me], drives[me].command_0, drives[me].command_1, self.tick_s)

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:  # noqa: ARG002
        """The pursuer is paid for pointing at the evader, who pays it."""
        bearing = self.bearing(bodies, PURSUER)
        reward = 2.0 * math.exp(-bearing * bearing) - 1.0
        terms[PURSUER, self.column.bearing] += reward
        terms[EVADER, self.column.bearing] -= reward
        if distance(bodies[PURSUER], bodies[EVADER]) > self.capture_distance:
            return RUNNING
        terms[PURSUER, self.column.capture] += self.capture_reward
        terms[EVADER, self.column.capture] -= self.capture_reward
        return SUCCESS
