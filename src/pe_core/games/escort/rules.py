"""Shielders cover runners on their way to a guarded goal: an abstract game, after Fei, Huo and Li."""

import math
from functools import cached_property
from typing import ClassVar

from pydantic import Field, model_validator

from pe_core.dice import uniform
from pe_core.errors import PeError
from pe_core.game import Layout, Reward, Shape
from pe_core.games.hunt.rules import redefault
from pe_core.games.stepping import Stepping
from pe_core.geometry import clip, comes_within, distance, length, limit_length, next_nearest, unit
from pe_core.robots.models import WAYPOINT_MULTIROTOR, RobotModel
from pe_core.spaces import Disc, Space
from pe_core.state import FAILURE, RUNNING, SUCCESS, UNSEEN, Array, Bodies, Body, Drives, Episode, Mind, Pair

APART, FIND, APPROACH, MASKED, REACH, COVER = range(6)
GOAL_HAS_TAGGED = 0
BODY_RADIUS = 0.7
"""For pictures. The rules treat agents as points."""
CONVOY_PACE, CONVOY_GAP, CONVOY_BERTH = 0.85, 0.8, 0.7
"""A convoy's speed and spacing in steps, and how wide it passes a sentinel in tag ranges."""


class Escort(Stepping):
    """Shielders mask the sentinels so that a runner can reach the goal."""

    rules: ClassVar[str] = "escort"
    robot: ClassVar[RobotModel] = WAYPOINT_MULTIROTOR
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {"escort": ("convoy",)}
    teachers: ClassVar[dict[str, str]] = {"escort": "convoy"}
    reward_terms: ClassVar[tuple[str, ...]] = (
        Reward("apart", individual=True),
        Reward("find", individual=True),
        Reward("approach", individual=True),
        Reward("masked", individual=True, role=True),
        Reward("reach", individual=True, role=True),
        Reward("cover", individual=True, role=True),
    )
    action_space: ClassVar[Space] = Disc()

    width: float = redefault("width", 100.0)
    height: float = redefault("height", 100.0)
    tick_s: float = Field(2.0, ge=0.01, le=10, description="The time that a move takes (s).")
    time_limit_s: float = redefault("time_limit_s", 400.0)
    runners: int = Field(2, ge=1, le=16, description="How many runners play.")
    shielders: int = Field(3, ge=1, le=16, description="How many shielders play.")
    sentinels: int = Field(4, ge=1, le=16, description="How many sentinels ring the goal.")
    step: float = Field(1.0, gt=0, description="The longest move.")
    ring: float = Field(12.0, gt=0, description="From the goal to each sentinel.")
    tag_range: float = Field(10.0, gt=0, description="How far a sentinel, or the goal, tags.")
    mask_range: float = Field(15.0, gt=0, description="How near a shielder must be to mask one.")
    mask_degrees: float = Field(
        15.0, gt=0, le=90, description="Masked to each side of the line to a shielder."
    )
    sight: float = Field(20.0, gt=0, description="How far an agent sees.")
    crash_distance: float = Field(0.1, ge=0, description="Two agents this near are both out.")
    goal_distance: float = Field(0.01, gt=0, description="A runner must pass this near the goal.")
    aids: bool = Field(True, description="Also observe a way to go, a partner and the nearest few, close up.")
    out_reward: float = Field(
        -5.0, description="For an agent that is out, and for a tagged runner's partner."
    )
    find_reward: float = Field(1.0, description="For all, when the goal is found.")
    approach_reward: float = Field(0.05, description="For each unit nearer to the goal.")
    masked_reward: float = Field(
        0.2, description="For each such unit of a masked runner, to it and its cover."
    )
    escort_reward: float = Field(0.1, description="For each unit that a shielder gains on its partner.")
    reach_reward: float = Field(10.0, description="For all, when a runner reaches the goal.")

    @model_validator(mode="after")
    def _has_room(self) -> "Escort":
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

    def layout(self, team: str) -> Layout:  # noqa: ARG002
        """Its place, the others' offsets and whether they are in, and the places found, all in fields."""
        others = [f"other_{k}.{part}" for k in range(self.robots - 1) for part in ("x", "y", "in")]
        found = [f"{name}.{axis}" for name in self.body_names[self.robots :] for axis in "xy"]
        scalars = ("position.x", "position.y", *others, *found)
        if not self.aids:
            return Layout(scalars=scalars)
        vectors = ("way", "partner", "nearest_agent", "nearest_sentinel", "next_sentinel")
        return Layout(vectors, (*scalars, "is_runner", "goal_nearness"), axis="way")

    def action_meaning(self, team: str) -> list[str]:  # noqa: ARG002
        """A move in the unit disc."""
        return [f"{axis} move up to {self.step:g}" for axis in "xy"]

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:  # noqa: ARG002
        """Agents along the west edge; the goal anywhere in the east, and its ring at any angle."""
        dice, goal, edge = episode.dice, bodies[self.robots], 1.25 * self.ring
        for me in range(self.robots):
            bodies[me].x = self.width * (uniform(dice, 0.0, 0.1) - 0.5)
            bodies[me].y = self.height * uniform(dice, -0.2, 0.2)
        goal.x = 0.5 * self.width - edge - uniform(dice, 0.0, self.ring)
        goal.y = (0.5 * self.height - edge) * uniform(dice, -1.0, 1.0)
        angle = uniform(dice, 0.0, math.tau)
        for index in range(self.robots + 1, len(bodies)):
            angle += math.tau / self.sentinels
            bodies[index].x = goal.x + self.ring * math.cos(angle)
            bodies[index].y = goal.y + self.ring * math.sin(angle)
        for index in range(self.robots, len(bodies)):
            bodies[index].age_s = UNSEEN
        self.discover(bodies)

    def discover(self, bodies: Bodies) -> None:
        """What one agent sees, all know from then on."""
        for me in range(self.robots):
            for index in range(self.robots, len(bodies)):
                if bodies[me].age_s < UNSEEN and distance(bodies[me], bodies[index]) <= self.sight:
                    bodies[index].age_s = 0.0

    def masks(self, shielder: Body, guard: Body, agent: Body) -> bool:
        """Whether an agent stands in the sector that a shielder masks at a sentinel or the goal."""
        apart = distance(shielder, guard)
        along = (shielder.x - guard.x) * (agent.x - guard.x) + (shielder.y - guard.y) * (agent.y - guard.y)
        inside = along >= self.mask_cosine * apart * distance(agent, guard)
        return inside and apart <= self.mask_range and shielder.age_s < UNSEEN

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

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        """See `layout`. The origin is the south-west corner, and what is not found reads -1."""
        own, at = view[me], 10 if self.aids else 0
        for feature in range(at + 3 * self.robots + 2 * self.sentinels + 1 + 2 * self.aids):
            out[feature] = 0.0
        if own.age_s >= UNSEEN:
            return
        out[at], out[at + 1] = own.x / self.width + 0.5, own.y / self.height + 0.5
        at += 2
        for index in range(self.robots + 1 + self.sentinels):
            other, known = view[index], view[index].age_s < UNSEEN
            if index >= self.robots:
                out[at] = other.x / self.width + 0.5 if known else -1.0
                out[at + 1] = other.y / self.height + 0.5 if known else -1.0
                at += 2
            elif index != me:
                if known:
                    out[at], out[at + 1] = (other.x - own.x) / self.width, (other.y - own.y) / self.height
                    out[at + 2] = 1.0
                at += 3
        if self.aids:
            goal, stop = view[self.robots], self.robots + 1 + self.sentinels
            sentinel = next_nearest(view, me, self.robots + 1, stop, -1)
            second = next_nearest(view, me, self.robots + 1, stop, sentinel) if sentinel >= 0 else -1
            out[0], out[1] = self.way(view, me)
            partner = self.partner(view, me)
            if partner >= 0:
                x, y = view[partner].x - own.x, view[partner].y - own.y
                out[2], out[3] = limit_length(x / self.step, y / self.step, 3.0)
            out[4], out[5] = self.nearness(view, me, next_nearest(view, me, 0, self.robots, -1), self.step)
            out[6], out[7] = self.nearness(view, me, sentinel, self.tag_range)
            out[8], out[9] = self.nearness(view, me, second, self.tag_range)
            out[at] = 1.0 if me < self.runners else -1.0
            out[at + 1] = 2.0 / (1.0 + distance(own, goal) / self.tag_range) if goal.age_s < UNSEEN else 0.0

    def nearness(self, view: Bodies, me: int, index: int, scale: float) -> Pair:
        """A vector towards a body, of length 2 at no distance, 1 at `scale`, and 0 from twice that."""
        if index < 0:
            return 0.0, 0.0
        x, y = unit(view[index].x - view[me].x, view[index].y - view[me].y)
        size = max(2.0 - distance(view[me], view[index]) / scale, 0.0)
        return size * x, size * y

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:  # noqa: ARG002
        """Each runner searches a lane and makes for the goal, with its partner close behind. Others scout."""
        own, partner, gap = view[me], self.partner(view, me), CONVOY_GAP * self.step
        x, y = self.way(view, me)
        sentinel = next_nearest(view, me, self.robots + 1, self.robots + 1 + self.sentinels, -1)
        near_x, near_y = self.nearness(view, me, sentinel, CONVOY_BERTH * self.tag_range)
        swerve = -math.copysign(max(x * near_x + y * near_y, 0.0), x * near_y - y * near_x)
        ahead_x, ahead_y = unit(x - swerve * y, y + swerve * x)
        ahead_x, ahead_y = CONVOY_PACE * ahead_x, CONVOY_PACE * ahead_y
        if partner < 0:
            goal = view[self.robots]
            waits = me >= self.runners and goal.age_s < UNSEEN and distance(own, goal) < 2.0 * self.ring
            return (0.0, 0.0) if waits else (ahead_x, ahead_y)
        side = 1.0 if me < self.runners else -1.0
        off_x, off_y = view[partner].x + side * gap * x - own.x, view[partner].y + side * gap * y - own.y
        pull = (0.15 if me < self.runners else 0.5) / self.step
        off_x, off_y = limit_length(off_x, off_y, 3.0 * self.step)
        return limit_length(ahead_x + pull * off_x, ahead_y + pull * off_y, 1.0)

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:
        """The move, kept in the field. A runner with the goal in reach stops on it."""
        own, goal = view[me], view[self.robots]
        if own.age_s >= UNSEEN:
            return 0.0, 0.0
        x, y = limit_length(mind.action_0, mind.action_1, 1.0)
        x, y = clip(own.x + self.step * x, 0.5 * self.width), clip(own.y + self.step * y, 0.5 * self.height)
        if me < self.runners and goal.age_s < UNSEEN and distance(own, goal) <= self.step:
            x, y = goal.x, goal.y
        return (x - own.x) / self.tick_s, (y - own.y) / self.tick_s

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:  # noqa: ARG002
        """Whether two agents that are in have ended a step too near."""
        other = next_nearest(bodies, me, 0, self.robots, -1)
        return (
            other >= 0
            and bodies[me].age_s < UNSEEN
            and distance(bodies[me], bodies[other]) <= self.crash_distance
        )

    def gain(self, bodies: Bodies, drives: Drives, me: int, target: Body) -> float:
        """How much nearer to a body an agent's last step took it."""
        return length(drives[me].from_x - target.x, drives[me].from_y - target.y) - distance(
            bodies[me], target
        )

    def tagger(self, episode: Episode, bodies: Bodies, drives: Drives, me: int, terms: Array) -> int:
        """The sentinel or goal that tags an agent, or -1. Pays for each mask that prevents it."""
        pay = self.masked_reward * self.gain(bodies, drives, me, bodies[self.robots]) * (me < self.runners)
        for index in range(len(bodies) - 1, self.robots - 1 + int(episode.notes[GOAL_HAS_TAGGED]), -1):
            if distance(bodies[me], bodies[index]) <= self.tag_range:
                masked = False
                for shielder in range(self.runners, self.robots):
                    if self.masks(bodies[shielder], bodies[index], bodies[me]):
                        masked = True
                        terms[shielder, COVER] += pay
                if not masked:
                    return index
                terms[me, MASKED] += pay
        return -1

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """Arrival is judged first, then crashes, then tags. The team fails when no runner is in."""
        goal, hidden = bodies[self.robots], bodies[self.robots].age_s >= UNSEEN
        for me in range(self.runners):
            own, x, y = bodies[me], drives[me].from_x - goal.x, drives[me].from_y - goal.y
            if own.age_s < UNSEEN and comes_within(x, y, own.x - goal.x, own.y - goal.y, self.goal_distance):
                for agent in range(self.robots):
                    terms[agent, REACH] += self.reach_reward
                return SUCCESS
        for me in range(self.robots):
            if drives[me].touching:
                bodies[me].age_s = UNSEEN
                terms[me, APART] += self.out_reward
        self.discover(bodies)
        runners = 0
        for me in range(self.robots):
            if bodies[me].age_s >= UNSEEN:
                continue
            partner, tagger = self.partner(bodies, me), self.tagger(episode, bodies, drives, me, terms)
            terms[me, FIND] += self.find_reward * (hidden and goal.age_s < UNSEEN)
            terms[me, APPROACH] += self.approach_reward * self.gain(bodies, drives, me, goal)
            if me >= self.runners and partner >= 0:
                was = length(
                    drives[me].from_x - drives[partner].from_x, drives[me].from_y - drives[partner].from_y
                )
                terms[me, COVER] += self.escort_reward * (was - distance(bodies[me], bodies[partner]))
            if tagger >= 0:
                bodies[me].age_s = UNSEEN
                terms[me, MASKED] += self.out_reward
                if partner >= 0:
                    terms[partner, COVER] += self.out_reward
                if tagger == self.robots:
                    episode.notes[GOAL_HAS_TAGGED] = 1.0
            runners += me < self.runners and tagger < 0
        return RUNNING if runners else FAILURE
