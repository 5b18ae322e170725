"""Where outlines lie in a stack: which slices hold one, and where a viewer opens."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segmentation.box_mask import BoxMask

# A plane is named by the display axis that it cuts across: columns, rows or slices.
PLANE_AXES = {"sagittal": 0, "coronal": 1, "axial": 2}

# For each display axis, the number of mask voxels in each slice across it.
Areas = Sequence[Sequence[int]]


def slice_areas(mask: BoxMask) -> list[list[int]]:
    areas = [np.zeros(size, np.int64) for size in mask.grid.shape]
    from_above = mask.shadow(2)
    areas[0][mask.box[0]], areas[1][mask.box[1]] = from_above.sum(axis=1), from_above.sum(axis=0)
    areas[2][mask.box[2]] = [np.count_nonzero(plane) for plane in mask.inside.T]
    return [counts.tolist() for counts in areas]


def outlined_slices(masks: Sequence[Areas], plane: str) -> list[int]:
    """The slices of this plane on which any of the masks has an outline."""
    return [int(index) for index in np.flatnonzero(_total(masks, PLANE_AXES[plane]))]


def opening_voxel(masks: Sequence[Areas]) -> list[int]:
    """In each plane the slice with the most outlined area, or the middle one if there is none.

    The masks' order plays no part, so a comparison opens alike whichever side each is on.
    """
    totals = [_total(masks, axis) for axis in range(3)]
    largest = [np.flatnonzero(total == total.max()) for total in totals]
    return [int(tied[len(tied) // 2]) for tied in largest]


def _total(masks: Sequence[Areas], axis: int) -> NDArray[np.int64]:
    return np.asarray(np.sum([areas[axis] for areas in masks], axis=0), dtype=np.int64)
