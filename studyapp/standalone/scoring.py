"""The function behind `segpanel metrics`."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from segmentation.errors import SegmentationError
from segmentation.io.errors import listed
from segmentation.io.masks import label_values
from segmentation.io.read import read_image
from segmentation.manifest import MaskEntry
from segmentation.metrics.catalogue import DEFAULT_METRICS, WHOLE_IMAGE_METRICS
from segmentation.metrics.compare import check_request, compare
from segmentation.progress import Progress, no_progress
from segmentation.volume import Grid, Volume
from studyapp.standalone.mask_files import NO_SIZE, OpenMask, aligned, require_labels, size_unknown
from studyapp.standalone.pairing import CaseFiles, pair_files

Row = dict[str, Any]
Missing = Literal["error", "miss", "skip"]


@dataclass(frozen=True)
class _Request:
    labels: list[tuple[str, str]]  # of the reference and of the prediction, for each structure
    threshold: float | None
    tolerance_mm: float
    names: Sequence[str]


@dataclass
class _Outcome:
    rows: list[Row] = field(default_factory=list)
    labels: dict[Path, list[str]] = field(default_factory=dict)  # those in each file
    problem: str = ""


def metrics(
    reference: Path | str,
    prediction: Path | str,
    *,
    image: Path | str | None = None,
    labels: Sequence[str] = (),
    prediction_labels: Sequence[str] = (),
    threshold: float | None = None,
    tolerance_mm: float = 1.0,
    names: Sequence[str] = DEFAULT_METRICS,
    missing: Missing = "error",
    workers: int = 1,
    progress: Progress = no_progress,
    note: Callable[[str], None] = warnings.warn,
) -> list[Row]:
    """Scores two masks, or two folders matched by case name: a row for each case and label.

    A row holds `case`, `label` if any was given, the metrics and `notes`. `threshold` applies to
    the prediction. `missing` says what a reference with no prediction is. `note` hears of files
    that are left out. Every case's problem is reported in one error.
    """
    check_request(names, tolerance_mm)
    request = _Request(
        _label_pairs(labels, prediction_labels, threshold), threshold, tolerance_mm, names
    )
    cases, extra = pair_files(Path(reference), Path(prediction), Path(image) if image else None)
    absent = [files.case for files in cases if files.prediction is None]
    if absent and missing == "error":
        raise SegmentationError(
            f"{prediction} has no mask for {listed(absent)}. Add --missing miss to score such a "
            "case as an empty prediction, or --missing skip to leave it out."
        )
    if absent and missing == "skip":
        cases = [files for files in cases if files.prediction]
        note(f"Left out, with no prediction: {listed(absent)}.")
    if extra:
        note(f"Left out, with no reference: {listed(path.name for path in extra)}.")

    outcomes: list[_Outcome] = []
    for files, outcome in zip(cases, _each(request, cases, workers), strict=True):
        outcomes.append(outcome)
        progress(len(outcomes), len(cases), files.case)
    if problems := [outcome.problem for outcome in outcomes if outcome.problem]:
        raise SegmentationError("\n".join(problems))
    # Last, since it takes every file's values and the files are to be read only once.
    found = {path: names for outcome in outcomes for path, names in outcome.labels.items()}
    require_labels(_entries(request, cases, (str(reference), str(prediction))), found.__getitem__)
    return [row for outcome in outcomes for row in outcome.rows]


def _label_pairs(
    labels: Sequence[str], prediction_labels: Sequence[str], threshold: float | None
) -> list[tuple[str, str]]:
    labels = list(labels) or [""]
    if threshold is not None and (len(labels) > 1 or prediction_labels):
        raise SegmentationError("A threshold picks one structure: give at most one label with it.")
    if prediction_labels and len(prediction_labels) != len(labels):
        raise SegmentationError("Give one prediction label for each label, in the same order.")
    others = [""] if threshold is not None else prediction_labels or labels
    return list(zip(labels, others, strict=True))


def _entries(
    request: _Request, cases: list[CaseFiles], sources: tuple[str, str]
) -> Iterator[MaskEntry]:
    for number, labels in enumerate(request.labels):
        for files in cases:
            paths = files.reference, files.prediction
            for source, label, path in zip(sources, labels, paths, strict=True):
                if path:
                    yield MaskEntry(number, source, str(number), label, path)


def _each(request: _Request, cases: list[CaseFiles], workers: int) -> Iterator[_Outcome]:
    work = partial(_try_case, request)
    workers = min(workers, len(cases))
    if workers < 2:
        yield from map(work, cases)
        return
    from concurrent.futures import ProcessPoolExecutor  # one pair should not wait for this import

    with ProcessPoolExecutor(workers) as pool:
        yield from pool.map(work, cases, chunksize=min(8, 1 + len(cases) // (8 * workers)))


def _try_case(request: _Request, files: CaseFiles) -> _Outcome:
    try:
        grid = read_image(files.image).grid if files.image else None
        paths = filter(None, (files.reference, files.prediction))
        opened = [OpenMask(path, grid, files.image) for path in paths]
        rows = [_score(request, files.case, opened, labels, grid) for labels in request.labels]
        sides = zip(opened, zip(*request.labels, strict=True), strict=False)
        return _Outcome(rows, {file.path: file.labels() for file, labels in sides if any(labels)})
    except SegmentationError as error:
        return _Outcome(problem=str(error))


def _score(
    request: _Request, case: str, files: list[OpenMask], labels: tuple[str, str], grid: Grid | None
) -> Row:
    row: Row = {"case": case, "label": labels[0]} if any(labels) else {"case": case}
    if len(request.labels) == 1 and labels[0] == labels[1] and not label_values(labels[0] or "0"):
        # A name picks a segment from one file; a plain binary partner can only mean the same one.
        binary = [file.is_binary() for file in files]
        if sorted(binary) == [False, True]:
            labels = ("", labels[1]) if binary[0] else (labels[0], "")
    masks = [files[0].select(labels[0])]
    masks += [file.select(labels[1], request.threshold) for file in files[1:]]
    masks, notes = aligned(files, masks, grid)
    if len(masks) == 1:
        masks.append(Volume(np.zeros_like(masks[0].array), masks[0].affine))
        notes.append("There is no prediction file, which counts as a miss.")
    scores = compare(masks[0], masks[1], tolerance_mm=request.tolerance_mm, names=request.names)
    if size_unknown(files, grid):
        for name in (name for name in request.names if name in WHOLE_IMAGE_METRICS):
            scores.values[name], scores.notes[name] = None, NO_SIZE
    about_files = {"files": " ".join(notes)} if notes else {}
    return row | scores.values | {"notes": scores.notes | about_files}
