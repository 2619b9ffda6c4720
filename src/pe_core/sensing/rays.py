"""Casts a lidar's rays at a floor's walls and at round things, for worlds with no renderer."""

from collections.abc import Sequence

import numpy as np

from pe_core.jit.lazy import compiled
from pe_core.maps.floor import Floor
from pe_core.sensing.lidars import Cylinder
from pe_core.state import Array


def cast(walls: Floor | None, things: Sequence[Cylinder], origins: Array, angles: Array) -> Array:
    """The range along each ray, which is infinite if it meets nothing."""
    ways, ranges = np.exp(1j * angles), np.full(len(angles), np.inf)
    if walls:
        _to_cells(walls.solid, (origins - complex(walls.x, walls.y)) / walls.resolution, ways, ranges)
        ranges *= walls.resolution
    if things:
        centres, radii = np.array([each.at for each in things]), np.array([each.radius for each in things])
        seen = (centres[:, None] - origins) * ways.conj()
        depths = radii[:, None] ** 2 - seen.imag**2
        fronts = np.where((depths > 0) & (seen.real > 0), seen.real - np.sqrt(abs(depths)), np.inf)
        ranges = np.minimum(ranges, fronts.min(0).clip(0))
    return ranges


@compiled
def _to_cells(solid: Array, origins: Array, ways: Array, ranges: Array) -> None:
    """Walk from cell to cell. The border is solid, so every ray that starts inside ends."""
    for ray in range(len(ways)):
        x, y, dx, dy = origins[ray].real, origins[ray].imag, ways[ray].real, ways[ray].imag
        if 0.0 <= x < solid.shape[1] and 0.0 <= y < solid.shape[0]:
            column, row, along = int(x), int(y), 0.0
            per_x, per_y = 1.0 / max(abs(dx), 1e-9), 1.0 / max(abs(dy), 1e-9)
            next_x, next_y = abs(column + (dx > 0.0) - x) * per_x, abs(row + (dy > 0.0) - y) * per_y
            while not solid[row, column]:
                if next_x < next_y:
                    along, next_x, column = next_x, next_x + per_x, column + (1 if dx > 0.0 else -1)
                else:
                    along, next_y, row = next_y, next_y + per_y, row + (1 if dy > 0.0 else -1)
            ranges[ray] = along
