"""Surfaces as area-weighted elements, after Nikolov et al. (2018), and distances between them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segmentation.metrics.boxes import Mask
from segmentation.metrics.nearest import Floats, Points, nearest_mm, points_at

# A header holds spacings in single precision: 1 mm may read as 1.00000012, and is within 1 mm.
TOLERANCE_SLACK = 1 + 1e-6
# Two surfaces of this size can be compared within 4 GB of memory.
MAX_ELEMENTS = 8_000_000


class TooIntricate(Exception):
    """A surface has more elements than can be measured, as that of noise does."""


@dataclass(frozen=True)
class Surface:
    """One element at each voxel corner whose eight voxels are neither all in nor all out."""

    corners: Points
    areas_mm2: Floats


@dataclass(frozen=True)
class Directed:
    """Each element of one surface: its distance to the other surface, and its area."""

    distances_mm: Floats
    areas_mm2: Floats

    @property
    def area_mm2(self) -> float:
        return float(self.areas_mm2.sum())

    def area_within(self, tolerance_mm: float) -> float:
        return float(self.areas_mm2[self.distances_mm <= tolerance_mm * TOLERANCE_SLACK].sum())

    def share_within(self, tolerance_mm: float) -> float:
        return self.area_within(tolerance_mm) / self.area_mm2

    def percentile_mm(self, percentile: float) -> float:
        order = np.argsort(self.distances_mm)
        covered = np.cumsum(self.areas_mm2[order])
        # The margin keeps a share of exactly 95% from depending on the order of summation.
        rank = np.searchsorted(covered, covered[-1] * (percentile / 100 - 1e-11))
        return float(self.distances_mm[order[rank]])


SurfaceDistances = tuple[Directed, Directed]


def element_areas(basis: Floats) -> Floats:
    """The area in mm² of each of the 256 kinds of element, for voxels with these edge vectors."""
    kinds, normals = _normals()
    scaled = normals @ (np.linalg.inv(basis) * np.linalg.det(basis))
    return np.bincount(kinds, np.linalg.norm(scaled, axis=1)).astype(np.float64)


def element_lengths(across: float, down: float) -> Floats:
    """In a picture, the length of each of the 16 kinds of element: a marching square's line.

    A kind's bits are its pixels at the top left, top right, bottom left and bottom right.
    """
    lengths = np.full(16, math.hypot(across, down) / 2)  # one pixel's corner is cut off
    lengths[[0b0000, 0b1111]] = 0
    lengths[[0b0011, 0b1100]] = across
    lengths[[0b0101, 0b1010]] = down
    lengths[[0b0110, 0b1001]] *= 2
    return lengths


def surface_of(inside: Mask, start: Sequence[int], areas: Floats) -> Surface | None:
    """None past the limit. `inside` is a mask's box, which begins at `start`.

    With a picture's 16 `areas`, its plane has no top or bottom, and the surface is its boundary.
    """
    flat = int(len(areas) == 16)
    planes, rows, columns = inside.shape
    padded = np.zeros((planes + 2 - 2 * flat, rows + 2, columns + 2), np.uint8)
    padded[1 - flat : 1 - flat + planes, 1:-1, 1:-1] = inside
    # A shift of the flat array along each axis packs each corner's voxels into one byte.
    kinds: NDArray[np.uint8] = padded.ravel()
    steps = (padded.shape[1] * padded.shape[2], padded.shape[2], 1)
    for step, weight in zip(steps[flat:], (16, 4, 2)[flat:], strict=True):
        packed = kinds[:-step] * np.uint8(weight)
        packed += kinds[step:]
        kinds = packed
    mixed = kinds - np.uint8(1) < len(areas) - 2  # neither the first kind nor the last
    if np.count_nonzero(mixed) > MAX_ELEMENTS:
        return None
    (where,) = mixed.nonzero()
    corners = points_at(where, padded.shape)
    corners += [[at] for at in start]
    return Surface(corners, areas[kinds[where]])


def directed(source: Surface, target: Surface, basis: Floats) -> Directed:
    return Directed(nearest_mm(source.corners, target.corners, basis), source.areas_mm2)


def hausdorff_mm(distances: SurfaceDistances, percentile: float) -> float:
    """The larger of the two directed, area-weighted percentiles; infinite if one mask is empty."""
    if _one_is_empty(distances):
        return math.inf
    if percentile == 100:
        return max(float(side.distances_mm.max()) for side in distances)
    return max(side.percentile_mm(percentile) for side in distances)


def assd_mm(distances: SurfaceDistances) -> float:
    weighted = sum(float((side.distances_mm * side.areas_mm2).sum()) for side in distances)
    return weighted / sum(side.area_mm2 for side in distances)


def surface_dice(distances: SurfaceDistances, tolerance_mm: float) -> float:
    close = sum(side.area_within(tolerance_mm) for side in distances)
    return close / sum(side.area_mm2 for side in distances)


def boundary_f1(distances: SurfaceDistances, tolerance_mm: float) -> float:
    if _one_is_empty(distances):
        return 0.0
    recall, precision = (side.share_within(tolerance_mm) for side in distances)
    return 2 * precision * recall / (precision + recall) if recall else 0.0


def _one_is_empty(distances: SurfaceDistances) -> bool:
    empty = [not side.areas_mm2.size for side in distances]
    if all(empty):
        raise ZeroDivisionError("there is no surface")
    return any(empty)


@cache
def _normals() -> tuple[NDArray[np.intp], Floats]:
    """Every triangle of the marching-cubes table: its kind of element, and its area vector."""
    table = json.loads(Path(__file__).with_name("normals.json").read_bytes())["normals"]
    kinds = np.repeat(np.arange(256), [len(triangles) for triangles in table])
    return kinds, np.array([normal for triangles in table for normal in triangles]) / 8
