import base64
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from pe_core.errors import PeError
from pe_core.maps.floor import Floor, StoredFloor
from pe_core.maps.generator import generate


def encoded(image):
    png = BytesIO()
    image.save(png, "PNG")
    return base64.b64encode(png.getvalue()).decode()


def test_a_stored_floor_is_small_and_comes_back_whole():
    floor = generate(0, 0)
    text = StoredFloor.of(floor).model_dump_json()
    back = StoredFloor.model_validate_json(text).floor()
    assert len(text) < 4000
    assert np.array_equal(back.solid, floor.solid)
    assert (back.resolution, back.x, back.y) == (floor.resolution, floor.x, floor.y)


def test_a_stored_image_has_white_floor_and_its_top_at_the_greatest_y():
    image = Image.new("1", (3, 5))
    image.putpixel((1, 1), 1)
    floor = StoredFloor(resolution=0.05, x=0, y=0, image=encoded(image)).floor()
    assert np.argwhere(~floor.solid).tolist() == [[3, 1]]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: "", "damaged"),
        (lambda image: "né?", "damaged"),
        (lambda image: image[: len(image) // 8 * 4], "damaged"),
        (lambda image: image[:100] + image[100:120][::-1] + image[120:], "damaged"),
        (lambda image: image * 1000, "at most"),
        (lambda image: encoded(Image.new("1", (5000, 5000))), "limit"),
        (lambda image: encoded(Image.new("RGB", (5, 5))), "1-bit"),
        (lambda image: encoded(Image.new("1", (5, 5), 0)), "no free cell"),
        (lambda image: encoded(Image.new("1", (5, 5), 1)), "border"),
    ],
)
def test_a_bad_stored_floor_is_refused(spoil, cause):
    stored = StoredFloor.of(generate(0, 0))
    with pytest.raises(PeError, match=cause):
        stored.replace(image=spoil(stored.image))


def test_a_floor_too_intricate_to_store_asks_for_a_region():
    noise = np.random.default_rng(0).random((1200, 1200)) < 0.5
    with pytest.raises(PeError, match="region"):
        StoredFloor.of(Floor.around(noise, 0.05, 0, 0))
