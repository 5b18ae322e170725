"""Exact distances from each of one set of lattice points to the nearest of another.

Most points of two surfaces lie within a few voxels of each other, and are found by looking at their
neighbours in order of distance. The rest are split into ever smaller boxes, each of which keeps
only the targets that can be nearest to some point in it, until one matrix product settles the box.
A k-d tree would slow down as the surfaces part; this does not. Either way only finds the neighbour:
the distance comes from the integer offset, so it does not depend on the way.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.intp]  # shape (3, n)
Floats = NDArray[np.float64]

_REACH = 4  # voxels
_OFFSETS = np.mgrid[(slice(-_REACH, _REACH + 1),) * 3].reshape(3, -1)
_ROUNDS = (0, 1, 7, 27, 93, 257)  # neighbours looked at before each round; few points need many
_CHUNK = 1 << 16  # look-ups at a time, to stay in the cache
_BATCH = 1 << 21  # points at a time, since each takes some hundred bytes while it is looked for
_ALL_PAIRS = 120_000  # up to this many pairs, it is quickest to try them all


def points_at(flat: NDArray[np.intp], shape: Sequence[int]) -> Points:
    """np.unravel_index, several times as fast: division by one number is vectorised."""
    rows = flat // shape[2]
    planes = rows // shape[1]
    return np.array([planes, rows - planes * shape[1], flat - rows * shape[2]])


def nearest_mm(
    points: Points, targets: Points, basis: Floats, limit_mm: float = math.inf
) -> Floats:
    """Infinite if there is no target, and maybe if none is within the limit.

    The columns of `basis` are a voxel's edges in mm.
    """
    if points.shape[1] > _BATCH:
        batches = (points[:, at : at + _BATCH] for at in range(0, points.shape[1], _BATCH))
        return np.concatenate([nearest_mm(batch, targets, basis, limit_mm) for batch in batches])
    distances = np.full(points.shape[1], math.inf)
    if not points.size or not targets.size:
        return distances
    far = np.arange(points.shape[1])
    if points.shape[1] * targets.shape[1] > _ALL_PAIRS:
        far = _look_up(points, targets, basis, limit_mm, distances)
    if far.size:
        points = points[:, far]
        distances[far] = length_mm(points - _search(points, targets, basis), basis)
    return distances


def length_mm(offsets: Points, basis: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.square(basis @ offsets).sum(axis=0))
    return lengths


def _look_up(
    points: Points, targets: Points, basis: Floats, limit_mm: float, distances: Floats
) -> NDArray[np.intp]:
    """Fills in `distances` for points that have a target close by, and returns the others."""
    lengths = length_mm(_OFFSETS, basis)
    # Past this length, an offset beyond the reach could be the shorter one.
    sure = (_REACH + 1) / np.linalg.norm(np.linalg.inv(basis), axis=1).max()
    order = np.argsort(lengths)[: np.count_nonzero(lengths <= min(sure, limit_mm))]
    low, shape = _frame(points, targets, margin=np.abs(_OFFSETS[:, order]).max(axis=1))
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    occupied = np.zeros(shape.prod(), bool)
    occupied[_flat(targets - low, strides)] = True
    places = _flat(points - low, strides)
    waiting = np.arange(places.size)
    for start, stop in pairwise(_ROUNDS):
        chosen = order[start:stop]
        if not chosen.size or not waiting.size:
            break
        first = _first_hit(occupied, places[waiting], _flat(_OFFSETS[:, chosen], strides))
        distances[waiting] = np.append(lengths[chosen], math.inf)[first]
        waiting = waiting[first == chosen.size]
    settled = limit_mm < sure and order.size <= _ROUNDS[-1]
    return waiting[:0] if settled else waiting


def _first_hit(
    occupied: NDArray[np.bool_], places: NDArray[np.intp], steps: NDArray[np.intp]
) -> NDArray[np.uint8]:
    """For each place, the first step that lands on a target, or their count if none does."""
    countdown = np.arange(steps.size, 0, -1, dtype=np.uint8)[:, None]
    size = _CHUNK // steps.size
    best = [
        (occupied.take(steps[:, None] + places[at : at + size]).view(np.uint8) * countdown).max(0)
        for at in range(0, places.size, size)
    ]
    first: NDArray[np.uint8] = np.uint8(steps.size) - np.concatenate(best)
    return first


def _search(points: Points, targets: Points, basis: Floats) -> Points:
    """Each point's nearest target."""
    # The nearest target t to p has the largest p.t - |t|²/2: a product, given a fourth row.
    # A fifth row carries each column's number through the splits.
    lifted_points, lifted_targets = _lifted(points, basis), _lifted(targets, basis)
    lifted_targets[3] = np.einsum("ij,ij->j", lifted_targets[:3], lifted_targets[:3]) / -2
    found = np.empty(points.shape[1], np.intp)
    pending = [(lifted_points, lifted_targets)]
    while pending:
        group, candidates = pending.pop()
        if group.shape[1] > 1 and group.shape[1] * candidates.shape[1] > _ALL_PAIRS:
            low, high = group[:3].min(axis=1), group[:3].max(axis=1)
            centre, half = (low + high) / 2, (high - low) / 2
            candidates = _contenders(candidates, centre, half)
            if group.shape[1] * candidates.shape[1] > _ALL_PAIRS and half.any():
                axis = half.argmax()
                below = group[axis] < centre[axis]
                pending += [(group.compress(side, axis=1), candidates) for side in (below, ~below)]
                continue
        best = (group[:4].T @ candidates[:4]).argmax(axis=1)
        found[group[4].astype(np.intp)] = candidates[4, best]
    return targets[:, found]


def _lifted(points: Points, basis: Floats) -> Floats:
    lifted = np.ones((5, points.shape[1]))
    lifted[:3], lifted[4] = basis @ points, np.arange(points.shape[1])
    return lifted


def _contenders(candidates: Floats, centre: Floats, half: Floats) -> Floats:
    """Drops each candidate that the one nearest the box's centre beats everywhere in the box."""
    closeness = centre @ candidates[:3] + candidates[3]
    best = closeness.argmax()
    closeness += half @ np.abs(candidates[:3] - candidates[:3, best, None])
    return candidates.compress(closeness >= closeness[best], axis=1)


def _frame(points: Points, targets: Points, margin: Points) -> tuple[Points, NDArray[np.intp]]:
    """The first corner, as a column, and the shape of a box around both sets."""
    low = np.minimum(points.min(axis=1), targets.min(axis=1)) - margin
    high = np.maximum(points.max(axis=1), targets.max(axis=1)) + margin
    return low[:, None], high - low + 1


def _flat(points: Points, strides: NDArray[np.intp]) -> NDArray[np.intp]:
    flat: NDArray[np.intp] = points[0] * strides[0] + points[1] * strides[1] + points[2]
    return flat
