"""A robot's belief of where an evader may be: a weight for each place of a chart, adding up to 1.

It has two rows, for an evader that keeps still and one that is on the move, away from the pursuers.
"""

import numpy as np

from pe_core.jit.lazy import compiled
from pe_core.maps.chart import Chart
from pe_core.state import Array

F = np.float32
STILL, MOVING = range(2)
SETTLING, STIRRING = 0.05, 0.03
"""The chance that a moving evader stops within a step, and that a still one sets off."""
FEARED = 4.0
"""From this far on, it no longer minds the pursuers (m)."""
OVERLOOKED = 0.02
"""The share that is left of a place's weight when a robot has looked at it."""


@compiled
def spread(chart: Chart, belief: Array, to_pursuer: Array, scratch: Array, moved: float) -> None:
    """One step, in which the share `moved` of a moving evader's weight passes to neighbouring places."""
    count, neighbours = len(chart.paths), chart.neighbours
    still, moving, appeal, leaving = belief[STILL], belief[MOVING], scratch[0], scratch[1]
    for place in range(count):
        appeal[place] = (F(0.1) + min(F(to_pursuer[place]) * F(chart.unit / FEARED), F(1.0))) ** 8
    for place in range(count):
        total = F(0.0)
        for way in range(8):
            total += appeal[np.uint16(neighbours[place, way])]
        leaving[place] = F(moved) * moving[place] / total
    for place in range(count):
        total = F(0.0)
        for way in range(8):
            total += leaving[np.uint16(neighbours[place, way])]
        arrived = F(1.0 - moved) * moving[place] + appeal[place] * total
        change = F(SETTLING) * arrived - F(STIRRING) * still[place]
        still[place], moving[place] = still[place] + change, arrived - change


@compiled
def rule_out(belief: Array, seen: Array) -> None:
    """Lessen the places that are `seen`, and scale all to add up to 1. No place is ever impossible."""
    total, still, moving = F(0.0), belief[STILL], belief[MOVING]
    for place in range(len(seen)):
        left = F(OVERLOOKED) if seen[place] else F(1.0)
        still[place], moving[place] = left * (still[place] + F(1e-8)), left * (moving[place] + F(1e-8))
        total += still[place] + moving[place]
    for place in range(len(seen)):
        still[place], moving[place] = still[place] / total, moving[place] / total


@compiled
def settle(belief: Array, count: int, place: int) -> None:
    """Put all the weight on one place, or with -1 evenly on all."""
    for other in range(count):
        belief[STILL, other] = belief[MOVING, other] = 0.5 / count * (place < 0)
    if place >= 0:
        belief[STILL, place], belief[MOVING, place] = 0.1, 0.9


@compiled
def add_up(belief: Array, weight: float, first: bool, whole: Array) -> None:
    """Add both rows to the belief in any evader."""
    for place in range(len(whole)):
        whole[place] = (F(0.0) if first else whole[place]) + F(weight) * (
            belief[STILL, place] + belief[MOVING, place]
        )
