"""Makes a floor's chart."""

import hashlib
import math
import mmap
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakSet

import numpy as np

from pe_core.errors import PeError
from pe_core.jit import disk
from pe_core.jit.lazy import compiled
from pe_core.maps.chart import DIRECTIONS, SPACING, Chart, is_clear, position
from pe_core.maps.floor import Floor
from pe_core.state import Array, Pair

MAX_PLACES = 10_000
MAX_AREA = MAX_PLACES * SPACING**2
_KEPT_FROM = 100_000
"""A floor of this many cells takes longer to survey than to load."""
_ROOMY = 0.35
"""A place keeps this far from walls where its square allows, and is otherwise in the square's middle (m)."""
_UNREACHED = 2**16 - 256
_mapped: WeakSet[mmap.mmap] = WeakSet()


def chart_of(floor: Floor, room: float, sight: float, anchors: Sequence[Pair] = ()) -> Chart:
    """For robots that need `room` round their centres, and see that far.

    The playing area is the connected part that holds the anchors, or with none the largest.
    """
    if floor.solid.size < _KEPT_FROM:
        return _survey(floor, room, sight, anchors)
    import joblib

    given = f"{floor.solid.shape, floor.resolution, floor.x, floor.y, room, sight, anchors}".encode()
    source = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("survey.py", "chart.py"))
    key = hashlib.sha256(np.packbits(floor.solid).tobytes() + given + source).hexdigest()[:32]
    if not (file := disk.find(key)):
        chart = _survey(floor, room, sight, anchors)
        disk.keep(key, lambda path: joblib.dump(tuple(chart), path))
        if not (file := disk.find(key)):
            return chart
    parts = joblib.load(file, mmap_mode="c")  # so that a robot holds only the rows that it uses
    _mapped.add(parts[-1].base)
    return Chart._make(np.asarray(part) if isinstance(part, np.ndarray) else part for part in parts)


def release_rows() -> None:
    """Stop holding the rows of paths that were read from disk. They come back when they are next used."""
    for mapping in _mapped:
        mapping.madvise(mmap.MADV_DONTNEED)


def _survey(floor: Floor, room: float, sight: float, anchors: Sequence[Pair]) -> Chart:
    from scipy import ndimage

    solid = floor.solid.copy()  # cells that touch only at a corner would let a line of sight between them
    solid[:-1, 1:] |= floor.solid[:-1, :-1] & floor.solid[1:, 1:] & ~floor.solid[1:, :-1]
    solid[:-1, :-1] |= floor.solid[:-1, 1:] & floor.solid[1:, :-1] & ~floor.solid[1:, 1:]
    apart = (ndimage.distance_transform_edt(~solid) * floor.resolution).astype(np.float32)
    frame = map(float, (floor.x, floor.y, floor.resolution, 0.0))
    unknown = (np.zeros((0, 0), kind) for kind in (np.int16, np.float64, np.int16, np.uint16))
    chart = Chart._make([*frame, np.minimum(100 * apart + 1e-3, 255).astype(np.uint8), *unknown])
    cells, neighbours = _graph(chart, apart - 0.5 * floor.resolution, room)
    places = ((cells[:, ::-1] + 0.5) * floor.resolution + (floor.x, floor.y)).astype(np.float64, "C")
    kept = _playing_area(places, neighbours, anchors)
    count, place_at = len(kept), np.full(solid.shape, -1, np.int16)
    place_at[tuple(cells[kept].T)] = np.arange(count)
    chart = chart._replace(
        unit=0.005 if count < MAX_PLACES / 4 else 0.01,
        place_at=place_at[tuple(ndimage.distance_transform_edt(place_at < 0, None, False, True))],
        places=places[kept],
        neighbours=np.searchsorted(kept, neighbours[kept]).astype(np.int16),
        paths=np.full((count, count), _UNREACHED, np.uint16),
    )
    _find_paths(chart, np.ones(count, np.int64))
    _find_sight(chart, float(sight))
    return chart


def _graph(chart: Chart, clear: Array, room: float) -> tuple[Array, Array]:
    """Every place's cell, as a row and a column, and its neighbours."""
    side = round(SPACING / chart.resolution)
    clear = np.pad(clear, [(0, -size % side) for size in clear.shape])
    squares = clear.reshape(len(clear) // side, side, -1, side).swapaxes(1, 2)
    off_centre = np.hypot(*np.mgrid[:side, :side] - (side - 1) / 2) * chart.resolution
    score = np.where(squares >= room, np.minimum(squares, max(_ROOMY, room)) - 0.3 * off_centre, -1.0)
    score = score.reshape(*score.shape[:2], -1)
    grid = np.argwhere(score.max(-1) > -1)
    if not len(grid):
        raise PeError(f"The map has no room to play: no free place is {room:.2f} m from all that is solid.")
    cells = side * grid + np.stack(np.divmod(score.argmax(-1)[tuple(grid.T)], side), 1)
    numbers = np.full(np.add(score.shape[:2], 2), -1)
    numbers[tuple(grid.T + 1)] = np.arange(len(grid))
    neighbours = np.stack([numbers[grid[:, 0] + 1 + dy, grid[:, 1] + 1 + dx] for dx, dy in DIRECTIONS], 1)
    places = np.ascontiguousarray((cells[:, ::-1] + 0.5) * chart.resolution + (chart.x, chart.y))
    _cut_blocked(chart._replace(places=places), neighbours, room - 0.4 * chart.resolution)
    return cells, neighbours


def _playing_area(places: Array, neighbours: Array, anchors: Sequence[Pair]) -> Array:
    from scipy.sparse import csgraph, csr_matrix

    edges = np.ones(neighbours.size, bool), neighbours.ravel(), np.arange(0, neighbours.size + 1, 8)
    parts = csgraph.connected_components(csr_matrix(edges, (len(places),) * 2), directed=False)[1]
    chosen = {int(parts[np.linalg.norm(places - anchor, axis=1).argmin()]) for anchor in anchors}
    if len(chosen) > 1:
        raise PeError("The start marks are in parts of the map between which a robot cannot drive.")
    kept = np.flatnonzero(parts == (chosen.pop() if chosen else np.bincount(parts).argmax()))
    if len(kept) > MAX_PLACES:
        area = len(kept) * SPACING**2
        raise PeError(f"The playing area is {area:.0f} m^2, past the limit of {MAX_AREA:g}. Give a `region`.")
    return kept


@compiled
def _cut_blocked(chart: Chart, neighbours: Array, room: float) -> None:
    """Each way is judged from its lower end, so that it is open in both directions or in neither."""
    for place in range(len(neighbours)):
        for way in range(8):
            other = neighbours[place, way]
            if other < 0 or not is_clear(
                chart, position(chart, min(place, other)), position(chart, max(place, other)), room
            ):
                neighbours[place, way] = place


@compiled
def _find_paths(chart: Chart, changed: Array) -> None:
    """Bellman-Ford on whole rows, which the processor does many at a time, sweeping to and fro."""
    paths, count, turn, last_change = chart.paths, len(chart.paths), 1, 1
    for place in range(count):
        paths[place, place] = 0
    while turn - last_change < 2 * count:
        turn += 1
        place = turn % count if turn // count % 2 == 0 else count - 1 - turn % count
        row, (x, y) = paths[place], position(chart, place)
        for other in chart.neighbours[place]:
            if other != place and turn - changed[other] <= 2 * count:
                apart = math.hypot(chart.places[other, 0] - x, chart.places[other, 1] - y)
                step, source, gain = (
                    np.uint16(2 * round(0.5 * apart / chart.unit)),
                    paths[other],
                    np.uint16(0),
                )
                for end in range(count):
                    best = min(row[end], np.uint16(source[end] + step))
                    gain, row[end] = np.uint16(gain | (best ^ row[end])), best
                if gain:
                    changed[place] = last_change = turn


@compiled
def _find_sight(chart: Chart, sight: float) -> None:
    for place in range(len(chart.paths)):
        x, y = position(chart, place)
        for other in range(place + 1):
            to = position(chart, other)
            if (to[0] - x) ** 2 + (to[1] - y) ** 2 <= sight * sight and is_clear(chart, (x, y), to, 0.0):
                chart.paths[place, other] |= 1
                chart.paths[other, place] |= 1
