"""What a differential-drive robot observes: its nearest neighbours and walls, in its own frame.

Positions are in units of 2 m, and velocities in units of the robot's top speed. An absent body is all
zeros, with its flag at 0.
"""

import math

from pe_core.games.hunt.scripts import detour
from pe_core.games.pursuit.settings import PursuitSettings
from pe_core.geometry import distance, next_nearest, unit
from pe_core.kernel import kernel
from pe_core.state import Array, Bodies, Body, Pair
from pe_core.terms import Layout, feature, feature_block, numbered

PER_METRE = 0.5
NEAR_M = 0.25
SWERVE_M = 1.0


def _walls(whose: str) -> Layout:
    return Layout(numbered(f"{whose}wall", 2, "direction"), numbered(f"{whose}wall", 2, "gap"))


def _nearest(kind: str, count: int, second: str = "velocity") -> Layout:
    return Layout(numbered(kind, count, "position", second), numbered(kind, count, "present"))


class PursuitObservations(PursuitSettings):
    """A fixed number of the nearest of each kind, so that one policy fits any counts."""

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        view[me].cos, view[me].sin = math.cos(view[me].yaw), math.sin(view[me].yaw)
        super().observe(view, me, out)

    @feature_block(Layout(scalars=("speed", "turn")))
    def own_motion(self, view: Bodies, me: int, _: Array, scalars: Array) -> None:
        own = view[me]
        scalars[0] = (own.vx * own.cos + own.vy * own.sin) / own.top_speed
        scalars[1] = own.turn / self.top_turn

    @feature_block(_walls(""))
    def own_walls(self, view: Bodies, me: int, vectors: Array, scalars: Array) -> None:
        self.list_walls(view[me], view[me], vectors, scalars)

    @feature_block(_walls("opponent_0."))
    def opponents_walls(self, view: Bodies, me: int, vectors: Array, scalars: Array) -> None:
        opponent = self.nearest_opponent(view, me)
        if opponent >= 0:
            self.list_walls(view[opponent], view[me], vectors, scalars)

    @feature_block(lambda _, team: _nearest("opponent", 1 if team == "pursuer" else 3))
    def near_opponents(self, view: Bodies, me: int, vectors: Array, scalars: Array) -> None:
        self.list_nearest(view, me, self.other_side(me), vectors, scalars)

    @feature_block(lambda _, team: _nearest("teammate", 2 if team == "pursuer" else 1))
    def near_teammates(self, view: Bodies, me: int, vectors: Array, scalars: Array) -> None:
        self.list_nearest(view, me, self.own_side(me), vectors, scalars)

    @feature_block(_nearest("obstacle", 3, "nearness"))
    def near_obstacles(self, view: Bodies, me: int, vectors: Array, scalars: Array) -> None:
        self.list_nearest(view, me, (self.robots, len(view)), vectors, scalars)

    @feature
    def swerve_ahead(self, view: Bodies, me: int) -> float:
        return self.swerve(view, me, (view[me].cos, view[me].sin), SWERVE_M)

    @feature
    def swerve_to_opponent_0(self, view: Bodies, me: int) -> float:
        opponent = self.nearest_opponent(view, me)
        if opponent < 0:
            return 0.0
        own, other = view[me], view[opponent]
        return self.swerve(view, me, unit(other.x - own.x, other.y - own.y), distance(own, other))

    def swerve(self, view: Bodies, me: int, aim: Pair, within: float) -> float:
        """The angle by which a direction must turn to pass the obstacles `within` this distance."""
        x, y = detour(self, view, me, aim, within)
        return math.atan2(y * aim[0] - x * aim[1], x * aim[0] + y * aim[1])

    def list_nearest(
        self, view: Bodies, me: int, group: tuple[int, int], vectors: Array, present: Array
    ) -> None:
        """As many of a range of bodies as there are flags."""
        own, index = view[me], -1
        for slot in range(len(present)):
            index = next_nearest(view, me, group[0], group[1], index)
            if index < 0:
                break
            other, present[slot] = view[index], 1.0
            _put(vectors, 2 * slot, own, other.x - own.x, other.y - own.y, PER_METRE)
            if index < self.robots:
                _put(vectors, 2 * slot + 1, own, other.vx, other.vy, 1.0 / own.top_speed)
            else:
                x, y = unit(other.x - own.x, other.y - own.y)
                gap = max(0.0, distance(own, other) - self.extent(own) - other.radius)
                _put(vectors, 2 * slot + 1, own, x, y, NEAR_M / (NEAR_M + gap))

    def list_walls(self, body: Body, own: Body, directions: Array, gaps: Array) -> None:
        """From a body to the nearer wall on each axis, the nearest first."""
        gap_x = 0.5 * self.width - abs(body.x) - self.extent(body)
        gap_y = 0.5 * self.height - abs(body.y) - self.extent(body)
        x_slot = 0 if gap_x <= gap_y else 1
        _put(directions, x_slot, own, math.copysign(1.0, body.x), 0.0, 1.0)
        _put(directions, 1 - x_slot, own, 0.0, math.copysign(1.0, body.y), 1.0)
        gaps[x_slot], gaps[1 - x_slot] = gap_x * PER_METRE, gap_y * PER_METRE


@kernel
def _put(vectors: Array, number: int, own: Body, x: float, y: float, scale: float) -> None:
    vectors[2 * number] = scale * (x * own.cos + y * own.sin)
    vectors[2 * number + 1] = scale * (y * own.cos - x * own.sin)
