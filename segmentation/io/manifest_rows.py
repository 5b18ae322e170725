"""Checking a manifest's rows, and gathering them into cases."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from segmentation.io.errors import FileError, Unusable, file_errors, listed
from segmentation.io.formats import Format, mask_beside, require_format
from segmentation.io.roots import is_inside, require_companions
from segmentation.manifest import (
    DOSE,
    KNOWN_COLUMNS,
    MAX_NAME_LENGTH,
    SAMPLE,
    SPLITS,
    CaseEntry,
    Finding,
    ImageEntry,
    Manifest,
    MaskEntry,
    is_image_row,
)
from segmentation.manifest_columns import add_attributes, add_measures, misspelt_headings

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def build_manifest(
    rows: Iterable[tuple[int, Mapping[str, str]]],
    folder: Path,
    *,
    name: str,
    roots: Sequence[Path] | None = None,
) -> Manifest:
    """Check numbered rows without reading any voxels. Paths are relative to `folder`.

    With `roots`, no file outside those folders is accepted, however it is reached. Columns that
    are not known become measures of the masks or attributes of the case, unless they look like a
    known one misspelt.
    """
    rows = list(rows)
    # Alone, since every row would be blamed for what the heading did.
    if misspelt := misspelt_headings(rows):
        return Manifest(name, [], misspelt)
    builder = _Builder(folder, roots)
    for number, cells in rows:
        builder.add(number, cells)
    cases = builder.finish()
    measured, notes = add_measures(cases, rows)
    notes += add_attributes(cases, rows, measured)
    return Manifest(name, cases, sorted(builder.problems), sorted(notes))


class _Builder:
    def __init__(self, folder: Path, roots: Sequence[Path] | None) -> None:
        self.folder = folder
        self.roots = roots
        self.problems: list[Finding] = []
        self.cases: dict[str, CaseEntry] = {}
        self.first_rows: dict[str, int] = {}
        self.claims: dict[tuple[str, ...], tuple[int, str]] = {}
        self.checked: set[Path] = set()

    def add(self, row: int, cells: Mapping[str, str]) -> None:
        known = {column: cells.get(column, "") for column in KNOWN_COLUMNS}
        if _is_npz(known["file"]):
            known[SAMPLE] = known[SAMPLE] or known["file"]
        causes = _cell_problems(known)
        if known["file"]:
            causes += self._file_problems(known["file"])
        if known["case"]:
            for column in ("sequence", "source", "structure"):
                # "flair" in one row and "FLAIR" in another are one sequence.
                known[column] = self._claim(row, known[column], column, known[column].casefold())[1]
            causes += self._conflicts(row, known)
            case = self._case(row, known)
            if not causes:
                self._append(case, row, known)
        self.problems += [Finding(row, cause) for cause in causes]

    def finish(self) -> list[CaseEntry]:
        for case in self.cases.values():
            case.patient = case.patient or case.name
            if case.split:
                row = self.first_rows[case.name]
                first, split = self._claim(row, case.split, "patient's split", case.patient)
                if split != case.split:
                    cause = (
                        f'Patient "{case.patient}" is in the {case.split} split here, but in '
                        f"{split} in row {first}. All of a patient's cases must share one split."
                    )
                    self.problems.append(Finding(row, cause))
        for case in self.cases.values():
            case.split = self.claims.get(("patient's split", case.patient), (0, ""))[1]
        return [case for case in self.cases.values() if case.images or case.masks or case.dose]

    def _claim(self, row: int, value: str, *key: str) -> tuple[int, str]:
        """The first row that gave a value for this key, and that value."""
        return self.claims.setdefault(key, (row, value))

    def _path(self, file: str) -> Path:
        return self.folder / file.replace("\\", "/")

    def _file_problems(self, file: str) -> list[str]:
        try:
            with file_errors(file):
                self._check_file(self._path(file))
        except FileError as error:
            return [str(error)]
        return []

    def _check_file(self, path: Path) -> None:
        # Before anything else, so that no message tells what exists outside the roots.
        if self.roots is not None and not is_inside(path, self.roots):
            raise Unusable("lies outside the folders that may be imported from.")
        if _is_npz(path.name):
            if not path.is_file():
                raise Unusable("does not exist.")
            self._check_file(path := mask_beside(path))
        if require_format(path) is Format.DICOM and not path.is_dir():
            path = path.parent  # many rows may name files of one large folder
        if path not in self.checked:
            require_companions(path, self.roots)
            self.checked.add(path)

    def _conflicts(self, row: int, cells: dict[str, str]) -> list[str]:
        case, causes = cells["case"], []
        for column in ("case", "patient"):
            name = cells[column]
            first, spelling = self._claim(row, name, f"{column}'s spelling", name.casefold())
            if spelling != name:
                causes.append(
                    f'{column.capitalize()} "{name}" is spelt "{spelling}" in row {first}. '
                    "Use one spelling."
                )
        split = SPLITS.get(cells["split"].lower(), "")
        for column, value in (("patient", cells["patient"]), ("split", split)):
            if value and (claim := self._claim(row, value, column, case))[1] != value:
                causes.append(
                    f'Case "{case}" has {column} "{value}" here, '
                    f'but "{claim[1]}" in row {claim[0]}.'
                )
        what = [cells[column] for column in ("sequence", "source", "structure")]
        first, sample = self._claim(row, cells[SAMPLE], "entry", case, *what)
        if sample and cells[SAMPLE]:  # these rows add up
            what.append(cells[SAMPLE])
            first = self._claim(row, "", "entry", case, *what)[0]
        if any(what) and first != row:
            names = listed(f'"{name}"' for name in what if name)
            causes.append(
                f'Case "{case}" already has {names} in row {first}. Remove the duplicate.'
            )
        return causes

    def _case(self, row: int, known: dict[str, str]) -> CaseEntry:
        case = self.cases.setdefault(known["case"], CaseEntry(known["case"], "", ""))
        self.first_rows.setdefault(case.name, row)
        case.patient = case.patient or known["patient"]
        case.split = case.split or SPLITS.get(known["split"].lower(), "")
        return case

    def _append(self, case: CaseEntry, row: int, cells: dict[str, str]) -> None:
        file = cells["file"]
        channel = int(cells["channel"]) if cells["channel"] else None
        if is_image_row(cells):
            case.images.append(ImageEntry(row, cells["sequence"], self._path(file), file, channel))
        elif cells["sequence"]:
            case.dose = ImageEntry(row, DOSE, self._path(file), file)
        else:
            names = cells["source"], cells["structure"], cells["label"]
            threshold = _threshold(cells["threshold"])
            path = mask_beside(self._path(file)) if _is_npz(file) else self._path(file)
            mask = MaskEntry(row, *names, path, file, threshold, channel)
            if not cells[SAMPLE]:
                case.masks.append(mask)
            elif whole := next(
                (m for m in case.masks if (m.source, m.structure) == names[:2]), None
            ):
                whole.samples.append(mask)
            else:
                case.masks.append(replace(mask, samples=[mask]))


def _is_npz(file: str) -> bool:
    """nnU-Net's probabilities, which are read with the mask beside them."""
    return file.endswith(".npz")


def _threshold(text: str) -> float | None:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return None
    return value if abs(value) < float("inf") else None


def _cell_problems(cells: Mapping[str, str]) -> list[str]:
    causes = [f"The {column} column is empty." for column in ("case", "file") if not cells[column]]
    for column in ("patient", "case", "sequence", "source", "structure"):
        if len(cells[column]) > MAX_NAME_LENGTH or _CONTROL.search(cells[column]):
            causes.append(
                f"The {column} must be one line of at most {MAX_NAME_LENGTH} visible characters."
            )
    if cells["split"].lower() not in SPLITS:
        causes.append(f'The split is "{cells["split"]}". Use train, validation or test.')
    if cells["threshold"] and _threshold(cells["threshold"]) is None:
        causes.append(f'The threshold is "{cells["threshold"]}". Give a number, such as 0.5.')
    if cells["channel"] and not re.fullmatch("[0-9]{1,5}", cells["channel"]):
        causes.append(f'The channel is "{cells["channel"]}". Give a whole number from 0.')
    of_mask = [c for c in ("source", "structure", "label", "threshold", SAMPLE) if cells[c]]
    if cells["sequence"] and of_mask:
        causes.append(
            f"The row has a sequence, as an image does, and a {listed(of_mask)}, as a mask does. "
            "Give each image and each mask a row of its own."
        )
    elif not cells["sequence"] and not (cells["source"] and cells["structure"]):
        causes.append("An image row needs a sequence; a mask row needs a source and a structure.")
    return causes
