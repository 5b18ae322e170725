"""The function behind `segpanel scorecard`: measure the files, one case at a time."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from analysis.attributes import FEWEST_TO_COMPARE
from analysis.scorecard.inputs import (
    USUAL_MEASURES,
    VOLUME,
    Measured,
    MeasuredCase,
    Measurements,
    with_grouped_attributes,
)
from analysis.scorecard.results import Scorecard, scorecard_of
from segmentation.anatomy.names import is_target
from segmentation.io.cases import label_problems, load_case
from segmentation.manifest import CaseEntry, Finding, Manifest, ManifestError
from segmentation.metrics.catalogue import DEFAULT_METRICS, DOSE_METRICS, METRICS
from segmentation.metrics.compare import check_request
from segmentation.progress import Progress, no_progress
from segmentation.structure_scores import StructureScorer
from segmentation.workers import bytes_for_cases, worker_count
from studyapp.batches import in_processes
from studyapp.standalone.descriptions import SOFTWARE, describe, is_consensus, is_person
from studyapp.standalone.scorecard_files import chosen, open_files, sources_of, structures_of

logger = logging.getLogger(__name__)

DEFAULT_TOLERANCE_MM = 1.0


@dataclass(frozen=True)
class _Request:
    reference: str
    metrics: Sequence[str]
    tolerances_mm: Mapping[str, float]
    reference_slices_only: Collection[str]


@dataclass
class _Outcome:
    measured: list[Measured] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)


def scorecard(
    path: Path,
    *,
    reference: str | None = None,
    tolerance_mm: float = DEFAULT_TOLERANCE_MM,
    tolerances_mm: Mapping[str, float] | None = None,
    reference_slices_only: Collection[str] = (),
    people: Collection[str] = (),
    measures: Sequence[str] = (),
    renamed: Mapping[str, str] | None = None,
    title: str = "",
    workers: int | None = 1,
    progress: Progress = no_progress,
) -> Scorecard:
    """`path` is whatever an import takes, or a folder of masks alone.

    `tolerances_mm` overrides `tolerance_mm` for single structures. `people` adds to the sources
    whose names or headers say that they are people. With `workers` None, cores and memory decide.
    """
    for mm in (tolerance_mm, *(tolerances_mm or {}).values()):
        check_request((), mm)
    with open_files(path, reference, renamed or {}) as files:
        manifest = files.manifest
        sources, structures = sources_of(manifest), structures_of(manifest)
        own = {
            chosen(name, structures, "structure"): mm for name, mm in (tolerances_mm or {}).items()
        }
        given = {name: 0 for case in manifest.cases for m in case.masks for name in m.measures}
        known = [*METRICS, *DOSE_METRICS, *given]
        shown = [chosen(name, known, "measure") for name in measures] or USUAL_MEASURES
        request = _Request(
            files.reference,
            [name for name in dict.fromkeys((*shown, *DEFAULT_METRICS)) if name in METRICS],
            dict.fromkeys(structures, tolerance_mm) | own,
            {chosen(name, structures, "structure") for name in reference_slices_only},
        )
        named = {chosen(name, sources, "source") for name in people}
        measured = _measure(request, manifest, workers, progress)
    cases = [MeasuredCase(c.name, c.patient, c.split, c.attributes) for c in manifest.cases]
    return scorecard_of(
        Measurements(
            with_grouped_attributes(cases, FEWEST_TO_COMPARE),
            measured,
            files.reference,
            [source for source in sources if source != files.reference],
            {name: describe(name) for name in shown},
            named | files.people | set(filter(is_person, sources)),
            consensus=is_consensus(files.reference),
            tolerances_mm=request.tolerances_mm,
            reference_slices_only=request.reference_slices_only,
            targets=set(filter(is_target, structures)),
            title=title or "Scorecard",
            software=SOFTWARE,
        )
    )


def _measure(
    request: _Request, manifest: Manifest, workers: int | None, progress: Progress
) -> list[Measured]:
    """Every case's problems are reported in one error."""
    cases = manifest.cases
    if problems := label_problems(cases):
        raise ManifestError(manifest.name, problems)
    measured = []
    if not workers:
        workers = worker_count(bytes_for_cases(cases)) if len(cases) > 1 else 1
    outcomes = in_processes(partial(_measure_case, request), cases, workers)
    for done, (case, outcome) in enumerate(zip(cases, outcomes, strict=True), 1):
        progress(done, len(cases), f"Scoring: {case.name}")
        for note in outcome.notes:
            logger.warning("%s", note.text)
        measured += outcome.measured
        problems += outcome.problems
    if problems:
        raise ManifestError(manifest.name, problems)
    return measured


def _measure_case(request: _Request, entry: CaseEntry) -> _Outcome:
    # With no image the first mask gives the grid, and it is the reference that must not move.
    # The others then also find it ready.
    masks = sorted(entry.masks, key=lambda mask: mask.source != request.reference)
    case = load_case(replace(entry, images=entry.images[:1], masks=masks))
    outcome = _Outcome(notes=case.notes, problems=case.problems)
    if case.problems:
        return outcome
    case.images.clear()
    scorers: dict[str, StructureScorer] = {}
    for row in masks:
        source, structure = row.source, row.structure
        mask = case.masks[source, structure]
        if is_reference := source == request.reference:
            rule = request.tolerances_mm[structure], structure in request.reference_slices_only
            scorers[structure] = StructureScorer(mask, case.dose, *rule, request.metrics)
        scorer = scorers.get(structure) or StructureScorer(None, None, 0)
        scores, curve_gy = scorer.score(mask, is_reference=is_reference)
        values = {VOLUME: mask.count * mask.grid.voxel_ml, **row.measures, **scores.values}
        outcome.measured.append(
            Measured(entry.name, structure, source, values, scores.notes, curve_gy)
        )
    return outcome
