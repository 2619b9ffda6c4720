import zlib

import numpy as np
import pytest
from scipy import ndimage

from pe_core.maps.generator import generate


@pytest.fixture(scope="module")
def plans():
    return [generate(3, index) for index in range(200)]


def test_a_robot_reaches_all_of_every_plan(plans):
    gap = np.maximum(abs(np.arange(-5, 6)) - 0.5, 0) * 0.05
    within_reach = np.hypot(gap, gap[:, None]) < 0.2
    for floor in plans:
        assert 15 <= floor.free_area <= 65
        assert max(floor.solid.shape) * floor.resolution <= 14
        assert ndimage.label(~ndimage.binary_dilation(floor.solid, within_reach))[1] == 1
        assert ndimage.label(~floor.solid)[1] == 1


def test_plans_range_from_small_rooms_to_halls_with_islands(plans):
    def islands(floor):
        parts, _ = ndimage.label(floor.solid, np.ones((3, 3)))
        return np.count_nonzero(np.bincount(parts.ravel())[2:] * floor.resolution**2 > 0.5)

    assert len({floor.solid.tobytes() for floor in plans}) == len(plans)
    assert sum(floor.free_area < 25 for floor in plans) >= 10
    assert sum(floor.free_area > 50 and islands(floor) >= 4 for floor in plans) >= 10


def test_plans_are_the_same_on_every_machine(plans):
    assert zlib.crc32(b"".join(np.packbits(floor.solid).tobytes() for floor in plans)) == 1563821197
    assert generate(4, 0).solid.tobytes() != plans[0].solid.tobytes()
