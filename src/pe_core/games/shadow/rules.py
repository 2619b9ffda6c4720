"""Multirotors close on a more agile one and keep station with it, after Gao, Xiao and He (2023)."""

import math
from typing import Any, ClassVar

from pe_core.dice import uniform
from pe_core.errors import PeError
from pe_core.game import Arena
from pe_core.games.shadow import airspace
from pe_core.games.shadow.observations import ShadowObservations
from pe_core.games.shadow.scripts import wanted_velocity
from pe_core.geometry import FAR, distance, length, limit_length
from pe_core.robots.models import MULTIROTOR, RobotModel
from pe_core.robots.multirotor import fly
from pe_core.robots.unicycle import delayed
from pe_core.spaces import Box, Space
from pe_core.state import (
    FAILURE,
    QUEUE_TICKS,
    RUNNING,
    SUCCESS,
    Array,
    Bodies,
    Body,
    Drives,
    Episode,
    Mind,
    Pair,
)
from pe_core.terms import Reward

IN_BAND, BREACHED, EVADER_BREACHED = range(3)
SUCCESS_BONUS, PENALTY = 100.0, 10.0
DRAWS = 10_000


class Shadow(ShadowObservations):
    """Three multirotors close on a more agile one, and keep station with it."""

    rules: ClassVar[str] = "shadow"
    robot: ClassVar[RobotModel] = MULTIROTOR
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {
        "pursuer": ("station",),
        "evader": ("random", "potential", "lookahead", "jink"),
    }
    reward_terms: ClassVar[tuple[str, ...]] = (
        Reward("distance", individual=True),
        "success",
        Reward("collision", individual=True),
        Reward("obstacle", individual=True),
        Reward("boundary", individual=True),
        Reward("match", individual=True),
    )
    measures: ClassVar[tuple[str, ...]] = ("share_in_band", "breach_rate")
    arena: ClassVar[Arena] = Arena(walled=False)
    action_space: ClassVar[Space] = Box(2, planar=True)

    def action_meaning(self, team: str) -> list[str]:
        """An acceleration, limited on each axis."""
        return [f"{axis} acceleration up to {self.accel(self.teams[team].start):g} m/s^2" for axis in "xy"]

    def wins(self, team: str, outcome: Any) -> Any:
        """The time limit is a draw."""
        return outcome == (SUCCESS if team == "pursuer" else FAILURE)

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:
        """Pursuers in the western third and the evader in the eastern half, all well clear of everything."""
        for me in range(len(drives)):
            drives[me].delay_s = self.delay_s
            for slot in range(2 * QUEUE_TICKS):
                drives[me].queue[slot] = 0.0
        for me in range(self.robots):
            own, draws, free = bodies[me], 0, False
            while not free:
                if (draws := draws + 1) > DRAWS:
                    raise PeError("There is no room to start. Enlarge the field, or lower the counts.")
                share = (
                    uniform(episode.dice, -0.5, -1 / 6)
                    if me < self.pursuers
                    else uniform(episode.dice, 0.0, 0.5)
                )
                own.x, own.y = self.width * share, self.height * uniform(episode.dice, -0.5, 0.5)
                free = airspace.room(self, own.x, own.y) > self.clearance + 1.0
                for other in range(me):
                    free = free and distance(own, bodies[other]) > self.separation + 1.0

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
        """Accelerate towards the velocity that the script wants, within the constraints."""
        own, top = view[me], self.accel(me)
        vx, vy = wanted_velocity(self, player, view, me, mind)
        ax, ay = airspace.in_square((vx - own.vx) / self.lead_s, (vy - own.vy) / self.lead_s, top)
        if not self.safety_filter:
            ax, ay = airspace.guard(self, view, me, ax, ay)
        return ax / top, ay / top

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:
        """The velocity that makes the craft's controller give the acceleration."""
        own, ax, ay = view[me], self.accel(me) * mind.action[0], self.accel(me) * mind.action[1]
        if self.safety_filter:
            ax, ay = airspace.guard(self, view, me, ax, ay)
        return limit_length(own.vx + self.lead_s * ax, own.vy + self.lead_s * ay, own.top_speed)

    def limit(self, body: Body, first: float, second: float) -> Pair:
        """No craft is sent more than its top speed."""
        return limit_length(first, second, body.top_speed)

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """Nothing stops a craft. A breach is the referee's to judge."""
        for me in range(self.robots):
            vx, vy = delayed(drives[me], drives[me].command_0, drives[me].command_1, self.tick_s)
            fly(bodies[me], vx, vy, self.response_s, self.lag_s, self.tick_s)

    def collides(self, bodies: Bodies, me: int) -> bool:
        """Whether a craft is too near a teammate, or too near an opponent that closes no faster."""
        own = bodies[me]
        for index in range(self.robots):
            other = bodies[index]
            if index != me and distance(own, other) < self.separation:
                lead = (own.vx + other.vx) * (other.x - own.x) + (own.vy + other.vy) * (other.y - own.y)
                if max(me, index) < self.pursuers or lead >= 0.0:
                    return True
        return False

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:  # noqa: ARG002
        """A breach counts as a contact."""
        return self.collides(bodies, me) or airspace.room(self, bodies[me].x, bodies[me].y) < self.clearance

    def matches(self, own: Body, evader: Body) -> bool:
        """Whether a pursuer flies the same way as the evader, and as fast."""
        speed, other = length(own.vx, own.vy), length(evader.vx, evader.vy)
        aligned = (
            own.vx * evader.vx + own.vy * evader.vy
            >= math.cos(math.radians(self.match_degrees)) * speed * other
        )
        slow = max(speed, other) < self.match_speed
        return slow or (aligned and min(speed, other) > 0.0 and abs(speed - other) <= self.match_speed)

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """A side that has broken a constraint cannot win."""
        notes, evader, dt = episode.notes, bodies[self.pursuers], self.tick_s
        for me in range(self.robots):
            if drives[me].touching:
                notes[BREACHED if me < self.pursuers else EVADER_BREACHED] = 1.0
                _, obstacle, boundary = self.flags(bodies, me)
                terms[me, self.column.collision] -= (
                    self.penalty_weight * PENALTY * dt * self.collides(bodies, me)
                )
                terms[me, self.column.obstacle] -= self.penalty_weight * PENALTY * dt * obstacle
                terms[me, self.column.boundary] -= self.penalty_weight * PENALTY * dt * boundary
        nearest, in_band, matched = FAR, 0, 0
        for me in range(self.pursuers):
            own = bodies[me]
            apart = distance(own, evader)
            nearest = min(nearest, apart)
            in_band += self.separation <= apart <= self.watch_range
            matched += self.matches(own, evader)
            beyond = max(apart - 0.5 * (self.separation + self.watch_range), 0.0) / self.watch_range
            terms[me, self.column.distance] -= self.distance_weight * dt * beyond
            differs = (
                min(length(own.vx - evader.vx, own.vy - evader.vy), 1.0) if apart <= self.watch_range else 1.0
            )
            terms[me, self.column.match] -= self.match_weight * dt * differs
        terms[self.pursuers, self.column.distance] += (
            self.distance_weight * dt * min(max(nearest / self.watch_range - 1.0, 0.0), 2.0)
        )
        notes[IN_BAND] += (in_band / self.pursuers - notes[IN_BAND]) / episode.tick
        if in_band == matched == self.pursuers and not notes[BREACHED]:
            for me in range(self.pursuers):
                terms[me, self.column.success] += self.success_weight * SUCCESS_BONUS
            return SUCCESS
        escaped = episode.tick >= self.max_ticks and nearest > self.watch_range
        return FAILURE if escaped and not notes[EVADER_BREACHED] else RUNNING
