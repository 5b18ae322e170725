"""Distances between two masks as clouds of voxels, where the surface metrics use their skins."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from segmentation.box_mask import BoxMask
from segmentation.metrics.boxes import Mask
from segmentation.metrics.nearest import Floats, Points, length_mm, nearest_mm, points_at

_SLAB_POINTS = 2**21
_DENSE_SHARE = 0.15  # past this, a distance transform of the whole box is the faster way


def average_distance_mm(reference: Mask, prediction: Mask, basis: Floats) -> float:
    """The mean of two directed means, each over all voxels of one mask, to the other mask."""
    if reference.any() != prediction.any():
        return math.inf
    if not reference.any():
        raise ZeroDivisionError("there is no voxel")
    there, back = _mean_mm(reference, prediction, basis), _mean_mm(prediction, reference, basis)
    return (there + back) / 2


def _mean_mm(source: Mask, target: Mask, basis: Floats) -> float:
    outside = source > target
    count = np.count_nonzero(outside)
    if not count:
        return 0.0
    dense = count > _DENSE_SHARE * outside.size
    sheared = np.count_nonzero(basis) > np.count_nonzero(basis.diagonal())
    measure = _by_transform(target, basis) if dense and not sheared else _by_search(target, basis)
    # In slabs, since a gross failure can fill the image and a point takes many bytes.
    slab = _SLAB_POINTS // math.prod(source.shape[1:]) if count > _SLAB_POINTS else len(source)
    total, step = 0.0, max(1, slab)
    for start in range(0, len(source), step):
        points = _points(outside[start : start + step])
        points[0] += start
        total += float(measure(points).sum())
    return total / int(np.count_nonzero(source))


def _by_search(target: Mask, basis: Floats) -> Callable[[Points], Floats]:
    return partial(nearest_mm, targets=_points(_rim(target)), basis=basis)


def _by_transform(target: Mask, basis: Floats) -> Callable[[Points], Floats]:
    from scipy.ndimage import distance_transform_edt  # slow to import

    spacing_mm = np.abs(basis.diagonal()).tolist()
    nearest = distance_transform_edt(
        ~target, sampling=spacing_mm, return_distances=False, return_indices=True
    )
    return lambda points: length_mm(points - nearest[:, *points], basis)


def mahalanobis_distance(reference: BoxMask, prediction: BoxMask) -> float:
    """Between the centroids, under pooled covariance. Flat masks are measured in their plane."""
    if reference.is_empty != prediction.is_empty:
        return math.inf
    (n, mean, spread), (m, other_mean, other_spread) = _moments(reference), _moments(prediction)
    pooled = (n * spread + m * other_spread) / (n + m)
    gap = mean - other_mean
    scaled = np.linalg.pinv(pooled, 1e-12, hermitian=True) @ gap
    if not np.allclose(pooled @ scaled, gap, atol=1e-6):
        return math.inf  # they lie apart in a direction in which neither has any spread
    return math.sqrt(max(0.0, float(gap @ scaled)))


def _moments(mask: BoxMask) -> tuple[int, Floats, Floats]:
    """The count, centroid and sample covariance, from the mask's three projections."""
    count = mask.count
    shadows = {(1, 2): mask.shadow(0), (0, 2): mask.shadow(1), (0, 1): mask.shadow(2)}
    profiles = [shadows[0, 1].sum(axis=1), shadows[0, 1].sum(axis=0), shadows[0, 2].sum(axis=0)]
    places = [np.arange(side.start, side.stop) for side in mask.box]
    mean = np.array([int(p @ place) / count for p, place in zip(profiles, places, strict=True)])
    offsets = [place - at for place, at in zip(places, mean, strict=True)]
    products = np.diag([p @ offset**2 for p, offset in zip(profiles, offsets, strict=True)])
    for (i, j), shadow in shadows.items():
        products[i, j] = products[j, i] = offsets[i] @ shadow @ offsets[j]
    return count, mean, products / max(count - 1, 1)


def _points(mask: Mask) -> Points:
    return points_at(np.flatnonzero(mask), mask.shape)


def _rim(mask: Mask) -> Mask:
    """The voxels that have a face on the outside: only these can be nearest to a point there."""
    core = mask.copy()
    flat, middle = mask.ravel(), core.ravel()
    for step in core.strides:
        middle[step:] &= flat[:-step]
        middle[:-step] &= flat[step:]
    core[[0, -1]] = core[:, [0, -1]] = core[:, :, [0, -1]] = False
    return np.greater(mask, core, out=core)
