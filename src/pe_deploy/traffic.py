"""Steers a fleet's robots to new places all at once. Each gives way to those that have priority over it."""

import math
from collections.abc import Sequence

import numpy as np

from pe_core.maps.chart import Chart, clearance, is_clear, path_length, place_of
from pe_core.maps.detours import depths, shortest_paths
from pe_core.planar import Planar
from pe_core.sensing.obstacles import KEEP
from pe_core.state import Array, Bodies
from pe_deploy.game import FleetGame

ARRIVED, NEAR_ENOUGH, ALIGNED = 0.08, 0.3, 0.15
"""A robot has arrived within the first distance, or the second if it can get no nearer (m, m, rad)."""

_RESERVED_PLACES, _AIMED_PLACES = 7, 2
_SOFT_COST, _HARD_COST = 4.0, 300.0
_HELD_S, _PROMOTED_S, _JAM_S, _ESCAPE_S = 2.0, 4.0, 4.0, 4.0
_LEADS_S = 15.0
_ROOMY, _ESCAPE = 0.08, 0.2


class Traffic:
    """The safety filter keeps robots apart. This only keeps them from blocking each other."""

    def __init__(self, game: FleetGame, chart: Chart, goals: Sequence[Planar], driven: Sequence[int]) -> None:
        """Robots that are not `driven` are only avoided."""
        self._game, self._chart, self._goals, self._order = game, chart, goals, list(driven)
        self._places = chart.places.view(complex).ravel()
        self._arrived: set[int] = set()
        self._nearest = dict.fromkeys(driven, (math.inf, 0.0))  # that each has come to its goal, and when
        self._promoted_s = -math.inf
        self._leader = -1, math.inf, 0.0  # who has the right of way, the nearest that it has come, and when
        self._stood: dict[int, tuple[complex, float]] = {}  # where each stands, and since when
        self._escapes: dict[int, tuple[complex, float]] = {}  # where each backs off to, and until when
        room = game.body_radius + game.margin + max(each.pose_error for each in game.localisation) + _ROOMY
        self._cramped = np.array([clearance(chart, x, y) < room for x, y in chart.places.tolist()])

    def is_there(self, me: int, bodies: Bodies) -> bool:
        turned = math.remainder(bodies[me].yaw - self._goals[me].yaw, math.tau)
        return me in self._arrived and abs(turned) < ALIGNED

    def remaining(self, bodies: Bodies) -> float:
        """The sum of the robots' paths to their goals (m)."""
        return sum(self._to_go(me, bodies) for me in self._order)

    def steer(self, bodies: Bodies, obstacles: Sequence[complex], now_s: float) -> dict[int, Planar]:
        """Where each robot is to go next. For one that is to stay, that is where it is, with a heading."""
        game, aims, reserved = self._game, {}, list[tuple[complex, float]]()
        self._note_arrivals(bodies, now_s)
        self._watch_leader(bodies, now_s)
        for rank, me in enumerate(list(self._order)):
            own, yielding = Planar.of(bodies[me]), self._order[rank + 1 :]
            room = game.body_radius + game.margin + bodies[me].slack + 0.03
            discs = {k: (Planar.of(bodies[k]).at, room + game.extent(bodies[k])) for k in range(game.robots)}
            hard = [disc for k, disc in discs.items() if k != me and k not in yielding]
            hard += [(at, room + KEEP) for at in obstacles]
            soft, lanes = [discs[k] for k in yielding], [(at, room + wide) for at, wide in reserved]
            in_the_way = _depth(own.at, lanes) > 0.0
            if me in self._arrived and not in_the_way:
                aims[me], self._stood[me] = Planar(own.at, self._goals[me].yaw), (own.at, now_s)
                continue
            self._arrived.discard(me)
            path = self._path(me, own.at, hard, soft, lanes, in_the_way=in_the_way)
            if in_the_way and len(_before(path, own.at, hard)) < len(path):
                self._promote(me, now_s)
            reserved += [(at, game.extent(bodies[me])) for at in path[:_RESERVED_PLACES]]
            onward = _before(path, own.at, hard + soft + lanes * (not in_the_way))
            aims[me] = Planar(
                self._escape(me, own.at, room, hard + soft, now_s) or self._aim(own.at, onward, room), own.yaw
            )
        return aims

    def _note_arrivals(self, bodies: Bodies, now_s: float) -> None:
        for me in list(self._order):
            apart, (least, since_s) = abs(Planar.of(bodies[me]).at - self._goals[me].at), self._nearest[me]
            if apart < least - 0.02 or apart > NEAR_ENOUGH:
                self._nearest[me] = apart, (since_s := now_s)
            if apart > NEAR_ENOUGH + ARRIVED:
                self._arrived.discard(me)
            elif me not in self._arrived and (apart < ARRIVED or now_s - since_s > _HELD_S):
                self._arrived.add(me)
                self._order.remove(me)
                self._order.append(me)

    def _to_go(self, me: int, bodies: Bodies) -> float:
        return path_length(
            self._chart, self._place(Planar.of(bodies[me]).at), self._place(self._goals[me].at)
        )

    def _watch_leader(self, bodies: Bodies, now_s: float) -> None:
        """One that gets no nearer passes the right of way on."""
        if not (waiting := [me for me in self._order if me not in self._arrived]):
            return
        (leader, least, since_s), to_go = self._leader, self._to_go(waiting[0], bodies)
        if leader != waiting[0] or to_go < least:
            self._leader = waiting[0], to_go, now_s
        elif now_s - since_s > _LEADS_S:
            self._order = [*waiting[1:], leader, *(me for me in self._order if me in self._arrived)]
            self._leader = leader, to_go, now_s

    def _promote(self, me: int, now_s: float) -> None:
        """It has nowhere to step aside to, so the other must."""
        if now_s - self._promoted_s > _PROMOTED_S:
            self._promoted_s = now_s
            self._order = [me, *(other for other in self._order if other != me)]

    def _path(self, me: int, at: complex, *discs: Sequence[tuple[complex, float]], in_the_way: bool) -> Array:
        """Its way to its goal; or if it is in another's lane, to the best place out of that."""
        hard, soft, lanes = (depths(self._chart, each) for each in discs)
        costs = (
            1.0
            + _HARD_COST * (hard + 0.1 * (hard > 0.0))
            + _SOFT_COST * (soft > 0.0)
            + 1.0 * (lanes > 0.0)
            + 1.0 * self._cramped
        )
        goal_at = self._goals[me].at
        start, goal = self._place(at), self._place(goal_at)
        (lengths,), (before,) = shortest_paths(self._chart, costs, np.array([start]))
        end = goal
        if in_the_way:
            onward = self._chart.paths[goal] * self._chart.unit
            end = int(np.argmin(lengths + 0.5 * onward + _HARD_COST * (lanes + hard + soft > 0.0)))
        places = [end]
        while places[-1] != start:
            places.append(before[places[-1]])
        points = self._places[places[::-1]]
        return np.append(points[: -1 if points[-1] == goal_at else None], goal_at) if end == goal else points

    def _aim(self, at: complex, path: Array, room: float) -> complex:
        """As far along the path as is clear. From the line between its first two points, the second is."""
        start, near = (at.real, at.imag), path[: _AIMED_PLACES + 1].tolist()
        room = min(room, clearance(self._chart, *start) - 0.01)
        clear = [each for each in near[1:] if is_clear(self._chart, start, (each.real, each.imag), room)]
        if clear or len(near) < 2:
            return (clear or near or [at])[-1]
        share = min(max(((at - near[0]) / (near[1] - near[0])).real, 0.0), 1.0)
        return near[abs(near[0] + share * (near[1] - near[0]) - at) < ARRIVED]

    def _escape(
        self, me: int, at: complex, room: float, discs: Sequence[tuple[complex, float]], now_s: float
    ) -> complex | None:
        """A robot that has been held in a tight spot for a while backs off into the open."""

        def gap(point: complex) -> float:
            walls = clearance(self._chart, point.real, point.imag) - room
            return min([walls, *(abs(point - centre) - radius for centre, radius in discs)])

        if me not in self._stood or abs(at - self._stood[me][0]) > 0.03:
            self._stood[me] = at, now_s
        if now_s - self._stood[me][1] > _JAM_S and gap(at) < _ROOMY:
            around = at + _ESCAPE * np.exp(1j * np.linspace(0.0, math.tau, 24, endpoint=False))
            best = max(around.tolist(), key=lambda point: gap(point) + gap((point + at) / 2))
            self._escapes[me], self._stood[me] = (best, now_s + _ESCAPE_S), (at, now_s + _ESCAPE_S)
        point, until_s = self._escapes.pop(me, (at, -math.inf))
        if now_s > until_s or abs(point - at) < ARRIVED:
            return None
        self._escapes[me] = point, until_s
        return point

    def _place(self, at: complex) -> int:
        return place_of(self._chart, at.real, at.imag)


def _depth(at: complex, discs: Sequence[tuple[complex, float]]) -> float:
    return max([0.0, *(radius - abs(at - centre) for centre, radius in discs)])


def _before(path: Array, at: complex, discs: Sequence[tuple[complex, float]]) -> Array:
    """The path, as far as it leads no deeper into the discs than the robot is. Its first point is no step."""
    depth = _depth(at, discs)
    for count, point in enumerate(path.tolist()):
        if _depth(point, discs) > depth and (count or len(path) == 1):
            return path[: count * (count > 1)]
    return path
