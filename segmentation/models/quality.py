"""Predict a case's Dice from its uncertainty, and flag the doubtful ones."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from segmentation.errors import SegmentationError
from segmentation.models.correlation import Correlation, Row, spearman
from segmentation.models.recipes import Recipe
from segmentation.uncertainty import MEASURES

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
_LEVELS = np.linspace(0, 1, 21)
_FOLDS = 10

Assessment = tuple[dict[str, Any], dict[str, str]]  # predicted_dice and flagged, and notes on them


@dataclass(frozen=True)
class QualityModel:
    """Linear in the measures or, where `quantiles` are given, in their ranks."""

    weights: dict[str, float]
    intercept: float
    flag_below: float
    quantiles: dict[str, list[float]] = field(default_factory=dict)
    note: str = ""
    # The fields of its cross-validated Correlation with true Dice; empty if nothing was fitted.
    correlation: dict[str, Any] = field(default_factory=dict)
    foretells: bool = True  # False once that has failed to show that it does
    usually_poor: bool = False
    least_agreement: float = 1.0  # the lowest `pairwise_dice` in the fit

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
            if (
                agreement := measures["pairwise_dice"]
            ) is not None and agreement < self.least_agreement:
                score = min(score, agreement)
        return min(max(score, 0.0), 1.0)

    def assess(self, measures: Row) -> Assessment:
        """An empty mask is always flagged. A prediction that foretells nothing is withheld."""
        empty = measures["u_labelled"] is None
        if self.foretells or empty:
            predicted = self.predict(measures)
            return {
                "predicted_dice": predicted,
                "flagged": empty or predicted < self.flag_below,
            }, {}
        notes = {"predicted_dice": "it was not shown to foretell this model's Dice"}
        if self.usually_poor:
            notes["flagged"] = "most of this model's results are poor"
        elif measures["pairwise_dice"] is not None and measures["pairwise_dice"] < self.flag_below:
            notes["flagged"] = "the samples disagree"
        return {"predicted_dice": None, "flagged": "flagged" in notes}, notes

    def scaled(self, name: str, value: float) -> float:
        return float(np.interp(value, self.quantiles[name], _LEVELS)) if self.quantiles else value

    def with_line(self, flag_below: float | None) -> "QualityModel":
        """None keeps the line where it is."""
        require_line(flag_below)
        return self if flag_below is None else replace(self, flag_below=flag_below)

    @property
    def evidence(self) -> str:
        if not self.correlation:
            return "Untested"
        found = Correlation(**self.correlation)
        return f"Spearman correlation with true Dice {found}, cross-validated on {found.n} cases"


def require_line(flag_below: float | None) -> None:
    if flag_below is not None and not 0 <= flag_below <= 1:
        raise SegmentationError(f"The flag's line must be from 0 to 1, not {flag_below}.")


def calibrate_each(
    structures: Sequence[str], scored: Mapping[str, Sequence[Row]], recipe: Recipe
) -> tuple[dict[str, QualityModel], list[dict[str, Any]]]:
    """From rows by kind of trial: each structure's model, and the assessed validation rows."""
    models, rows = {}, []
    for structure in structures:
        own = {kind: [r for r in of if r["structure"] == structure] for kind, of in scored.items()}
        validation = own.pop("validation", [])
        models[structure], assessed = calibrate(validation, recipe, list(own.values()))
        rows += [{**row, **found} for row, (found, _) in zip(validation, assessed, strict=True)]
    return models, rows


def calibrate(
    validation: Sequence[Row],
    recipe: Recipe,
    further: Sequence[Sequence[Row]] = (),
    flag_below: float | None = None,
) -> tuple[QualityModel, list[Assessment]]:
    """Each validation row is assessed by a fit that left its patient out.

    The `further` sets of rows teach which measures matter, but not how good the model is.
    """
    sets = [validation, *further]
    patients = sorted({row["patient"] for row in validation})
    fold_of = {patient: index % _FOLDS for index, patient in enumerate(patients)}
    without = {
        fold: _fit([[r for r in of if fold_of.get(r["patient"]) != fold] for of in sets], recipe)
        for fold in set(fold_of.values())
    }
    held_out = [without[fold_of[row["patient"]]] for row in validation]
    rows = [
        {**row, "predicted_dice": other.predict(row)}
        for other, row in zip(held_out, validation, strict=True)
    ]
    model = _fit(sets, recipe)
    poor = [row["predicted_dice"] for row in rows if row["dice"] < recipe.acceptable_dice]
    if recipe.quality == "calibrated" and len(poor) >= MIN_POOR_CASES:
        # A regression pulls every case towards the average, so a line at the acceptable Dice
        # itself would miss most poor ones. Weibull positions hold the target on new cases.
        line = float(np.quantile(poor, TARGET_SENSITIVITY, method="weibull"))
        model = replace(model, flag_below=max(line, recipe.acceptable_dice))
    model = tested(model, rows, recipe.acceptable_dice).with_line(flag_below)
    verdict = {name: getattr(model, name) for name in ("flag_below", "foretells", "usually_poor")}
    return model, [
        replace(other, **verdict).assess(row)
        for other, row in zip(held_out, validation, strict=True)
    ]


def tested(model: QualityModel, rows: Sequence[Row], acceptable_dice: float) -> QualityModel:
    """With what the rows' cross-validated `predicted_dice` shows. A rough model stays as it is."""
    if model.note:
        return model
    # An empty mask's Dice is foretold by anyone, and would make the rest look foretold too.
    drawn = [row for row in rows if row["u_labelled"] is not None]
    found = spearman(drawn, "predicted_dice", "dice", interval=True)
    model = replace(model, correlation=asdict(found))
    if found.low is None and found.rho is not None and found.rho > 0:
        note = (
            f"Predicted Dice is rough: its correlation of {found} with true Dice rests on too "
            "few patients for an interval."
        )
        return replace(model, note=note)
    if found.low is not None and found.low > 0:
        return model
    usually_poor = bool(np.median([row["dice"] for row in rows]) < acceptable_dice)
    note = (
        f"Predicted Dice is withheld, because nothing shows that it foretells true Dice: their "
        f"cross-validated correlation on {found.n} cases is {found}. "
    ) + (
        "Most of those results were poor, so every case is flagged."
        if usually_poor
        else "Cases are flagged only for other signs, such as samples that disagree."
    )
    return replace(
        model, flag_below=acceptable_dice, note=note, foretells=False, usually_poor=usually_poor
    )


def _share_achieved(rows: Sequence[Row]) -> float:
    """True Dice over expected Dice. A model that draws nothing expects that to be right."""
    expected = sum(row["expected_dice"] or 1.0 for row in rows)
    return min(1.0, sum(float(row["dice"]) for row in rows) / expected) if rows else 1.0


def _fit(sets: Sequence[Sequence[Row]], recipe: Recipe) -> QualityModel:
    """The first set is of the model as it will be used."""
    # A speck of a mask can vanish on the network's grid, where the second is measured.
    rows, *further = (
        [row for row in of if None not in (row["u_labelled"], row["expected_dice"])] for of in sets
    )
    if len(rows) < MIN_CASES:
        note = (
            f"Predicted Dice is rough and untested: a fit needs {MIN_CASES} scored cases with a "
            f"mask, and there were {len(rows)}. It is the Dice that the probabilities imply"
        ) + (", lowered by as much as that flattered those cases." if sets[0] else ".")
        share = _share_achieved(sets[0])
        return QualityModel({"expected_dice": share}, 0.0, recipe.acceptable_dice, note=note)
    ranked = recipe.quality == "calibrated"
    measures = CALIBRATED_MEASURES if ranked else PAPER_MEASURES
    names = [name for name in measures if all(row.get(name) is not None for row in rows)]
    table = np.array([[row[name] for name in (*names, "dice")] for row in rows])
    quantiles = {}
    if ranked:
        levels = np.quantile(table, _LEVELS, axis=0).T.tolist()
        quantiles = dict(zip((*names, "dice"), levels, strict=True))
        weights = _rank_weights([rows, *(of for of in further if len(of) >= MIN_CASES)], names)
        means = np.full(len(names) + 1, 0.5)
    else:
        means = table.mean(axis=0)
        weights = np.linalg.lstsq((table - means)[:, :-1], (table - means)[:, -1])[0]
    return QualityModel(
        dict(zip(names, weights.tolist(), strict=True)),
        float(means[-1] - weights @ means[:-1]),
        recipe.acceptable_dice,
        quantiles,
        least_agreement=quantiles.get("pairwise_dice", [1.0])[0],
    )


def _rank_weights(sets: Sequence[Sequence[Row]], names: Sequence[str]) -> Any:
    """Ridge regression of ranks within each set. No measure may count against its own sense."""
    from scipy.optimize import nnls  # slow to load
    from scipy.stats import rankdata

    tables = [[[row[name] for name in (*names, "dice")] for row in of] for of in sets]
    ranks = [(rankdata(table, axis=0) - 0.5) / len(table) - 0.5 for table in tables]
    table = np.vstack([*ranks, np.sqrt(RIDGE) * np.eye(len(names), len(names) + 1)])
    signs = np.array([1 if MEASURES[name].better == "higher" else -1 for name in names])
    return signs * nnls(table[:, :-1] * signs, table[:, -1])[0]
