"""A floor plan as a grid of solid and free cells, and the small form in which files keep it."""

import base64
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from pydantic import Field, field_validator

from pe_core.config import Config
from pe_core.errors import PeError

MAX_CELLS = 16_000_000
MAX_STORED_BYTES = 192 * 1024
MAX_COORDINATE = 1e5
DAMAGED_IMAGE = (OSError, ValueError, SyntaxError, EOFError)
"""What Pillow raises for a file that it cannot decode."""


@dataclass(frozen=True, eq=False)
class Floor:
    """Where a robot may be. The cells along the border are always solid."""

    solid: np.ndarray
    """Truths by `[row, column]`, with row 0 at the least y."""
    resolution: float
    """The side of a cell, in m."""
    x: float
    """With `y`, the lower left corner of cell `[0, 0]` in the map's frame, in m."""
    y: float

    def __post_init__(self) -> None:
        if not (self.solid[[0, -1]].all() and self.solid[:, [0, -1]].all()):
            raise PeError("The border of a floor must be solid.")

    @classmethod
    def around(cls, free: np.ndarray, resolution: float, x: float, y: float) -> "Floor":
        """The smallest floor that holds the `free` cells of a grid whose lower left corner is at `x`, `y`."""
        rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
        solid = np.pad(~free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1, constant_values=True)
        corner = x + (int(columns[0]) - 1) * resolution, y + (int(rows[0]) - 1) * resolution
        return cls(solid, resolution, round(corner[0], 9), round(corner[1], 9))

    def same_as(self, other: "Floor | None") -> bool:
        return (
            other is not None
            and (self.resolution, self.x, self.y) == (other.resolution, other.x, other.y)
            and np.array_equal(self.solid, other.solid)
        )

    @property
    def free_area(self) -> float:
        """In m^2."""
        return (self.solid.size - int(np.count_nonzero(self.solid))) * self.resolution**2


class StoredFloor(Config):
    """A floor inside a game file, a policy, a run folder or a bag."""

    resolution: float = Field(ge=0.01, le=1, description="The side of a cell, in m.")
    x: float = Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE, description="The image's left edge, in m.")
    y: float = Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE, description="The image's lower edge, in m.")
    image: str = Field(
        max_length=MAX_STORED_BYTES,
        repr=False,
        description="A 1-bit PNG in base64. Free floor is white, and the top row is the greatest y.",
    )

    @field_validator("image")
    @classmethod
    def _is_a_floor(cls, image: str) -> str:
        Floor(_decode(image), 1.0, 0.0, 0.0)
        return image

    @classmethod
    def of(cls, floor: Floor) -> "StoredFloor":
        from PIL import Image

        png = BytesIO()
        Image.fromarray(~floor.solid[::-1]).save(png, "PNG", optimize=True)
        image = base64.b64encode(png.getvalue()).decode()
        if len(image) > MAX_STORED_BYTES:
            raise PeError(
                f"The map takes {len(image) // 1024} KB to store, past the limit of"
                f" {MAX_STORED_BYTES // 1024} KB. Choose a part of it with `region`."
            )
        return cls.checked({"resolution": floor.resolution, "x": floor.x, "y": floor.y, "image": image})

    def floor(self) -> Floor:
        return Floor(_decode(self.image), self.resolution, self.x, self.y)


def _decode(image: str) -> np.ndarray:
    """The solid cells of a stored image. Its size is checked before any pixel is unpacked."""
    from PIL import PngImagePlugin

    try:
        png = base64.b64decode(image)
        PngImagePlugin.PngImageFile(BytesIO(png)).verify()
        picture = PngImagePlugin.PngImageFile(BytesIO(png))
        if picture.mode != "1" or picture.width * picture.height > MAX_CELLS:
            raise ValueError(f"not a 1-bit image within the limit of {MAX_CELLS:,} cells")
        solid = np.ascontiguousarray(np.asarray(picture.convert("L"))[::-1] == 0)
    except (*DAMAGED_IMAGE, IndexError) as error:
        raise PeError(f"The stored map is damaged ({error}).") from None
    if solid.all():
        raise PeError("The stored map has no free cell.")
    return solid
