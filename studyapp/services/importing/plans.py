"""Set a manifest against the study that it adds to, before any case is loaded."""

import os
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from segmentation.io.cases import label_problems
from segmentation.io.formats import companions
from segmentation.io.layouts.names import UNDECIDED
from segmentation.io.manifest_rows import build_manifest
from segmentation.manifest import CaseEntry, Finding, ImageEntry, MaskEntry, is_image_row
from segmentation.manifest_columns import misspelt_headings
from studyapp.errors import Refused
from studyapp.models import Import, Study
from studyapp.queries.importing.cases import kept_cases
from studyapp.queries.importing.manifests import Rows, in_splits
from studyapp.services.importing.chosen_names import Renaming, history_after, rows_as_suggested
from studyapp.services.importing.study_description import Description, read_description
from studyapp.services.importing.unpacking import Files
from studyapp.wording import counted, listed


@dataclass(frozen=True)
class Plan:
    """Names are spelt as the study already spells them. A patient who was not given is ""."""

    cases: list[CaseEntry]
    reference: str
    problems: list[Finding]
    notes: list[Finding]
    description: Description = field(default_factory=Description)

    def names(self) -> dict[str, set[str]]:
        masks = [mask for case in self.cases for mask in case.masks]
        return {"source": {m.source for m in masks}, "structure": {m.structure for m in masks}}


def plan_import(import_: Import, files: Files) -> Plan:
    # Before the split is chosen, since it may be that heading which is misspelt.
    if misspelt := misspelt_headings(import_.rows):
        return Plan([], "", misspelt, [])
    if not (rows := in_splits(rows_as_suggested(import_), import_.splits)):
        raise Refused(f"The manifest has no case in the split {' or '.join(import_.splits or [])}.")
    manifest = build_manifest(rows, files.folder, name=import_.name, roots=files.roots)
    known = _Known(import_.study, rows)
    problems = manifest.problems + label_problems(manifest.cases) + _undecided(manifest.cases)
    for case in manifest.cases:
        known.respell(case)
        problems += known.conflicts(case)
        if case.name not in known.with_patient and case.patient == case.name:
            case.patient = ""
    sources = {mask.source.casefold(): mask.source for c in manifest.cases for mask in c.masks}
    reference = (sources | known.sources).get(import_.reference.casefold(), "")
    if import_.reference and not reference and not problems:
        raise Refused(f'No case to be imported has a mask by "{import_.reference}", the reference.')
    new = [case for case in manifest.cases if case.name.casefold() not in known.cases]
    notes = (
        manifest.notes
        + _without_patient(new)
        + _lacking_sequences(import_.study, manifest.cases, rows)
    )
    return Plan(manifest.cases, reference, problems, notes, _description(import_, files))


def _description(import_: Import, files: Files) -> Description:
    known = import_.description
    found = Description(kinds=known.get("kinds", {}))
    if "file" in known:
        found = read_description(files.folder, known["file"], files.roots)
    found = found.renamed(history_after(import_, Renaming(import_.suggested)))
    return replace(found, structures=found.structures | known.get("structures", {}))


def _undecided(cases: list[CaseEntry]) -> list[Finding]:
    masks = {m.source: m for case in cases for m in case.masks if m.source.startswith(UNDECIDED)}
    cause = (
        "could be any source's: nothing tells it from another mask of its case. Rename the source"
    )
    return [Finding(mask.row, f'{mask.file} {cause} "{name}".') for name, mask in masks.items()]


def _lacking_sequences(study: Study, cases: list[CaseEntry], rows: Rows) -> list[Finding]:
    """Among the cases that get an image, and those of the study. Each sequence gets one note."""
    has: dict[str, set[str]] = defaultdict(set)
    spelt: dict[str, str] = {}
    stored = kept_cases(study).exclude(images=None).values_list("name", "images__sequence")
    given = [(cells.get("case", ""), cells["sequence"]) for _, cells in rows if is_image_row(cells)]
    for name, sequence in [*stored, *given]:
        has[name].add(spelt.setdefault(sequence.casefold(), sequence))
    notes = []
    for sequence in spelt.values():
        if lacking := [case for case in cases if case.images and sequence not in has[case.name]]:
            others = sum(sequence in sequences for sequences in has.values())
            names = listed(f'"{case.name}"' for case in lacking)
            note = (
                f"{sequence} is missing for {counted(len(lacking), 'case')}: {names}. "
                f"It is there for {counted(others, 'other')}."
            )
            notes.append(Finding(first_row(lacking[0]), note))
    return notes


def _without_patient(cases: list[CaseEntry]) -> list[Finding]:
    if not (alone := [case for case in cases if not case.patient]):
        return []
    note = (
        f"No patient is given for {counted(len(alone), 'case')}, so each counts as a patient of "
        "its own. If some share one, say so in the patient column: it cannot be changed later."
    )
    return [Finding(first_row(alone[0]), note)]


def first_row(case: CaseEntry) -> int:
    return min(entry.row for entry in _entries(case))


def to_data(case: CaseEntry, folder: Path) -> dict[str, Any]:
    """For a worker on which the folder may lie elsewhere."""
    data = asdict(case)
    samples = [sample for mask in data["masks"] for sample in mask["samples"]]
    for entry in filter(None, (*data["images"], *data["masks"], *samples, data["dose"])):
        path = entry["path"]
        entry["path"] = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    return data


def from_data(data: dict[str, Any], folder: Path) -> CaseEntry:
    images = [ImageEntry(**e | {"path": folder / e["path"]}) for e in data["images"]]
    masks = [_mask_from_data(e, folder) for e in data["masks"]]
    dose = data["dose"] and ImageEntry(**data["dose"] | {"path": folder / data["dose"]["path"]})
    return replace(CaseEntry(**data), images=images, masks=masks, dose=dose)


def _mask_from_data(data: dict[str, Any], folder: Path) -> MaskEntry:
    samples = [_mask_from_data(sample, folder) for sample in data["samples"]]
    return replace(MaskEntry(**data), path=folder / data["path"], samples=samples)


def files_needed(cases: list[CaseEntry], folder: Path) -> list[str]:
    named = {entry.path for case in cases for entry in _entries(case)}
    paths = {other for path in named for other in (path, *companions(path)) if other.is_file()}
    return sorted({Path(os.path.relpath(path, folder)).as_posix() for path in paths})


def _entries(case: CaseEntry) -> list[ImageEntry | MaskEntry]:
    masks = [one for mask in case.masks for one in mask.samples or [mask]]
    return [*case.images, *masks, *filter(None, [case.dose])]


class _Known:
    def __init__(self, study: Study, rows: Rows) -> None:
        cases = study.cases.values_list("name", "patient__name")
        self.cases = {name.casefold(): (name, patient) for name, patient in cases}
        self.patients = _spellings(study.patients, "name")
        self.splits = dict(study.patients.exclude(split="").values_list("name", "split"))
        self.withdrawn = _spellings(study.patients.exclude(withdrawn_at=None), "name")
        self.sources = _spellings(study.sources, "name")
        self.structures = _spellings(study.structures, "name")
        self.sequences = _spellings(study.cases.exclude(images=None), "images__sequence")
        self.with_image = {cells.get("case") for _, cells in rows if is_image_row(cells)}
        self.with_patient = {cells.get("case") for _, cells in rows if cells.get("patient")}

    def respell(self, case: CaseEntry) -> None:
        case.images = [
            replace(image, sequence=self.sequences.get(image.sequence.casefold(), image.sequence))
            for image in case.images
        ]
        case.masks = [
            replace(
                mask,
                source=self.sources.get(mask.source.casefold(), mask.source),
                structure=self.structures.get(mask.structure.casefold(), mask.structure),
            )
            for mask in case.masks
        ]
        if case.name not in self.with_patient and case.name.casefold() in self.cases:
            case.patient = self.cases[case.name.casefold()][1]

    def conflicts(self, case: CaseEntry) -> list[Finding]:
        causes = []
        name, patient = self.cases.get(case.name.casefold(), (None, case.patient))
        if name is None and case.name not in self.with_image:
            causes.append(f'Case "{case.name}" has no image. Add a row with its sequence and file.')
        if name is None and patient.casefold() in self.withdrawn:
            causes.append(f'Patient "{patient}" has been withdrawn. Remove their rows.')
        if name not in (None, case.name):
            causes.append(f'Case "{case.name}" is spelt "{name}" in the study. Use one spelling.')
        if patient != case.patient:
            causes.append(
                f'Case "{case.name}" has patient "{case.patient}" here, but "{patient}" in '
                "the study."
            )
        elif name is None and (spelt := self.patients.get(patient.casefold(), patient)) != patient:
            causes.append(f'Patient "{patient}" is spelt "{spelt}" in the study. Use one spelling.')
        if case.split and (split := self.splits.get(case.patient, case.split)) != case.split:
            causes.append(
                f'Patient "{case.patient}" is in the {case.split} split here, but in {split} in '
                "the study."
            )
        return [Finding(first_row(case), cause) for cause in causes]


def _spellings(rows: Any, column: str) -> dict[str, str]:
    names = rows.order_by().values_list(column, flat=True).distinct()
    return {name.casefold(): name for name in names}
