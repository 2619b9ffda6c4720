"""What a robot can see of a floor, and what it believes, for drawing."""

import numpy as np

from pe_core.maps.chart import SPACING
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


def belief_side(floor: Floor) -> int:
    """How many of a floor's cells make the side of a pixel of `belief_image`."""
    return round(SPACING / floor.resolution)


def belief_image(floor: Floor, belief: tuple[Array, Array]) -> Array:
    """Opacities from 0 to 255, from the floor's lower left corner. An even belief is faint throughout."""
    (places, weights), side = belief, belief_side(floor)
    columns, rows = ((places - (floor.x, floor.y)) // (side * floor.resolution)).astype(int).T
    image, most = np.zeros(-(-np.array(floor.solid.shape) // side), np.uint8), max(weights.max(), 1e-9)
    image[rows, columns] = np.sqrt(weights / most) * min(50 * (most * len(weights)) ** 0.5, 220)
    return image
