"""Nav2's maps, a YAML file and an image, read as its map server reads them and made into a floor."""

import math
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image, UnidentifiedImageError
from pydantic import ConfigDict, Field, field_validator, model_validator
from scipy import ndimage

from pe_core.config import Config
from pe_core.errors import PeError
from pe_core.files import read_yaml
from pe_core.maps.floor import DAMAGED_IMAGE, MAX_CELLS, MAX_COORDINATE, Floor

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
MAX_PIXELS = 36_000_000
FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")
"""Pillow's names. PPM includes PGM and PBM."""
_UNKNOWN_GREY = 205
_FINEST, _USUAL, _COARSEST = 0.035, 0.05, 0.07
_WIDEST_DOOR = 1.1
_SMALLEST_BUILDING = 6.0
_ROUNDING = 1e-6

Region = tuple[float, float, float, float]
"""`x_min, y_min, x_max, y_max` in the map's frame, in m."""


class MapFile(Config):
    """The keys that the map server reads. Like it, this passes over any others."""

    model_config = ConfigDict(extra="ignore")

    image: str = Field(min_length=1, max_length=4096)
    resolution: float = Field(ge=0.001, le=1)
    origin: tuple[Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)], ...]
    negate: bool
    occupied_thresh: float = Field(ge=0, le=1)
    free_thresh: float = Field(ge=0, le=1)
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @field_validator("mode", mode="before")
    @classmethod
    def _in_any_case(cls, mode: Any) -> Any:
        return mode.lower() if isinstance(mode, str) else mode

    @field_validator("origin")
    @classmethod
    def _is_a_pose(cls, origin: tuple[float, ...]) -> tuple[float, ...]:
        if len(origin) != 3:
            raise ValueError(f"expected the three numbers [x, y, yaw], and there are {len(origin)}")
        return origin

    @model_validator(mode="after")
    def _thresholds_are_in_order(self) -> "MapFile":
        if self.mode != "raw" and self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh is above occupied_thresh, so a cell could be both.")
        return self

    def cell_by_brightness(self) -> np.ndarray:
        """The cell for each sum of red, green and blue. Single precision decides ties as the server does."""
        grey = np.arange(3 * 255 + 1, dtype=np.float32) / 3
        if self.mode == "raw":
            return np.where(grey.round() <= OCCUPIED, grey.round(), UNKNOWN).astype(np.int8)
        occupancy = grey / 255 if self.negate else 1 - grey / 255
        free, occupied = np.float32(self.free_thresh), np.float32(self.occupied_thresh)
        cells = np.where(occupancy <= free, FREE, np.where(occupancy >= occupied, OCCUPIED, UNKNOWN))
        if self.mode == "scale":
            between = cells == UNKNOWN
            share = (occupancy[between] - free) / np.float32(self.occupied_thresh - self.free_thresh)
            cells[between] = np.floor(share * 100 + 0.5)
        # Map savers draw the unknown in this grey, and Humble's writes a threshold that reads it as free.
        cells[(grey == (255 - _UNKNOWN_GREY if self.negate else _UNKNOWN_GREY)) & (cells == FREE)] = UNKNOWN
        return cells.astype(np.int8)


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """What the map server publishes."""

    cells: np.ndarray
    """By `[row, column]`, with row 0 at the least y: -1 is unknown, 0 free and 100 occupied."""
    resolution: float
    origin: tuple[float, ...]
    """The x, y and yaw of the lower left corner."""


def read_map(path: Path | str) -> OccupancyMap:
    """The cells of the map whose YAML file is at `path`."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for a name like ~map.yaml)
    if not path.is_file():
        raise PeError(f"There is no map file at {path}.")
    if path.suffix.lower() in {".pgm", ".png", ".bmp"}:
        raise PeError(f"{path} is an image. Give the map's YAML file, which names it.")
    settings = MapFile.checked(read_yaml(path), str(path))
    brightness, transparent = _read_image(path.parent / settings.image, path)
    cells = settings.cell_by_brightness()[brightness]
    if settings.mode != "raw":
        cells[transparent] = UNKNOWN
    return OccupancyMap(cells[::-1], settings.resolution, settings.origin)


def load_floor(path: Path | str, region: Region | None = None, *, outdoors: bool = False) -> Floor:
    """The free cells of a map that lie wholly within `region`, at a resolution near 0.05 m.

    Some maps draw all round the building as free. That is left out, unless `outdoors`.
    """
    grid = read_map(path)
    free = grid.cells == FREE
    rows, columns = _window(grid, region, path)
    inside = free[rows, columns]
    x, y = (grid.origin[0] + columns.start * grid.resolution, grid.origin[1] + rows.start * grid.resolution)
    nothing_free = PeError(f"{path}: there is no free floor in {'the region' if region else 'the map'}.")
    if not inside.any():
        raise nothing_free
    # A region that cuts through walls has said where to play. One that goes around them all has not.
    is_in_open_country = _free_border(free) >= 0.9 and (region is None or _free_border(inside) == 1)
    if is_in_open_country and not outdoors:
        inside = _without_open_country(inside, grid.resolution)
    floor = Floor.around(inside, grid.resolution, x, y)
    inside, resolution = _resampled(~floor.solid[1:-1, 1:-1], grid.resolution, path)
    if not inside.any():
        raise nothing_free
    return Floor.around(inside, resolution, floor.x + grid.resolution, floor.y + grid.resolution)


def _read_image(path: Path, named_in: Path) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the sum of its red, green and blue, and whether it is at all transparent."""
    if not path.is_file():
        raise PeError(f"{named_in}: its image {path} does not exist.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of great size or bad metadata: what matters is refused below
            image = Image.open(path, formats=FORMATS)
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.mode.startswith("I"):  # 16 bits, which Pillow's conversions would clip
                grey = np.asarray(image).clip(0, 65535)
                return grey // 257 * 3, grey == image.info.get("transparency", -1)
            pixels = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError:
        raise PeError(
            f"{named_in}: its image {path} is past the limit of {MAX_PIXELS:,} pixels."
            " Crop it, or save the map at a coarser resolution."
        ) from None
    except UnidentifiedImageError:
        raise PeError(f"{named_in}: its image {path} is damaged, or is not a PGM, PNG or BMP file.") from None
    except DAMAGED_IMAGE as error:
        raise PeError(f"{named_in}: its image {path} is damaged or cannot be read ({error}).") from None
    return pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2], pixels[..., 3] < 255


def _window(grid: OccupancyMap, region: Region | None, path: Path | str) -> tuple[slice, slice]:
    """The rows and columns that lie wholly within a region."""
    size, corner = np.array(grid.cells.shape[::-1]), np.array(grid.origin[:2])
    far_corner = corner + size * grid.resolution
    low, high = (corner, far_corner) if region is None else np.reshape(region, (2, 2))
    given = f"{path}: the region [{', '.join(f'{edge:g}' for edge in (*low, *high))}]"
    if not (low < high).all():
        raise PeError(f"{given} must be [x_min, y_min, x_max, y_max], with each minimum below its maximum.")
    if (low >= far_corner).any() or (high <= corner).any():
        raise PeError(
            f"{given} misses the map, which has x from {corner[0]:g} to {far_corner[0]:g}"
            f" and y from {corner[1]:g} to {far_corner[1]:g}."
        )
    first = np.ceil((np.maximum(low, corner) - corner) / grid.resolution - _ROUNDING)
    last = np.floor((np.minimum(high, far_corner) - corner) / grid.resolution + _ROUNDING)
    return slice(int(first[1]), int(last[1])), slice(int(first[0]), int(last[0]))


def _free_border(free: np.ndarray) -> float:
    """The share of a grid's outermost cells that are free."""
    return float(np.concatenate([free[0], free[-1], free[:, 0], free[:, -1]]).mean())


def _without_open_country(free: np.ndarray, resolution: float) -> np.ndarray:
    """Take away the outside of a building: all that a square wider than a door sweeps, coming from afar.

    If what is left is small beside the extent of the walls, they were obstacles in a field, which stays.
    """
    if free.all():
        return free
    (walls,) = ndimage.find_objects((~free).view(np.uint8))
    side = 2 * math.ceil(_WIDEST_DOOR / resolution / 2) + 1
    padded = np.pad(free[walls], side, constant_values=True)
    parts, _ = ndimage.label(ndimage.minimum_filter(padded, side))
    outside = ndimage.maximum_filter(parts == parts[0, 0], side)
    indoors = (padded & ~outside)[side:-side, side:-side]
    parts, _ = ndimage.label(indoors)
    largest = np.bincount(parts[indoors], minlength=1).max()
    if largest < max(indoors.size / 4, _SMALLEST_BUILDING / resolution**2):
        return free
    kept = np.zeros_like(free)
    kept[walls] = indoors
    return kept


def _resampled(free: np.ndarray, resolution: float, path: Path | str) -> tuple[np.ndarray, float]:
    """Merge or split cells by a whole factor. A merged cell is free only if all of it is."""
    merge = max(math.ceil(_FINEST / resolution - _ROUNDING), int(_USUAL / resolution + _ROUNDING))
    split = max(math.ceil(resolution / _COARSEST - _ROUNDING), int(resolution / _USUAL + _ROUNDING))
    rows, columns = (side // merge for side in free.shape)
    if (rows * split + 2) * (columns * split + 2) > MAX_CELLS:
        height, width = (side * resolution for side in free.shape)
        raise PeError(
            f"{path}: its free floor spans {width:.0f} x {height:.0f} m, past the limit of"
            f" {MAX_CELLS:,} cells. Choose a part of it with `region`."
        )
    merged = free[: rows * merge, : columns * merge].reshape(rows, merge, columns, merge)
    free = np.logical_and.reduce(merged, axis=(1, 3)).repeat(split, axis=0).repeat(split, axis=1)
    return free, round(resolution * merge / split, 12)
