"""Generated heads, each with its true lesion and a flawed outline of it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from segmentation import phantoms
from segmentation.metrics.boxes import bounding_box
from segmentation.uncertainty import Tally, mean_over
from segmentation.volume import Volume
from studyapp.models import Study
from studyapp.services.importing.staging import NewSegmentation, StagedCase, stage_case

REFERENCE, MODEL, STRUCTURE = "generated truth", "simulated model", "lesion"
# The paper rated 60 visits of 11 patients. The others serve for practice, and to train a model on.
VISITS = {"test": [8, 7, 7, 6, 6, 5, 5, 5, 4, 4, 3], "train": [1] * 14, "validation": [1] * 10}
_SAMPLES = 4


@dataclass(frozen=True)
class Visit:
    patient: int
    number: int
    split: str
    severity: float


def planned_visits(rng: np.random.Generator) -> list[Visit]:
    """A model tends to fail in the same patients, so one patient's visits are alike in severity."""
    patients = [(split, count) for split, counts in VISITS.items() for count in counts]
    return [
        Visit(patient, number, split, float(np.clip(usual + rng.normal(0, 0.17), 0, 1)))
        for patient, (split, count) in enumerate(patients, 1)
        for usual in [rng.beta(2, 2.6)]
        for number in range(1, count + 1)
    ]


def stage_visit(study: Study, visit: Visit) -> StagedCase:
    phantom = phantoms.head(visit.patient, visit.number)
    seed = 1000 * visit.patient + 10 * visit.number
    mask, *others = (phantoms.flawed(phantom, visit.severity, seed + n) for n in range(_SAMPLES))
    uncertainty, measures = _simulated_uncertainty(mask, others)
    patient = f"synthetic-{visit.patient:02}"
    return stage_case(
        study,
        f"{patient}-visit-{visit.number}",
        {"FLAIR": phantom.image},
        [
            NewSegmentation(REFERENCE, STRUCTURE, phantom.lesion),
            NewSegmentation(MODEL, STRUCTURE, mask, uncertainty, measures),
        ],
        patient=patient,
        split=visit.split,
    )


def _simulated_uncertainty(
    mask: Volume, others: list[Volume]
) -> tuple[Volume, dict[str, float | None]]:
    """Outlines that are as badly flawed stand in for a model's samples."""
    samples = [sample.array for sample in (mask, *others)]
    box = bounding_box(np.logical_or.reduce(samples))
    tally = Tally(mask.array[box].shape)
    for sample in samples:
        mixed = (0.6 * mask.array[box] + 0.4 * sample[box]).astype(np.float32)
        tally.add(gaussian_filter(mixed, (1, 1, 0)))
    uncertainty = np.zeros_like(mask.array, np.float32)
    uncertainty[box] = tally.finish()[1]
    return Volume(uncertainty, mask.affine), {"u_labelled": mean_over(uncertainty, mask.array)}
