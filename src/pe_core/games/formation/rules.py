"""Robots form up and cross a field of square obstacles in shape, after Yu, Du and Ou."""

import math
from functools import cached_property
from typing import ClassVar

from pydantic import Field, model_validator

from pe_core.dice import reseed, uniform
from pe_core.errors import PeError
from pe_core.game import Arena, Layout, Reward, Shape
from pe_core.games.hunt.rules import redefault
from pe_core.games.stepping import Stepping
from pe_core.geometry import FAR, clip, closest_approach, distance, length, limit_length, next_nearest, unit
from pe_core.robots.models import WAYPOINT_DRIVE, RobotModel
from pe_core.spaces import Discrete, Space
from pe_core.state import (
    FAILURE,
    RUNNING,
    SUCCESS,
    UNSEEN,
    Array,
    Bodies,
    Body,
    Dice,
    Drives,
    Episode,
    Mind,
    Pair,
)

MOVES = tuple((math.cos(math.tau * k / 8), math.sin(math.tau * k / 8)) for k in range(8))
COLLISION, BROKEN, ARRIVAL, PROGRESS = range(4)
IN_SHAPE, FORMED = range(2)
CONTACT_GAP = 0.005
DRAWS = 10_000
NEAR_STEPS, FAR_STEPS = 2, 5
"""How far ahead the team's room is sensed."""


class Formation(Stepping):
    """Robots form up, cross a field of obstacles in shape, and reach their own goals."""

    rules: ClassVar[str] = "formation"
    robot: ClassVar[RobotModel] = WAYPOINT_DRIVE
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {"agent": ("structure",)}
    teachers: ClassVar[dict[str, str]] = {"agent": "structure"}
    reward_terms: ClassVar[tuple[str, ...]] = (
        Reward("collision", individual=True),
        Reward("broken", individual=True),
        Reward("arrival", individual=True),
        Reward("progress", individual=True),
    )
    measures: ClassVar[tuple[str, ...]] = ("share_in_shape",)
    arena: ClassVar[Arena] = Arena()
    action_space: ClassVar[Space] = Discrete(len(MOVES))

    width: float = redefault("width", 8.0)
    height: float = redefault("height", 8.0)
    tick_s: float = Field(1.0, ge=0.01, le=10, description="The time that a move takes (s).")
    time_limit_s: float = redefault("time_limit_s", 100.0)
    agents: int = Field(4, ge=2, le=12, description="How many robots form the regular polygon.")
    step: float = Field(0.2, gt=0, description="The length of a move (m).")
    body_radius: float = Field(0.115, gt=0, description="A robot's radius (m).")
    formation_radius: float = Field(0.6, gt=0, description="From the centroid to each slot (m).")
    slot_distance: float = Field(
        0.3, gt=0, description="Formed means that all are this near their slots (m)."
    )
    goal_distance: float = Field(0.2, gt=0, description="A robot this near its goal has arrived (m).")
    corner: float = Field(2.4, gt=0, description="The side of the clear squares of start and goal (m).")
    obstacles: int = Field(7, ge=0, le=64, description="How many square obstacles there are.")
    obstacle_side: float = Field(0.5, gt=0, description="Their side (m).")
    obstacle_gap: float = Field(1.0, ge=0, description="The least gap between two of them (m).")
    map: int = Field(0, ge=0, lt=2**31, description="Keeps this map in every episode; 0 draws a new one.")
    late_obstacles: int = Field(0, ge=0, description="How many of the obstacles appear during training.")
    late_episode: int = Field(1000, ge=0, description="The training episode in which they do.")
    training: bool = Field(False, description="Leave the late obstacles out until then, as training does.")
    sensing: bool = Field(True, description="Observe nearby obstacles, rather than the joint state alone.")
    collision_reward: float = Field(-1.0, description="For a robot that collides.")
    broken_reward: float = Field(-1.0, description="Each step, for a robot that has left its slot.")
    stray_reward: float = Field(0.0, description="The same, whether or not the team has formed yet.")
    arrival_reward: float = Field(1.0, description="Once, for a robot that arrives.")
    progress_reward: float = Field(0.0, description="For each metre nearer to its goal.")

    @model_validator(mode="after")
    def _has_room(self) -> "Formation":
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

    def layout(self, team: str) -> Layout:  # noqa: ARG002
        """Every robot's state, its own first; or its own state and what it senses around it."""
        whose = ["", *(f"teammate_{k}." for k in range(self.agents - 1))]
        state = ("position.x", "position.y", "velocity.x", "velocity.y", "goal.x", "goal.y", "arrived")
        if not self.sensing:
            return Layout(scalars=tuple(who + part for who in whose for part in state))
        vectors = [
            f"{name}.{axis}"
            for name in ("to_goal", "to_slot", *(f"{who}position" for who in whose[1:]))
            for axis in "xy"
        ]
        kinds = ("obstacle_gap", "teammate_gap", "team_room_near", "team_room_far")
        rooms = [f"move_{k}.{kind}" for k in range(len(MOVES)) for kind in kinds]
        return Layout(scalars=(*state, *vectors, "worst_slot_error", *rooms))

    def action_meaning(self, team: str) -> list[str]:  # noqa: ARG002
        """One of eight moves."""
        return [f"a step of {self.step:g} m, at this many times 45 degrees from x"]

    def for_training(self) -> "Formation":
        """With the late obstacles left out at first."""
        return self.replace(training=True)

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

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        """See `layout`. Places are in half arenas, and velocities in steps a tick."""
        for k in range(1 if self.sensing else self.agents):
            who = (me + k) % self.agents
            body, goal = view[who], view[self.agents + who]
            out[7 * k], out[7 * k + 1] = 2.0 * body.x / self.width, 2.0 * body.y / self.height
            out[7 * k + 2], out[7 * k + 3] = body.vx / body.top_speed, body.vy / body.top_speed
            out[7 * k + 4], out[7 * k + 5] = 2.0 * goal.x / self.width, 2.0 * goal.y / self.height
            out[7 * k + 6] = self.arrived(view, who)
        if not self.sensing:
            return
        own, goal, centre = view[me], view[self.agents + me], self.centroid(view)
        out[7], out[8] = limit_length(2.0 * (goal.x - own.x), 2.0 * (goal.y - own.y), 2.0)
        x, y = self.to_slot(view, me, centre)
        out[9], out[10] = limit_length(x / self.step, y / self.step, 3.0)
        at, mate = 11, -1
        for _ in range(self.agents - 1):
            mate = next_nearest(view, me, 0, self.agents, mate)
            out[at], out[at + 1] = limit_length(view[mate].x - own.x, view[mate].y - own.y, 1.5)
            at += 2
        out[at] = min(self.worst_slot_error(view, centre) / self.slot_distance, 3.0) - 1.0
        for move in range(len(MOVES)):
            solid, mates = self.gaps(view, me, move)
            out[at + 1], out[at + 2] = clip(4.0 * solid, 2.0) - 2.0, mates - 2.0
            out[at + 3] = 3.0 * (self.team_room(view, centre, move, NEAR_STEPS) - 1.0)
            out[at + 4] = 3.0 * (self.team_room(view, centre, move, FAR_STEPS) - 1.0)
            at += 4

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:  # noqa: ARG002
        """A virtual structure: all pick the same roomy heading, and each the safe move nearest its slot."""
        own, goal, centre = view[me], view[self.agents + me], self.centroid(view)
        x, y = goal.x - own.x, goal.y - own.y
        if length(x, y) > NEAR_STEPS * self.slot_distance:
            heading = MOVES[self.heading(view, centre)]
            pace = self.step if self.worst_slot_error(view, centre) < 2.0 * self.slot_distance else 0.0
            x, y = self.to_slot(view, me, centre)
            x, y = x + 1.5 * pace * heading[0], y + 1.5 * pace * heading[1]
        x, y = unit(x, y)
        best, best_score = 0, -FAR
        for move in range(len(MOVES)):
            solid, mates = self.gaps(view, me, move)
            score = (
                x * MOVES[move][0]
                + y * MOVES[move][1]
                + 40.0 * min(solid - 0.1, 0.0)
                + 4.0 * min(mates - 1.0, 0.0)
            )
            if score > best_score:
                best, best_score = move, score
        return float(best), 0.0

    def heading(self, view: Bodies, centre: Pair) -> int:
        """The move that best trades the way to the goals against room for the formation."""
        x, y = unit(
            0.5 * (self.width - self.corner) - centre[0], 0.5 * (self.height - self.corner) - centre[1]
        )
        best, best_score = 0, -FAR
        for move in range(len(MOVES)):
            room = self.team_room(view, centre, move, NEAR_STEPS) + 0.5 * self.team_room(
                view, centre, move, FAR_STEPS
            )
            score = x * MOVES[move][0] + y * MOVES[move][1] + 1.5 * room
            if score > best_score:
                best, best_score = move, score
        return best

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:
        """The chosen move, unless the robot has arrived."""
        speed, move = 0.0 if self.arrived(view, me) else view[me].top_speed, MOVES[int(mind.action_0)]
        return speed * move[0], speed * move[1]

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:
        """Whether a robot met a wall, an obstacle or a teammate anywhere along its step."""
        own, x, y = bodies[me], drives[me].from_x, drives[me].from_y
        gap = self.room(bodies, x, y, own.x - x, own.y - y) - own.radius
        for other in range(self.agents):
            if other != me:
                gap = min(gap, self.passing(bodies, drives, me, other) - 2.0 * own.radius)
        return gap < CONTACT_GAP

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """A collision fails. Success is for robots that have formed, and have all arrived."""
        notes, centre = episode.notes, self.centroid(bodies)
        in_shape = self.worst_slot_error(bodies, centre) <= self.slot_distance
        notes[IN_SHAPE] += (in_shape - notes[IN_SHAPE]) / episode.tick
        notes[FORMED] = max(notes[FORMED], 1.0 * in_shape)
        arrivals = 0
        for me in range(self.agents):
            own, goal, drive = bodies[me], bodies[self.agents + me], drives[me]
            before, arrived = length(drive.from_x - goal.x, drive.from_y - goal.y), self.arrived(bodies, me)
            x, y = self.to_slot(bodies, me, centre)
            terms[me, COLLISION] += self.collision_reward * drive.touching
            terms[me, BROKEN] += (self.stray_reward + self.broken_reward * notes[FORMED]) * (
                length(x, y) > self.slot_distance
            )
            terms[me, ARRIVAL] += self.arrival_reward * (arrived and before > self.goal_distance)
            terms[me, PROGRESS] += self.progress_reward * (before - distance(own, goal))
            arrivals += arrived
        if episode.contacts:
            return FAILURE
        if arrivals < self.agents:
            return RUNNING
        return SUCCESS if notes[FORMED] else FAILURE
