"""The function behind `segpanel metrics`."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from segmentation.box_mask import BoxMask
from segmentation.errors import SegmentationError
from segmentation.io.errors import listed
from segmentation.io.in_memory import Spacing
from segmentation.io.masks import label_values
from segmentation.io.read import Readable, is_path, name_of
from segmentation.manifest import MaskEntry
from segmentation.metrics.catalogue import DEFAULT_METRICS, WHOLE_IMAGE_METRICS
from segmentation.metrics.compare import check_request, compare
from segmentation.progress import Progress, no_progress
from segmentation.volume import Grid
from segmentation.workers import bytes_for_files, worker_count
from studyapp.batches import in_processes
from studyapp.standalone.mask_files import (
    NO_SIZE,
    OpenMask,
    aligned,
    channels_for,
    grid_of,
    require_labels,
    require_positions,
    size_unknown,
)
from studyapp.standalone.pairing import CaseFiles, pair_files

Row = dict[str, Any]
Missing = Literal["error", "miss", "skip"]

_ROLES = ("reference", "prediction")


@dataclass(frozen=True)
class _Request:
    labels: list[tuple[str, str]]  # of the reference and of the prediction, for each structure
    threshold: float | None
    tolerance_mm: float
    names: Sequence[str]
    channel: int | None
    spacing: Spacing | None


@dataclass
class _Outcome:
    rows: list[Row] = field(default_factory=list)
    values: dict[Path, list[int] | None] = field(default_factory=dict)  # those in each file
    problem: str = ""


def metrics(
    reference: Readable,
    prediction: Readable,
    *,
    image: Readable | None = None,
    spacing: Spacing | None = None,
    channel: int | None = None,
    labels: Sequence[str] = (),
    prediction_labels: Sequence[str] = (),
    threshold: float | None = None,
    tolerance_mm: float = 1.0,
    names: Sequence[str] = DEFAULT_METRICS,
    missing: Missing = "error",
    workers: int | None = 1,
    progress: Progress = no_progress,
    note: Callable[[str], None] = warnings.warn,
) -> list[Row]:
    """Scores two masks, or two folders matched by case name: a row for each case and label.

    A mask is a path, an array with its `spacing` in mm, or a nibabel or SimpleITK image.
    `channel` chooses one volume of each 4D mask.

    A row holds `case`, `label` if any was given, the metrics and `notes`. `threshold` applies to
    the prediction. `missing` says what a reference with no prediction is. `note` hears of files
    that are left out. Every case's problem is reported in one error. With `workers` None, the cores
    and the free memory decide how many processes share the cases.
    """
    check_request(names, tolerance_mm)
    if missing not in get_args(Missing):
        raise SegmentationError(f'missing is "error", "miss" or "skip", not "{missing}".')
    label_pairs = _label_pairs(labels, prediction_labels, threshold)
    request = _Request(label_pairs, threshold, tolerance_mm, names, channel, spacing)
    cases, extra = pair_files(reference, prediction, image, note)
    require_positions(reference, prediction, image)
    absent = [files.case for files in cases if files.prediction is None]
    if absent and missing == "error":
        raise SegmentationError(
            f"{prediction} has no mask for {listed(absent)}. Choose what a missing prediction is: "
            '"miss" scores it as an empty one, and "skip" leaves the case out.'
        )
    if absent and missing == "skip":
        cases = [files for files in cases if files.prediction is not None]
        note(f"Left out, with no prediction: {listed(absent)}.")
    if extra:
        note(f"Left out, with no reference: {listed(path.name for path in extra)}.")

    workers = workers or _workers_for(cases)
    outcomes: list[_Outcome] = []
    results = in_processes(partial(_try_case, request), cases, workers)
    for files, outcome in zip(cases, results, strict=True):
        outcomes.append(outcome)
        progress(len(outcomes), len(cases), files.case)
    if problems := [outcome.problem for outcome in outcomes if outcome.problem]:
        raise SegmentationError("\n".join(problems))
    # Last, since it takes every file's values and the files are to be read only once.
    found = {path: values for outcome in outcomes for path, values in outcome.values.items()}
    sources = [
        str(one) if is_path(one) else f"the {role}" for one, role in _sides(reference, prediction)
    ]
    require_labels(_entries(request, cases, sources), lambda path, _: found[path])
    return [row for outcome in outcomes for row in outcome.rows]


def explained(row: Row) -> str:
    """A row's notes in one line, with each reason once."""
    reasons: dict[str, list[str]] = {}
    for name, reason in row["notes"].items():
        reasons.setdefault(reason, []).append(name)
    return "; ".join(
        reason if names == ["files"] else f"{reason} ({', '.join(names)})"
        for reason, names in reasons.items()
    )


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


def _sides(reference: Readable, prediction: Readable | None) -> list[tuple[Readable, str]]:
    masks = zip((reference, prediction), _ROLES, strict=True)
    return [(mask, role) for mask, role in masks if mask is not None]


def _entries(request: _Request, cases: list[CaseFiles], sources: list[str]) -> Iterator[MaskEntry]:
    for number, labels in enumerate(request.labels):
        for files in cases:
            sides = _sides(files.reference, files.prediction)
            for source, label, (mask, role) in zip(sources, labels, sides, strict=False):
                yield MaskEntry(number, source, str(number), label, Path(name_of(mask, role)))


def _workers_for(cases: list[CaseFiles]) -> int:
    if len(cases) < 2:
        return 1
    files = [([Path(case.image)] if case.image else [], [Path(case.reference)]) for case in cases]
    return worker_count(bytes_for_files(files))


def _try_case(request: _Request, files: CaseFiles) -> _Outcome:
    try:
        spacing, sides = request.spacing, _sides(files.reference, files.prediction)
        grid, about_image = grid_of(files.image, spacing)
        channels = channels_for([mask for mask, _ in sides], request.channel, spacing)
        opened = [
            OpenMask(mask, role, grid, channel, spacing)
            for (mask, role), channel in zip(sides, channels, strict=True)
        ]
        rows = [
            _score(request, files.case, opened, labels, grid, about_image)
            for labels in request.labels
        ]
        asked = zip(opened, zip(*request.labels, strict=True), strict=False)
        return _Outcome(rows, {Path(f.name): f.values() for f, labels in asked if any(labels)})
    except SegmentationError as error:
        return _Outcome(problem=str(error))
    except MemoryError:
        return _Outcome(problem=f"{files.case} needs more memory than this machine has free.")


def _score(
    request: _Request,
    case: str,
    files: list[OpenMask],
    labels: tuple[str, str],
    grid: Grid | None,
    about_image: list[str],
) -> Row:
    row: Row = {"case": case, "label": labels[0]} if any(labels) else {"case": case}
    if len(request.labels) == 1 and labels[0] == labels[1] and not label_values(labels[0] or "0"):
        # A name picks a segment from one file; a plain binary partner can only mean the same one.
        binary = [file.is_binary() for file in files]
        if sorted(binary) == [False, True]:
            labels = ("", labels[1]) if binary[0] else (labels[0], "")
    chosen = [files[0].select(labels[0])]
    chosen += [file.select(labels[1], request.threshold) for file in files[1:]]
    masks, notes = aligned(files, chosen, grid)
    if len(masks) == 1:
        masks.append(BoxMask.empty(masks[0].grid))
        notes.append("There is no prediction file, which counts as a miss.")
    scores = compare(masks[0], masks[1], tolerance_mm=request.tolerance_mm, names=request.names)
    if size_unknown(files, grid) and not masks[0].grid.scan.picture:
        for name in (name for name in request.names if name in WHOLE_IMAGE_METRICS):
            scores.values[name], scores.notes[name] = None, NO_SIZE
    about_files = {"files": " ".join(about_image + notes)} if about_image or notes else {}
    return row | scores.values | {"notes": scores.notes | about_files}
