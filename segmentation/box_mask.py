"""A mask is its bounding box and the box's place on a grid: an organ fills little of a scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.metrics.boxes import EMPTY, Box, Mask, bounding_box
from segmentation.volume import Grid, Volume


@dataclass(frozen=True, eq=False)
class BoxMask:
    """`inside` holds the voxels of `box`, the tightest box on `grid`, with the first axis fastest.

    Make one with `BoxMask.of` or `boxed`, and never write to `inside`.
    """

    inside: Mask
    box: Box
    grid: Grid

    @classmethod
    def of(cls, array: NDArray[Any], grid: Grid, start: Sequence[int] = (0, 0, 0)) -> "BoxMask":
        """What is not 0 in an array whose first voxel is the grid's voxel `start`."""
        box = bounding_box(array)
        if box == EMPTY:
            return cls.empty(grid)
        placed = (
            slice(int(at) + side.start, int(at) + side.stop)
            for at, side in zip(start, box, strict=True)
        )
        # A view would keep the whole array alive.
        inside = array[box].astype(bool, order="F", copy=array[box].shape != array.shape)
        return cls(inside, tuple(placed), grid)

    @classmethod
    def empty(cls, grid: Grid) -> "BoxMask":
        return cls(np.zeros((0, 0, 0), bool), EMPTY, grid)

    @property
    def is_empty(self) -> bool:
        return self.box == EMPTY

    @property
    def start(self) -> tuple[int, ...]:
        return tuple(side.start for side in self.box)

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.inside))

    @property
    def affine(self) -> NDArray[np.float64]:
        return self.grid.affine

    @property
    def array(self) -> Mask:
        """The voxels of the whole grid, made anew each time."""
        return self.within(tuple(slice(0, size) for size in self.grid.shape))

    def volume(self) -> Volume:
        return Volume(self.array, self.affine, self.grid.scan.of_mask)

    def plane(self, k: int) -> Mask:
        """The whole of the grid's slice k, across its third axis."""
        columns, rows, _ = self.grid.shape
        return self.within((slice(0, columns), slice(0, rows), slice(k, k + 1)))[:, :, 0]

    def shadow(self, axis: int) -> NDArray[np.int64]:
        """The number of voxels on each of the box's lines along this axis."""
        narrow = np.min_scalar_type(self.inside.shape[axis])  # such sums are the quick ones
        return np.asarray(self.inside.view(np.uint8).sum(axis, narrow), np.int64)

    def within(self, box: Box) -> Mask:
        """A new array of the voxels in any box of the grid."""
        shape = [side.stop - side.start for side in box]
        voxels = np.zeros(shape, bool, order="F")  # takes memory only where it is written
        shared = overlap(self.box, box)
        if shared != EMPTY:
            voxels[relative(shared, box)] = self.inside[relative(shared, self.box)]
        return voxels


AnyMask = BoxMask | Volume


def boxed(mask: AnyMask) -> BoxMask:
    return mask if isinstance(mask, BoxMask) else BoxMask.of(mask.array, mask.grid)


def overlap(a: Box, b: Box) -> Box:
    sides = [slice(max(x.start, y.start), min(x.stop, y.stop)) for x, y in zip(a, b, strict=True)]
    return tuple(sides) if all(side.start < side.stop for side in sides) else EMPTY


def relative(inner: Box, outer: Box) -> Box:
    """Where `inner` lies in an array that holds `outer`."""
    if inner == EMPTY:
        return EMPTY
    pairs = zip(inner, outer, strict=True)
    return tuple(slice(x.start - y.start, x.stop - y.start) for x, y in pairs)
