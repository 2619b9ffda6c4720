"""How a robot of `seek` carries out a move: round teammates, out of jams, and behind the safety filter."""

import math
from typing import Any

from pe_core.dice import uniform
from pe_core.games.drive.rules import STEER_S
from pe_core.games.seek.observations import SeekObservations, destination
from pe_core.games.seek.settings import SOLID_POINTS
from pe_core.games.seek.state import CHARGE, OPEN, STAY, WIDTH
from pe_core.geometry import FAR, distance, length, unit, wrap
from pe_core.maps.chart import SPACING, Chart, clearance, is_clear, list_solids, position
from pe_core.robots import unicycle
from pe_core.robots.safety import safe_command
from pe_core.robots.stopping import DEVIATIONS
from pe_core.state import UNSEEN, Bodies, Body, Pair

ARRIVED = 0.03
JAM_S = 1.5
"""A robot that the filter has held back for this long backs off, for a random time, so that one gives way."""


class SeekSteering(SeekObservations):
    """A move that is not open is a stay."""

    def command(self, view: Bodies, me: int, mind: Any) -> Pair:
        own, chart, move = view[me], self.charts(mind.episode), int(mind.action[0])
        speed, turn = 0.0, 0.0
        mind.heading_s -= self.tick_s
        if own.age_s < UNSEEN and not own.caught and mind.features[WIDTH * move + OPEN] and move != STAY:
            x, y = self.way(chart, view, me, mind, move)
            if length(x, y) > ARRIVED:
                error = wrap(self.bearing(chart, view, me, mind, (x, y)) - own.mean_yaw)
                speed, turn = unicycle.steer(error, STEER_S, own.top_speed, self.top_turn, self.half_track)
        allowed = self.filtered(view, me, mind, (speed, turn)) if self.safety_filter else (speed, turn)
        if speed > 0.25 * own.top_speed:
            mind.stuck_s = mind.stuck_s + self.tick_s if allowed[0] < 0.15 * own.top_speed else 0.0
        if mind.stuck_s > JAM_S:
            mind.heading, mind.heading_s = self.way_out(chart, view, me, mind), uniform(mind.dice, 1.0, 3.0)
            mind.stuck_s = 0.0
        return allowed

    def way(self, chart: Chart, view: Bodies, me: int, mind: Any, move: int) -> Pair:
        """From the robot to where it aims: ahead of its prey, or as far along the move as is clear."""
        own = view[me]
        if move == CHARGE:
            prey = view[mind.target]
            ahead_s = 0.5 * max(distance(own, prey) - 0.5 * self.capture_distance, 0.0) / own.top_speed
            return prey.x + ahead_s * prey.vx - own.x, prey.y + ahead_s * prey.vy - own.y
        start, place = (own.mean_x, own.mean_y), destination(chart, mind.place, move)
        room = min(self.room - chart.resolution, clearance(chart, own.mean_x, own.mean_y))
        aim = position(chart, destination(chart, place, move))
        if not is_clear(chart, start, aim, room):
            aim = position(chart, place)
            if not is_clear(chart, start, aim, room - chart.resolution):
                aim = position(chart, mind.place)
        return aim[0] - start[0], aim[1] - start[1]

    def bearing(self, chart: Chart, view: Bodies, me: int, mind: Any, way: Pair) -> float:
        """That of the way, or of the tangent past a teammate or a caught evader that stands in it."""
        if mind.heading_s > 0.0:
            return mind.heading
        own, (x, y), (first, stop) = view[me], unit(way[0], way[1]), self.own_side(me)
        for index in range(self.robots):
            other = view[index]
            if index != me and (first <= index < stop or other.caught) and other.age_s < UNSEEN:
                dx, dy, wide = (
                    other.x - own.x,
                    other.y - own.y,
                    self.extent(own) + self.extent(other) + self.margin,
                )
                ahead, left = dx * x + dy * y, dy * x - dx * y
                leaving = other.vx * x + other.vy * y > 0.3 * own.top_speed
                if 0.0 < ahead < wide + SPACING and abs(left) < wide and not leaving:
                    side = -1.0 if left > -0.1 * wide else 1.0  # head on, both keep right
                    if clearance(chart, other.x - side * wide * y, other.y + side * wide * x) < own.radius:
                        side = -side
                    return math.atan2(dy, dx) + side * math.asin(min(1.1 * wide / length(dx, dy), 1.0))
        return math.atan2(y, x)

    def way_out(self, chart: Chart, view: Bodies, me: int, mind: Any) -> float:
        """A random heading among those that lead into the open, and away from the robots that it knows."""
        own, best, most = view[me], 0.0, -FAR
        for _ in range(12):
            heading = uniform(mind.dice, -math.pi, math.pi)
            x, y = own.x + 0.6 * SPACING * math.cos(heading), own.y + 0.6 * SPACING * math.sin(heading)
            gap = clearance(chart, x, y)
            for index in range(self.robots):
                if index != me and view[index].age_s < UNSEEN:
                    gap = min(gap, length(view[index].x - x, view[index].y - y) - self.extent(view[index]))
            if gap > most:
                best, most = heading, gap
        return best

    def filtered(self, view: Bodies, me: int, mind: Any, command: Pair) -> Pair:
        """The filter sees every robot as it reports itself, and the map as its nearest points all round."""
        known = view[self.robots :]
        if command[0] > 0.0:
            self.place_solids(
                self.charts(mind.episode), known[me], known[self.robots : self.robots + SOLID_POINTS]
            )
        return safe_command(self.limits, self.sensor, known, me, mind, command)

    def place_solids(self, chart: Chart, own: Body, points: Bodies) -> None:
        stopping_s = (
            self.limits.allowed.delay_s + self.limits.horizon_s + self.limits.unforeseen_s + own.age_s
        )
        reach = own.radius + own.slack + self.margin + DEVIATIONS * math.sqrt(own.variance)
        reach += self.limits.allowed.gain * own.top_speed * min(stopping_s, 10.0)
        list_solids(chart, own.mean_x, own.mean_y, reach, points)
        for k in range(SOLID_POINTS):
            point = points[k]
            point.mean_x, point.mean_y, point.age_s = point.x, point.y, 0.0
