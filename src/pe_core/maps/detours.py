"""Bends a chart's shortest paths round things that are not on the map, for one robot's one decision."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from pe_core.maps.chart import Chart
from pe_core.state import Array

BLOCKED_COST = 12.0
"""A step into a blocked place counts this many times, so that every place keeps a path."""
_LONGEST = 2**16 - 258


def depths(chart: Chart, discs: Sequence[tuple[complex, float]]) -> Array:
    """How far each place lies within any of these centres and radii. It is 0 for one that is clear."""
    places, deepest = chart.places.view(complex).ravel(), np.zeros(len(chart.places))
    for centre, radius in discs:
        np.maximum(deepest, radius - abs(places - centre), out=deepest)
    return deepest


def shortest_paths(chart: Chart, costs: Array, starts: Array) -> tuple[Array, Array]:
    """From each start: the cost of reaching each place, and the place before it. `costs` are by the metre."""
    from scipy.sparse import csgraph, csr_matrix

    places, neighbours = chart.places.view(complex).ravel(), chart.neighbours
    steps = abs(places[neighbours] - places[:, None]) * costs[neighbours]
    edges = steps.ravel(), neighbours.ravel(), np.arange(0, neighbours.size + 1, neighbours.shape[1])
    return csgraph.dijkstra(csr_matrix(edges, (len(places),) * 2), indices=starts, return_predecessors=True)


@contextmanager
def detours(chart: Chart, here: int, discs: Sequence[tuple[complex, float]]) -> Iterator[None]:
    """Meanwhile, the paths from `here` and its neighbours avoid the discs, and no move leads deeper into one.

    Those are the only paths that a robot weighs its moves by, so the rest of the table can stay as it is.
    """
    deep, ways = depths(chart, discs), chart.neighbours[here].copy()
    starts = np.unique([here, *ways])
    rows = chart.paths[starts]
    if deep.any():
        lengths = shortest_paths(chart, np.where(deep > 0.0, BLOCKED_COST, 1.0), starts)[0] / chart.unit
        chart.paths[starts] = np.minimum(2 * np.round(lengths / 2), _LONGEST).astype(np.uint16) | rows & 1
        chart.neighbours[here, deep[ways] > deep[here]] = here
    try:
        yield
    finally:
        chart.paths[starts], chart.neighbours[here] = rows, ways
