"""Shielders cover runners on their way to a guarded goal: an abstract game, after Fei, Huo and Li."""

import math
from typing import ClassVar

from pe_core.dice import uniform
from pe_core.games.escort.observations import EscortObservations
from pe_core.geometry import clip, comes_within, distance, length, limit_length, next_nearest, unit
from pe_core.robots.models import WAYPOINT_MULTIROTOR, RobotModel
from pe_core.spaces import Disc, Space
from pe_core.state import FAILURE, RUNNING, SUCCESS, UNSEEN, Array, Bodies, Body, Drives, Episode, Mind, Pair
from pe_core.terms import Reward

GOAL_HAS_TAGGED = 0
CONVOY_PACE, CONVOY_GAP, CONVOY_BERTH = 0.85, 0.8, 0.7
"""A convoy's speed and spacing in steps, and how wide it passes a sentinel in tag ranges."""


class Escort(EscortObservations):
    """Shielders mask the sentinels so that a runner can reach the goal."""

    rules: ClassVar[str] = "escort"
    robot: ClassVar[RobotModel] = WAYPOINT_MULTIROTOR
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {"escort": ("convoy",)}
    reward_terms: ClassVar[tuple[str, ...]] = (
        Reward("apart", individual=True),
        Reward("find", individual=True),
        Reward("approach", individual=True),
        Reward("masked", individual=True, role=True),
        Reward("reach", individual=True, role=True),
        Reward("cover", individual=True, role=True),
    )
    action_space: ClassVar[Space] = Disc()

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
        x, y = limit_length(mind.action[0], mind.action[1], 1.0)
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
                        terms[shielder, self.column.cover] += pay
                if not masked:
                    return index
                terms[me, self.column.masked] += pay
        return -1

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """Arrival is judged first, then crashes, then tags. The team fails when no runner is in."""
        goal, hidden = bodies[self.robots], bodies[self.robots].age_s >= UNSEEN
        for me in range(self.runners):
            own, x, y = bodies[me], drives[me].from_x - goal.x, drives[me].from_y - goal.y
            if own.age_s < UNSEEN and comes_within(x, y, own.x - goal.x, own.y - goal.y, self.goal_distance):
                for agent in range(self.robots):
                    terms[agent, self.column.reach] += self.reach_reward
                return SUCCESS
        for me in range(self.robots):
            if drives[me].touching:
                bodies[me].age_s = UNSEEN
                terms[me, self.column.apart] += self.out_reward
        self.discover(bodies)
        runners = 0
        for me in range(self.robots):
            if bodies[me].age_s >= UNSEEN:
                continue
            partner, tagger = self.partner(bodies, me), self.tagger(episode, bodies, drives, me, terms)
            terms[me, self.column.find] += self.find_reward * (hidden and goal.age_s < UNSEEN)
            terms[me, self.column.approach] += self.approach_reward * self.gain(bodies, drives, me, goal)
            if me >= self.runners and partner >= 0:
                was = length(
                    drives[me].from_x - drives[partner].from_x, drives[me].from_y - drives[partner].from_y
                )
                terms[me, self.column.cover] += self.escort_reward * (
                    was - distance(bodies[me], bodies[partner])
                )
            if tagger >= 0:
                bodies[me].age_s = UNSEEN
                terms[me, self.column.masked] += self.out_reward
                if partner >= 0:
                    terms[partner, self.column.cover] += self.out_reward
                if tagger == self.robots:
                    episode.notes[GOAL_HAS_TAGGED] = 1.0
            runners += me < self.runners and tagger < 0
        return RUNNING if runners else FAILURE
