"""One consensus mask from several, by STAPLE or by majority."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from segmentation.box_mask import BoxMask, relative
from segmentation.errors import SegmentationError
from segmentation.metrics.boxes import Box, Mask, enclosing
from segmentation.volume import Grid

Method = Callable[[Sequence[BoxMask]], BoxMask]  # of masks on one grid

_CONVERGED = 1e-7  # the largest change in a sensitivity or specificity, as in ITK
_MOST_ITERATIONS = 100_000


def majority(masks: Sequence[Mask]) -> Mask:
    """The voxels in more than half of the arrays. A tie is background."""
    return _of_arrays(_majority, masks)


def staple(masks: Sequence[Mask]) -> Mask:
    """The voxels with a STAPLE probability (Warfield et al. 2004) of 0.5 or more.

    The prior is the mean vote over the whole image, as in ITK, so cropping changes the result.
    """
    return _of_arrays(_staple, masks)


def _of_arrays(method: Method, masks: Sequence[Mask]) -> Mask:
    shapes = {mask.shape for mask in masks}
    if len(shapes) != 1:
        raise SegmentationError(f"A consensus needs masks of one shape, but got {sorted(shapes)}.")
    grid = Grid(masks[0].shape, np.eye(4))
    fused = method([BoxMask.of(mask, grid) for mask in masks])
    array = np.zeros_like(masks[0])
    array[fused.box] = fused.inside
    return array


def _majority(masks: Sequence[BoxMask]) -> BoxMask:
    box, votes = _count_votes(masks)
    return BoxMask.of(votes > len(masks) // 2, masks[0].grid, [side.start for side in box])


def _staple(masks: Sequence[BoxMask]) -> BoxMask:
    """Voxels with the same votes have the same probability, so each pattern is worked out once."""
    box, votes = _count_votes(masks)
    grid, start = masks[0].grid, [side.start for side in box]
    fused = votes == len(masks)
    disputed = np.flatnonzero(((votes > 0) & ~fused).T)
    if not disputed.size:
        return BoxMask.of(fused, grid, start)
    said = np.array([mask.within(box).T.take(disputed) for mask in masks])
    patterns, pattern_of, counts = _distinct(said)
    agreed = np.count_nonzero(fused)
    probability = _probability(
        np.column_stack([patterns, np.ones(len(masks), bool), np.zeros(len(masks), bool)]),
        np.append(counts, [agreed, math.prod(grid.shape) - agreed - pattern_of.size]),
    )
    # Two nested masks give exactly one half, which rounding must not decide.
    *split, all_in, all_out = probability >= 0.5 - 1e-9
    if all_out or not all_in:  # masks that contradict each other can overrule even unanimity
        fused[...] = np.where(fused, all_in, all_out)
    fused.T.put(disputed, np.array(split)[pattern_of])
    if not all_out:
        return BoxMask.of(fused, grid, start)
    whole = np.ones(grid.shape, bool, order="F")
    whole[box] = fused
    return BoxMask.of(whole, grid)


METHODS: dict[str, Method] = {"staple": _staple, "majority": _majority}


def _count_votes(masks: Sequence[BoxMask]) -> tuple[Box, NDArray[np.unsignedinteger]]:
    box = enclosing(mask.box for mask in masks)
    shape = [side.stop - side.start for side in box]
    votes = np.zeros(shape, np.min_scalar_type(len(masks)), order="F")
    for mask in masks:
        votes[relative(mask.box, box)] += mask.inside
    return box, votes


def _distinct(votes: Mask) -> tuple[Mask, NDArray[np.intp], NDArray[np.intp]]:
    """The distinct columns, which of them each column is, and how often each occurs."""
    pattern_of = np.zeros(votes.shape[1], np.intp)
    # Sorting integers is far faster than sorting rows; renumbering keeps them within 64 bits.
    for start in range(0, len(votes), 30):
        for vote in votes[start : start + 30]:
            pattern_of = pattern_of * 2 + vote
        _, pattern_of, counts = np.unique(pattern_of, return_inverse=True, return_counts=True)
    example = np.empty(counts.size, np.intp)
    example[pattern_of] = np.arange(pattern_of.size)
    return votes[:, example], pattern_of, counts


def _probability(patterns: Mask, counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Expectation-maximisation over patterns (masks by patterns), weighted by voxel counts."""
    says = np.concatenate([patterns, ~patterns]).astype(np.float64)  # "in" rows, then "out" rows
    probability: NDArray[np.float64] = patterns.mean(axis=0)
    prior = np.average(probability, weights=counts)
    previous = np.full((2, len(says)), np.inf)
    for _ in range(_MOST_ITERATIONS):
        weights = np.array([probability, 1 - probability]) * counts
        # How often each mask says "in" and "out", where the truth is in and where it is out.
        rates = weights @ says.T / weights.sum(axis=1, keepdims=True)
        # In logarithms, since a product over many masks underflows.
        inside, outside = np.log(np.maximum(rates, 1e-300)) @ says
        odds = inside - outside + np.log(prior / (1 - prior))
        probability = np.exp(-np.logaddexp(0, -odds))
        if np.abs(rates - previous).max() <= _CONVERGED:
            break
        previous = rates
    return probability
