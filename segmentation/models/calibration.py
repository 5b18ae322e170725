"""Score a newly trained model on its own cases, to fit its predicted Dice."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from segmentation.models.cases import Case, naming
from segmentation.models.description import digest
from segmentation.models.evaluation import scored_row
from segmentation.models.quality import MIN_CASES, QualityModel, calibrate
from segmentation.models.recipes import Recipe
from segmentation.models.segmenter import Segmenter
from segmentation.progress import Progress

# Training cases are scored as far as this goes: about a minute of two cores.
TRAINING_VOXELS = 2**24


def calibrate_on(
    cases: Sequence[Case], segmenter: Segmenter, recipe: Recipe, progress: Progress
) -> tuple[QualityModel, list[dict[str, Any]]]:
    wanted = [case for case in cases if case.split == "validation"]
    count = len(wanted)
    if recipe.quality == "calibrated" and count >= MIN_CASES:
        # In no order of name, which may follow site or date.
        wanted += sorted((c for c in cases if c.split == "train"), key=lambda c: digest(c.name))
    rows, voxels = list[dict[str, Any]](), 0
    for case in wanted:
        heartbeat = partial(progress, len(rows), len(wanted), "Calibrating predicted Dice")
        with naming(case):
            data = case.load()
            assert data.reference is not None
            voxels += (case.split == "train") * data.reference.array.size
            if voxels > TRAINING_VOXELS:
                break
            rows.append(scored_row(case, data.reference, segmenter.segment(data, heartbeat)))
    return calibrate(rows[:count], recipe, rows[count:])
