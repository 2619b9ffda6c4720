"""Matches a scan's points to a map's walls: by a search where the pose is rough, and then by Gauss-Newton."""

import math
from typing import NamedTuple

import numpy as np

from pe_core.maps.floor import Floor
from pe_core.planar import Planar
from pe_core.state import Array

REACH = 6.0
"""Farther points are too noisy to help (m)."""
LEAST_POINTS = 12

_MARGIN = 1.5
_STEP_BACK = 0.08
"""A point's wall is looked up this far before it, so that no point is drawn to a thin wall's far side (m)."""
_DEPTH, _DEPTH_DEVIATION = 0.012, 0.02
"""A real wall lies somewhere within its cells. Each match finds how deep, along with the pose (m)."""
_FURNITURE_TRUST = 0.3
"""What stands free may have been moved, so it counts this much beside the building's own walls."""
_INDEPENDENT_POINTS = 40
"""Neighbouring points share the map's errors, so a scan counts as no more than this many."""
_MOST_POINTS, _SEARCH_POINTS, _ITERATIONS, _SETTLED = 300, 80, 6, 0.004
_SEARCH_STEP, _SEARCH_TURN = 0.1, math.radians(4)


class Cloud(NamedTuple):
    """A scan's valid points in the robot's frame, their beams' directions and ranges, and their ages."""

    points: Array
    ways: Array
    ranges: Array
    ages_s: Array

    def lengths(self) -> Array:
        """Each point's share of the surfaces that were seen. Near ones get many more beams."""
        lengths = np.minimum(self.ranges, 2.5)
        return lengths / lengths.sum()

    def thinned(self, most: int) -> "Cloud":
        return Cloud(*(part[:: 1 + (len(part) - 1) // most] for part in self))


class Match(NamedTuple):
    """`covariance` is of x, y and yaw. `fit` is the share of the points that lie on walls."""

    pose: Planar
    covariance: Array
    fit: float
    support: float
    """The same, by the length of wall and by how far that can be trusted. It chooses between poses."""
    twist: tuple[float, float]
    """What is left of the sweep's smear: an angle for all beams, and one for each second of their age."""


def tolerance(ranges: Array) -> Array:
    """How far from a wall a point of that wall may lie (m)."""
    return 0.07 + 0.025 * ranges


class Matcher:
    """Holds the signed distance from each cell to the walls, and the way out of them."""

    def __init__(self, walls: Floor) -> None:
        from scipy import ndimage

        self._side = side = walls.resolution
        self._border = math.ceil(_MARGIN / side)
        solid = np.pad(walls.solid, self._border, constant_values=True)
        self._shape, self._corner = solid.shape, complex(walls.x, walls.y) - self._border * side * (1 + 1j)
        apart, nearest = ndimage.distance_transform_edt(~solid, return_indices=True)
        pieces = ndimage.label(solid, np.ones((3, 3)))[0][tuple(nearest)]
        self._trust = np.where(pieces == pieces[0, 0], 1.0, _FURNITURE_TRUST).astype(np.float32).ravel()
        apart = apart.astype(np.float32)
        apart -= ndimage.distance_transform_edt(solid)
        apart = (apart - 0.5 * np.sign(apart)) * np.float32(side)
        normals = ndimage.sobel(apart, 1) + 1j * ndimage.sobel(apart, 0)
        self._apart, self._normals = apart.ravel(), (normals / np.maximum(abs(normals), 1e-6)).ravel()

    def clearance(self, points: Array) -> Array:
        """From each point to the nearest wall. It is negative within one."""
        return self._apart[self._cells(points)[0]]

    def refine(self, cloud: Cloud, pose: Planar, covariance: Array, smear: tuple[float, float]) -> Match:
        """The likeliest pose near this one. `smear` has the standard deviations of `Match.twist`."""
        cloud, prior = (
            cloud.thinned(_MOST_POINTS),
            np.diag([0, 0, 0, smear[0] ** -2, smear[1] ** -2, _DEPTH_DEVIATION**-2]),
        )
        prior[:3, :3] = np.linalg.inv(covariance)
        noise, wide = 0.02 + 0.01 * cloud.ranges, tolerance(cloud.ranges)
        weight = min(_INDEPENDENT_POINTS / len(noise), 1.0) / noise**2
        change, slopes, back = np.zeros(6), np.ones((6, len(noise))), _STEP_BACK * cloud.ways
        for iteration in range(_ITERATIONS):
            turned = np.exp(1j * (pose.yaw + change[2] + change[3] + change[4] * cloud.ages_s))
            arms = cloud.points * turned
            points = pose.at + complex(change[0], change[1]) + arms
            cells, centres = self._cells(points - back * turned)
            normals = self._normals[cells]
            errors = self._apart[cells] + ((points - centres) * normals.conj()).real + (_DEPTH + change[5])
            slopes[0], slopes[1], slopes[2] = normals.real, normals.imag, (normals * arms.conj()).imag
            slopes[3], slopes[4] = slopes[2], slopes[2] * cloud.ages_s
            misses = errors / (wide * (1.5 if iteration == 0 else 0.7))
            damping = 1.0 + misses * misses
            weighted = slopes * (weight * self._trust[cells] / (damping * damping * damping))
            uncertainty = np.linalg.inv(prior + weighted @ slopes.T)
            step = uncertainty @ (weighted @ errors + prior @ change)
            change -= step
            if iteration and abs(step[:3]).max() < _SETTLED:
                break
        x, y, yaw, *twist = change.tolist()
        found = Planar(pose.at + complex(x, y), math.remainder(pose.yaw + yaw, math.tau))
        fits = abs(errors) < wide
        fit, support = np.count_nonzero(fits) / len(fits), float(fits * self._trust[cells] @ cloud.lengths())
        return Match(found, uncertainty[:3, :3], fit, support, (twist[0], twist[1]))

    def search(self, cloud: Cloud, pose: Planar, metres: float, radians: float) -> Planar:
        """The pose on a coarse grid about this one at which most points are near walls. Ties go to it."""
        cloud, stride = cloud.thinned(_SEARCH_POINTS), round(_SEARCH_STEP / self._side)
        most = min(math.ceil(metres / self._side / stride), self._border // stride)
        rows, columns = (stride * np.mgrid[-most : most + 1, -most : most + 1]).reshape(2, -1)
        shifts, turns = self._side * (columns + 1j * rows), math.ceil(radians / _SEARCH_TURN)
        best = -math.inf, pose
        for turn in _SEARCH_TURN * np.arange(-turns, turns + 1):
            cells = self._cells(Planar(pose.at, pose.yaw + turn).carry(cloud.points))[0]
            cells = (cells + (rows * self._shape[1] + columns)[:, None]).clip(0, len(self._apart) - 1)
            near = np.maximum(1.0 - (self._apart[cells] / (1.5 * _SEARCH_STEP)) ** 2, 0.0)
            scores = near * self._trust[cells] @ cloud.lengths() - 0.02 * (abs(shifts) + abs(turn))
            if scores.max() > best[0]:
                best = (
                    scores.max(),
                    Planar(pose.at + complex(shifts[scores.argmax()]), float(pose.yaw + turn)),
                )
        return best[1]

    def pierced(self, cloud: Cloud, pose: Planar) -> float:
        """The share of beams that pass through the building's walls, which no change in the room explains."""
        cloud = cloud.thinned(_SEARCH_POINTS)
        back = np.arange(0.3, REACH, self._side)[:, None]
        along = pose.carry(cloud.points - np.minimum(back, cloud.ranges) * cloud.ways)
        cells = self._cells(along)[0]
        return float(((self._apart[cells] < 0.0) & (self._trust[cells] == 1.0)).any(0).mean())

    def _cells(self, points: Array) -> tuple[Array, Array]:
        """Each point's index in the flat grids, and that cell's centre."""
        places = (points - self._corner) / self._side
        columns = np.minimum(np.maximum(places.real.astype(np.intp), 0), self._shape[1] - 1)
        rows = np.minimum(np.maximum(places.imag.astype(np.intp), 0), self._shape[0] - 1)
        return rows * self._shape[1] + columns, self._corner + self._side * (
            columns + 1j * rows + (0.5 + 0.5j)
        )
