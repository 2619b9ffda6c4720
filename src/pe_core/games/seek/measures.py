"""Sums over a chart's places, of which the features of moves are made. Distances are in the chart's unit."""

import numpy as np

from pe_core.jit.lazy import compiled
from pe_core.maps.chart import Chart
from pe_core.state import Array

F = np.float32
NOBODY = 60_000.0
OTHERS_SHARE = 0.03
"""How much a place counts for a pursuer when a teammate is nearer to it."""


@compiled
def take_nearer(least: Array, second: Array, seen: Array, paths: Array, first: bool, looks: bool) -> None:
    """Add one robot: keep the two least distances to each place, and whether any robot sees it."""
    if first:
        for place in range(len(paths)):
            least[place], second[place], seen[place] = NOBODY, NOBODY, 0.0
    for place in range(len(paths)):
        apart = F(paths[place])
        second[place] = min(second[place], max(least[place], apart))
        least[place] = min(least[place], apart)
        seen[place] = max(seen[place], F(paths[place] & 1) * F(looks))


@compiled
def take_own(mates: Array, least: Array, seen: Array, paths: Array, alone: bool) -> None:
    """Add a pursuer itself to its teammates, whose distances stay as they are."""
    for place in range(len(paths)):
        mates[place] = F(NOBODY) if alone else mates[place]
        least[place] = min(mates[place], F(paths[place]))
        seen[place] = max(F(0.0) if alone else seen[place], F(paths[place] & 1))


@compiled
def weigh(
    chart: Chart, own: Array, mates: Array, belief: Array, near: Array, mine: Array
) -> tuple[int, int, float]:
    """Weigh the belief by nearness, and also by who is nearest. Returns both peaks, and its own share."""
    share = F(0.0)
    for place in range(len(own)):
        nearness = F(1.0) / (F(1.0) + F(own[place]) * F(chart.unit))
        near[place] = belief[place] * nearness * nearness
        mine[place] = near[place] * (F(1.0) if F(own[place]) <= mates[place] else F(OTHERS_SHARE))
        share += belief[place] if F(own[place]) <= mates[place] else F(0.0)
    return peak(near, len(own)), peak(mine, len(own)), float(share)


@compiled
def peak(values: Array, count: int) -> int:
    """The first of the greatest, none of which is negative. Such floats are in the order of their bits."""
    best, bits = np.int32(0), values.view(np.int32)
    for place in range(count):
        best = max(best, bits[place])
    place = 0
    while bits[place] != best:
        place += 1
    return place


@compiled
def pursuer_sums(
    paths: Array, belief: Array, near: Array, mine: Array, mates: Array, suspect: Array
) -> tuple[float, ...]:
    """From one place: three weighted distances, the belief in sight, and the places left to the suspect."""
    plain, nearer, own, sight, left = F(0.0), F(0.0), F(0.0), F(0.0), F(0.0)
    for place in range(len(paths)):
        apart = F(paths[place])
        plain += belief[place] * apart
        nearer += near[place] * apart
        own += mine[place] * apart
        sight += belief[place] * F(paths[place] & 1)
        left += min(max((min(apart, mates[place]) - F(suspect[place])) * F(0.02) + F(0.5), F(0.0)), F(1.0))
    return float(plain), float(nearer), float(own), float(sight), float(left)


@compiled
def totals(belief: Array, near: Array, mine: Array, around: Array, within: float) -> tuple[float, ...]:
    """Of the three weights, and of the near belief within some distance of a place."""
    plain, nearer, own, close = F(1e-20), F(1e-20), F(1e-20), F(0.0)
    for place in range(len(around)):
        plain, nearer, own = plain + belief[place], nearer + near[place], own + mine[place]
        close += near[place] if F(around[place]) < F(within) else F(0.0)
    return float(plain), float(nearer), float(own), float(close)


@compiled
def suspects_refuge(own: Array, mates: Array, suspect: Array, scratch: Array) -> int:
    """Of the places that the suspect is nearest to, the farthest from the pursuers."""
    for place in range(len(own)):
        least = min(F(own[place]), mates[place])
        scratch[place] = least if F(suspect[place]) <= least else F(0.0)
    return peak(scratch, len(own))


@compiled
def flood(
    chart: Chart, start: int, pursuers: Array, pace: float, keep: float, safe: Array, queue: Array
) -> int:
    """Mark the places that an evader reaches by shortest paths, staying `keep` ahead of every pursuer.

    A pursuer covers `pace` of the evader's distance in the same time. Returns how many there are.
    """
    own = chart.paths[start]
    for place in range(len(own)):
        safe[place] = 0.0
    safe[start], queue[0], count = 1.0, start, 1
    for done in range(len(own)):
        if done == count:
            break
        place = int(queue[done])
        for other in chart.neighbours[place]:
            if safe[other] == 0.0 and own[other] > own[place] and pace * own[other] + keep < pursuers[other]:
                safe[other], queue[count] = 1.0, other
                count += 1
    return count


@compiled
def refuges(
    chart: Chart, own: Array, pursuers: Array, seen: Array, safe: Array, scratch: Array
) -> tuple[int, int]:
    """Among safe places: the farthest from the pursuers, and the best of those that are also out of sight."""
    for place in range(len(own)):
        scratch[place] = safe[place] * (F(NOBODY) + pursuers[place] - F(0.05) * F(own[place]))
    farthest = peak(scratch, len(own))
    for place in range(len(own)):
        scratch[place] = safe[place] * (
            scratch[place] - F(1.5 / chart.unit) * seen[place] - F(0.2) * F(own[place])
        )
    return farthest, peak(scratch, len(own))


@compiled
def evader_sums(
    paths: Array, own: Array, pursuers: Array, safe: Array, pace: float, keep: float
) -> tuple[float, ...]:
    """From one place, of the safe ones: how many stay so, the lead at them, and how many are nearer."""
    kept, lead, nearer = F(0.0), F(0.0), F(0.0)
    for place in range(len(paths)):
        ahead = pursuers[place] - F(pace) * F(paths[place]) - F(keep)
        kept += safe[place] * min(max(ahead * F(0.02) + F(0.5), F(0.0)), F(1.0))
        lead += safe[place] * max(ahead, F(0.0))
        nearer += safe[place] if paths[place] + 20 < own[place] else F(0.0)
    return float(kept), float(lead), float(nearer)
