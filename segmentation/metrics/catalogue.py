"""Every metric, declared once. Tables, docs and the report read this list."""

from dataclasses import dataclass
from typing import Literal

Better = Literal["higher", "lower", "zero"] | None

GROUPS = (
    "overlap",
    "volume",
    "confusion matrix",
    "distance",
    "threshold",
    "information",
    "boundary",
)
# The eight that menus and rankings show first.
USUAL_METRICS = (
    *("dice", "surface_dice", "hd95_mm", "assd_mm"),
    *("added_path_length_mm", "absolute_volume_error", "sensitivity", "precision"),
)
DEFAULT_METRICS = (
    "dice",
    "jaccard",
    "sensitivity",
    "specificity",
    "precision",
    "volume_similarity",
    "relative_volume_error",
    "hd95_mm",
    "hd_mm",
    "assd_mm",
    "surface_dice",
    "reference_volume_ml",
    "prediction_volume_ml",
)
# These describe one mask, and need no reference.
SHAPE_METRICS = ("prediction_volume_ml", "surface_area_mm2", "sphericity")
# These count the background, or take the image's middle slice, so they depend on its size.
WHOLE_IMAGE_METRICS = (
    "global_consistency_error",
    "reference_area_mm2",
    "prediction_area_mm2",
    "specificity",
    "accuracy",
    "fallout",
    "true_negatives",
    "kappa",
    "rand_index",
    "adjusted_rand_index",
    "interclass_correlation",
    "auc",
    "mutual_information",
    "variation_of_information",
)
# Surface Dice at fixed tolerances: the metric's name, and the tolerance in mm.
TOLERANCE_SWEEP = {f"surface_dice_{mm:g}mm": mm for mm in (0.5, 1.0, 2.0, 3.0, 5.0, 10.0)}


@dataclass(frozen=True)
class Metric:
    """`unit` is empty for a ratio. `better` is None for a size, which is neither good nor bad."""

    name: str
    label: str
    group: str
    unit: str
    better: Better


_DECLARED: dict[str, list[tuple[str, str, str, Better]]] = {
    "overlap": [
        ("dice", "Dice", "", "higher"),
        ("jaccard", "Jaccard", "", "higher"),
        ("global_consistency_error", "Global consistency error", "", "lower"),
        ("lesion_dice", "Lesion-wise Dice", "", "higher"),
    ],
    "volume": [
        ("volume_similarity", "Volume similarity", "", "higher"),
        ("relative_volume_error", "Relative volume error", "", "zero"),
        ("absolute_volume_error", "Absolute relative volume error", "", "lower"),
        ("reference_volume_ml", "Reference volume", "mL", None),
        ("prediction_volume_ml", "Predicted volume", "mL", None),
        ("reference_area_mm2", "Reference area on the middle slice", "mm²", None),
        ("prediction_area_mm2", "Predicted area on the middle slice", "mm²", None),
    ],
    "confusion matrix": [
        ("sensitivity", "Sensitivity", "", "higher"),
        ("specificity", "Specificity", "", "higher"),
        ("precision", "Precision", "", "higher"),
        ("f_measure", "F-measure", "", "higher"),
        ("accuracy", "Accuracy", "", "higher"),
        ("fallout", "Fallout", "", "lower"),
        ("false_negative_rate", "False negative rate", "", "lower"),
        ("true_positives", "True positives", "voxels", None),
        ("false_positives", "False positives", "voxels", "lower"),
        ("true_negatives", "True negatives", "voxels", None),
        ("false_negatives", "False negatives", "voxels", "lower"),
        ("kappa", "Cohen's kappa", "", "higher"),
        ("rand_index", "Rand index", "", "higher"),
        ("adjusted_rand_index", "Adjusted Rand index", "", "higher"),
        ("interclass_correlation", "Interclass correlation", "", "higher"),
        ("lesions_found", "Lesions found", "lesions", None),
        ("lesions_missed", "Lesions missed", "lesions", "lower"),
        ("lesions_false", "False lesions", "lesions", "lower"),
        ("lesion_f1", "Lesion detection F1", "", "higher"),
    ],
    "distance": [
        ("hd95_mm", "HD95", "mm", "lower"),
        ("hd_mm", "Hausdorff distance", "mm", "lower"),
        ("assd_mm", "Average symmetric surface distance", "mm", "lower"),
        ("average_distance_mm", "Average Hausdorff distance", "mm", "lower"),
        ("mahalanobis_distance", "Mahalanobis distance", "", "lower"),
        ("probabilistic_distance", "Probabilistic distance", "", "lower"),
    ],
    "threshold": [
        ("auc", "Area under the ROC curve", "", "higher"),
    ],
    "information": [
        ("mutual_information", "Mutual information", "bits", "higher"),
        ("variation_of_information", "Variation of information", "bits", "lower"),
    ],
    "boundary": [
        ("surface_dice", "Surface Dice", "", "higher"),
        ("surface_precision", "Surface precision", "", "higher"),
        ("surface_recall", "Surface recall", "", "higher"),
        ("boundary_f1", "Boundary F1", "", "higher"),
        ("added_path_length_mm", "Added path length", "mm", "lower"),
        ("surface_area_mm2", "Surface area", "mm²", None),
        ("sphericity", "Sphericity", "", None),
        *(
            (name, f"Surface Dice at {mm:g} mm", "", "higher")
            for name, mm in TOLERANCE_SWEEP.items()
        ),
    ],
}

METRICS = {
    name: Metric(name, label, group, unit, better)
    for group in GROUPS
    for name, label, unit, better in _DECLARED[group]
}

# These need a dose, and so are not among those that two masks give.
_OF_DOSE: list[tuple[str, str, Better]] = [
    ("mean_dose_gy", "Mean dose", None),
    ("near_max_dose_gy", "Near-maximum dose", None),
    ("mean_dose_change_gy", "Change in mean dose", "zero"),
    ("near_max_dose_change_gy", "Change in near-maximum dose", "zero"),
    ("absolute_mean_dose_change_gy", "Absolute change in mean dose", "lower"),
    ("absolute_near_max_dose_change_gy", "Absolute change in near-maximum dose", "lower"),
]
DOSE_METRICS = {name: Metric(name, label, "dose", "Gy", better) for name, label, better in _OF_DOSE}
