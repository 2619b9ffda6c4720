"""Draws a game's playing area within its map, so that a user can check a region."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from scipy import ndimage

from pe_analysis.picture import SUFFIXES, check_destination
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.seek import Seek
from pe_core.maps.chart import SPACING
from pe_core.maps.occupancy import FREE, UNKNOWN, OccupancyMap, read_map
from pe_core.outputs import output_path
from pe_core.sim.adapters.rendering import extent_of
from pe_core.state import Array

COLOURS = {
    "unknown": "#d5d8dc",
    "free, but left out": "#fde3b0",
    "solid": "#3a414b",
    "playing area": "#a9d6f0",
}
_REGION: dict[str, Any] = {"fill": False, "ec": "#c2188b", "ls": "--", "lw": 1.5, "label": "region"}
_MOST_PIXELS = 1500
_MARGIN_M = 1.0


def draw(game: Game, destination: Path, *, force: bool) -> float:
    """Returns the playing area in m^2. One that is small beside its map gets a second, closer panel."""
    check_destination(destination, force=force, suffixes=SUFFIXES[1:])
    if not isinstance(game, Seek):
        raise PeError(
            f"--picture draws a game's map, and '{game.name}' has none. `pe run --picture` draws any game."
        )
    floor, playing = game.floor(0), _playing_cells(game)
    grid = OccupancyMap(100 * floor.solid.astype(np.int8), floor.resolution, (floor.x, floor.y))
    if game.map and Path(game.map).is_file():
        grid = read_map(game.map)
    own = np.reshape(extent_of(floor), (2, 2))
    known = [np.flatnonzero((grid.cells != UNKNOWN).any(axis))[[0, -1]] for axis in (0, 1)]
    whole = np.array(known) * grid.resolution + np.array(grid.origin[:2])[:, None]
    views = [whole, own] if np.ptp(whole, axis=1).max() > 2 * np.ptp(own, axis=1).max() else [whole]
    figure = Figure(figsize=(1 + 6 * len(views), 6.5), layout="compressed")
    for panel, view in enumerate(views, 1):
        axes, limits = figure.add_subplot(1, len(views), panel), view + np.array([-_MARGIN_M, _MARGIN_M])
        _draw_map(axes, grid, limits)
        area = np.ma.masked_array(playing, ~playing)
        axes.imshow(area, ListedColormap([COLOURS["playing area"]]), origin="lower", extent=extent_of(floor))
        if game.region:
            left, bottom, right, top = game.region
            axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, **_REGION))
        axes.set(xlim=limits[0], ylim=limits[1], xlabel="x (m)", ylabel="y (m)", facecolor=COLOURS["unknown"])
        axes.grid(alpha=0.3)
    name = Path(game.map).name if game.map else "The stored map" if game.stored_map else "A generated plan"
    area_m2 = float(playing.sum() * floor.resolution**2)
    figure.suptitle(f"{name}: {area_m2:.0f} m² to play in", parse_math=False)
    key = [Patch(color=colour, label=label) for label, colour in reversed(COLOURS.items())]
    key += [Patch(**_REGION)] if game.region else []
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    with output_path(destination) as scratch:
        figure.savefig(scratch, dpi=120, bbox_inches="tight")
    return area_m2


def _playing_cells(game: Seek) -> Array:
    """The free cells that a robot's body can cover, from places that it can reach."""
    chart, resolution = game.charts(0), game.floor(0).resolution
    rows, columns = np.nonzero(0.01 * chart.clearance >= game.room)
    x, y = chart.places[chart.place_at[rows, columns]].T
    near = np.hypot(chart.x + columns * resolution - x, chart.y + rows * resolution - y) < 1.5 * SPACING
    unreached = np.ones(chart.clearance.shape, bool)
    unreached[rows[near], columns[near]] = False
    return (ndimage.distance_transform_edt(unreached) * resolution <= game.room + resolution) & (
        chart.clearance > 0
    )


def _draw_map(axes: Axes, grid: OccupancyMap, limits: Array) -> None:
    """The part within the limits of x and y. A large one is shrunk so that thin walls stay."""
    corner = np.array(grid.origin[:2])
    first, stop = ((limits.T - corner) / grid.resolution).clip(0).astype(int)
    cells = grid.cells[first[1] : stop[1] + 1, first[0] : stop[0] + 1]
    step = math.ceil(max(cells.shape) / _MOST_PIXELS)
    kinds = ndimage.maximum_filter((cells >= FREE).astype(np.uint8) + (cells > FREE), step)[::step, ::step]
    low = corner + first * grid.resolution
    high = low + np.multiply(kinds.shape[::-1], step * grid.resolution)
    colours = ListedColormap(list(COLOURS.values())[:3])
    axes.imshow(
        kinds,
        colours,
        vmin=0,
        vmax=2,
        origin="lower",
        extent=(low[0], high[0], low[1], high[1]),
        interpolation_stage="rgba",
    )
