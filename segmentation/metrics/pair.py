"""Two masks on one grid, with the intermediate results that several metrics share."""

import math
from functools import cached_property

import numpy as np

from segmentation.box_mask import BoxMask, overlap, relative
from segmentation.metrics.boxes import Mask, enclosing
from segmentation.metrics.lesions import Lesions, match_lesions
from segmentation.metrics.nearest import Floats
from segmentation.metrics.overlap import Confusion
from segmentation.metrics.runs import runs_of
from segmentation.metrics.surfaces import (
    Surface,
    SurfaceDistances,
    TooIntricate,
    directed,
    element_areas,
    element_lengths,
    surface_of,
)
from segmentation.volume import Grid


class Pair:
    """Arrays, points and `grid` have their axes reversed, so that the last is the fastest."""

    def __init__(self, reference: BoxMask, prediction: BoxMask, tolerance_mm: float) -> None:
        self.masks = (reference, prediction)
        self.grid = Grid(reference.grid.shape[::-1], reference.affine[:, [2, 1, 0, 3]])
        self.axial = 2 - reference.grid.axial
        self.picture = reference.grid.scan.picture
        self.tolerance_mm = tolerance_mm

    @cached_property
    def cropped(self) -> tuple[Mask, Mask]:
        box = enclosing(mask.box for mask in self.masks)
        return self.masks[0].within(box).T, self.masks[1].within(box).T

    @cached_property
    def basis(self) -> Floats:
        """A voxel's edges as columns: the spacings alone, unless the grid is really sheared."""
        spacing = self.grid.spacing_mm
        if self.picture:  # so thick that no search leaves its plane
            return np.diag([10 * spacing[1:].max(), *spacing[1:]])
        edges = self.grid.affine[:3, :3]
        cosines = (edges.T @ edges) / np.outer(spacing, spacing) - np.eye(3)
        return edges if np.abs(cosines).max() > 1e-4 else np.diag(spacing)

    @cached_property
    def confusion(self) -> Confusion:
        shared = overlap(*(mask.box for mask in self.masks))
        first, second = (mask.inside[relative(shared, mask.box)] for mask in self.masks)
        tp = int(np.count_nonzero(first & second))
        fn, fp = (mask.count - tp for mask in self.masks)
        return Confusion(tp, fp, fn, math.prod(self.grid.shape) - tp - fp - fn)

    @cached_property
    def _surfaces(self) -> list[Surface | None]:
        _, down, across = self.grid.spacing_mm
        areas = element_lengths(across, down) if self.picture else element_areas(self.basis)
        return [surface_of(mask.inside.T, mask.start[::-1], areas) for mask in self.masks]

    @property
    def surfaces(self) -> list[Surface]:
        found = [surface for surface in self._surfaces if surface]
        if len(found) < len(self.masks):
            raise TooIntricate
        return found

    def _require_measurable(self) -> None:
        if not all(self._surfaces):
            raise TooIntricate

    @property
    def measurable(self) -> tuple[Mask, Mask]:
        """The cropped masks, for measures whose cost grows with their surfaces."""
        self._require_measurable()
        return self.cropped

    @cached_property
    def distances(self) -> SurfaceDistances:
        """From the reference to the prediction, and back."""
        first, second = self.surfaces
        return directed(first, second, self.basis), directed(second, first, self.basis)

    @cached_property
    def lesions(self) -> Lesions:
        self._require_measurable()
        return match_lesions(*map(runs_of, self.masks))


def middle_slice_mm2(mask: BoxMask) -> float:
    """The area on the middle axial slice; of two middle slices, the upper."""
    grid, axial = mask.grid, mask.grid.axial
    slices = range(grid.shape[axial])[:: 1 if grid.affine[2, axial] > 0 else -1]
    middle = slices[len(slices) // 2]
    plane = mask.within((*mask.box[:axial], slice(middle, middle + 1), *mask.box[axial + 1 :]))
    return int(np.count_nonzero(plane)) * float(np.delete(grid.spacing_mm, axial).prod())
