"""A floor plan with all that kernels look up in it: clearance, places, shortest paths and sight."""

import math
from typing import NamedTuple

from pe_core.geometry import FAR, length
from pe_core.kernel import kernel
from pe_core.state import Array, Bodies, Pair

SPACING = 0.25
"""Between neighbouring places, roughly (m)."""

DIRECTIONS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))


class Chart(NamedTuple):
    """The playing area is a graph of places, one in each square of a grid in which a robot can stand."""

    x: float
    y: float
    resolution: float
    """These three are the floor's."""
    unit: float
    """Of `paths` (m)."""
    clearance: Array
    """By row and column: centimetres between this cell's centre and the nearest solid cell's, up to 255."""
    place_at: Array
    """By row and column: the nearest place."""
    places: Array
    """(places, 2): x and y."""
    neighbours: Array
    """(places, 8): the next place in each of `DIRECTIONS`, or the place itself where the way is blocked."""
    paths: Array
    """(places, places): the length of the shortest path. It is odd if the two are in sight and in range."""


@kernel
def cell_of(chart: Chart, x: float, y: float) -> tuple[int, int]:
    """The row and column. A point off the map gets the nearest cell of its solid border."""
    rows, columns = chart.clearance.shape
    row, column = (y - chart.y) / chart.resolution, (x - chart.x) / chart.resolution
    return int(max(0.0, min(rows - 1.0, row))), int(max(0.0, min(columns - 1.0, column)))


@kernel
def place_of(chart: Chart, x: float, y: float) -> int:
    return int(chart.place_at[cell_of(chart, x, y)])


@kernel
def position(chart: Chart, place: int) -> Pair:
    return float(chart.places[place, 0]), float(chart.places[place, 1])


@kernel
def path_length(chart: Chart, start: int, end: int) -> float:
    return int(chart.paths[start, end]) * chart.unit


@kernel
def clearance(chart: Chart, x: float, y: float) -> float:
    """From a point to the nearest solid, to within a cell."""
    return 0.01 * int(chart.clearance[cell_of(chart, x, y)]) - 0.5 * chart.resolution


@kernel
def is_clear(chart: Chart, start: Pair, end: Pair, room: float) -> bool:
    """Whether a straight way has this much clearance throughout. With 0, whether it is a line of sight."""
    span, along = length(end[0] - start[0], end[1] - start[1]), 0.0
    while along < span:
        share = along / span
        spare = (
            clearance(chart, start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1]))
            - room
        )
        if spare < 0.0:
            return False
        along += max(spare - chart.resolution, 0.5 * chart.resolution)
    return True


@kernel
def nearest_solid(chart: Chart, x: float, y: float, reach: float) -> tuple[float, float, float]:
    """The exact distance to the nearest solid point, and that point. It is `FAR` if none is within reach."""
    best = (FAR, x, y)
    (low_row, low_column), (top_row, top_column) = _window(chart, x, y, reach)
    for row in range(low_row, top_row + 1):
        for column in range(low_column, top_column + 1):
            if chart.clearance[row, column] == 0:
                dx, dy = _way_to_cell(chart, x, y, row, column)
                if length(dx, dy) < best[0]:
                    best = (length(dx, dy), x + dx, y + dy)
    return best


@kernel
def list_solids(chart: Chart, x: float, y: float, reach: float, points: Bodies) -> None:
    """Put a body on the nearest solid point within reach in each of 8 sectors. The others go far off."""
    for sector in range(8):
        points[sector].x, points[sector].y = x + FAR, y
    (low_row, low_column), (top_row, top_column) = _window(chart, x, y, reach)
    for row in range(low_row, top_row + 1):
        for column in range(low_column, top_column + 1):
            if chart.clearance[row, column] == 0:
                dx, dy = _way_to_cell(chart, x, y, row, column)
                point = points[4 * (dx < 0.0) + 2 * (dy < 0.0) + (abs(dx) < abs(dy))]
                if dx * dx + dy * dy < (point.x - x) ** 2 + (point.y - y) ** 2:
                    point.x, point.y = x + dx, y + dy


@kernel
def _window(chart: Chart, x: float, y: float, reach: float) -> tuple[tuple[int, int], tuple[int, int]]:
    """The corners of the cells to search, which are none in the open."""
    if clearance(chart, x, y) - chart.resolution > reach:
        return (0, 0), (-1, -1)
    return cell_of(chart, x - reach, y - reach), cell_of(chart, x + reach, y + reach)


@kernel
def _way_to_cell(chart: Chart, x: float, y: float, row: int, column: int) -> Pair:
    dx, dy = chart.x + (column + 0.5) * chart.resolution - x, chart.y + (row + 0.5) * chart.resolution - y
    half = 0.5 * chart.resolution
    return math.copysign(max(abs(dx) - half, 0.0), dx), math.copysign(max(abs(dy) - half, 0.0), dy)
