"""A DICOM export, in any folders: series and masks are matched by their headers.

No patient's ID and no image's description is copied from a header, because a proposal that is
accepted as it stands must not store a patient's number or a series' free text.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count
from pathlib import Path

from segmentation.io.dicom.belonging import OTHER_SLICES
from segmentation.io.dicom.headers import Header, read_header
from segmentation.io.dicom.series import Series, group_series
from segmentation.io.errors import FileError, file_errors, listed
from segmentation.io.layouts import names
from segmentation.io.layouts.case_names import CaseNames
from segmentation.io.layouts.dicom_sources import add_masks
from segmentation.io.layouts.doses import add_doses
from segmentation.io.layouts.draft import Draft, Mask, shared_start
from segmentation.io.layouts.stored import Case
from segmentation.io.read import list_labels, open_mask
from segmentation.manifest import DOSE

# What anonymisers write for every patient alike.
_NO_ID = {"", "0", "anon", "anonymous", "anonymized", "anonymised", "unknown", "none", "removed"}


@dataclass
class _Scan:
    """A case to be. The masks were drawn on the first of its images."""

    images: list[Series]
    masks: list[Header] = field(default_factory=list)


@dataclass
class _Patient:
    headers: list[Header]
    scans: list[_Scan]
    name: str = ""
    known: bool = False


def patient_identity(header: Header) -> str:
    """Equal in all of one patient's files. Where they have no ID, each study stands for one."""
    if header.patient.casefold() in _NO_ID:
        return header.study or header.series
    return header.patient


def patient_code(headers: Sequence[Header]) -> str:
    """From a study's UID: a hash of the patient's number could be reversed by trying them all."""
    _, study, series = min((header.date, header.study, header.series) for header in headers)
    return f"patient-{hashlib.sha256((study or series).encode()).hexdigest()[:10]}"


def add_export(draft: Draft, files: Sequence[Path]) -> dict[Path, Case]:
    """Add each outlined series, or else each study, as a case. Returns the cases' own folders."""
    headers, doses = _headers(draft, files)
    every: dict[str, list[Header]] = defaultdict(list)
    for header in headers:
        every[patient_identity(header)].append(header)
    scans = {identity: _scans(draft, own) for identity, own in every.items()}
    patients = [_Patient(every[identity], own) for identity, own in scans.items() if own]
    _name_patients(draft, patients)
    homes: dict[Path, set[Case]] = defaultdict(set)
    in_frame: dict[tuple[str, str], list[Case]] = defaultdict(list)
    masks = []
    for patient in patients:
        for scan, case in zip(patient.scans, _cases(draft, patient), strict=True):
            _add_images(draft, case, scan.images)
            frame = scan.images[0].headers[0].frame_of_reference
            masks += [(_mask(case, mask, frame), mask) for mask in scan.masks]
            in_frame[patient_identity(scan.images[0].headers[0]), frame].append(case)
            for folder in draft.relative(scan.images[0].headers[0].path).parents:
                homes[draft.folder / folder].add(case)
    placed = {mask.path for mask, _ in masks}
    alone = [header for header in headers if header.kind != "image" and header.path not in placed]
    masks += _join_stored(draft, alone)
    _note_other_scans(draft, masks)
    add_masks(draft, masks, [header for header in headers if header.kind == "image"])
    add_doses(
        draft, {dose: in_frame[patient_identity(dose), dose.frame_of_reference] for dose in doses}
    )
    return {folder: cases.pop() for folder, cases in homes.items() if len(cases) == 1}


def _headers(draft: Draft, files: Sequence[Path]) -> tuple[list[Header], list[Header]]:
    """Of the images and masks, and of the doses."""
    headers, doses = [], []
    for done, path in enumerate(files):
        if draft.progress and done % 100 == 0:
            draft.progress(done, len(files), "Reading DICOM headers")
        try:
            with file_errors(path):
                header = read_header(path)
        except FileError as error:
            draft.skip(path, f"it {error.cause}")
            continue
        if header.kind != "other":
            headers.append(header)
        elif header.modality == DOSE:
            doses.append(header)
        elif path.name != "DICOMDIR":
            draft.skip(path, f"it is {header.what}.")
    return headers, doses


def _name_patients(draft: Draft, patients: Sequence[_Patient]) -> None:
    """As the study knows them; else by their folders, if each has one; else by a code."""
    folders = [_folders(draft, one) for one in patients]
    depths = range(min(map(len, folders), default=0) if len(patients) > 1 else 0)
    depth = next((d for d in depths if len({f[d] for f in folders} - {""}) == len(patients)), None)
    for patient, parts in zip(patients, folders, strict=True):
        images = [series for scan in patient.scans for series in scan.images]
        patient.name = draft.stored.patient_of(images, [*parts, draft.name])
        patient.known = bool(patient.name)
    known = [patient.name for patient in patients if patient.known]
    if known:
        draft.notes.append(f"The study has these patients already, as {listed(known)}.")
    for patient, parts in zip(patients, folders, strict=True):
        if patient.known:
            continue
        patient.name = patient_code(patient.headers)
        if depth is not None and (
            parts[depth] in known or draft.stored.is_name_taken(parts[depth])
        ):
            draft.notes.append(
                f"The patient in {parts[depth]} has another DICOM ID than the study's of that "
                f'name, and becomes "{patient.name}".'
            )
        elif depth is not None:
            patient.name = parts[depth]


def _folders(draft: Draft, patient: _Patient) -> list[str]:
    """At each depth, the folder that all of their images are in, or "". Sources may have copies."""
    paths = {draft.relative(h.path).parent.parts for h in patient.headers if h.kind == "image"}
    levels = [set(level) for level in zip(*paths, strict=False)]
    return [min(level) if len(level) == 1 else "" for level in levels]


def _cases(draft: Draft, patient: _Patient) -> list[Case]:
    """The stored case of each scan or, for a new one, a name that no other case of theirs has."""
    stored = draft.stored.cases if patient.known else ()
    taken = {case.name for case in stored if case.patient == patient.name}
    numbered = (f"{patient.name}_{number}" for number in count(2 if patient.name in taken else 1))
    free = (name for name in numbered if name not in taken)
    cases: list[Case] = []
    for scan in patient.scans:
        case = next((c for c in draft.stored.images_of(scan.images[0]) if c not in cases), None)
        if case is None:
            name = patient.name if len(patient.scans) == 1 and not taken else next(free)
            split = names.split_of(draft.relative(scan.images[0].headers[0].path.parent))
            case = Case(name, patient.name, split)
        cases.append(case)
    return cases


def _add_images(draft: Draft, case: Case, images: Sequence[Series]) -> None:
    stored = {series: draft.stored.images_of(series).get(case, "") for series in images}
    # The stored ones first, so that they keep their names should a new one need a number.
    for series in sorted(images, key=lambda series: not stored[series]):
        path = series.headers[0].path
        sequence = stored[series] or _sequence(series.headers[0])
        if (channels := series.channel_count) == 1:
            draft.add(case, path, sequence=sequence)
            continue
        for channel in range(channels):
            draft.add(case, path, sequence=_sequence(series.headers[0]), channel=str(channel))
        draft.notes.append(
            f"{draft.relative(path).as_posix()} holds {channels} images, and readers see the "
            "first. Leave out those before the one that was outlined."
        )


def _mask(case: Case, header: Header, frame_of_reference: str) -> Mask:
    """A structure set may span scans. Only the outlines that were drawn on this one are taken."""
    spans = len(header.frames_of_reference) > 1
    try:
        labels = list_labels(header.path, frame_of_reference=frame_of_reference if spans else "")
    except FileError:
        labels = []  # it keeps a row, so that the check says what is wrong with it
    return Mask(case, header.path, "", labels=labels)


def _note_other_scans(draft: Draft, masks: Sequence[tuple[Mask, Header]]) -> None:
    taken: dict[Path, set[str]] = defaultdict(set)
    for mask, header in masks:
        if len(header.frames_of_reference) > 1 and mask.labels:
            taken[mask.path].update(mask.labels)
    for path, labels in taken.items():
        if others := [f'"{label}"' for label in list_labels(path) if label not in labels]:
            draft.notes.append(
                f"Left out {listed(others)} of {draft.relative(path).as_posix()}: drawn on another "
                "scan. Import the file together with that scan."
            )


def _on_first_scan(mask: Header) -> Header:
    """A stored image names no frame of reference, so only the first of several is read on it."""
    if len(mask.frames_of_reference) < 2:
        return mask
    nothing: frozenset[str] = frozenset()
    return replace(mask, frames_of_reference=nothing, drawn_on=nothing, cited_instances=nothing)


def _join_stored(draft: Draft, masks: Sequence[Header]) -> list[tuple[Mask, Header]]:
    """By the images that a mask cites or, where those do not decide, by the name in its path."""
    joined = []
    for header in masks:
        cases = draft.stored.cases_under(_on_first_scan(header))
        if len(cases) != 1:
            named = CaseNames(draft, cases or draft.stored.cases, strict=True).place(header.path)
            cases = [named.case] if named else cases
        if len(cases) == 1:
            joined.append((_mask(cases[0], header, header.frame_of_reference), header))
        elif cases:
            choices = listed(f'"{case.name}"' for case in cases)
            draft.skip(header.path, f"it fits {choices}. Name the file after the case.")
        else:
            draft.skip(
                header.path, "the series that it was drawn on is not in the folder or the study."
            )
    return joined


def _scans(draft: Draft, headers: list[Header]) -> list[_Scan]:
    """One patient's."""
    every = sorted(group_series(headers), key=lambda series: series.headers[0].date)
    outlines: dict[Series, list[Header]] = defaultdict(list)
    for mask in (header for header in headers if header.kind != "image"):
        for series in _drawn_on(draft, mask, every):
            outlines[series].append(mask)
    studies: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in every:
        # An outlined series stays even if it is faulty, so that the check reports it.
        if series in outlines or _is_volume(draft, series):
            studies[series.headers[0].study, series.headers[0].frame_of_reference].append(series)
    scans = []
    for study in studies.values():
        plain = [series for series in study if series not in outlines]
        plain.sort(key=lambda series: -len(series.frames))
        outlined = [_Scan([one, *plain], outlines[one]) for one in study if one in outlines]
        scans += outlined or [_Scan(plain)]
    return scans


def _drawn_on(draft: Draft, mask: Header, every: Sequence[Series]) -> list[Series]:
    """In each frame of reference: the series that it cites, by slices first, or the nearest."""

    aligned = {
        frame: [series for series in every if series.headers[0].frame_of_reference == frame]
        for frame in sorted(mask.frames_of_reference or [mask.frame_of_reference])
    }
    choices = list(aligned.values())
    if len(choices) == 1:
        cited = [series for series in every if series.headers[0].series in mask.drawn_on]
        # What it cites may be stored, and is then no guess.
        choices = [cited or ([] if draft.stored.cases_under(mask, cited=True) else choices[0])]
    return [_likeliest(draft, mask, candidates) for candidates in choices if candidates]


def _likeliest(draft: Draft, mask: Header, candidates: list[Series]) -> Series:
    tests: list[Callable[[Series], int]] = [
        lambda series: len(series.instances & mask.cited_instances),
        lambda series: len(shared_start([mask.path.parts, series.headers[0].path.parts])),
        lambda series: _lies_on_slices(mask, series),
    ]
    for test in tests:
        if len(candidates) > 1:
            scores = list(map(test, candidates))
            candidates = list(compress(candidates, [score == max(scores) for score in scores]))
    best = max(candidates, key=lambda series: len(series.frames))
    if len(candidates) > 1:
        draft.notes.append(
            f"{draft.relative(mask.path).as_posix()} does not say on which of {len(candidates)} "
            "images it was drawn. It was given that of "
            f"{draft.relative(best.headers[0].path).as_posix()}."
        )
    return best


def _lies_on_slices(mask: Header, series: Series) -> bool:
    try:
        with file_errors(mask.path):
            file = open_mask(mask.path, series.grid)
            first = file.labels_in(series.headers[0].frame_of_reference)[:1]
            return not any(OTHER_SLICES in file.notes_on(label) for label in first)
    except FileError:
        return False


def _is_volume(draft: Draft, series: Series) -> bool:
    path = series.headers[0].path
    try:
        with file_errors(path):
            if series.grid.shape[2] > 1:
                return True
        draft.skip(path, "it is a single slice.")
    except FileError as error:
        draft.skip(path, f"its series {error.cause}")
    return False


def _sequence(header: Header) -> str:
    if header.modality == "MR":
        return names.sequence_of([*names.words(header.description), "mr"])
    return names.sequence_of(names.words(header.modality)) or "image"
