"""Whether an image is like those that a model learnt from. No network has a say in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.models.plan import Plan

MOST_CASES = 1000
LEAST_CASES = 3
CELLS = 6  # along each axis of a layout
USUAL_SHARE = 0.99  # of training cases, which leaves room for an odd one among them
MARGIN = 1.25  # beyond those, and more where they are few
SIZE_RATIO = 2.5
LEAST_SPREAD = 0.05  # of a standardised intensity, so that few cases set no narrow limit
_SHARES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_AXES = ("head to foot", "front to back", "left to right")
_SAMPLED_SIDE = 64

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Familiar:
    """Means and limits over the training cases. Axes are (z, y, x)."""

    shortest: list[int]
    longest: list[int]
    # For each sequence: the mean profile, what whitens a difference from it, and the limit.
    profiles: list[list[float]]
    whitening: list[list[list[float]]]
    farthest: list[float]
    layout: list[Any]  # (sequence, z, y, x), or empty if the images share none
    least_likeness: float
    most_mirrored: list[float]
    copies: bool  # whether a case gave one image as two sequences

    def objection(self, array: NDArray[Any], sequences: Sequence[str]) -> str:
        """How a prepared image differs from the training images; empty if it does not."""
        shape = np.array(array.shape[1:])
        if (shape > SIZE_RATIO * np.array(self.longest)).any():
            return "the image is far larger than the training images"
        if (shape < np.array(self.shortest) / SIZE_RATIO).any():
            return "the image is far smaller than the training images"
        if not self.copies and _has_copies(_layout(array)):
            return "two sequences are the same image"
        known = zip(sequences, array, self.profiles, self.whitening, self.farthest, strict=False)
        for name, image, mean, whitening, farthest in known:
            if np.linalg.norm((_profile(image) - mean) @ whitening) > farthest:
                return f"the intensities of {name} are unlike those in training"
        if self.layout:
            likeness, *mirrored = _likeness(_layout(array), np.array(self.layout))
            excess = np.subtract(mirrored, self.most_mirrored)
            if excess.max() > 0:
                return f"the image seems to be flipped {_AXES[excess.argmax()]}"
            if likeness < self.least_likeness:
                return "the anatomy is not laid out as in the training images"
        return ""


def learn_familiar(arrays: Iterable[NDArray[Any]], plan: Plan) -> Familiar | None:
    """From prepared images. Each is measured against the others, as a new one will be."""
    seen = [
        (array.shape[1:], [_profile(image) for image in array], _layout(array))
        for array in islice(arrays, MOST_CASES)
    ]
    if len(seen) < LEAST_CASES:
        return None
    shapes, profiles, layouts = (np.array(part) for part in zip(*seen, strict=True))
    margin = MARGIN + 2 / len(seen)
    means, whitening, farthest = [], [], []
    for own in profiles.transpose(1, 0, 2):
        means.append(own.mean(axis=0).tolist())
        whitening.append(_whitening(own).tolist())
        others = (np.delete(own, n, axis=0) for n in range(len(own)))
        apart = [
            np.linalg.norm((one - rest.mean(axis=0)) @ _whitening(rest))
            for one, rest in zip(own, others, strict=True)
        ]
        farthest.append(margin * max(float(np.quantile(apart, USUAL_SHARE)), 3))
    total = layouts.sum(axis=0)
    likeness = np.array([_likeness(layout, total - layout) for layout in layouts])
    least = float(np.quantile(likeness[:, 0], 1 - USUAL_SHARE))
    most_mirrored = np.quantile(likeness[:, 1:], USUAL_SHARE, axis=0).clip(0) * margin + 0.03
    return Familiar(
        shortest=shapes.min(axis=0).tolist(),
        longest=shapes.max(axis=0).tolist(),
        profiles=means,
        whitening=whitening,
        farthest=farthest,
        # A lesion may lie anywhere in its crop, and any way round.
        layout=[] if plan.lesion_crops else (total / len(seen)).round(4).tolist(),
        least_likeness=min(1 - margin * (1 - least), least / 2),
        most_mirrored=most_mirrored.tolist(),
        copies=any(map(_has_copies, layouts)),
    )


def _sampled(image: NDArray[Any]) -> NDArray[Any]:
    return image[tuple(slice(None, None, size // _SAMPLED_SIDE or 1) for size in image.shape)]


def _profile(image: NDArray[Any]) -> Floats:
    """Quantiles of the values that are not the background's zero."""
    values = _sampled(image)
    return np.asarray(np.quantile(values[values != 0] if values.any() else values, _SHARES))


def _whitening(profiles: Floats) -> Floats:
    covariance = np.cov(profiles.T)
    # A few cases say little about the directions in which profiles vary.
    covariance += (LEAST_SPREAD**2 + covariance.trace() / len(profiles)) * np.eye(len(covariance))
    return np.asarray(np.linalg.cholesky(np.linalg.inv(covariance)), np.float64)


def _layout(array: NDArray[Any]) -> Floats:
    """Each sequence's mean in each of a few large cells."""
    layout = np.array([_sampled(image) for image in array], np.float64)
    for axis in (1, 2, 3):
        starts = np.arange(CELLS) * layout.shape[axis] // CELLS
        counts = np.diff(starts, append=layout.shape[axis]).clip(1)
        layout = np.add.reduceat(layout, starts, axis) / counts.reshape(-1, *[1] * (3 - axis))
    return layout


def _has_copies(layout: Floats) -> bool:
    return any(np.allclose(one, other, atol=1e-3) for one, other in combinations(layout, 2))


def _likeness(layout: Floats, usual: Floats) -> list[float]:
    """Its correlation with the usual layout, and what it gains by a flip of each axis."""
    own, usual = (one - one.mean() for one in (layout, usual))
    scale = float(np.linalg.norm(own) * np.linalg.norm(usual)) or 1.0
    straight, *flipped = (float((np.flip(own, a) * usual).sum()) / scale for a in ((), 1, 2, 3))
    return [straight, *(value - straight for value in flipped)]
