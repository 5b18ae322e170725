"""`train`, `predict` and `compare` as plain functions, from files to files."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.report.html import page
from analysis.tables import csv_bytes
from segmentation.errors import SegmentationError
from segmentation.io.nifti import write_nifti
from segmentation.manifest import Manifest
from segmentation.models.description import DESCRIPTION_FILE, Description, read_description
from segmentation.models.evaluation import (
    Evaluation,
    comparison,
    evaluation_from_json,
    start_evaluation,
    validation_evaluation,
)
from segmentation.models.install import require_installed
from segmentation.models.prediction import Predictor
from segmentation.models.recipes import Budget, recipe_named
from segmentation.models.result import Prediction
from segmentation.progress import Progress, no_progress
from studyapp.standalone.manifests import read_manifest
from studyapp.standalone.model_cases import cases_to_predict, cases_to_train, target_in
from studyapp.standalone.model_report import model_report

REPORT_FILE = "report.html"
EVALUATION_FILE = "evaluation.json"
CASES_FILE = "cases.csv"
RESULT_FILES = (CASES_FILE, EVALUATION_FILE, REPORT_FILE)
VOLUME_FOLDERS = ("masks", "uncertainty", "entropy")


def train(
    manifest: Path | str,
    model: Path | str,
    *,
    source: str,
    structure: str | None = None,
    sequences: Sequence[str] = (),
    brain_mask: str | None = None,
    recipe: str = "default",
    minutes: float | None = None,
    steps: int | None = None,
    resplit: bool = False,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = no_progress,
    **changes: Any,
) -> Description:
    """Train on the cases that `source` has outlined, or resume doing so.

    `brain_mask` names the structure that holds the user's own brain masks. `changes` are fields
    of the recipe, such as `method`, `loss`, `samples` or `members`.
    """
    require_installed()
    settings, budget = recipe_named(recipe, **changes), Budget(minutes, steps)
    listing, model = read_manifest(manifest), Path(model)
    source, structure = target_in(listing, source, structure, brain_mask)
    cases = cases_to_train(listing, (source, structure), brain_mask)
    if resplit:
        cases = [replace(case, split="") for case in cases]

    from segmentation.models import training  # loads torch, so only once the input is sound

    description = training.train(
        cases,
        model,
        settings,
        budget,
        structure=structure,
        source=source,
        sequences=sequences,
        seed=seed,
        device=device,
        progress=progress,
    )
    _write_report([validation_evaluation(model.resolve().name, description)], model / REPORT_FILE)
    return description


def predict(
    model: Path | str,
    manifest: Path | str,
    output: Path | str,
    *,
    split: str | None = None,
    source: str | None = None,
    structure: str | None = None,
    brain_mask: str | None = None,
    entropy: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> pd.DataFrame:
    """Write masks, uncertainty maps and cases.csv, and give that table.

    Cases outlined by `source` (by default the one that the model learnt from) are scored in a
    report. `options` go to `Predictor`. A case that fails costs no other: the rest are written,
    and the error comes last.
    """
    require_installed()
    model, output, listing = Path(model), Path(output), read_manifest(manifest)
    description = read_description(model)
    reference = (description.source, description.structure)
    if source or structure:
        reference = target_in(listing, source or description.source, structure, brain_mask)
    cases = cases_to_predict(listing, description, split, reference, brain_mask)
    _protect_inputs(Path(manifest), listing, output)
    predictor = Predictor(model, **options)
    evaluation = start_evaluation(model.resolve().name, predictor.description)
    (output / "uncertainty").mkdir(parents=True, exist_ok=True)
    for name in RESULT_FILES:  # an earlier run's would mislead
        (output / name).unlink(missing_ok=True)
    rows, failures = [], []
    for done, case in enumerate(cases):
        for path in _volume_paths(output, case.name):
            path.unlink(missing_ok=True)
        try:
            data, prediction = predictor.predict_case(
                case, partial(progress, done, len(cases), "Segmenting")
            )
        except SegmentationError as error:
            failures.append(str(error))
            continue
        _write_volumes(prediction, output, case.name, entropy=entropy)
        scores = evaluation.add(case, data, prediction)
        notes = [*data.notes, *(f"{name}: {why}" for name, why in prediction.notes.items())]
        known = {"case": case.name, "patient": case.patient, "role": evaluation.role_of(case)}
        rows.append(known | prediction.measures | scores | {"notes": "; ".join(notes)})
    progress(len(cases), len(cases), "Segmenting")
    table = pd.DataFrame(rows)
    if rows:
        (output / CASES_FILE).write_bytes(csv_bytes(table))
    if evaluation.rows:
        (output / EVALUATION_FILE).write_text(evaluation.to_json(), "utf-8")
        _write_report([evaluation], output / REPORT_FILE)
    if failures:
        summary = f"{len(rows)} of the {len(cases)} cases were segmented. These were not:"
        raise SegmentationError("\n".join([summary, *failures]))
    return table


def compare_models(folders: Sequence[Path | str], report: Path | str | None = None) -> pd.DataFrame:
    """A row for each folder of predictions, or for each model on its own validation cases."""
    evaluations = [_evaluation_in(Path(folder)) for folder in folders]
    if report:
        _write_report(evaluations, Path(report))
    return pd.DataFrame(comparison(evaluations)).map(lambda v: math.nan if v is None else v)


def _evaluation_in(folder: Path) -> Evaluation:
    if (path := folder / EVALUATION_FILE).is_file():
        return evaluation_from_json(path.read_bytes(), name=str(path))
    if (folder / DESCRIPTION_FILE).is_file():
        return validation_evaluation(folder.resolve().name, read_description(folder))
    raise SegmentationError(f"{folder} holds neither a model nor predictions that were scored.")


def _protect_inputs(manifest: Path, listing: Manifest, output: Path) -> None:
    """Users keep their own outlines in folders called masks, too, listed or not."""
    written = {(output / name).resolve() for name in (*VOLUME_FOLDERS, CASES_FILE)}
    images = [image.path for case in listing.cases for image in case.images]
    masks = [mask.path for case in listing.cases for mask in case.masks]
    at_risk = [
        p for p in (manifest, *images, *masks) if written & {p.resolve(), p.resolve().parent}
    ]
    if not (output / "uncertainty").is_dir():  # so no earlier prediction wrote these
        at_risk += [
            path for name in ("masks/*.nii.gz", *RESULT_FILES) for path in output.glob(name)
        ]
    if at_risk:
        raise SegmentationError(
            f"Predictions in {output} could overwrite {at_risk[0]}. Choose another folder."
        )


def _write_report(evaluations: Sequence[Evaluation], path: Path) -> None:
    path.write_text(page(model_report(evaluations)), "utf-8")


def _volume_paths(output: Path, case: str) -> list[Path]:
    # A case's name is the user's text: it must neither leave the folder nor meet another's file.
    name = re.sub(r'[%/\\:*?"<>|]', lambda found: f"%{ord(found[0]):02X}", case)
    return [output / folder / f"{name}.nii.gz" for folder in VOLUME_FOLDERS]


def _write_volumes(prediction: Prediction, output: Path, case: str, *, entropy: bool) -> None:
    volumes = [prediction.mask, prediction.uncertainty] + [prediction.entropy] * entropy
    for path, volume in zip(_volume_paths(output, case), volumes, strict=False):
        path.parent.mkdir(exist_ok=True)
        write_nifti(volume, path)
