"""The walls of a floor as few shapes: boxes for a physics engine, and lines for pictures."""

import math
from typing import NamedTuple

import numpy as np

from pe_core.maps.floor import Floor

_STEP = 0.02
_SLAB = 0.024
"""The thickness of a slanted box. With its centre line in solid at every step, it strays under 2 cm."""
_LONGEST_SLAB = 4.0
_ANGLES = np.linspace(0, math.pi, 72, endpoint=False)


class Box(NamedTuple):
    """A rectangle in the map's frame: its centre, its sides along its own x and y in m, and its yaw."""

    x: float
    y: float
    width: float
    height: float
    yaw: float


def outlines(floor: Floor) -> list[np.ndarray]:
    """The exact edge of the free floor, as closed `(points, 2)` loops that keep the floor to their left."""
    free = ~floor.solid
    onward: dict[complex, list[complex]] = {}
    for heading, start, (row, column) in (
        (1, 0, (-1, 0)),
        (1j, 1, (0, 1)),
        (-1, 1 + 1j, (1, 0)),
        (-1j, 1j, (0, -1)),
    ):
        for y, x in np.argwhere(free & np.roll(floor.solid, (-row, -column), (0, 1))).tolist():
            onward.setdefault(complex(x, y) + start, []).append(heading)
    loops = []
    for first in sorted(onward, key=lambda point: (point.imag, point.real)):
        point, heading, corners = first, 0, []
        while onward[point]:
            turn = heading * 1j if heading * 1j in onward[point] else onward[point][0]
            onward[point].remove(turn)
            if turn != heading:
                corners.append((point.real, point.imag))
            point, heading = point + turn, turn
        if corners:
            loops.append(np.array([*corners, corners[0]]) * floor.resolution + (floor.x, floor.y))
    return loops


def boxes(floor: Floor) -> list[Box]:
    """Boxes along all the solid cells that border free floor. None reaches over 2 cm into it.

    Straight walls become exact rectangles. Slanted and ragged ones become thin slabs within the wall, which
    pass through or next to each of its cells.
    """
    solid = np.pad(floor.solid, 1)
    beside = np.array([0, 1, -1, solid.shape[1], -solid.shape[1]])
    bare = np.zeros(solid.size, bool)
    bare[np.flatnonzero(np.pad(~floor.solid, 1))[:, None] + beside] = True
    bare &= solid.ravel()
    worth = np.asarray(np.sum([np.roll(bare, shift) for shift in (0, *beside)], axis=0, dtype=np.int8))
    found = []
    for seed in np.flatnonzero(bare):
        if not bare[seed]:
            continue
        row, column = divmod(int(seed), solid.shape[1])
        slab, crossed = _slab(solid, worth, row, column, floor.resolution)
        near = np.unique(crossed[:, None] + beside)
        options = [(0.6 * bare[near].sum(), slab, near[bare[near]])] if slab.width and seed in near else []
        for rows, columns in (_rectangle(solid, row, column), _rectangle(solid.T, column, row)[::-1]):
            ys, xs = np.nonzero(bare.reshape(solid.shape)[rows, columns])
            centre = (columns.start + columns.stop) / 2, (rows.start + rows.stop) / 2
            box = Box(*centre, columns.stop - columns.start, rows.stop - rows.start, 0.0)
            options.append((len(ys), box, (ys + rows.start) * solid.shape[1] + xs + columns.start))
        _, box, covered = max(options, key=lambda option: option[0])
        bare[covered] = False
        for shift in (0, *beside):
            worth[covered + shift] -= 1
        x, y, width, height = (float(cells * floor.resolution) for cells in (box.x - 1, box.y - 1, *box[2:4]))
        found.append(Box(floor.x + x, floor.y + y, width, height, box.yaw))
    return found


def _run(line: np.ndarray, start: int) -> slice:
    """The stretch of truths around `start`, in a line that begins and ends false."""
    return slice(start + 1 - int(line[start::-1].argmin()), start + int(line[start:].argmin()))


def _rectangle(solid: np.ndarray, row: int, column: int) -> tuple[slice, slice]:
    """The solid rectangle around a cell that is as wide as can be, and then as tall."""
    columns = _run(solid[row], column)
    return _run(np.logical_and.reduce(solid[:, columns], axis=1), row), columns


def _slab(
    solid: np.ndarray, worth: np.ndarray, row: int, column: int, resolution: float
) -> tuple[Box, np.ndarray]:
    """Of the lines within solid that pass by a cell, that of most worth: its box in cells, and its cells."""
    reach = round(_LONGEST_SLAB / 2 / _STEP)
    headings = np.repeat(np.exp(1j * _ANGLES), 3)[:, None]
    offsets = np.tile([0, 0.8j, -0.8j], len(_ANGLES))[:, None]
    points = complex(column + 0.5, row + 0.5) + headings * (
        offsets + np.arange(-reach, reach + 1) * _STEP / resolution
    )
    rows = points.imag.astype(int).clip(0, solid.shape[0] - 1)
    cells = rows * solid.shape[1] + points.real.astype(int).clip(0, solid.shape[1] - 1)
    within = solid.take(cells)
    for half in (within[:, reach:], within[:, reach::-1]):
        np.logical_and.accumulate(half, axis=1, out=half)
    best = (worth.take(cells) * within).sum(axis=1).argmax()
    start, end = points[best, within[best]][[0, -1]]
    centre, length = (start + end) / 2, abs(end - start)
    box = Box(centre.real, centre.imag, length, _SLAB / resolution, float(_ANGLES[best // 3]))
    return box, cells[best, within[best]]
