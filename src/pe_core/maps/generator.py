"""Random floor plans to train on: flats, offices and halls, some as ragged as a raw SLAM map.

A plan is the same everywhere: every draw is `Random.random()`, and shapes need no function but + - * /.
"""

from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pe_core.maps.floor import Floor

RESOLUTION = 0.05
MIN_AREA, MAX_AREA = 15.0, 65.0
MAX_SIDE = 14.0
_REACH = (4, 4, 4, 3, 2)
"""By rows away, how many columns away a cell is still within 0.2 m of a cell's centre."""
_MARGIN = 6
"""Solid cells around a sketch."""

Point = tuple[float, float]
Patch = tuple[tuple[slice, slice], np.ndarray]
"""A window of the grid, and the cells in it that a shape covers."""


def generate(seed: int, index: int) -> Floor:
    """Plan number `index` of `seed`. A robot that needs 0.2 m from its centre can reach all of it."""
    random = Random(seed << 64 | index)
    while True:
        sketch = _Sketch(random)
        sketch.build()
        solid = sketch.roughened() if sketch.chance(0.35) else sketch.solid
        if sketch.chance(0.35):
            solid = _turned(solid, _heading(sketch.uniform(-0.42, 0.42) * sketch.uniform(0, 1)))
        free = _reachable(solid)
        if MIN_AREA <= np.count_nonzero(free) * RESOLUTION**2 <= MAX_AREA:
            cells = Floor.around(free, RESOLUTION, 0.0, 0.0).solid
            height, width = (side * RESOLUTION for side in cells.shape)
            if max(width, height) <= MAX_SIDE:
                return Floor(cells, RESOLUTION, round(-width / 2, 3), round(-height / 2, 3))


class _Box(NamedTuple):
    """A rectangle by its centre, its sides in m, and the unit vector along its length."""

    x: float
    y: float
    length: float
    width: float
    heading: Point = (1.0, 0.0)

    def part(self, along: float, across: float, length: float, width: float) -> "_Box":
        """Another box, placed in this one's frame."""
        cos, sin = self.heading
        x, y = self.x + along * cos - across * sin, self.y + along * sin + across * cos
        return _Box(x, y, length, width, self.heading)

    def grown(self, margin: float) -> "_Box":
        return self.part(0, 0, self.length + 2 * margin, self.width + 2 * margin)

    def crosswise(self) -> "_Box":
        """The same rectangle, with length and width swapped."""
        return _Box(self.x, self.y, self.width, self.length, (-self.heading[1], self.heading[0]))

    def turned(self, heading: Point) -> "_Box":
        (cos, sin), (by_cos, by_sin) = self.heading, heading
        return self._replace(heading=(cos * by_cos - sin * by_sin, sin * by_cos + cos * by_sin))


class _Sketch:
    """One attempt at a plan, drawn from the outer walls inwards."""

    def __init__(self, random: Random) -> None:
        self.draw = random.random
        self.is_hall = self.chance(0.4)
        area = max(self.uniform(20, 86), self.uniform(20, 86)) if self.is_hall else self.uniform(20, 76)
        length = min(12.5, max(4.5, 3.2 + area / 12) * self.uniform(0.9, 1.3))
        self.shell = _Box(length / 2, area / length / 2, length, area / length)
        shape = [round(side / RESOLUTION) + 2 * _MARGIN for side in (self.shell.width, length)]
        self.ys, self.xs = ((np.arange(side) + 0.5 - _MARGIN) * RESOLUTION for side in shape)
        self.solid = np.ones(shape, bool)
        self.doorways = np.zeros(shape, bool)
        self.paint(self.shell, solid=False)

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.draw()

    def chance(self, probability: float) -> bool:
        return self.draw() < probability

    def count(self, least: int, most: int) -> int:
        return int(self.uniform(least, most + 1))

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def patch(self, box: _Box, oval: bool = False) -> Patch:
        cos, sin = box.heading
        rows = _span(box.y, abs(sin) * box.length + abs(cos) * box.width)
        columns = _span(box.x, abs(cos) * box.length + abs(sin) * box.width)
        if cos * sin == 0 and not oval:
            return (rows, columns), np.array(True)
        x, y = self.xs[columns] - box.x, self.ys[rows, None] - box.y
        along = x * (2 * cos / box.length) + y * (2 * sin / box.length)
        across = y * (2 * cos / box.width) - x * (2 * sin / box.width)
        inside = along * along + across * across if oval else np.maximum(abs(along), abs(across))
        return (rows, columns), inside <= 1

    def paint(self, box: _Box, solid: bool = True, oval: bool = False) -> None:
        window, cells = self.patch(box, oval)
        np.copyto(self.solid[window], solid, where=cells)

    def touches(self, box: _Box, *layers: np.ndarray) -> bool:
        window, cells = self.patch(box)
        return any(np.count_nonzero(layer[window] & cells) for layer in layers)

    def clear_run(self, box: _Box, sign: int) -> float:
        """How far it is from a box's centre to the first solid cell, forwards or backwards."""
        steps = np.arange(0, sign * MAX_SIDE / RESOLUTION, sign)
        rows = (box.y / RESOLUTION + _MARGIN + steps * box.heading[1]).astype(int)
        columns = (box.x / RESOLUTION + _MARGIN + steps * box.heading[0]).astype(int)
        return int(self.solid.take(rows * len(self.xs) + columns, mode="clip").argmax()) * RESOLUTION

    def somewhere(self, room: _Box, length: float, width: float, gap: float = 0.0) -> _Box:
        """A box in a room, at least `gap` from its sides if it fits."""
        along = max(0.0, (room.length - length) / 2 - gap) * self.uniform(-1, 1)
        across = max(0.0, (room.width - width) / 2 - gap) * self.uniform(-1, 1)
        return room.part(along, across, length, width)

    def build(self) -> None:
        self.cut_corners()
        largest = self.uniform(45, 130) if self.is_hall else self.uniform(9, 26)
        rooms = self.divide(self.shell, largest)
        for room in rooms:
            if min(room.length, room.width) > 3.6 and self.chance(0.6 if self.is_hall else 0.15):
                self.add_rows_of_islands(room)
        clutter = self.uniform(0.1, 0.55)
        for room in rooms:
            for _ in range(int(room.length * room.width * clutter + self.draw())):
                self.furnish(room.crosswise() if self.chance(0.5) else room)
        for _ in range(20):
            if np.count_nonzero(~self.solid) * RESOLUTION**2 > MAX_AREA:
                self.add_cabinet(self.shell.crosswise() if self.chance(0.5) else self.shell, scale=2)

    def cut_corners(self) -> None:
        """Make the outline an L, a T or a polygon with slanted sides."""
        shell = self.shell
        for along, across in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
            corner = along * shell.length / 2, across * shell.width / 2
            if self.chance(0.16):
                size = shell.length * self.uniform(0.3, 1.1), shell.width * self.uniform(0.3, 1.0)
                self.paint(shell.part(*corner, *size))
            elif self.chance(0.14):
                slant = _heading(-along * across * self.uniform(0.1, 0.6))
                self.paint(shell.part(*corner, MAX_SIDE, shell.width * self.uniform(0.2, 0.6)).turned(slant))

    def divide(self, room: _Box, largest: float) -> list[_Box]:
        """Split a room by walls with doors, until no part is over `largest` m^2."""
        if room.length * room.width <= largest or min(room.length, room.width) < 1.9:
            return [room]
        if room.length * self.uniform(0.6, 1.6) > room.width:
            room = room.crosswise()
        for _ in range(6 if room.width > 3.2 else 0):
            offsets = [self.uniform(-1, 1) * (room.width / 2 - 1.6)]
            if room.length > 4 and self.chance(0.4):  # a corridor, between rooms or along one side
                corridor = self.uniform(1.1, 1.8)
                offsets = [self.sign() * (room.width / 2 - corridor)]
                if room.width > corridor + 4:
                    middle = self.uniform(-1, 1) * (room.width - corridor - 4) / 2
                    offsets = [middle - corridor / 2, middle + corridor / 2]
            walls = [self.wall_through(room.part(0, offset, 0, 0)) for offset in offsets]
            if all(wall.length > 1.3 and not self.touches(wall, self.doorways) for wall in walls):
                for wall in walls:
                    self.add_wall(wall)
                edges = [-room.width / 2, *offsets, room.width / 2]
                parts = [room.part(0, (a + b) / 2, room.length, b - a) for a, b in pairwise(edges)]
                return [small for part in parts for small in self.divide(part, largest)]
        return [room]

    def wall_through(self, spot: _Box) -> _Box:
        """A wall, sometimes askew, that runs both ways from a spot until it meets another."""
        if self.chance(0.2):
            spot = spot.turned(_heading(self.uniform(-0.13, 0.13)))
        ahead, behind = self.clear_run(spot, 1), self.clear_run(spot, -1)
        return spot.part((ahead - behind) / 2, 0, ahead + behind + 0.05, self.count(2, 4) * RESOLUTION)

    def add_wall(self, wall: _Box) -> None:
        """A long wall has several doors, which make loops. Some gaps are wide arches."""
        self.paint(wall)
        doors = 1 + int(wall.length / 4.5 * self.uniform(0.3, 1.4))
        share = wall.length / doors
        for number in range(doors):
            width = self.uniform(1.2, 2.4) if share > 3 and self.chance(0.15) else self.uniform(0.8, 1.0)
            stretch = wall.part((number + 0.5) * share - wall.length / 2, 0, share, 0)
            door = self.somewhere(stretch, width, wall.width + 0.1, gap=0.15)
            self.paint(door, solid=False)
            window, cells = self.patch(door.part(0, 0, width + 0.1, 1.5))
            self.doorways[window] |= cells

    def add_rows_of_islands(self, room: _Box) -> None:
        """Shelves, pallets, desks or pillars in a grid, with aisles between them."""
        pillars = self.chance(0.25)
        length = self.uniform(0.15, 0.5) if pillars else self.uniform(0.7, 1.9)
        width = length if pillars else self.uniform(0.5, 1.5)
        pitch = length + self.uniform(0.7, 1.8), width + self.uniform(0.7, 1.6)
        columns = min(4, int((room.length - 1.4 - length) / pitch[0]) + 1)
        rows = min(3, int((room.width - 1.4 - width) / pitch[1]) + 1)
        block = self.somewhere(room, (columns - 1) * pitch[0] + length, (rows - 1) * pitch[1] + width, 0.7)
        oval = pillars and self.chance(0.6)
        for place in range(rows * columns):
            along, across = place % columns - (columns - 1) / 2, place // columns - (rows - 1) / 2
            island = block.part(along * pitch[0], across * pitch[1], length, width)
            if self.chance(0.92) and not self.touches(island.grown(0.55), self.solid):
                self.paint(island, oval=oval)

    def furnish(self, room: _Box) -> None:
        """Try one piece of furniture. Those that stand free leave room to drive around them."""
        kind = self.draw()
        if kind < 0.35:
            self.add_cabinet(room)
            return
        if kind < 0.62:  # an island
            size = self.uniform(0.5, 2.2), self.uniform(0.4, 1.2)
        elif kind < 0.76:  # a table
            size = self.uniform(0.8, 1.8), self.uniform(0.6, 1.0)
        elif kind < 0.88:  # a screen
            size = self.uniform(0.6, 2.5), 0.1
        else:  # a pillar or a bin
            size = (self.uniform(0.12, 0.5),) * 2
        box = self.somewhere(room, *size, gap=0.65)
        if self.chance(0.25):
            box = box.turned(_heading(self.uniform(-0.42, 0.42)))
        if self.touches(box.grown(0.55), self.solid) or self.touches(box, self.doorways):
            return
        if 0.62 <= kind < 0.76:
            self.add_table(box)
            return
        self.paint(box, oval=kind >= 0.94 or kind < 0.39)
        if self.chance(0.25):  # a wing makes it an L
            reach = self.uniform(0.5, 1.2)
            end = self.sign() * (box.length - box.width) / 2
            wing = box.part(end, reach / 2, box.width, box.width + reach)
            if not self.touches(wing.part(0, reach + box.width, box.width + 1, reach), self.solid):
                self.paint(wing)

    def add_cabinet(self, room: _Box, scale: float = 1) -> None:
        """Something that stands against a wall, or a stub of wall that juts from it."""
        depth, width = scale * self.uniform(0.3, 0.8), scale * self.uniform(0.4, 2.0)
        if self.chance(0.2):
            depth, width = self.uniform(0.5, 1.8), 0.1
        spot, sign = self.somewhere(room, 0.2, width), self.sign()
        run = self.clear_run(spot, sign)
        box = spot.part(sign * (run - depth / 2 + 0.05), 0, depth + 0.1, width)
        in_front = box.part(-sign * (depth / 2 + 0.45), 0, 0.7, width + 0.2)
        if run and not self.touches(box, self.doorways) and not self.touches(in_front, self.solid):
            self.paint(box)

    def add_table(self, table: _Box) -> None:
        """A lidar sees only the legs of a table and of its chairs."""
        chairs = [
            table.part(table.length * self.uniform(-0.3, 0.3), side * (table.width / 2 + 0.05), 0.4, 0.4)
            for side in (-1, 1, -1, 1)[: self.count(0, 4)]
        ]
        for seat in (table, *chairs):
            leg = self.count(1, 2) * RESOLUTION
            for along, across in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
                foot = seat.part(along * seat.length / 2, across * seat.width / 2, leg, leg)
                self.paint(foot._replace(heading=(1.0, 0.0)))

    def roughened(self) -> np.ndarray:
        """The plan as SLAM leaves it: rays through the walls, specks on the floor, and ragged edges."""
        for _ in range(self.count(0, 4)):
            ray = self.somewhere(self.shell, 0, 0).turned(_heading(self.uniform(-1, 1)))
            sign, depth = self.sign(), self.uniform(0.3, 1.5)
            ray = ray.part(sign * self.clear_run(ray, sign), 0, depth, self.uniform(0.08, 0.25))
            self.paint(ray, solid=False)
        for _ in range(self.count(2, 22)):
            speck = self.somewhere(self.shell, self.uniform(0.05, 0.2), self.uniform(0.05, 0.12))
            if not self.touches(speck, self.doorways):
                self.paint(speck)
        solid = self.solid.copy()
        edge = np.flatnonzero(_dilated(solid, (1, 0)) & ~solid & ~self.doorways)
        picks = np.array([self.draw() for _ in range(int(len(edge) * self.uniform(0.1, 0.35)))])
        bumps = edge[(picks * len(edge)).astype(int)]
        for cells in (bumps, bumps[::3] - 1, bumps[1::3] - len(self.xs)):
            solid.flat[cells] = True
        solid[[0, -1]] = solid[:, [0, -1]] = True
        return solid


def _span(centre: float, size: float) -> slice:
    """The rows or columns whose centres lie within `size` around `centre`."""
    low, high = (centre - size / 2) / RESOLUTION, (centre + size / 2) / RESOLUTION
    return slice(max(0, int(low + _MARGIN + 0.5)), max(0, int(high + _MARGIN + 0.5)))


def _heading(half_tangent: float) -> Point:
    """The unit vector of an angle, from the tangent of its half: `sin` and `cos` differ among machines."""
    square = half_tangent * half_tangent
    return (1 - square) / (1 + square), 2 * half_tangent / (1 + square)


def _turned(solid: np.ndarray, heading: Point) -> np.ndarray:
    """A plan rotated about its centre, as when mapping began with the robot askew."""
    (cos, sin), (height, width) = heading, solid.shape
    sides = int(height * cos + width * abs(sin)), int(width * cos + height * abs(sin))
    y, x = (np.arange(side, dtype=np.float32) - side // 2 for side in sides)
    rows = ((y * cos + height / 2)[:, None] - x * sin).astype(np.int32).clip(0, height - 1)
    columns = ((y * sin + width / 2)[:, None] + x * cos).astype(np.int32).clip(0, width - 1)
    return np.pad(solid.take(rows * width + columns), 1, constant_values=True)


def _dilated(cells: np.ndarray, reach: Sequence[int] = _REACH) -> np.ndarray:
    """The cells near any of `cells`. By shifts, as SciPy's dilation is slower."""
    widened = [cells]
    for _ in range(reach[0]):
        wider = widened[-1].copy()
        wider[:, 1:] |= widened[-1][:, :-1]
        wider[:, :-1] |= widened[-1][:, 1:]
        widened.append(wider)
    near = widened[-1].copy()
    for rows, columns in enumerate(reach[1:], 1):
        near[rows:] |= widened[columns][:-rows]
        near[:-rows] |= widened[columns][rows:]
    return near


def _reachable(solid: np.ndarray) -> np.ndarray:
    """The free cells, once every pocket that a robot fits in but cannot get to is filled."""
    while True:
        fits = ~_dilated(solid)
        parts, count = ndimage.label(fits)
        if count <= 1:
            break
        main = parts == np.bincount(parts[fits]).argmax()
        pockets = fits & ~main
        filling = _dilated(pockets) & ~_dilated(main)
        solid = solid | (filling if filling.any() else pockets)
    parts, _ = ndimage.label(~solid)
    return (parts == parts.flat[fits.argmax()]) & ~solid
