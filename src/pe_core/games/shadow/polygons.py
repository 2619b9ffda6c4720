"""Distances to polygons, which kernels get as one flat list of their edges."""

from collections.abc import Sequence

from pe_core.geometry import FAR, length, unit
from pe_core.kernel import kernel
from pe_core.state import Pair

EDGE_NUMBERS = 5


def edge_list(polygons: Sequence[Sequence[Pair]]) -> list[float]:
    """For each edge: its polygon's number, its first corner, and the way to the next."""
    return [
        float(number)
        for index, corners in enumerate(polygons)
        for (x, y), (to_x, to_y) in zip(corners, [*corners[1:], corners[0]], strict=True)
        for number in (index, x, y, to_x - x, to_y - y)
    ]


@kernel
def to_polygon(edges: Sequence[float], polygon: int, x: float, y: float) -> tuple[float, float, float]:
    """The distance to a polygon, negative inside it, and the direction in which that falls fastest."""
    least, best_x, best_y, sign = FAR, 0.0, 0.0, 1.0
    for at in range(0, len(edges), EDGE_NUMBERS):
        if edges[at] == polygon:
            from_x, from_y, dx, dy = edges[at + 1] - x, edges[at + 2] - y, edges[at + 3], edges[at + 4]
            along = max(0.0, min(1.0, -(from_x * dx + from_y * dy) / (dx * dx + dy * dy)))
            near_x, near_y = from_x + along * dx, from_y + along * dy
            if near_x * near_x + near_y * near_y < least:
                least, best_x, best_y = near_x * near_x + near_y * near_y, near_x, near_y
            if (from_y > 0.0) != (from_y + dy > 0.0) and from_x > dx * from_y / dy:
                sign = -sign
    nx, ny = unit(best_x, best_y)
    return sign * length(best_x, best_y), sign * nx, sign * ny
