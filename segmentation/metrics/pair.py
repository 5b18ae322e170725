"""Two masks on one grid, with the intermediate results that several metrics share."""

from functools import cached_property

import numpy as np

from segmentation.metrics.boxes import Mask, bounding_box, enclosing, memory_order
from segmentation.metrics.lesions import Lesions, match_lesions
from segmentation.metrics.nearest import Floats
from segmentation.metrics.overlap import Confusion
from segmentation.metrics.surfaces import (
    Surface,
    SurfaceDistances,
    TooIntricate,
    directed,
    element_areas,
    surface_of,
)
from segmentation.volume import Grid


class Pair:
    """Axes are put in the reference's memory order; no metric depends on their order."""

    def __init__(self, reference: Mask, prediction: Mask, grid: Grid, tolerance_mm: float) -> None:
        order = memory_order(reference)
        self.masks = (reference.transpose(order), prediction.transpose(order))
        self.boxes = [bounding_box(mask) for mask in self.masks]
        self.grid = Grid(self.masks[0].shape, grid.affine[:, [*order, 3]])
        self.tolerance_mm = tolerance_mm

    @cached_property
    def cropped(self) -> tuple[Mask, Mask]:
        box = enclosing(self.boxes)
        return np.ascontiguousarray(self.masks[0][box]), np.ascontiguousarray(self.masks[1][box])

    @cached_property
    def basis(self) -> Floats:
        """A voxel's edges as columns: the spacings alone, unless the grid is really sheared."""
        spacing = self.grid.spacing_mm
        edges = self.grid.affine[:3, :3]
        cosines = (edges.T @ edges) / np.outer(spacing, spacing) - np.eye(3)
        return edges if np.abs(cosines).max() > 1e-4 else np.diag(spacing)

    @cached_property
    def axial(self) -> int:
        """The axis that runs most nearly from foot to head."""
        return int(np.abs(self.grid.affine[2, :3] / self.grid.spacing_mm).argmax())

    @cached_property
    def confusion(self) -> Confusion:
        (reference, prediction), (reference_box, prediction_box) = self.masks, self.boxes
        tp = int(np.count_nonzero(reference[reference_box] & prediction[reference_box]))
        fn = int(np.count_nonzero(reference[reference_box])) - tp
        fp = int(np.count_nonzero(prediction[prediction_box])) - tp
        return Confusion(tp, fp, fn, reference.size - tp - fp - fn)

    @cached_property
    def _surfaces(self) -> list[Surface | None]:
        areas = element_areas(self.basis)
        return [surface_of(*boxed, areas) for boxed in zip(self.masks, self.boxes, strict=True)]

    @property
    def surfaces(self) -> list[Surface]:
        found = [surface for surface in self._surfaces if surface]
        if len(found) < len(self.masks):
            raise TooIntricate
        return found

    @property
    def measurable(self) -> tuple[Mask, Mask]:
        """The cropped masks, for measures whose cost grows with their surfaces."""
        if not all(self._surfaces):
            raise TooIntricate
        return self.cropped

    @cached_property
    def distances(self) -> SurfaceDistances:
        """From the reference to the prediction, and back."""
        first, second = self.surfaces
        return directed(first, second, self.basis), directed(second, first, self.basis)

    @cached_property
    def lesions(self) -> Lesions:
        return match_lesions(*self.measurable)

    def middle_slice_mm2(self, mask: Mask) -> float:
        """The area on the middle axial slice; of two middle slices, the upper."""
        upwards = 1 if self.grid.affine[2, self.axial] > 0 else -1
        slices = np.moveaxis(mask, self.axial, 0)[::upwards]
        pixel_mm2 = float(np.delete(self.grid.spacing_mm, self.axial).prod())
        return int(np.count_nonzero(slices[len(slices) // 2])) * pixel_mm2
