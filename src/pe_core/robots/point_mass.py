"""A point mass with drag: commands are accelerations."""

from pe_core.geometry import limit_length
from pe_core.kernel import kernel
from pe_core.state import Pair


@kernel
def accelerate(
    vx: float, vy: float, ax: float, ay: float, damping: float, top_speed: float, dt: float
) -> Pair:
    """The velocity one step on: keep `damping` of it, accelerate, and clip to the top speed."""
    return limit_length(damping * vx + ax * dt, damping * vy + ay * dt, top_speed)
