"""Predict a case's Dice from its uncertainty, and flag the doubtful ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from segmentation.models.recipes import Recipe

Row = Mapping[str, Any]

PAPER_MEASURES = ("volume_dispersion", "pairwise_dice", "u_labelled")
CALIBRATED_MEASURES = (
    "volume_cv",
    "pairwise_dice",
    "u_labelled",
    "expected_dice",
    "mean_probability",
    "rim_share",
    "rim_contrast",
    "intensity_dice",
    "heterogeneity",
)
MIN_CASES = 8
MIN_POOR_CASES = 5
RIDGE = 2.0  # on ranks from 0 to 1: the pull of about two dozen cases towards no effect
TARGET_SENSITIVITY = 0.9
LEAST_ERROR_RATIO = 0.85  # of 1 - Dice on training cases to that on validation cases
_LEVELS = np.linspace(0, 1, 21)
_FOLDS = 10


@dataclass(frozen=True)
class QualityModel:
    """Linear in the measures or, where `quantiles` are given, in their ranks."""

    weights: dict[str, float]
    intercept: float
    flag_below: float
    quantiles: dict[str, list[float]] = field(default_factory=dict)
    note: str = ""

    def predict(self, measures: Row) -> float:
        if any(measures[name] is None for name in self.weights):  # the mask is empty
            return 0.0
        score = self.intercept + sum(
            weight * self.scaled(name, measures[name]) for name, weight in self.weights.items()
        )
        if self.quantiles:
            score = float(np.interp(score, _LEVELS, self.quantiles["dice"]))
            # Ranks cannot tell a result far worse than any in validation from the worst there.
            # Samples that disagree with each other will hardly agree better with the truth.
            if measures["pairwise_dice"] is not None:
                score = min(score, measures["pairwise_dice"])
        return min(max(score, 0.0), 1.0)

    def assess(self, measures: Row) -> dict[str, Any]:
        """`predicted_dice` and `flagged`. An empty mask is always flagged."""
        predicted, empty = self.predict(measures), measures["u_labelled"] is None
        return {"predicted_dice": predicted, "flagged": empty or predicted < self.flag_below}

    def scaled(self, name: str, value: float) -> float:
        return float(np.interp(value, self.quantiles[name], _LEVELS)) if self.quantiles else value


def calibrate(
    validation: Sequence[Row], recipe: Recipe, training: Sequence[Row] = ()
) -> tuple[QualityModel, list[dict[str, Any]]]:
    """The validation rows come back assessed by fits that left their patient out.

    Validation alone has few poor cases to learn from. So the `training` rows join it, unless the
    model does so much better on them that it must know them by heart.
    """
    rows = list(validation)
    if training and _mean_error(training) >= LEAST_ERROR_RATIO * _mean_error(validation):
        rows += training
    patients = sorted({row["patient"] for row in rows})
    fold_of = {patient: index % _FOLDS for index, patient in enumerate(patients)}
    without = {
        fold: _fit([row for row in rows if fold_of[row["patient"]] != fold], recipe)
        for fold in set(fold_of.values())
    }
    held_out = [without[fold_of[row["patient"]]] for row in rows]
    model = _fit(rows, recipe)
    poor = [
        other.predict(row)
        for other, row in zip(held_out, rows, strict=True)
        if row["dice"] < recipe.acceptable_dice
    ]
    if recipe.quality == "calibrated" and len(poor) >= MIN_POOR_CASES:
        # A regression pulls every case towards the average, so a line at the acceptable Dice
        # itself would miss most poor ones. Weibull positions hold the target on new cases.
        line = float(np.quantile(poor, TARGET_SENSITIVITY, method="weibull"))
        model = replace(model, flag_below=max(line, recipe.acceptable_dice))
    return model, [
        {**row, **replace(other, flag_below=model.flag_below).assess(row)}
        for other, row in zip(held_out, validation, strict=False)
    ]


def _mean_error(rows: Sequence[Row]) -> float:
    return 1 - float(np.mean([row["dice"] for row in rows]))


def _share_achieved(rows: Sequence[Row]) -> float:
    """True Dice over expected Dice. A model that draws nothing expects that to be right."""
    expected = sum(row["expected_dice"] or 1.0 for row in rows)
    return min(1.0, sum(float(row["dice"]) for row in rows) / expected) if rows else 1.0


def _fit(scored: Sequence[Row], recipe: Recipe) -> QualityModel:
    # A speck of a mask can vanish on the network's grid, where the second is measured.
    rows = [row for row in scored if None not in (row["u_labelled"], row["expected_dice"])]
    if len(rows) < MIN_CASES:
        note = (
            f"Predicted Dice is rough: a fit needs {MIN_CASES} validation cases with a prediction, "
            f"and there were {len(rows)}. It is the Dice that the probabilities imply, lowered by "
            "as much as that flattered the validation cases."
        )
        share = _share_achieved(scored)
        return QualityModel({"expected_dice": share}, 0.0, recipe.acceptable_dice, note=note)
    ranked = recipe.quality == "calibrated"
    names = [
        n for n in (CALIBRATED_MEASURES if ranked else PAPER_MEASURES) if rows[0][n] is not None
    ]
    columns = [*names, "dice"]
    quantiles = {n: np.quantile([row[n] for row in rows], _LEVELS).tolist() for n in columns}
    model = QualityModel({}, 0.0, recipe.acceptable_dice, quantiles if ranked else {})
    table = np.array([[model.scaled(name, row[name]) for name in columns] for row in rows])
    means = table.mean(axis=0)
    penalty = np.sqrt(RIDGE * ranked) * np.eye(len(names), len(columns))
    table = np.vstack([table - means, penalty])
    weights = np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
    return replace(
        model,
        weights=dict(zip(names, weights.tolist(), strict=True)),
        intercept=float(means[-1] - weights @ means[:-1]),
    )
