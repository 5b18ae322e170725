"""`train`, `predict` and `compare` as plain functions, from files to files."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from segmentation.errors import SegmentationError
from segmentation.models.description import DESCRIPTION_FILE, Description, read_description
from segmentation.models.evaluation import (
    Evaluation,
    comparison,
    evaluations_from_json,
    start_evaluations,
    validation_evaluations,
)
from segmentation.models.install import require_installed
from segmentation.models.prediction import Predictor
from segmentation.models.recipes import Budget, recipe_named
from segmentation.progress import Progress, no_progress
from studyapp.standalone.manifests import read_manifest
from studyapp.standalone.model_cases import (
    cases_to_predict,
    cases_to_train,
    reference_in,
    target_in,
)
from studyapp.standalone.model_results import EVALUATION_FILE, REPORT_FILE, Results, write_report

logger = logging.getLogger(__name__)


def train(
    manifest: Path | str,
    model: Path | str,
    *,
    source: str,
    structure: str | Sequence[str] | None = None,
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

    `structure` is one or several; by default, all that the source outlines. `brain_mask` names
    the structure that holds the user's own brain masks. `changes` are fields of the recipe,
    such as `method`, `loss`, `samples` or `members`.
    """
    began = time.monotonic()
    require_installed()
    settings, budget = recipe_named(recipe, **changes), Budget(minutes, steps)
    listing, model = read_manifest(manifest), Path(model)
    named = [structure] if isinstance(structure, str) else structure or []
    target = target_in(listing, source, named, brain_mask)
    cases = cases_to_train(listing, target, brain_mask)
    if resplit:
        cases = [replace(case, split="") for case in cases]

    from segmentation.models import training  # loads torch, so only once the input is sound

    description = training.train(
        cases,
        model,
        settings,
        budget,
        structures=list(target.structures),
        source=target.source,
        sequences=sequences,
        seed=seed,
        device=device,
        began=began,
        progress=progress,
    )
    write_report(validation_evaluations(model.resolve().name, description), model / REPORT_FILE)
    for warning in description.warnings:
        logger.warning("%s", warning)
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
    reference = reference_in(listing, description, source, structure, brain_mask)
    cases = cases_to_predict(listing, description, split, reference, brain_mask)
    inputs = [image.path for case in listing.cases for image in case.images]
    inputs += [one.path for c in listing.cases for mask in c.masks for one in (mask, *mask.samples)]
    predictor = Predictor(model, **options)
    evaluations = start_evaluations(model.resolve().name, predictor.description)
    results = Results(output, evaluations, [Path(manifest), *inputs], entropy=entropy)
    for warning in description.warnings:
        logger.warning("%s", warning)
    for done, case in enumerate(cases):
        heartbeat = partial(progress, done, len(cases), "Segmenting")
        results.add(case, predictor.predict_case(case, heartbeat))
    progress(len(cases), len(cases), "Segmenting")
    return results.finish()


def compare_models(folders: Sequence[Path | str], report: Path | str | None = None) -> pd.DataFrame:
    """A row for each structure of predictions, or of a model on its validation cases."""
    evaluations = [one for folder in folders for one in _evaluations_in(Path(folder))]
    if report:
        write_report(evaluations, Path(report))
    return pd.DataFrame(comparison(evaluations)).map(lambda v: math.nan if v is None else v)


def _evaluations_in(folder: Path) -> list[Evaluation]:
    if (path := folder / EVALUATION_FILE).is_file():
        return evaluations_from_json(path.read_bytes(), name=str(path))
    if (folder / DESCRIPTION_FILE).is_file():
        return validation_evaluations(folder.resolve().name, read_description(folder))
    raise SegmentationError(f"{folder} holds neither a model nor predictions that were scored.")
