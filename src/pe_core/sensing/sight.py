"""What a robot can see of a floor, for drawing."""

import numpy as np

from pe_core.maps.floor import Floor
from pe_core.state import Array


def sight_outline(floor: Floor, x: float, y: float, reach: float, rays: int = 90) -> Array:
    """(rays, 2): where evenly spread rays from a point end, at something solid or at their reach."""
    angles = np.linspace(0.0, 2.0 * np.pi, rays, endpoint=False)
    along = np.linspace(0.0, reach, 1 + int(2.0 * reach / floor.resolution))
    points = np.stack([np.cos(angles), np.sin(angles)], 1)[:, None] * along[:, None] + (x, y)
    cells = ((points - (floor.x, floor.y)) / floor.resolution).astype(int)
    cells = cells.clip(0, np.subtract(floor.solid.shape[::-1], 1))
    ends = floor.solid[cells[..., 1], cells[..., 0]]
    ends[:, -1] = True
    return points[np.arange(rays), ends.argmax(1)]
