import numpy as np
import pytest

from pe_core.maps.floor import Floor
from pe_core.maps.generator import generate
from pe_core.maps.outline import boxes, outlines


def centres(floor, cells):
    rows, columns = np.nonzero(cells)
    return complex(floor.x, floor.y) + (columns + 0.5 + 1j * (rows + 0.5)) * floor.resolution


def distance(offsets, width, height):
    """From points to a rectangle about the origin."""
    return np.hypot(
        np.maximum(abs(offsets.real) - width / 2, 0), np.maximum(abs(offsets.imag) - height / 2, 0)
    )


def test_a_plain_room_is_four_walls_and_its_island():
    free = np.ones((60, 80), bool)
    free[20:30, 40:60] = False
    floor = Floor.around(free, 0.05, 1, 2)
    shapes = boxes(floor)
    assert len(shapes) == 5
    assert pytest.approx((3.5, 3.25, 1, 0.5, 0)) in shapes
    walls, island = outlines(floor)
    assert np.allclose(walls, [(1, 2), (5, 2), (5, 5), (1, 5), (1, 2)])
    assert np.allclose(island, [(3, 3), (3, 3.5), (4, 3.5), (4, 3), (3, 3)])


@pytest.mark.parametrize(("index", "resolution"), [(0, 0.05), (1, 0.05), (2, 0.035), (3, 0.07), (4, 0.05)])
def test_few_boxes_follow_every_wall_and_keep_off_the_floor(index, resolution):
    floor = Floor(generate(0, index).solid, resolution, -3, 4)
    shapes = boxes(floor)
    assert len(shapes) < 300
    by_floor = sum(np.roll(~floor.solid, shift, axis) for shift in (-1, 1) for axis in (0, 1))
    edge = centres(floor, floor.solid & (by_floor > 0))
    nearest = np.full(len(edge), np.inf)
    for x, y, width, height, yaw in shapes:
        turn = np.exp(1j * yaw)
        nearest = np.minimum(nearest, distance((edge - complex(x, y)) / turn, width, height))
        along, across = (
            np.linspace(-0.4999, 0.4999, int(side / 0.01) + 2) * side for side in (width, height)
        )
        points = complex(x, y) + turn * (along + 1j * across[:, None]).ravel()
        cells = (points - complex(floor.x, floor.y)) / resolution
        astray = points[np.pad(~floor.solid, 1)[(cells.imag + 1).astype(int), (cells.real + 1).astype(int)]]
        assert (distance(astray[:, None] - edge, resolution, resolution).min(axis=1) <= 0.02).all()
    assert nearest.max() <= 1.5 * resolution


@pytest.mark.parametrize("seed", range(3))
def test_outlines_enclose_exactly_the_free_floor(seed):
    floor = Floor.around(np.random.default_rng(seed).random((30, 40)) < 0.6, 0.05, 7, -3)
    loops = outlines(floor)
    assert all((np.count_nonzero(np.diff(loop, axis=0), axis=1) == 1).all() for loop in loops)
    area = sum(loop[:-1, 0] @ np.diff(loop[:, 1]) for loop in loops)
    assert area == pytest.approx(floor.free_area)
