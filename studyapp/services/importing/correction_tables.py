"""A table of outlines that were edited elsewhere: check every row, and store its mask."""

import math
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from analysis.tables import Table, read_table
from segmentation.io.cases import label_problems, load_case
from segmentation.io.errors import FileError, listed
from segmentation.io.formats import visible
from segmentation.io.manifest_rows import build_manifest
from segmentation.io.masks import label_values
from segmentation.io.read import list_labels
from segmentation.io.roots import is_inside
from segmentation.manifest import MAX_NAME_LENGTH, CaseEntry, Finding, ManifestError
from segmentation.progress import Progress
from studyapp import storage
from studyapp.errors import Refused
from studyapp.models import Correction, Segmentation, Study
from studyapp.services.importing.corrections import identity_of, imported
from studyapp.services.importing.unpacking import Files

COLUMNS = ("case", "structure", "source", "reader", "minutes", "file")
MOST_MINUTES = 24 * 60
_TABLES = (".csv", ".tsv", ".xlsx")
_PROBLEMS_SHOWN = 50


@dataclass
class Checked:
    """`new` are unsaved rows whose masks are stored."""

    new: list[Correction] = field(default_factory=list)
    unchanged: int = 0
    notes: list[Finding] = field(default_factory=list)


def stage_table(study: Study, files: Files, progress: Progress) -> Checked:
    """Raises one error with the problems of all rows."""
    path = files.file or _table_in(files)
    table = _read(path)
    rows, problems = _rows(study, table)
    # Each row is a source of its own, since several readers may outline one structure.
    cells = [
        (
            n,
            {"case": rows[n].case.name, "source": str(n), "structure": rows[n].structure.name}
            | {"file": row["file"], "label": row.get("label", "")},
        )
        for n, row in zip(table.row_numbers, table.rows, strict=True)
        if n in rows
    ]
    manifest = build_manifest(cells, path.parent, name=table.name, roots=files.roots)
    entries = _with_segments_chosen(manifest.cases)
    by_reader = [
        replace(e, masks=[replace(m, source=rows[m.row].reader_name) for m in e.masks])
        for e in entries
    ]
    problems += manifest.problems + label_problems(by_reader)
    stored = {identity_of(one): one for one in imported(study)}
    checked = Checked()
    for done, entry in enumerate(entries):
        progress(done, len(entries), "Reading the outlines")
        loaded = load_case(entry, grid=rows[entry.masks[0].row].case.grid)
        problems += loaded.problems
        checked.notes += loaded.notes
        for (number, _), mask in loaded.masks.items():
            one = rows[int(number)]
            one.digest = storage.mask_digest(mask)
            if (old := stored.get(identity_of(one))) is None:
                one.key = "" if problems else storage.put_mask(study.pk, mask)
                checked.new.append(one)
            elif (old.digest, old.active_seconds) == (one.digest, one.active_seconds):
                checked.unchanged += 1
            else:
                cause = (
                    f'The study has another outline or time from "{one.reader_name}" for this. '
                    "Remove that reader's imported corrections first."
                )
                problems.append(Finding(int(number), cause))
    if problems:
        shown = ManifestError(table.name, sorted(problems)[:_PROBLEMS_SHOWN])
        raise Refused(f"Nothing was imported. Problems: {len(problems):,}.\n{shown}")
    return checked


def _table_in(files: Files) -> Path:
    tables = [path for path in visible(files.folder) if path.suffix.lower() in _TABLES]
    tables = [path for path in tables if path.stem.lower() == "corrections"] or tables
    if len(tables) != 1 or not (files.roots is None or is_inside(tables[0], files.roots)):
        raise Refused(
            "Put one table, such as corrections.csv, at the top of the folder. Its columns are "
            f"{listed(COLUMNS)}."
        )
    return tables[0]


def _read(path: Path) -> Table:
    table = read_table(path, name=path.name, expect=(*COLUMNS, "label"))
    if missing := [column for column in COLUMNS if column not in table.columns]:
        raise Refused(f"{table.name} has no {listed(missing)} column. It needs {listed(COLUMNS)}.")
    if not table.rows:
        raise Refused(f"{table.name} has a header but no rows.")
    return table


def _rows(study: Study, table: Table) -> tuple[dict[int, Correction], list[Finding]]:
    """By row number, as yet without their masks; and what is wrong with the other rows."""
    kept = study.cases.filter(patient__withdrawn_at=None)
    cases = {case.name.casefold(): case for case in kept}
    structures = {one.name.casefold(): one for one in study.structures.all()}
    outlines = Segmentation.objects.filter(case__study=study)
    originals = {
        (case, structure, source.casefold()): pk
        for pk, case, structure, source in outlines.values_list(
            "pk", "case", "structure", "source__name"
        )
    }
    readers = {
        name.casefold(): name for name in imported(study).values_list("reader_name", flat=True)
    }
    pseudonyms = {name.casefold() for name in study.readers.values_list("pseudonym", flat=True)}

    def correction(row: dict[str, str], minutes: float | None) -> Correction:
        case, structure, source, reader = (row[name] for name in COLUMNS[:4])
        if case.casefold() not in cases:
            raise Refused(f'The study has no case "{case}", or its patient has been withdrawn.')
        if structure.casefold() not in structures:
            known = listed(structures.values(), 30)
            raise Refused(f'The study has no structure "{structure}" (it has {known}).')
        one = Correction(case=cases[case.casefold()], structure=structures[structure.casefold()])
        one.original_id = originals.get((one.case_id, one.structure_id, source.casefold()))
        if source and one.original_id is None:
            raise Refused(
                f'"{source}" has no outline of {structure} in this case. For an outline from '
                "scratch, leave the source empty."
            )
        if not (0 < len(reader) <= MAX_NAME_LENGTH and reader.isprintable()):
            raise Refused(f"Name the reader, in one line of at most {MAX_NAME_LENGTH} characters.")
        if reader.casefold() in pseudonyms:
            raise Refused(f'"{reader}" stands for a reader on this site. Use another name.')
        if minutes is None or math.isnan(minutes) or not 0 <= minutes <= MOST_MINUTES:
            raise Refused(f'The minutes must be 0 to {MOST_MINUTES:,}, not "{row["minutes"]}".')
        one.reader_name, one.active_seconds = (
            readers.setdefault(reader.casefold(), reader),
            60 * minutes,
        )
        return one

    rows, problems = {}, []
    first: dict[object, int] = {}
    for number, row, minutes in zip(
        table.row_numbers, table.rows, table.numbers("minutes"), strict=True
    ):
        try:
            one = correction(row, minutes)
            if (earlier := first.setdefault(identity_of(one), number)) != number:
                raise Refused(f"Row {earlier} has the same case, structure, source and reader.")
            rows[number] = one
        except Refused as error:
            problems.append(Finding(number, str(error)))
    return rows, problems


def _with_segments_chosen(entries: list[CaseEntry]) -> list[CaseEntry]:
    """With no label, a file of several named structures gives the row's own, not all of them."""

    @cache
    def has_several(path: Path) -> bool:
        try:
            labels = list_labels(path)
        except FileError:
            return False  # reported where it is read
        return len(labels) > 1 and not label_values(" ".join(labels))

    for entry in entries:
        entry.masks = [
            replace(mask, label=mask.structure)
            if not mask.label and has_several(mask.path)
            else mask
            for mask in sorted(entry.masks, key=lambda mask: mask.path)  # each file is opened once
        ]
    return entries
