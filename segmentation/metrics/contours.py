"""Added path length: the outline that one must draw, slice by slice, to correct a prediction."""

import math

import numpy as np

from segmentation.metrics.boxes import Mask
from segmentation.metrics.nearest import Floats, Points, nearest_mm, points_at
from segmentation.metrics.surfaces import TOLERANCE_SLACK

_PART_VOXELS = 2**21  # slices do not depend on each other, so a few at a time bound the memory


def added_path_length_mm(
    reference: Mask, prediction: Mask, spacing_mm: Floats, axial: int, tolerance_mm: float
) -> float:
    """The length of the reference's pixel edges with no predicted edge near them on their slice."""
    parts = min(reference.shape[axial], math.ceil(reference.size / _PART_VOXELS)) or 1
    pairs = zip(*(np.array_split(m, parts, axial) for m in (reference, prediction)), strict=True)
    return sum(_added_mm(a, b, spacing_mm, axial, tolerance_mm) for a, b in pairs)


def _added_mm(
    reference: Mask, prediction: Mask, spacing_mm: Floats, axial: int, tolerance_mm: float
) -> float:
    # Midpoints of edges lie on a lattice of half pixels. Other slices are put out of reach.
    steps_mm = spacing_mm / 2
    steps_mm[axial] = 2 * tolerance_mm + spacing_mm.max()
    wanted, lengths = _edges(reference, spacing_mm, axial)
    drawn, _ = _edges(prediction, spacing_mm, axial)
    limit_mm = tolerance_mm * TOLERANCE_SLACK
    return float(lengths[nearest_mm(wanted, drawn, np.diag(steps_mm), limit_mm) > limit_mm].sum())


def _edges(mask: Mask, spacing_mm: Floats, axial: int) -> tuple[Points, Floats]:
    """The midpoints and lengths of the edges between inside and outside, within slices."""
    padded = np.zeros([side + 2 for side in mask.shape], bool)
    padded[1:-1, 1:-1, 1:-1] = mask
    flat = padded.ravel()
    midpoints, lengths = [], []
    first, second = (axis for axis in range(3) if axis != axial)
    for across, along in ((first, second), (second, first)):
        step = math.prod(padded.shape[across + 1 :])
        points = points_at(np.flatnonzero(flat[:-step] != flat[step:]), padded.shape)
        points[[across, along]] *= 2
        points[across] += 1
        midpoints.append(points)
        lengths.append(np.full(points.shape[1], spacing_mm[along]))
    return np.hstack(midpoints), np.hstack(lengths)
