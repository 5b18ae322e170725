"""How far a segmentation can be trusted, from the samples of a model. Needs no torch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from segmentation.metrics.boxes import Mask, bounding_box

Map = NDArray[np.float32]
_CHUNK = 2**16  # voxels; temporaries of this size stay in the processor's cache
_NEAR_CERTAIN = 1e-7
GROUP_VOXELS = 2**28  # of all the structures that are tallied at once: 16 bytes each

T = TypeVar("T")


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    better: Literal["higher", "lower"] | None


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("u_labelled", "Mean uncertainty in the mask", "lower"),
        Measure("entropy_labelled", "Mean binary entropy in the mask", "lower"),
        Measure("volume_dispersion", "Variance of sample volumes over their mean", "lower"),
        Measure("volume_cv", "Variation of sample volumes", "lower"),
        Measure("pairwise_dice", "Dice between samples", "higher"),
        Measure("expected_dice", "Dice expected from the probabilities", "higher"),
        Measure("mean_probability", "Mean probability in the mask", "higher"),
        Measure("rim_share", "Share of the mask on its outline", "lower"),
        Measure("rim_contrast", "Contrast across the outline", "higher"),
        Measure("intensity_dice", "Dice with what looks alike nearby", "higher"),
        Measure("heterogeneity", "Variation of intensity in the mask", "lower"),
        Measure("predicted_dice", "Predicted Dice", "higher"),
        Measure("unfamiliar", "Image unlike the training images", "lower"),
        Measure("flagged", "Flagged for review", "lower"),
    )
}
# These need a reference.
ERROR_REGIONS = {
    "u_true_positive": "True positives",
    "u_false_positive": "False positives",
    "u_false_negative": "False negatives",
}


def groups(structures: Sequence[T], shape: Sequence[int]) -> list[Sequence[T]]:
    """Many structures of a large volume do not fit in memory together. Each group takes a pass."""
    count = max(GROUP_VOXELS // math.prod(shape), 1)
    return [structures[first : first + count] for first in range(0, len(structures), count)]


class Tally:
    """Running sums over samples, so that memory grows by only one bit a voxel for each."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._sums = np.zeros((3, int(np.prod(shape))), np.float32)
        self._bits: list[NDArray[np.uint8]] = []

    def add(self, probability: Map) -> None:
        flat = probability.reshape(-1)
        self._bits.append(np.packbits(flat >= 0.5))
        for start in range(0, flat.size, _CHUNK):
            p, sums = flat[start : start + _CHUNK], self._sums[:, start : start + _CHUNK]
            sums[0] += p
            _add_entropies(sums[1:], p)

    def masks(self) -> Iterator[Mask]:
        size = self._sums.shape[1]
        return (np.unpackbits(b, count=size).view(bool).reshape(self.shape) for b in self._bits)

    def finish(self) -> tuple[Map, Map, Map]:
        """The mean probability, the paper's uncertainty and the full binary entropy. Call once.

        Uncertainty is `1 - |1 - 2p|` for one sample, and `-mean(p log p)` for several. That is
        0 throughout for masks, so then `p` is the share of the masks that hold the voxel.
        """
        self._sums /= len(self._bits)
        if not self._sums[1:].any():
            _add_entropies(self._sums[1:], self._sums[0])
        mean, uncertainty, entropy = self._sums.reshape(3, *self.shape)
        entropy += uncertainty
        if len(self._bits) == 1:
            np.minimum(mean, 1 - mean, out=uncertainty)
            uncertainty *= 2
        return mean, uncertainty, entropy

    def spread(self) -> dict[str, float | None]:
        """How much the thresholded samples differ; undefined for one sample."""
        if len(self._bits) < 2:
            return dict.fromkeys(("volume_dispersion", "volume_cv", "pairwise_dice"))
        occupied = np.flatnonzero(np.bitwise_or.reduce(self._bits))
        bits = [sample[occupied] for sample in self._bits]
        volumes = np.array([np.bitwise_count(sample).sum() for sample in bits], float)
        dices = [
            2 * np.bitwise_count(bits[a] & bits[b]).sum() / total
            if (total := volumes[a] + volumes[b])
            else 1.0
            for a, b in combinations(range(len(bits)), 2)
        ]
        return {
            "volume_dispersion": float(volumes.var() / (volumes.mean() + 1)),
            "volume_cv": float(volumes.std() / (volumes.mean() + 1)),
            "pairwise_dice": float(np.mean(dices)),
        }


def _add_entropies(totals: Map, p: Map) -> None:
    for total, share in zip(totals, (p, 1 - p), strict=True):
        total -= share * np.log(np.maximum(share, _NEAR_CERTAIN))


def mean_over(values: Map, region: Mask) -> float | None:
    box = bounding_box(region)
    inside = values[box][region[box]]
    return float(inside.mean(dtype=np.float64)) if inside.size else None


def expected_dice(probability: Map, mask: Mask) -> float | None:
    """Dice against a reference that holds each voxel with its probability."""
    if (mean := mean_over(probability, mask)) is None:
        return None
    size = np.count_nonzero(mask)
    return float(2 * mean * size / (size + probability.sum(dtype=np.float64)))


def appearance(image: Map, mask: Mask) -> dict[str, float | None]:
    """Experts differ most over small, faint and patchy structures, however sure a network is.

    Arrays are (z, y, x).
    """
    from scipy.ndimage import binary_dilation, binary_erosion  # slow to load

    if not mask.any():
        return dict.fromkeys(("rim_share", "rim_contrast", "intensity_dice", "heterogeneity"))
    box = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in bounding_box(mask))
    image, mask = image[box], mask[box]
    in_plane = np.array([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], bool)
    wider = binary_dilation(mask, in_plane)
    widest = binary_dilation(wider, in_plane)
    rim, around = mask & ~binary_erosion(mask, in_plane), widest & ~wider
    if not around.any():  # the mask fills the image
        return {"rim_share": 0.0, "rim_contrast": 0.0, "intensity_dice": 0.0, "heterogeneity": 1.0}
    contrast = float(image[rim].mean() - image[wider & ~mask].mean())
    image = image if contrast >= 0 else -image
    background, core = np.percentile(image[around], 25), np.percentile(image[mask], 75)
    span = max(float(core - background), 1e-3)
    near = binary_dilation(widest, np.ones((3, 1, 1), bool))
    likeness = ((image - background) / span).clip(0, 1) * near
    return {
        "rim_share": float(rim.sum() / mask.sum()),
        "rim_contrast": abs(contrast),
        "intensity_dice": expected_dice(likeness, mask),
        "heterogeneity": float(image[mask].std() / span),
    }


def over_errors(uncertainty: Map, mask: Mask, reference: Mask) -> dict[str, float | None]:
    regions = (mask & reference, mask & ~reference, reference & ~mask)
    return {
        name: mean_over(uncertainty, region)
        for name, region in zip(ERROR_REGIONS, regions, strict=True)
    }
