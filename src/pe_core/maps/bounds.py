"""Cuts the floor to play on out of a map, and keeps beside it the walls that a lidar really sees."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from pe_core.config import Config
from pe_core.errors import PeError
from pe_core.maps.floor import MAX_COORDINATE, Floor, StoredFloor

SURROUNDINGS = 6.0
"""How far round a region the walls are kept (m)."""
MAX_SHAPES, MAX_CORNERS = 256, 64

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Polygon = tuple[tuple[Coordinate, Coordinate], ...]


class Bounds(Config):
    """A map, and where on it robots may go."""

    map: str | None = Field(None, min_length=1, max_length=1024, description="A Nav2 map's YAML file.")
    region: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = Field(
        None, description="The part of the map to play in: `[x_min, y_min, x_max, y_max]` (m)."
    )
    keep_out: tuple[Polygon, ...] = Field(
        (),
        max_length=MAX_SHAPES,
        description="Stairs and glass: each a box as `region` is, or `[x, y]` corners.",
    )
    stored_map: StoredFloor | None = Field(None, description="The floor that those leave. pe fills this in.")
    stored_walls: StoredFloor | None = Field(
        None, description="What a lidar sees, if that differs. Likewise."
    )

    @field_validator("keep_out", mode="before")
    @classmethod
    def _as_corners(cls, shapes: Any) -> Any:
        return [_corners(shape) for shape in shapes] if isinstance(shapes, list | tuple) else shapes

    def read(self, folder: Path) -> dict[str, Any]:
        """The fields that come from the map's file, whose path is taken from `folder`."""
        from pe_core.maps.occupancy import load_floor

        path = folder / Path(str(self.map)).expanduser()
        walls = floor = load_floor(path, self.region)
        if self.region:
            wider = np.add(self.region, SURROUNDINGS * np.array([-1, -1, 1, 1]))
            walls = load_floor(path, tuple(wider), outdoors=True)
        for shape in self.keep_out:
            floor = _without(floor, shape)
        stored_walls = None if walls.same_as(floor) else StoredFloor.of(walls)
        return {"map": str(path), "stored_map": StoredFloor.of(floor), "stored_walls": stored_walls}


def _corners(shape: Any) -> Any:
    sized = isinstance(shape, list | tuple)
    if sized and 2 <= len(shape) <= MAX_CORNERS and all(isinstance(each, list | tuple) for each in shape):
        return shape
    if not sized or len(shape) != 4 or any(isinstance(each, list | tuple) for each in shape):
        raise ValueError(
            f"each entry is `[x_min, y_min, x_max, y_max]`, or a list of 2 to {MAX_CORNERS} `[x, y]` corners"
        )
    left, low, right, top = shape
    return (left, low), (right, low), (right, top), (left, top)


def _without(floor: Floor, shape: Polygon) -> Floor:
    """Every cell that the shape touches becomes solid. Two corners make a line, as for a pane of glass."""
    from PIL import Image, ImageDraw

    cells = np.floor((np.array(shape) - (floor.x, floor.y)) / floor.resolution)
    corners, image = [(x, y) for x, y in cells.tolist()], Image.new("1", floor.solid.shape[::-1])
    ImageDraw.Draw(image).polygon(corners, fill=1)
    ImageDraw.Draw(image).line([*corners, corners[0]], fill=1, width=math.ceil(0.1 / floor.resolution) | 1)
    if (solid := floor.solid | np.asarray(image)).all():
        raise PeError("keep_out covers the whole floor.")
    if not np.asarray(image).any():
        raise PeError(
            f"keep_out has a shape at x = {shape[0][0]:g}, y = {shape[0][1]:g}, which is off the floor."
        )
    return Floor(solid, floor.resolution, floor.x, floor.y)
