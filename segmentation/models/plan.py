"""What training learns from a first look at the data, and prediction must repeat exactly."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from segmentation.models.recipes import Recipe
from segmentation.volume import Grid

LUNG_WINDOW_HU = (-1000.0, 400.0)
MAX_WIDTH = 128
MAX_LEVELS = 4
USUAL_CROP_VOXELS, LARGEST_CROP_VOXELS = 96, 256  # along an axis, at the plan's spacing
STRAY_SHARE = 0.005  # of a structure's voxels; so few make no overlap, and break no nesting


@dataclass(frozen=True)
class Intensity:
    """Clip to `window`, then standardise: by `mean` and `spread`, or else by the volume's own."""

    window: Sequence[float] | None = None
    mean: float | None = None
    spread: float | None = None


@dataclass(frozen=True)
class Plan:
    """Sizes and spacings are (x, y, z) along the axes nearest to R, A and S."""

    sequences: Sequence[str]  # the first gives the grid that the others are brought to
    intensities: Sequence[Intensity]
    spacing_mm: Sequence[float]
    background: Literal["keep", "zero", "outside-brain"]
    lesion_crops: bool  # every image is cut out around its structure
    patch: Sequence[int]
    batch: int
    strides: Sequence[Sequence[int]]  # from each level to the next
    widths: Sequence[int]
    structures: Sequence[str]
    # Pairs of structures, by index: those that never overlap, and each one inside another.
    apart: Sequence[Sequence[int]] = ()
    within: Sequence[Sequence[int]] = ()
    place_in_crop: bool = False  # an input of some models in format 1

    @property
    def channels(self) -> int:
        return len(self.sequences) + 3 * self.place_in_crop

    def is_too_large(self, grid: Grid) -> bool:
        """Whether a model of lesion crops was given something like a whole scan."""
        longest_mm = (grid.spacing_mm * grid.shape).max()
        return self.lesion_crops and bool(longest_mm > LARGEST_CROP_VOXELS * min(self.spacing_mm))


@dataclass(frozen=True)
class Fingerprint:
    """One training case, in brief."""

    spacing_mm: NDArray[np.float64]
    shape: tuple[int, ...]
    off_centre: float  # 0 if each structure's middle is the image's, 1 at its edge or if absent
    hounsfield: Sequence[bool]  # for each sequence
    nearby: Sequence[NDArray[np.float32]]  # for each sequence, values in and around the structures
    # For each pair of structures that were outlined: their common voxels, and the first one's.
    common: NDArray[np.int64]
    voxels: NDArray[np.int64]


def make_plan(
    recipe: Recipe,
    sequences: Sequence[str],
    structures: Sequence[str],
    cases: Sequence[Fingerprint],
    step_voxels: int,
) -> Plan:
    """`step_voxels` is how many the device can learn from at once."""
    spacing = np.median([case.spacing_mm for case in cases], axis=0)
    shape = np.median([case.shape for case in cases], axis=0)
    intensities = [_intensity(recipe, cases, index) for index in range(len(sequences))]
    centred = np.quantile([case.off_centre for case in cases], 0.9) < 0.25
    small = shape.max() <= USUAL_CROP_VOXELS
    crops = bool(recipe.preprocessing == "auto" and centred and small)
    # A patch that held a whole crop would always have the lesion in its middle.
    patch = recipe.patch or _patch(shape * (0.75 if crops else 1), spacing, step_voxels // 4)
    if small and not recipe.patch:  # most patches hold the structure, so fewer make a step
        step_voxels //= 2
    strides = [(2, 2, 2)] * 2 if recipe.patch else _strides(patch, spacing)
    background: Literal["keep", "zero", "outside-brain"] = "keep"
    if recipe.preprocessing == "brain":
        background = "outside-brain"
    elif intensities[0].window is None:
        background = "zero"
    apart, within = _relations(cases)
    return Plan(
        sequences=list(sequences),
        intensities=intensities,
        spacing_mm=spacing.tolist(),
        background=background,
        lesion_crops=crops,
        patch=list(patch),
        batch=int(np.clip(step_voxels // np.prod(patch), 2, 16)),
        strides=[list(stride) for stride in strides],
        widths=[min(recipe.width * 2**level, MAX_WIDTH) for level in range(len(strides) + 1)],
        structures=list(structures),
        apart=apart,
        within=within,
    )


def _relations(cases: Sequence[Fingerprint]) -> tuple[list[list[int]], list[list[int]]]:
    """The pairs that lie apart, and the nested ones, where both were outlined."""
    common, voxels = np.sum([(case.common, case.voxels) for case in cases], axis=0)
    share = np.divide(common, voxels, out=np.full(common.shape, np.nan), where=voxels > 0)
    indices = range(len(share))
    apart = [
        [a, b] for a, b in combinations(indices, 2) if (share[[a, b], [b, a]] <= STRAY_SHARE).all()
    ]
    return apart, [[a, b] for a, b in permutations(indices, 2) if share[a, b] >= 1 - STRAY_SHARE]


def holds_crops(plan: Plan, recipe: Recipe) -> bool:
    """Whether the structure need only be outlined, and not found in a larger image first."""
    return plan.lesion_crops or recipe.preprocessing == "lung-window"


def _intensity(recipe: Recipe, cases: Sequence[Fingerprint], index: int) -> Intensity:
    if recipe.preprocessing == "lung-window":
        return Intensity(LUNG_WINDOW_HU)
    if recipe.preprocessing == "brain" or np.mean([c.hounsfield[index] for c in cases]) < 0.5:
        return Intensity()
    # Hounsfield units mean the same in every scan, so one scale serves them all.
    values = np.concatenate([case.nearby[index] for case in cases])
    low, high = np.percentile(values, [0.5, 99.5])
    values = values.clip(low, high)
    return Intensity((float(low), float(high)), float(values.mean()), float(values.std()) or 1.0)


def _patch(
    shape: NDArray[np.float64], spacing: NDArray[np.float64], most_voxels: int
) -> tuple[int, ...]:
    """The median image, cut down along its physically longest axis until it fits."""
    patch = np.maximum(shape // 8 * 8, 8).astype(int)
    while patch.prod() > most_voxels:
        patch[np.argmax(np.where(patch > 8, patch * spacing, 0))] -= 8
    return tuple(patch.tolist())


def _strides(patch: Sequence[int], spacing: NDArray[np.float64]) -> list[tuple[int, ...]]:
    """Halve the finest axes first, and none to fewer than 4 voxels."""
    size, strides = np.array(patch), list[tuple[int, ...]]()
    while len(strides) < MAX_LEVELS - 1 and (long_enough := size >= 8).any():
        stride = 1 + (long_enough & (spacing < 1.5 * spacing[long_enough].min()))
        size, spacing = size // stride, spacing * stride
        strides.append(tuple(stride.tolist()))
    return strides
