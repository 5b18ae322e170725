"""A model that was trained elsewhere: its samples, its predicted Dice and its flag."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segmentation.geometry import image_on_grid, mask_on_grid, require_fit, to_ras
from segmentation.models.evaluation import Evaluation
from segmentation.models.quality import Assessment, calibrate
from segmentation.models.recipes import recipe_named
from segmentation.models.result import Prediction, prediction_from
from segmentation.uncertainty import Tally
from segmentation.volume import Grid, Volume


class Samples:
    """Of one structure in one case. They meet on `grid`, in world coordinates."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._ras = to_ras(Volume(np.broadcast_to(False, grid.shape), grid.affine)).grid
        self._tally = Tally(self._ras.shape[::-1])

    def add(self, sample: Volume) -> None:
        """A boolean mask, or probabilities."""
        require_fit(sample.grid, self._grid)
        placed = mask_on_grid if sample.array.dtype == bool else image_on_grid
        self._tally.add(placed(sample, self._ras).array.T.astype(np.float32, order="C"))

    def prediction(self, structure: str, image: Volume | None) -> Prediction:
        """Call once. The image adds the measures of how the structure looks."""
        seen = None
        if image:
            seen = image_on_grid(image, self._ras).array.T.astype(np.float32)
            seen = (seen - seen.mean()) / (seen.std() or 1)
        return prediction_from(structure, self._tally, self._ras, self._grid, seen)


def start_outside(
    name: str, structure: str, samples: str, acceptable_dice: float | None
) -> Evaluation:
    """Empty, ready for `add`. `samples` says where they came from."""
    line = recipe_named(acceptable_dice=acceptable_dice).acceptable_dice
    facts = {"Structure": structure, "Method": "Outside model", "Samples": samples}
    return Evaluation(name, facts, line, line, splits={}, curves=[], note="")


def assess_outside(
    evaluation: Evaluation, unscored: Sequence[dict[str, Any]], flag_below: float | None = None
) -> tuple[Evaluation, dict[str, Assessment]]:
    """Fit predicted Dice to the evaluation's cases, and assess them and the `unscored` ones.

    By case: `predicted_dice` and `flagged`, and the notes on them. No case's own Dice, nor its
    patient's, enters its assessment.
    """
    recipe = recipe_named(acceptable_dice=evaluation.acceptable_dice)
    quality, assessed = calibrate(evaluation.rows, recipe, flag_below=flag_below)
    by_case = {row["case"]: one for row, one in zip(evaluation.rows, assessed, strict=True)}
    by_case |= {row["case"]: quality.assess(row) for row in unscored}
    return replace(
        evaluation,
        facts=evaluation.facts | {"Predicted Dice": quality.evidence},
        flag_below=quality.flag_below,
        note=quality.note,
        rows=[row | by_case[row["case"]][0] for row in evaluation.rows],
    ), by_case
