"""The robots, goals and obstacles of `formation`, and the room between them."""

import math
from functools import cached_property

from pydantic import Field, model_validator

from pe_core.config import nonnegative, positive, redefault, signed
from pe_core.dice import reseed, uniform
from pe_core.errors import PeError
from pe_core.game import Game, Shape
from pe_core.games.stepping import Stepping
from pe_core.geometry import FAR, closest_approach, distance, length
from pe_core.state import UNSEEN, Bodies, Body, Dice, Drives, Episode, Pair

MOVES = tuple((math.cos(math.tau * k / 8), math.sin(math.tau * k / 8)) for k in range(8))
DRAWS = 10_000
NEAR_STEPS, FAR_STEPS = 2, 5
"""How far ahead the team's room is sensed."""


class FormationSettings(Stepping):
    """Lengths are in metres."""

    width: float = redefault(Game, "width", 8.0)
    height: float = redefault(Game, "height", 8.0)
    tick_s: float = Field(1.0, ge=0.01, le=10, description="The time that a move takes (s).")
    time_limit_s: float = redefault(Game, "time_limit_s", 100.0)
    agents: int = Field(4, ge=2, le=12, description="How many robots form the regular polygon.")
    step: float = positive(0.2, "The length of a move (m).")
    body_radius: float = positive(0.115, "A robot's radius (m).")
    formation_radius: float = positive(0.6, "From the centroid to each slot (m).")
    slot_distance: float = positive(0.3, "Formed means that all are this near their slots (m).")
    goal_distance: float = positive(0.2, "A robot this near its goal has arrived (m).")
    corner: float = positive(2.4, "The side of the clear squares of start and goal (m).")
    obstacles: int = Field(7, ge=0, le=64, description="How many square obstacles there are.")
    obstacle_side: float = positive(0.5, "Their side (m).")
    obstacle_gap: float = nonnegative(1.0, "The least gap between two of them (m).")
    map: int = Field(0, ge=0, lt=2**31, description="Keeps this map in every episode; 0 draws a new one.")
    late_obstacles: int = Field(
        0, ge=0, le=64, description="How many of the obstacles appear during training."
    )
    late_episode: int = Field(1000, ge=0, le=10**9, description="The training episode in which they do.")
    training: bool = Field(False, description="Leave the late obstacles out until then, as training does.")
    sensing: bool = Field(True, description="Observe nearby obstacles, rather than the joint state alone.")
    collision_reward: float = signed(-1.0, "For a robot that collides.")
    broken_reward: float = signed(-1.0, "Each step, for a robot that has left its slot.")
    stray_reward: float = signed(0.0, "The same, whether or not the team has formed yet.")
    arrival_reward: float = signed(1.0, "Once, for a robot that arrives.")
    progress_reward: float = signed(0.0, "For each metre nearer to its goal.")

    @model_validator(mode="after")
    def _has_room(self) -> "FormationSettings":
        if min(self.width, self.height) < self.corner or self.corner < 2 * (
            self.formation_radius + self.body_radius
        ):
            raise PeError("The formation must fit in `corner`, and that in the arena.")
        if self.late_obstacles > self.obstacles:
            raise PeError("late_obstacles cannot exceed obstacles.")
        self.start(Episode(), self.bodies(), [])
        return self

    def team_sizes(self) -> dict[str, int]:
        """One team."""
        return {"agent": self.agents}

    @cached_property
    def slots(self) -> list[float]:
        """Each robot's x and y from the centroid."""
        angles = [math.tau * (k + 0.5) / self.agents for k in range(self.agents)]
        return [self.formation_radius * part(angle) for angle in angles for part in (math.cos, math.sin)]

    def bodies(self) -> list[Body]:
        """Robots, their goals in the upper right corner, then obstacles."""
        x, y = 0.5 * (self.width - self.corner), 0.5 * (self.height - self.corner)
        slots = zip(self.slots[::2], self.slots[1::2], strict=True)
        return [
            *(Body(radius=self.body_radius, top_speed=self.step / self.tick_s) for _ in range(self.agents)),
            *(Body(x + dx, y + dy, radius=self.goal_distance) for dx, dy in slots),
            *(Body(radius=self.obstacle_side / math.sqrt(2)) for _ in range(self.obstacles)),
        ]

    def shapes(self) -> list[Shape]:
        """Goals and squares."""
        half = 0.5 * self.obstacle_side
        square = Shape(outline=((-half, -half), (half, -half), (half, half), (-half, half)))
        return [Shape("goal", solid=False)] * self.agents + [square] * self.obstacles

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:  # noqa: ARG002
        """Robots scattered in the lower left corner, and obstacles outside both corners."""
        for me in range(self.agents):
            self.drop(bodies, me, episode.dice)
        if self.map:
            reseed(episode.dice, self.map, 0, 0)
        late = self.late_obstacles if self.training and episode.index < self.late_episode else 0
        for index in range(2 * self.agents, len(bodies)):
            self.drop(bodies, index, episode.dice)
            bodies[index].age_s = 0.0
            if index >= len(bodies) - late:
                bodies[index].x, bodies[index].age_s = self.width, UNSEEN

    def drop(self, bodies: Bodies, index: int, dice: Dice) -> None:
        """Place a robot or an obstacle clear of those of its kind before it."""
        body, robot = bodies[index], index < self.agents
        edge = self.body_radius + self.step if robot else 0.5 * self.obstacle_side
        least = 2.0 * self.body_radius + self.step if robot else self.obstacle_side + self.obstacle_gap
        right, top = (self.corner, self.corner) if robot else (self.width, self.height)
        for _ in range(DRAWS):
            x, y = uniform(dice, edge, right - edge), uniform(dice, edge, top - edge)
            body.x, body.y = x - 0.5 * self.width, y - 0.5 * self.height
            free = robot or min(max(x, y), max(self.width - x, self.height - y)) > self.corner + edge
            for other in range(0 if robot else 2 * self.agents, index):
                free = free and max(abs(bodies[other].x - body.x), abs(bodies[other].y - body.y)) > least
            if free:
                return
        raise PeError(
            "There is no room for the robots and obstacles. Enlarge the arena, or lower the counts."
        )

    def centroid(self, view: Bodies) -> Pair:
        """The mean of the robots' positions."""
        x = y = 0.0
        for me in range(self.agents):
            x, y = x + view[me].x, y + view[me].y
        return x / self.agents, y / self.agents

    def to_slot(self, view: Bodies, me: int, centre: Pair) -> Pair:
        """From a robot to its slot."""
        return centre[0] + self.slots[2 * me] - view[me].x, centre[1] + self.slots[2 * me + 1] - view[me].y

    def worst_slot_error(self, view: Bodies, centre: Pair) -> float:
        """How far the robot farthest from its slot is."""
        worst = 0.0
        for me in range(self.agents):
            x, y = self.to_slot(view, me, centre)
            worst = max(worst, length(x, y))
        return worst

    def arrived(self, view: Bodies, me: int) -> bool:
        """Whether a robot is at its goal."""
        return distance(view[me], view[self.agents + me]) <= self.goal_distance

    def room(self, view: Bodies, x: float, y: float, dx: float, dy: float) -> float:
        """The least distance to an obstacle or wall on a short way from (x, y), which is not counted."""
        half, to_x, to_y = 0.5 * self.obstacle_side, x + dx, y + dy
        least = min(0.5 * self.width - abs(to_x), 0.5 * self.height - abs(to_y))
        for index in range(2 * self.agents, 2 * self.agents + self.obstacles):
            off_x, off_y = to_x - view[index].x, to_y - view[index].y
            if max(abs(off_x), abs(off_y)) - half < least + abs(dx) + abs(dy) and view[index].age_s < UNSEEN:
                least = min(least, length(max(abs(off_x) - half, 0.0), max(abs(off_y) - half, 0.0)))
                off_x -= math.copysign(half, off_x - 0.5 * dx)  # from the corner that the way passes
                off_y -= math.copysign(half, off_y - 0.5 * dy)
                if off_x * dx + off_y * dy > 0.0 > (off_x - dx) * dx + (off_y - dy) * dy:
                    least = min(least, closest_approach(off_x - dx, off_y - dy, off_x, off_y))
        return least

    def gaps(self, view: Bodies, me: int, move: int) -> Pair:
        """The gaps that a move leaves to obstacles and to teammates, in steps, up to 2."""
        own, dx, dy = view[me], self.step * MOVES[move][0], self.step * MOVES[move][1]
        mates = FAR
        for other in range(self.agents):
            if other != me:
                mates = min(mates, length(own.x + dx - view[other].x, own.y + dy - view[other].y))
        solid = self.room(view, own.x, own.y, dx, dy) - own.radius
        return min(solid / self.step, 2.0), min((mates - 2.0 * own.radius) / self.step, 2.0)

    def team_room(self, view: Bodies, centre: Pair, move: int, steps: int) -> float:
        """The room round the centroid after some equal moves: 0 in an obstacle, 1 if the formation fits."""
        x, y = centre[0] + steps * self.step * MOVES[move][0], centre[1] + steps * self.step * MOVES[move][1]
        return max(
            0.0, min(self.room(view, x, y, 0.0, 0.0) / (self.formation_radius + self.body_radius), 1.0)
        )
