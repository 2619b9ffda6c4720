"""Where robots may stand: within the walls, and at a start also apart and in the playing area."""

import math
from collections.abc import Iterator

import numpy as np

from pe_core.games.seek import Seek
from pe_core.geometry import distance, wall_gap
from pe_core.maps.chart import SPACING, Chart, clearance, is_clear, nearest_solid, place_of, position
from pe_core.state import Bodies, Body
from pe_deploy.game import FleetGame

HEAD_START = 0.2
"""An evader starts at least this far outside the capture distance."""


class Room:
    """A rectangle or a map. Only `is_cut_off` needs the map's chart, which is slow to make."""

    def __init__(self, game: FleetGame, map_place: str) -> None:
        """`map_place` is the file and line that name the map."""
        self._game, self._map_place = game, map_place
        self._cells: Chart | None = None
        if floor := game.floor(0):
            free = np.uint8(math.ceil(50 * floor.resolution) + 1) * ~floor.solid  # the least clearance
            self._cells = Chart(floor.x, floor.y, floor.resolution, 0.0, free, *[np.zeros(0)] * 4)

    def outside(self, body: Body, gap: float = 0.0) -> str:
        """Why a body is not `gap` clear of the walls, if it is not. A negative gap allows that overlap."""
        if not (cells := self._cells):
            by = f"{gap:g} m " * (gap > 0)
            inside = wall_gap(body, self._game.width, self._game.height) >= gap
            return "" if inside else f"is not {by}inside the arena, whose centre is at x = 0, y = 0"
        where = f"at x = {body.x:.2f} m, y = {body.y:.2f} m on the map ({self._map_place})"
        if clearance(cells, body.x, body.y) < 0.0:
            return f"is in a wall, in unknown space or outside the region, {where}"
        apart = nearest_solid(cells, body.x, body.y, least := max(body.radius + gap, 0.0))[0]
        if apart < least:
            return f"is centred {apart:.2f} m from a wall or the region's edge, not {least:.2f} m, {where}"
        return ""

    def is_cut_off(self, body: Body) -> str:
        """Why a robot that stands on free floor cannot drive into the playing area, if it cannot."""
        if not isinstance(self._game, Seek):
            return ""
        chart, at = self._game.charts(0), (body.x, body.y)
        place = position(chart, place_of(chart, *at))
        if math.dist(at, place) <= 2 * SPACING and is_clear(chart, at, place, body.radius - chart.resolution):
            return ""
        return (
            f"is cut off from the playing area of the map ({self._map_place}), as the ways there are under"
            f" {2 * self._game.room:.2f} m wide"
        )

    def crowding(self, bodies: Bodies, gap: float) -> Iterator[tuple[int, int | None, str]]:
        """Each robot nearer than `gap` to something: its index, the other robot's if it is one, and why."""
        game = self._game
        for me, own in enumerate(bodies[: game.robots]):
            if why := self.outside(own, gap):
                yield me, None, why
            for index in (*range(me), *range(game.robots, len(bodies))):
                name, apart = game.body_names[index], distance(own, bodies[index])
                other = index if index < game.robots else None
                if apart < (least := own.radius + bodies[index].radius + gap):
                    why = f"overlaps {name}: their centres are {apart:.2f} m apart, not {least:.2f} m"
                    yield me, other, why
                elif index < game.pursuers <= me and apart < (least := game.capture_distance + HEAD_START):
                    yield me, other, f"is {apart:.2f} m from {name}, and needs a head start of {least:.2f} m"
