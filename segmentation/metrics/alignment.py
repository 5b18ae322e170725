"""Brings masks onto one grid without losing a voxel of any, and onto the reference's slices."""

from collections.abc import Sequence

import numpy as np

from segmentation.box_mask import AnyMask, BoxMask, boxed
from segmentation.geometry import (
    box_on_grid,
    cropped,
    grid_covering,
    require_overlap,
    same_grid,
    same_lattice,
)
from segmentation.volume import Grid


def on_one_grid(masks: Sequence[AnyMask], grid: Grid | None = None) -> list[BoxMask]:
    """On the grid, or else the first mask's, grown where a mask reaches past it."""
    boxes = [boxed(mask) for mask in masks]
    grid = grid or boxes[0].grid
    for mask in boxes:
        if same_grid(mask.grid, grid):
            continue
        require_overlap(mask.grid, grid)
        if same_lattice(mask.grid, grid):
            # Some tools crop a mask to its content. The larger frame is then the image, whose
            # background counts in specificity and in STAPLE's prior.
            grid = grid_covering(grid, mask.grid)
        elif not mask.is_empty:
            grid = grid_covering(grid, cropped(mask).grid)
    return [box_on_grid(mask, grid) for mask in boxes]


def on_reference_slices(mask: BoxMask, reference: BoxMask) -> BoxMask:
    """Without the axial slices on which the reference has no outline. The two share a grid.

    An empty reference leaves the mask whole: cutting all of it away would make the two agree.
    """
    if reference.is_empty or mask.is_empty:
        return mask
    axial = mask.grid.axial
    others = tuple(axis for axis in range(3) if axis != axial)
    outlined = np.zeros(mask.grid.shape[axial], bool)
    outlined[reference.box[axial]] = reference.inside.any(axis=others)
    kept = np.expand_dims(outlined[mask.box[axial]], others)
    return mask if kept.all() else BoxMask.of(mask.inside & kept, mask.grid, mask.start)
