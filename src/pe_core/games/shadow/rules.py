"""Multirotors close on a more agile one and keep station with it, after Gao, Xiao and He (2023)."""

import math
from functools import cached_property
from typing import Annotated, Any, ClassVar

from pydantic import Field, model_validator

from pe_core.dice import uniform
from pe_core.errors import PeError
from pe_core.game import Arena, Game, Layout, Reward, Shape
from pe_core.games.hunt.rules import redefault
from pe_core.games.shadow import airspace
from pe_core.games.shadow.polygons import edge_list
from pe_core.geometry import FAR, distance, length, limit_length, next_nearest, wall_gap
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

DISTANCE, STATION, COLLISION, OBSTACLE, BOUNDARY, MATCH = range(6)
IN_BAND, BREACHED, EVADER_BREACHED = range(3)
SUCCESS_BONUS, PENALTY = 100.0, 10.0
BODY_RADIUS = 0.7
"""For pictures. The rules measure from centres."""
DRAWS = 10_000
Polygon = Annotated[tuple[Pair, ...], Field(min_length=3, max_length=64)]
OBSTACLES = (
    ((-24.0, 6.0), (-17.0, 3.0), (-12.0, 8.0), (-14.0, 14.0), (-21.0, 13.0)),
    ((12.0, -13.0), (19.0, -15.0), (24.0, -10.0), (22.0, -4.0), (17.0, -3.0), (14.0, -7.0)),
)


class Shadow(Game):
    """Three multirotors close on a more agile one, and keep station with it."""

    rules: ClassVar[str] = "shadow"
    robot: ClassVar[RobotModel] = MULTIROTOR
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {
        "pursuer": ("station",),
        "evader": ("random", "potential", "lookahead", "jink"),
    }
    teachers: ClassVar[dict[str, str]] = {"pursuer": "station", "evader": "lookahead"}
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

    width: float = redefault("width", 100.0)
    height: float = redefault("height", 60.0)
    tick_s: float = Field(0.25, ge=0.1, le=0.5, description="The time between commands (s).")
    decision_ticks: int = redefault("decision_ticks", 2)
    time_limit_s: float = redefault("time_limit_s", 120.0)
    pursuers: int = Field(3, ge=1, le=8, description="How many pursuers play.")
    pursuer_speed: float = Field(3.0, gt=0, le=20, description="A pursuer's top speed (m/s).")
    evader_speed: float = Field(3.0, gt=0, le=20, description="The evader's top speed (m/s).")
    pursuer_accel: float = Field(1.0, gt=0, le=4, description="A pursuer's limit on each axis (m/s^2).")
    evader_accel: float = Field(1.2, gt=0, le=4, description="The evader's limit on each axis (m/s^2).")
    response_s: float = Field(0.4, gt=0, description="A velocity error over the acceleration it causes (s).")
    lag_s: float = Field(0.26, gt=0, description="How long that acceleration takes to build up (s).")
    delay_s: float = Field(0.2, ge=0, le=1, description="From a command to the start of that (s).")
    separation: float = Field(6.0, gt=0, description="The nearest that two may come (m).")
    clearance: float = Field(3.0, ge=0, description="The nearest to an obstacle or the boundary (m).")
    watch_range: float = Field(10.0, gt=0, description="The farthest that a pursuer is on station (m).")
    match_speed: float = Field(0.3, gt=0, description="The most that speeds on station differ (m/s).")
    match_degrees: float = Field(15.0, gt=0, le=180, description="The most that courses on station differ.")
    obstacles: tuple[Polygon, ...] = Field(
        OBSTACLES, min_length=1, max_length=16, description="Polygons, each a list of `[x, y]` corners."
    )
    jink_speed: float = Field(0.8, gt=0, description="The speed at which `jink` circles (m/s).")
    safety_filter: bool = Field(True, description="Brake each craft before it breaks a constraint.")
    caution: float = Field(0.4, ge=0, description="The further room that it leaves between teammates (m).")
    aids: bool = Field(
        True, description="Also observe velocities, and the nearness of obstacles and boundary."
    )
    distance_weight: float = Field(0.4, ge=0, description="Of the distance cost, and of the evader's reward.")
    success_weight: float = Field(0.3, ge=0, description="Of a bonus of 100.")
    penalty_weight: float = Field(0.1, ge=0, description="Of each of the three penalties of 10 a second.")
    match_weight: float = Field(
        0.0, ge=0, description="Of a cost for the velocity's difference from the evader's."
    )

    @model_validator(mode="after")
    def _is_playable(self) -> "Shadow":
        if self.watch_range <= self.separation:
            raise PeError("watch_range must exceed separation.")
        if self.tick_s > 2 * self.response_s:
            raise PeError("tick_s may be at most twice response_s, or the simulated flight is unstable.")
        if any(len(set(corners)) < len(corners) for corners in self.obstacles):
            raise PeError("An obstacle names a corner twice. Its outline closes by itself.")
        self.start(Episode(), self.bodies(), [])
        return self

    def team_sizes(self) -> dict[str, int]:
        """Pursuers, then one evader."""
        return {"pursuer": self.pursuers, "evader": 1}

    def bodies(self) -> list[Body]:
        """The craft, then each obstacle at the mean of its corners."""
        speeds = [self.pursuer_speed] * self.pursuers + [self.evader_speed]
        bodies = [Body(radius=BODY_RADIUS, top_speed=speed) for speed in speeds]
        for corners in self.obstacles:
            x, y = (sum(part) / len(corners) for part in zip(*corners, strict=True))
            bodies.append(Body(x, y, radius=max(math.dist((x, y), corner) for corner in corners)))
        return bodies

    def shapes(self) -> list[Shape]:
        """The obstacles' outlines."""
        pairs = zip(self.obstacles, self.bodies()[self.robots :], strict=True)
        return [Shape(outline=tuple((x - at.x, y - at.y) for x, y in corners)) for corners, at in pairs]

    @cached_property
    def edges(self) -> list[float]:
        """Of all obstacles."""
        return edge_list(self.obstacles)

    @cached_property
    def lead_s(self) -> float:
        """A command this far ahead of the velocity, by an acceleration, settles to that acceleration."""
        return self.response_s + self.delay_s

    @cached_property
    def polygons(self) -> int:
        """How many obstacles there are."""
        return len(self.obstacles)

    def layout(self, team: str) -> Layout:
        """Lengths are in watching ranges. Others are relative to it, and nearest first."""
        pursues = team == "pursuer"
        mates = [f"teammate_{k}" for k in range(self.pursuers - 1)]
        others = ["opponent_0", *mates] if pursues else [f"opponent_{k}" for k in range(self.pursuers)]
        vectors = ["position", "acceleration", *(f"{other}.position" for other in others)]
        vectors += ["opponent_0.acceleration"] * pursues
        if self.aids:
            vectors += ["velocity", *(f"{other}.velocity" for other in others)]
            vectors += [
                f"{who}{what}_nearness" for who in ("", "opponent_0.") for what in ("obstacle", "boundary")
            ]
        return Layout(tuple(vectors), ("collision", "obstacle", "boundary"))

    def action_meaning(self, team: str) -> list[str]:
        """An acceleration, limited on each axis."""
        return [f"{axis} acceleration up to {self.accel(self.teams[team].start):g} m/s^2" for axis in "xy"]

    def wins(self, team: str, outcome: Any) -> Any:
        """The time limit is a draw."""
        return outcome == (SUCCESS if team == "pursuer" else FAILURE)

    def accel(self, me: int) -> float:
        """A craft's limit on each axis."""
        return self.pursuer_accel if me < self.pursuers else self.evader_accel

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

    def flags(self, view: Bodies, me: int) -> tuple[bool, bool, bool]:
        """Whether a craft is too near another, an obstacle, and the boundary."""
        own = view[me]
        return (
            distance(own, view[next_nearest(view, me, 0, self.robots, -1)]) < self.separation,
            airspace.nearest_obstacle(self, own.x, own.y)[0] < self.clearance,
            wall_gap(own, self.width, self.height) + own.radius < self.clearance,
        )

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        """See `layout`."""
        own, pursues, scale = view[me], me < self.pursuers, self.watch_range
        out[0], out[1], out[2], out[3] = 2.0 * own.x / self.width, 2.0 * own.y / self.width, own.ax, own.ay
        at = 4 + 2 * (self.pursuers + pursues)
        index, opponent = -1, self.pursuers if pursues else next_nearest(view, me, 0, self.pursuers, -1)
        for k in range(self.pursuers):
            if k or not pursues:
                index = next_nearest(view, me, 0, self.pursuers, index)
            other = view[index if k else opponent]
            out[4 + 2 * k], out[5 + 2 * k] = (other.x - own.x) / scale, (other.y - own.y) / scale
            if self.aids:
                out[at + 2 + 2 * k], out[at + 3 + 2 * k] = other.vx - own.vx, other.vy - own.vy
        if pursues:
            out[at - 2], out[at - 1] = view[opponent].ax, view[opponent].ay
        if self.aids:
            out[at], out[at + 1] = own.vx / own.top_speed, own.vy / own.top_speed
            at += 2 + 2 * self.pursuers
            for who in (me, opponent):
                out[at], out[at + 1], out[at + 2], out[at + 3] = airspace.nearness(self, view[who])
                at += 4
        out[at], out[at + 1], out[at + 2] = self.flags(view, me)

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
        """Accelerate towards the velocity that the script wants, within the constraints."""
        own, top = view[me], self.accel(me)
        vx, vy = airspace.wanted_velocity(self, player, view, me, mind)
        ax, ay = airspace.in_square((vx - own.vx) / self.lead_s, (vy - own.vy) / self.lead_s, top)
        if not self.safety_filter:
            ax, ay = airspace.guard(self, view, me, ax, ay)
        return ax / top, ay / top

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:
        """The velocity that makes the craft's controller give the acceleration."""
        own, ax, ay = view[me], self.accel(me) * mind.action_0, self.accel(me) * mind.action_1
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
                terms[me, COLLISION] -= self.penalty_weight * PENALTY * dt * self.collides(bodies, me)
                terms[me, OBSTACLE] -= self.penalty_weight * PENALTY * dt * obstacle
                terms[me, BOUNDARY] -= self.penalty_weight * PENALTY * dt * boundary
        nearest, in_band, matched = FAR, 0, 0
        for me in range(self.pursuers):
            own = bodies[me]
            apart = distance(own, evader)
            nearest = min(nearest, apart)
            in_band += self.separation <= apart <= self.watch_range
            matched += self.matches(own, evader)
            beyond = max(apart - 0.5 * (self.separation + self.watch_range), 0.0) / self.watch_range
            terms[me, DISTANCE] -= self.distance_weight * dt * beyond
            differs = (
                min(length(own.vx - evader.vx, own.vy - evader.vy), 1.0) if apart <= self.watch_range else 1.0
            )
            terms[me, MATCH] -= self.match_weight * dt * differs
        terms[self.pursuers, DISTANCE] += (
            self.distance_weight * dt * min(max(nearest / self.watch_range - 1.0, 0.0), 2.0)
        )
        notes[IN_BAND] += (in_band / self.pursuers - notes[IN_BAND]) / episode.tick
        if in_band == matched == self.pursuers and not notes[BREACHED]:
            for me in range(self.pursuers):
                terms[me, STATION] += self.success_weight * SUCCESS_BONUS
            return SUCCESS
        escaped = episode.tick >= self.max_ticks and nearest > self.watch_range
        return FAILURE if escaped and not notes[EVADER_BREACHED] else RUNNING
