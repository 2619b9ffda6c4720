"""A map's walls as few straight faces, for a renderer whose time goes by their number."""

from collections.abc import Iterator

import numpy as np

from pe_core.maps.floor import Floor
from pe_core.maps.outline import outlines
from pe_core.sensing.rays import cast
from pe_core.state import Array

STRAY = 0.6
"""The most that a face strays from the cells' edge, as a share of a cell."""
_VIEWPOINT_STEP, _RAYS = 0.3, 720


def faces(walls: Floor, floor: Floor) -> Array:
    """(faces, 2): the ends of those that a lidar on the floor may see, with the free side to their left."""
    shows, found = _shown(walls, floor), []
    for loop in outlines(walls):
        corners = loop[:, 0] + 1j * loop[:, 1]
        edge = _along(corners, walls.resolution)
        inside = 0.5 * (edge[1:] + edge[:-1]) - 0.5j * np.diff(edge) - complex(walls.x, walls.y)
        seen = shows[
            (inside.imag // walls.resolution).astype(int), (inside.real // walls.resolution).astype(int)
        ]
        if len(corners) > 5:  # through the middles of the cells' sides, a slanted wall is no staircase
            edge, seen = 0.5 * (edge[:-1] + edge[1:])[np.r_[: len(seen), 0]], seen | np.roll(seen, -1)
        stretches = _stretches(
            edge, 0, len(edge) - 1, STRAY * walls.resolution * (1 if len(corners) > 5 else 0.1)
        )
        found += [(edge[start], edge[stop]) for start, stop in stretches if seen[start:stop].any()]
    return np.array(found)


def _along(corners: Array, step: float) -> Array:
    """Every corner of a cell along a loop."""
    counts = np.round(abs(np.diff(corners)) / step).astype(int)
    return corners[0] + np.r_[0, np.repeat(np.diff(corners) / counts, counts).cumsum()]


def _stretches(points: Array, start: int, stop: int, stray: float) -> Iterator[tuple[int, int]]:
    """Split a line at its farthest point until each part is straight, as Douglas and Peucker do."""
    waiting = [(start, stop)]
    while waiting:
        start, stop = waiting.pop()
        offsets, chord = points[start : stop + 1] - points[start], points[stop] - points[start]
        strays = abs(offsets - chord * (offsets / (chord or 1.0)).real.clip(0, 1))
        if strays.max() > stray:
            waiting += [(start + int(strays.argmax()), stop), (start, start + int(strays.argmax()))]
        elif chord:
            yield start, stop


def _shown(walls: Floor, floor: Floor) -> Array:
    """Whether each cell is, or is beside, one that some ray from the floor meets."""
    from scipy import ndimage

    stride, hit = round(_VIEWPOINT_STEP / floor.resolution), np.zeros(walls.solid.shape, bool)
    rows, columns = stride * np.array(np.nonzero(~floor.solid[::stride, ::stride]))
    angles = np.linspace(0.0, 2.0 * np.pi, _RAYS, endpoint=False)
    for at in complex(floor.x, floor.y) + floor.resolution * (columns + 1j * rows + (0.5 + 0.5j)):
        ranges = cast(walls, (), np.full(_RAYS, at), angles).clip(0, 1e3) + 1e-3
        ends = (at + ranges * np.exp(1j * angles) - complex(walls.x, walls.y)) / walls.resolution
        hit[
            ends.imag.astype(int).clip(0, walls.solid.shape[0] - 1),
            ends.real.astype(int).clip(0, walls.solid.shape[1] - 1),
        ] = True
    return ndimage.binary_dilation(hit, np.ones((3, 3)))
