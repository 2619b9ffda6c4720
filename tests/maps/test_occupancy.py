from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pe_core.errors import PeError
from pe_core.maps.occupancy import load_floor, read_map

KEYS = {"resolution": 0.05, "origin": [0, 0, 0], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}


@pytest.fixture
def saved(tmp_path):
    """Write an image, given as pixels or as a file's bytes, and its YAML file."""

    def save(pixels, name="map.png", **keys):
        if isinstance(pixels, bytes):
            (tmp_path / name).write_bytes(pixels)
        else:
            image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(np.array(pixels, np.uint8))
            image.save(tmp_path / name)
        lines = [f"{key}: {value}\n" for key, value in {"image": name, **KEYS, **keys}.items() if value != ""]
        (tmp_path / "map.yaml").write_text("".join(lines))
        return tmp_path / "map.yaml"

    return save


def white(rows, columns):
    return np.full((rows, columns), 254, np.uint8)


@pytest.mark.parametrize(
    ("keys", "greys", "cells"),
    [
        ({}, [0, 89, 90, 205, 206, 255], [100, 100, -1, -1, 0, 0]),
        ({"negate": 1}, [255, 166, 165, 50, 49, 0], [100, 100, -1, -1, 0, 0]),
        (
            {"negate": "true", "free_thresh": 0.2, "occupied_thresh": 0.6},
            [51, 52, 152, 153],
            [0, -1, -1, 100],
        ),
        ({"free_thresh": 0.25}, [191, 192, 204, 205, 206], [-1, 0, 0, -1, 0]),
        ({"mode": "scale", "free_thresh": 0.2, "occupied_thresh": 0.7}, [255, 153, 102, 0], [0, 40, 80, 100]),
        ({"mode": "RAW", "negate": 1, "note": "mine"}, [0, 50, 100, 101, 255], [0, 50, 100, -1, -1]),
    ],
)
def test_greys_become_the_map_servers_cells(saved, keys, greys, cells):
    grid = read_map(saved([greys], **keys))
    assert grid.cells.dtype == np.int8
    assert grid.cells.tolist() == [cells]


GREYS = Image.fromarray(np.array([[0, 205], [254, 254]], np.uint8))
DEEP = np.asarray(GREYS).astype(np.uint16) * 257


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        *((name, GREYS) for name in ("a.pgm", "a.png", "a.bmp", "a.tif", "a b.gif")),
        *(("a.png", GREYS.convert(mode)) for mode in ("RGB", "RGBA", "LA")),
        ("a.png", GREYS.convert("RGB").quantize(3)),
        ("a.png", Image.fromarray(DEEP)),
        ("a.pgm", b"P5 2 2 65535\n" + DEEP.astype(">u2").tobytes()),
        ("a.pgm", b"P2\n# made by hand\n2 2\n255\n0 205\n254 254\n"),
        ("a.pgm", b"P2 2 2 10\n0 5 10 10"),
    ],
)
def test_every_kind_of_image_reads_alike_with_its_top_row_last(saved, name, pixels):
    assert read_map(saved(pixels, name)).cells.tolist() == [[0, 0], [100, -1]]


@pytest.mark.parametrize(
    ("mode", "cells"), [("trinary", [100, -1, -1]), ("scale", [100, -1, -1]), ("raw", [85, 0, -1])]
)
def test_colours_are_averaged_and_transparency_is_unknown(saved, mode, cells):
    pixels = [[(0, 255, 0, 255), (0, 0, 0, 0), (255, 255, 255, 254)]]
    assert read_map(saved(pixels, mode=mode)).cells.tolist() == [cells]


def test_an_image_may_have_an_absolute_path(saved, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    moved = saved(GREYS, image=tmp_path / "map.png").rename(tmp_path / "elsewhere/map.yaml")
    assert read_map(moved).cells.shape == (2, 2)


def test_a_region_keeps_whole_cells_in_place_whatever_the_yaw(saved):
    pixels = white(40, 60)
    pixels[-11, 20] = 205
    floor = load_floor(saved(pixels, origin=[-1, 2, 3.14]), (-0.52, 2.2, 0.5, 1e300))
    assert (floor.x, floor.y, floor.solid.shape) == (-0.55, 2.15, (38, 22))
    assert np.argwhere(floor.solid[1:-1, 1:-1]).tolist() == [[6, 10]]


@pytest.mark.parametrize(
    ("given", "used"), [(0.01, 0.05), (0.02, 0.04), (0.03, 0.06), (0.07, 0.07), (0.1, 0.05)]
)
def test_resampling_keeps_every_obstacle(saved, given, used):
    pixels = white(60, 60)
    pixels[-18, 23] = 0
    floor = load_floor(saved(pixels, resolution=given, origin=[1, 2, 0]))
    assert floor.resolution == used
    assert floor.solid[int((2 + 17.5 * given - floor.y) / used), int((1 + 23.5 * given - floor.x) / used)]
    assert floor.free_area == pytest.approx((60 * given) ** 2 - max(given, used) ** 2)


@pytest.mark.parametrize("region", [None, (1, 1, 14, 14)])
def test_the_outside_of_a_building_is_not_floor_even_with_the_door_open(saved, region):
    pixels = white(300, 300)
    pixels[100:184, 100:204] = 0
    pixels[102:182, 102:202] = pixels[120:138, 100:102] = 254
    assert load_floor(saved(pixels), region).free_area == pytest.approx(20, abs=0.1)


def test_a_field_with_hollow_obstacles_is_floor(saved):
    pixels = white(200, 200)
    for corner in (20, 130):
        pixels[corner : corner + 54, corner : corner + 54] = np.pad(white(50, 50), 2)
    assert load_floor(saved(pixels)).free_area > 95


@pytest.mark.parametrize(
    ("pixels", "keys", "region", "cause"),
    [
        (GREYS, {"image": "gone.pgm"}, None, "gone.pgm does not exist"),
        (b"", {}, None, "damaged"),
        (b"P5 100 100 255\nshort", {}, None, "damaged"),
        (b"P2 2 2 255\n0 0 x 0", {}, None, "damaged"),
        (b"P5 6001 6000 255\n", {}, None, "limit of 36,000,000 pixels"),
        (b"P5 10000 10000 255\n", {}, None, "limit of 36,000,000 pixels"),
        (b"P5 900000 900000 255\n", {}, None, "limit of 36,000,000 pixels"),
        (white(300, 300), {"resolution": 1}, None, "300 x 300 m, past the limit"),
        (GREYS, {"resolution": 0}, None, "line 2: resolution"),
        (GREYS, {"resolution": ""}, None, "resolution: Field required"),
        (GREYS, {"origin": [0, 0]}, None, "three numbers"),
        (GREYS, {"origin": "[.nan, 0, 0]"}, None, "finite"),
        (GREYS, {"mode": "binary"}, None, "trinary"),
        (GREYS, {"free_thresh": 0.9}, None, "above occupied_thresh"),
        (GREYS, {}, (1, 0, 0, 1), "minimum below its maximum"),
        (GREYS, {}, (0, 0, float("nan"), 1), "minimum below its maximum"),
        (GREYS, {}, (5, 5, 6, 6), "misses the map, which has x from 0 to 0.1"),
        (GREYS, {}, (0, 0.05, 1, 1), "no free floor in the region"),
        (GREYS, {}, (0.01, 0.01, 0.02, 0.02), "no free floor in the region"),
        (GREYS, {"resolution": 0.01}, None, "no free floor in the map"),
        ([[0, 205]], {}, None, "no free floor in the map"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(saved, pixels, keys, region, cause):
    with pytest.raises(PeError, match=cause):
        load_floor(saved(pixels, **keys), region)


def test_the_path_must_be_a_yaml_file(saved):
    with pytest.raises(PeError, match="Give the map's YAML file"):
        read_map(saved(GREYS).with_suffix(".png"))
    with pytest.raises(PeError, match="no map file"):
        read_map("~nowhere.yaml")


def test_the_example_room():
    floor = load_floor(Path(__file__).parents[2] / "examples/room.yaml")
    assert (floor.x, floor.y, floor.free_area) == pytest.approx((-1.25, -0.95, 33.58))
