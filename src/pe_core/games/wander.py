"""What the scripts of several games share."""

import math

from pe_core.dice import uniform
from pe_core.kernel import kernel
from pe_core.state import Mind, Pair

HEADINGS = tuple((math.cos(math.tau * k / 16), math.sin(math.tau * k / 16)) for k in range(16))


@kernel
def wander(mind: Mind, mean_s: float, tick_s: float) -> Pair:
    """A random heading, kept for a random time."""
    if mind.heading_s <= 0.0:
        mind.heading = uniform(mind.dice, -math.pi, math.pi)
        mind.heading_s = uniform(mind.dice, 0.0, 2.0 * mean_s)
    mind.heading_s -= tick_s
    return math.cos(mind.heading), math.sin(mind.heading)
