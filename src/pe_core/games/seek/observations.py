"""What a robot of `seek` observes: what each of its moves would change. So a policy fits any map and team.

A feature named `to_...` is the progress that a move makes along shortest paths, from -1 to 1. A nearness
is 1 at no distance, and a half at 1 m.
"""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from pe_core.games.seek import measures
from pe_core.games.seek.sensing import SeekSensing
from pe_core.games.seek.state import (
    AHEAD,
    CHARGE,
    CLEARANCE,
    CROWDED,
    IS_CHARGE,
    IS_STAY,
    MOVE_FEATURES,
    MOVES,
    OPEN,
    OWN_FEATURES,
    SITUATION,
    STAY,
    WIDTH,
)
from pe_core.geometry import FAR, clip, distance, length, next_nearest, unit
from pe_core.kernel import kernel
from pe_core.maps.chart import (
    SPACING,
    Chart,
    clearance,
    is_clear,
    nearest_solid,
    path_length,
    place_of,
    position,
)
from pe_core.maps.detours import detours
from pe_core.sensing import belief
from pe_core.state import UNSEEN, Array, Bodies, Body
from pe_core.terms import Layout, feature_block, numbered

CHARGE_RANGE = 1.2
FRESH_S = 0.55
"""A track older than this no longer says where a robot is looking, or where to charge."""


class SeekObservations(SeekSensing):
    """The suspect is the place where a pursuer most expects an evader, near ones counting more."""

    @feature_block(
        lambda _, team: Layout(scalars=numbered("move", MOVES, *MOVE_FEATURES[team]) + SITUATION[team]),
        from_mind=True,
    )
    def moves(self, _view: Bodies, _me: int, mind: Any, _: Array, scalars: Array) -> None:
        for at in range(len(scalars)):
            scalars[at] = mind.features[at]

    @feature_block(
        Layout(scalars=("evader_known", "evader_nearness", "evader_threat", "evaders_left")), from_mind=True
    )
    def nearest_evader(self, view: Bodies, me: int, mind: Any, _: Array, scalars: Array) -> None:
        """By path, from this robot and the nearest pursuer. A privileged critic gets these of the truth."""
        chart = self.charts(mind.episode)
        for evader in range(self.pursuers, self.robots):
            scalars[3] += (1.0 - view[evader].caught) / self.evaders
            if view[evader].age_s < FRESH_S and not view[evader].caught:
                place, scalars[0] = place_of(chart, view[evader].x, view[evader].y), 1.0
                for other in range(self.robots):
                    nearness = _nearness(
                        path_length(chart, place, place_of(chart, view[other].x, view[other].y))
                    )
                    scalars[1] = max(scalars[1], nearness * (other == me))
                    scalars[2] = max(
                        scalars[2], nearness * (other < self.pursuers and view[other].age_s < UNSEEN)
                    )

    def update_mind(self, view: Bodies, me: int, mind: Any, memory: Array) -> None:
        """Only the first `robots` tracks of the view are read, so nothing that is merely reported gets in."""
        chart = self.charts(mind.episode)
        count = len(chart.paths)
        rows = memory[: len(memory) // count * count].reshape(-1, count)
        mind.place = place_of(chart, view[me].mean_x, view[me].mean_y)
        mate = self.describe_moves(chart, view, me, mind)
        if me < self.pursuers:
            self.update_belief(chart, view, me, mind, rows)
            self.weigh_pursuit(chart, view, me, mind, rows[2 * self.evaders :], mate)
        else:
            self.weigh_flight(chart, view, mind, rows, mate)
        mind.decisions += 1

    def around(self, points: Bodies, own: Body, mind: Any) -> AbstractContextManager[None]:
        """Only points that it must keep a gap from are in the way. The others are of the map's own walls."""
        chart, room = self.charts(mind.episode), self.room + own.slack
        discs = [(complex(each.x, each.y), each.radius + room) for each in points if each.radius]
        return detours(chart, place_of(chart, own.mean_x, own.mean_y), discs) if discs else nullcontext()

    def belief(self, me: int, mind: Any, memory: Array) -> tuple[Array, Array] | None:
        places, row = self.charts(mind.episode).places, 2 * self.evaders + 1
        return (places, memory[row * len(places) :][: len(places)]) if me < self.pursuers else None

    def describe_moves(self, chart: Chart, view: Bodies, me: int, mind: Any) -> int:
        """Write the features that both teams have. Returns the place of the nearest teammate, or its own."""
        own, (first, stop), features = view[me], self.own_side(me), mind.features
        for at in range(len(features)):
            features[at] = 0.0
        mate = next_nearest(view, me, first, stop, -1)
        for move in range(STAY + 1):
            to, at = destination(chart, mind.place, move), WIDTH * move
            if to != mind.place or move == STAY:
                x, y = position(chart, to)
                way = unit(x - own.x, y - own.y)
                features[at + OPEN], features[at + IS_STAY] = 1.0, 1.0 * (move == STAY)
                features[at + AHEAD] = (way[0] * math.cos(own.yaw) + way[1] * math.sin(own.yaw)) * (
                    move != STAY
                )
                features[at + CLEARANCE] = min(4.0 * (clearance(chart, x, y) - self.room), 1.0)
                for other in range(self.robots):
                    if (
                        other != me
                        and (first <= other < stop or view[other].caught)
                        and view[other].age_s < UNSEEN
                    ):
                        gap = length(view[other].x - x, view[other].y - y) - 2.0 * own.radius
                        features[at + CROWDED] = max(features[at + CROWDED], min(1.0 - gap / SPACING, 1.0))
        return place_of(chart, view[mate].x, view[mate].y) if mate >= 0 else mind.place

    def update_belief(self, chart: Chart, view: Bodies, me: int, mind: Any, rows: Array) -> None:
        """The two rows after the beliefs get the teammates' distances, and the belief in any evader."""
        work, count = rows[2 * self.evaders :], len(chart.paths)
        mates, whole, least, seen = work[0], work[1], work[2], work[3]
        period_s, first = self.decision_ticks * self.tick_s, True
        for other in range(self.pursuers):
            if other != me and view[other].age_s < UNSEEN:
                paths = chart.paths[place_of(chart, view[other].x, view[other].y)]
                measures.take_nearer(mates, whole, seen, paths, first, view[other].age_s < FRESH_S)
                first = False
        measures.take_own(mates, least, seen, chart.paths[mind.place], first)
        for evader in range(self.evaders):
            track, own = view[self.pursuers + evader], rows[2 * evader : 2 * evader + 2]
            if track.age_s < period_s or mind.decisions == 0:
                belief.settle(
                    own, count, place_of(chart, track.mean_x, track.mean_y) if track.age_s < period_s else -1
                )
            if track.age_s >= min(FRESH_S, period_s):
                steps = math.ceil(track.top_speed * period_s / SPACING)
                for _ in range(steps):
                    belief.spread(chart, own, least, work[4:6], track.top_speed * period_s / SPACING / steps)
                belief.rule_out(own, seen)
            belief.add_up(own, 1.0 - track.caught, evader == 0, whole)

    def weigh_pursuit(self, chart: Chart, view: Bodies, me: int, mind: Any, work: Array, mate: int) -> None:
        here, features, mates, whole, near, mine = (
            mind.place,
            mind.features,
            work[0],
            work[1],
            work[2],
            work[3],
        )
        suspect, own_suspect, share = measures.weigh(chart, chart.paths[here], mates, whole, near, mine)
        around = chart.paths[suspect]
        totals = measures.totals(whole, near, mine, around, 1.0 / chart.unit)
        refuge = measures.suspects_refuge(chart.paths[here], mates, around, work[4])
        now = measures.pursuer_sums(chart.paths[here], whole, near, mine, mates, around)
        for move in range(STAY):
            to, at = destination(chart, here, move), WIDTH * move + OWN_FEATURES
            if to != here:
                then, step = (
                    measures.pursuer_sums(chart.paths[to], whole, near, mine, mates, around),
                    float(chart.paths[here, to]),
                )
                for k in range(3):
                    features[at + k] = (now[k] - then[k]) / (totals[k] * step)
                features[at + 3] = _progress(chart, here, to, suspect)
                features[at + 4] = _progress(chart, here, to, own_suspect)
                features[at + 5] = math.sqrt(min(max(then[3] - now[3], 0.0) / totals[0] * 10.0, 1.0))
                features[at + 6] = features[at + 3] * totals[3] / totals[1]
                features[at + 7] = clip(
                    10.0 * (now[4] - then[4]) / (now[4] + 20.0) * SPACING / (step * chart.unit), 2.0
                )
                features[at + 8] = _progress(chart, here, to, refuge)
                features[at + 9] = _progress(chart, here, to, mate)
        self.weigh_charge(chart, view, me, mind)

        apart, nearer, behind = path_length(chart, here, suspect), 0, FAR
        for other in range(self.pursuers):
            if other != me and view[other].age_s < UNSEEN:
                place = place_of(chart, view[other].x, view[other].y)
                nearer += path_length(chart, place, suspect) < apart
                behind = min(
                    behind, path_length(chart, here, place) + path_length(chart, place, suspect) - apart
                )
        at = WIDTH * MOVES
        features[at], features[at + 1] = totals[3] / totals[1], _nearness(now[0] * chart.unit / totals[0])
        features[at + 2], features[at + 3], features[at + 4] = (
            share / totals[0],
            _nearness(apart),
            min(nearer, 2) / 2.0,
        )
        features[at + 5], features[at + 6] = (
            _nearness(mates[suspect] * chart.unit),
            _nearness(4.0 * max(behind, 0.0)),
        )
        features[at + 7] = math.log(1.0 + now[4]) / 3.0 - 1.0
        features[at + 8] = _nearness(path_length(chart, here, mate)) * (mate != here)

    def weigh_charge(self, chart: Chart, view: Bodies, me: int, mind: Any) -> None:
        """A charge is open at a near evader with a clear way. It has the features of the move to there."""
        own, least, features = view[me], CHARGE_RANGE, mind.features
        for evader in range(self.pursuers, self.robots):
            prey = view[evader]
            apart = distance(own, prey) - own.slack - prey.slack
            if prey.age_s < FRESH_S and not prey.caught and apart < least:
                x, y = unit(prey.x - own.x, prey.y - own.y)
                drive = max(apart - self.capture_distance, 0.0) + SPACING / 4
                end = own.x + drive * x, own.y + drive * y
                passable = nearest_solid(chart, end[0], end[1], self.room)[0] > own.radius + self.margin
                if (
                    passable
                    and self.sees(chart, own, prey, FAR)
                    and is_clear(chart, (own.x, own.y), end, own.radius)
                ):
                    least, mind.target = apart, evader
        if least < CHARGE_RANGE:
            goal, best, most = place_of(chart, view[mind.target].x, view[mind.target].y), STAY, -FAR
            for move in range(STAY):
                to = destination(chart, mind.place, move)
                if to != mind.place and _progress(chart, mind.place, to, goal) > most:
                    best, most = move, _progress(chart, mind.place, to, goal)
            for k in range(WIDTH):
                features[WIDTH * CHARGE + k] = features[WIDTH * best + k]
            features[WIDTH * CHARGE + IS_STAY], features[WIDTH * CHARGE + IS_CHARGE] = 0.0, 1.0

    def weigh_flight(self, chart: Chart, view: Bodies, mind: Any, work: Array, mate: int) -> None:
        here, features, least, second, seen, safe = (
            mind.place,
            mind.features,
            work[0],
            work[1],
            work[2],
            work[3],
        )
        for other in range(self.pursuers):
            measures.take_nearer(
                least,
                second,
                seen,
                chart.paths[place_of(chart, view[other].x, view[other].y)],
                other == 0,
                True,
            )
        pace, keep = (
            self.pursuer_speed / self.evader_speed,
            self.capture_reach(view[0], view[self.pursuers]) / chart.unit,
        )
        own, count = chart.paths[here], measures.flood(chart, here, least, pace, keep, safe, work[4])
        refuge, cover = measures.refuges(chart, own, least, seen, safe, work[4])
        now = measures.evader_sums(own, own, least, safe, pace, keep)
        for move in range(STAY + 1):
            to, at = destination(chart, here, move), WIDTH * move + OWN_FEATURES
            if to != here or move == STAY:
                then, step = (
                    measures.evader_sums(chart.paths[to], own, least, safe, pace, keep),
                    max(float(own[to]), 1.0),
                )
                features[at], features[at + 1] = (
                    _progress(chart, here, to, refuge),
                    _progress(chart, here, to, cover),
                )
                features[at + 2] = clip(5.0 * (then[0] - now[0]) / (now[0] + 5.0), 1.0)
                features[at + 3], features[at + 4] = (then[1] - now[1]) / (count * step), then[2] / count
                features[at + 5] = _nearness(2.0 * max(least[to] - keep, 0.0) * chart.unit)
                features[at + 6], features[at + 7] = (
                    (least[to] - least[here]) / step,
                    (second[to] - second[here]) / step,
                )
                features[at + 8], features[at + 9] = seen[to], _progress(chart, here, to, mate)
        at = WIDTH * MOVES
        features[at], features[at + 1] = (
            _nearness(least[here] * chart.unit),
            _nearness(second[here] * chart.unit),
        )
        features[at + 2], features[at + 3] = (
            math.log(count) / 3.0 - 1.0,
            _nearness(path_length(chart, here, refuge)),
        )
        features[at + 4], features[at + 5] = 1.0 - _nearness(least[refuge] * chart.unit), seen[here]


@kernel
def destination(chart: Chart, place: int, move: int) -> int:
    return int(chart.neighbours[place, move]) if move < STAY else place


@kernel
def _progress(chart: Chart, start: int, end: int, goal: int) -> float:
    gain = int(chart.paths[start, goal]) // 2 - int(chart.paths[end, goal]) // 2
    return gain / max(int(chart.paths[start, end]) // 2, 1)


@kernel
def _nearness(metres: float) -> float:
    return 1.0 / (1.0 + metres)
