"""Scores a prediction against a reference."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from segmentation.box_mask import AnyMask, BoxMask, boxed
from segmentation.errors import SegmentationError
from segmentation.metrics import overlap, surfaces, voxels
from segmentation.metrics.alignment import on_one_grid, on_reference_slices
from segmentation.metrics.catalogue import METRICS, SHAPE_METRICS, TOLERANCE_SWEEP
from segmentation.metrics.contours import added_path_length_mm
from segmentation.metrics.overlap import Confusion
from segmentation.metrics.pair import Pair, middle_slice_mm2
from segmentation.metrics.picture_names import VOLUME_NAMES, name_on


@dataclass(frozen=True)
class Scores:
    """A value is None where the metric does not exist for these masks, and never NaN.

    `notes` gives, by metric, the reason for each None, each infinity and each value by convention.
    """

    values: dict[str, float | None]
    notes: dict[str, str]


def compare(
    reference: AnyMask,
    prediction: AnyMask,
    *,
    tolerance_mm: float = 1.0,
    names: Iterable[str] | None = None,
    reference_slices: bool = False,
) -> Scores:
    """The named metrics, or all of them. The masks meet in world coordinates.

    With `reference_slices`, the prediction counts only on the axial slices that the reference has
    an outline on: where a tube such as the cord ends is a convention.

    Pictures are measured in 2D, under the names of `picture_names`.
    """
    names = [VOLUME_NAMES.get(name, name) for name in (METRICS if names is None else names)]
    check_request(names, tolerance_mm)
    reference, prediction = on_one_grid([reference, prediction])
    if reference_slices:
        prediction = on_reference_slices(prediction, reference)
    pair = Pair(reference, prediction, tolerance_mm)
    scores = Scores({}, {})
    measures = _MEASURED | _OF_PICTURES if pair.picture else _MEASURED
    for name in names:
        shown = name_on(reference.grid.scan, name)
        try:
            value = _COUNTED[name](pair.confusion) if name in _COUNTED else measures[name](pair)
        except ZeroDivisionError:
            value = None
        except surfaces.TooIntricate:
            scores.values[shown], scores.notes[shown] = None, _TOO_INTRICATE
            continue
        scores.values[shown] = value
        if value is None or math.isinf(value) or (name in _ONE_IF_EMPTY and _both_empty(pair)):
            scores.notes[shown] = _reason(pair)
    return scores


def describe(mask: AnyMask) -> Scores:
    """Volume, surface area and sphericity, which need no reference."""
    mask = boxed(mask)
    scores = compare(BoxMask.empty(mask.grid), mask, names=SHAPE_METRICS)
    if mask.is_empty:
        return Scores(scores.values, dict.fromkeys(scores.notes, "the mask is empty"))
    return scores


def check_request(names: Iterable[str], tolerance_mm: float) -> None:
    if unknown := [name for name in names if VOLUME_NAMES.get(name, name) not in METRICS]:
        raise SegmentationError(
            f"There is no metric {', '.join(unknown)}. The metrics are {', '.join(METRICS)}."
        )
    if not 0 <= tolerance_mm < math.inf:
        raise SegmentationError(f"The tolerance must be 0 mm or more, not {tolerance_mm:g}.")


def _both_empty(pair: Pair) -> bool:
    return pair.confusion.tn == pair.confusion.total


def _reason(pair: Pair) -> str:
    c = pair.confusion
    causes = {
        "both masks are empty": _both_empty(pair),
        "the reference is empty": not c.reference,
        "the prediction is empty": not c.prediction,
        "the reference fills the image": c.reference == c.total,
        "the prediction fills the image": c.prediction == c.total,
        "the masks do not overlap": not c.tp,
    }
    return next((cause for cause, holds in causes.items() if holds), "the masks are too small")


def _surface_area_mm2(pair: Pair) -> float:
    return float(pair.surfaces[1].areas_mm2.sum())


def _sphericity(pair: Pair) -> float:
    volume_mm3 = pair.confusion.prediction * pair.grid.voxel_ml * 1000
    return math.cbrt(36 * math.pi * volume_mm3**2) / _surface_area_mm2(pair)


def _surface_dice_at(tolerance_mm: float, pair: Pair) -> float:
    return surfaces.surface_dice(pair.distances, tolerance_mm)


_TOO_INTRICATE = (
    f"a mask's surface has more than {surfaces.MAX_ELEMENTS:,} elements, as noise has, which is "
    "too many to measure"
)
_ONE_IF_EMPTY = {"dice", "jaccard", "f_measure"}

_COUNTED: dict[str, Callable[[Confusion], float | None]] = {
    "dice": overlap.dice,
    "jaccard": overlap.jaccard,
    "f_measure": overlap.dice,  # with precision and recall weighted alike, it is Dice
    "global_consistency_error": overlap.global_consistency_error,
    "volume_similarity": lambda c: 1 - abs(c.fn - c.fp) / (c.reference + c.prediction),
    "relative_volume_error": overlap.relative_volume_error,
    "absolute_volume_error": lambda c: abs(overlap.relative_volume_error(c)),
    "sensitivity": lambda c: c.tp / c.reference,
    "specificity": lambda c: c.tn / (c.tn + c.fp),
    "precision": lambda c: c.tp / c.prediction,
    "accuracy": lambda c: (c.tp + c.tn) / c.total,
    "fallout": lambda c: c.fp / (c.tn + c.fp),
    "false_negative_rate": lambda c: c.fn / c.reference,
    "true_positives": lambda c: c.tp,
    "false_positives": lambda c: c.fp,
    "true_negatives": lambda c: c.tn,
    "false_negatives": lambda c: c.fn,
    "kappa": overlap.kappa,
    "rand_index": overlap.rand_index,
    "adjusted_rand_index": overlap.adjusted_rand_index,
    "interclass_correlation": overlap.interclass_correlation,
    "probabilistic_distance": overlap.probabilistic_distance,
    "auc": lambda c: (c.tp / c.reference + c.tn / (c.tn + c.fp)) / 2,
    "mutual_information": overlap.mutual_information,
    "variation_of_information": overlap.variation_of_information,
}

_MEASURED: dict[str, Callable[[Pair], float]] = {
    "reference_volume_ml": lambda p: p.confusion.reference * p.grid.voxel_ml,
    "prediction_volume_ml": lambda p: p.confusion.prediction * p.grid.voxel_ml,
    "reference_area_mm2": lambda p: middle_slice_mm2(p.masks[0]),
    "prediction_area_mm2": lambda p: middle_slice_mm2(p.masks[1]),
    "lesion_dice": lambda p: p.lesions.dice,
    "lesions_found": lambda p: p.lesions.found,
    "lesions_missed": lambda p: p.lesions.missed,
    "lesions_false": lambda p: p.lesions.false,
    "lesion_f1": lambda p: p.lesions.f1,
    "hd95_mm": lambda p: surfaces.hausdorff_mm(p.distances, 95),
    "hd_mm": lambda p: surfaces.hausdorff_mm(p.distances, 100),
    "assd_mm": lambda p: surfaces.assd_mm(p.distances),
    "average_distance_mm": lambda p: voxels.average_distance_mm(*p.measurable, p.basis),
    "mahalanobis_distance": lambda p: voxels.mahalanobis_distance(*p.masks),
    "surface_dice": lambda p: surfaces.surface_dice(p.distances, p.tolerance_mm),
    "surface_recall": lambda p: p.distances[0].share_within(p.tolerance_mm),
    "surface_precision": lambda p: p.distances[1].share_within(p.tolerance_mm),
    "boundary_f1": lambda p: surfaces.boundary_f1(p.distances, p.tolerance_mm),
    "added_path_length_mm": lambda p: added_path_length_mm(
        *p.measurable, p.grid.spacing_mm, p.axial, p.tolerance_mm
    ),
    "surface_area_mm2": _surface_area_mm2,
    "sphericity": _sphericity,
    **{name: partial(_surface_dice_at, mm) for name, mm in TOLERANCE_SWEEP.items()},
}

_OF_PICTURES: dict[str, Callable[[Pair], float]] = {
    "reference_volume_ml": _MEASURED["reference_area_mm2"],
    "prediction_volume_ml": _MEASURED["prediction_area_mm2"],
    "sphericity": lambda p: 4 * math.pi * middle_slice_mm2(p.masks[1]) / _surface_area_mm2(p) ** 2,
}
