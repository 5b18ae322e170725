"""A model's results against a reference: what the model report is drawn from. Needs no torch."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean, median
from typing import Any

from segmentation.errors import SegmentationError
from segmentation.geometry import mask_on_grid
from segmentation.metrics.compare import compare, describe
from segmentation.models.cases import Case, CaseData
from segmentation.models.correlation import spearman
from segmentation.models.description import RETRAIN, Description
from segmentation.models.pictures import error_picture
from segmentation.models.recipes import LOSSES, METHODS
from segmentation.models.result import Prediction
from segmentation.uncertainty import over_errors
from segmentation.volume import Volume

FORMAT = 2
PICTURES = 8
COMPARED_MEASURES = ("u_labelled", "volume_dispersion", "pairwise_dice", "predicted_dice")
# Most telling first. A report covers the first of these that has any case.
ROLES = {
    "test": "cases of patients that the model never saw",
    "validation": "validation cases",
    "train": "training cases, on which scores flatter the model",
}


@dataclass
class Evaluation:
    """Of one structure.

    Each row has `case`, `patient`, `role`, `dice`, the reference's size, and the measures.
    """

    name: str
    facts: dict[str, str]
    acceptable_dice: float
    flag_below: float
    splits: dict[str, str]
    curves: list[list[dict[str, float]]]
    note: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    pictures: dict[str, str] = field(default_factory=dict)  # case -> PNG in base64

    def add(self, case: Case, data: CaseData, prediction: Prediction) -> dict[str, Any]:
        """Score the case, if it has a reference, and keep its picture if it is among the worst."""
        if not (reference := data.references.get(self.structure)):
            return {}
        row = scored_row(case, reference, prediction)
        self.rows.append(row | {"role": self.role_of(case)})
        worst = {row["case"] for row in self.reported[:PICTURES]}
        self.pictures = {name: png for name, png in self.pictures.items() if name in worst}
        if case.name in worst:
            self.pictures[case.name] = error_picture(data, prediction)
        return row

    def role_of(self, case: Case) -> str:
        """What the case's patient was to the model: "test" unless training saw them."""
        return self.splits.get(case.patient, "test")

    @property
    def structure(self) -> str:
        return self.facts["Structure"]

    @property
    def role(self) -> str:
        present = {row["role"] for row in self.rows}
        return next((role for role in ROLES if role in present), "test")

    @property
    def reported(self) -> list[dict[str, Any]]:
        """The rows of the most telling role, worst first."""
        role = self.role
        return sorted((row for row in self.rows if row["role"] == role), key=lambda r: r["dice"])


def start_evaluations(name: str, model: Description) -> dict[str, Evaluation]:
    """One for each structure: empty, ready for `add`."""
    recipe, plan = model.recipe, model.plan
    facts = {
        "Learnt from": model.source,
        "Sequences": ", ".join(plan.sequences),
        "Recipe": recipe.name,
        "Method": METHODS[recipe.method],
        "Loss": LOSSES[recipe.loss],
        "Samples": f"{recipe.sample_count}, fused by {recipe.fusion}",
        "Cases": "{train} to train, {validation} to validate".format(**model.case_counts),
        "Training": f"{sum(history.steps for history in model.histories)} steps in "
        f"{model.minutes:.1f} minutes ({model.device})",
        "Patch": " × ".join(map(str, plan.patch)) + " voxels",
        "Spacing": " × ".join(f"{size:.2f}" for size in plan.spacing_mm) + " mm",
    }
    return {
        structure: Evaluation(
            name,
            {"Structure": structure, **facts, "Predicted Dice": quality.evidence},
            recipe.acceptable_dice,
            quality.flag_below,
            model.splits,
            [history.curve for history in model.histories],
            " ".join([RETRAIN] * plan.place_in_crop + [quality.note]).strip(),
        )
        for structure, quality in model.qualities.items()
    }


def validation_evaluations(name: str, model: Description) -> list[Evaluation]:
    """The scores that training stored. They have no pictures: a model folder holds no image."""
    evaluations = start_evaluations(name, model)
    for row in model.validation:
        evaluations[row["structure"]].rows.append(row | {"role": "validation"})
    return list(evaluations.values())


def evaluations_to_json(evaluations: Iterable[Evaluation]) -> str:
    return json.dumps({"format": FORMAT, "structures": [asdict(one) for one in evaluations]})


def evaluations_from_json(text: str | bytes, *, name: str = "The evaluation") -> list[Evaluation]:
    try:
        stored = json.loads(text)
        if (version := stored.pop("format")) in (1, FORMAT):
            return [
                Evaluation(**one) for one in ([stored] if version == 1 else stored["structures"])
            ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SegmentationError(f"{name} is damaged. Run the prediction again.") from error
    raise SegmentationError(f"{name} was written by another version of SegPanel.")


def scored_row(case: Case, reference: Volume, prediction: Prediction) -> dict[str, Any]:
    mask = prediction.mask
    reference = mask_on_grid(reference, mask.grid)
    size = describe(reference).values
    return {
        "case": case.name,
        "patient": case.patient,
        "structure": prediction.structure,
        "dice": compare(reference, mask, names=["dice"]).values["dice"],
        "reference_volume_ml": size["prediction_volume_ml"],
        "reference_surface_area_mm2": size["surface_area_mm2"],
        **prediction.measures,
        **over_errors(prediction.uncertainty.array, mask.array, reference.array),
    }


@dataclass(frozen=True)
class Flagging:
    """A case is poor if its Dice is below the acceptable one."""

    poor: int
    poor_flagged: int
    good: int
    good_passed: int

    @property
    def sensitivity(self) -> float | None:
        return self.poor_flagged / self.poor if self.poor else None

    @property
    def specificity(self) -> float | None:
        return self.good_passed / self.good if self.good else None


def flagging(evaluation: Evaluation) -> Flagging:
    rows, line = evaluation.reported, evaluation.acceptable_dice
    poor = [row["flagged"] for row in rows if row["dice"] < line]
    good = [not row["flagged"] for row in rows if row["dice"] >= line]
    return Flagging(len(poor), sum(poor), len(good), sum(good))


def comparison(evaluations: Sequence[Evaluation]) -> list[dict[str, Any]]:
    """A row for each model and structure. An undefined figure is None."""
    table = []
    for evaluation in evaluations:
        rows, flags = evaluation.reported, flagging(evaluation)
        dices = [row["dice"] for row in rows]
        table.append(
            {
                "model": evaluation.name,
                "structure": evaluation.structure,
                "method": evaluation.facts["Method"],
                "loss": evaluation.facts.get("Loss"),
                "split": evaluation.role,
                "cases": len(rows),
                "mean_dice": fmean(dices) if dices else None,
                "median_dice": median(dices) if dices else None,
                **{f"rho_{name}": spearman(rows, name, "dice").rho for name in COMPARED_MEASURES},
                "flag_sensitivity": flags.sensitivity,
                "flag_specificity": flags.specificity,
            }
        )
    return table
