"""Read a manifest from its table, or propose one from a folder's layout."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from analysis.numbers import MISSING, possible_values
from analysis.tables import read_table
from segmentation.errors import SegmentationError
from segmentation.io.errors import listed
from segmentation.io.manifest_rows import build_manifest
from segmentation.manifest import KNOWN_COLUMNS, Manifest, ManifestError
from segmentation.manifest_columns import misspelt_headings
from studyapp.standalone.manifest_search import Search, find_manifest

if TYPE_CHECKING:
    from segmentation.io.layouts.propose import Proposal

logger = logging.getLogger(__name__)

# Left as attributes, these would split a patient's visits, or make every label the foreground.
_OTHER_NAMES = {
    "patient": ("patient id", "patients", "subject", "subject id"),
    "label": ("labels", "label value", "label values", "label id"),
    "split": ("splits",),
}


def read_manifest(path_or_folder: Path | str) -> Manifest:
    """The cases of a table, of a folder's table, or else of the folder's layout.

    If any row is unsound, ManifestError lists every one that is. What a layout leaves out or
    renames is logged as a warning, which by default goes to standard error.
    """
    return read_with_proposal(Path(path_or_folder))[0]


def read_with_proposal(
    path: Path, *, masks_alone: bool = False
) -> tuple[Manifest, "Proposal | None"]:
    """As `read_manifest`, with the proposal if there was no table."""
    proposal = None
    search = find_manifest(path) if path.is_dir() else Search(path, [])
    for note in search.notes:
        logger.warning("%s", note)
    if (table := search.table) is None:
        from segmentation.io.layouts.propose import propose

        name = f"The manifest proposed for {path.resolve().name}"
        proposal = propose(path, masks_alone=masks_alone)
        for note in proposal.notes:
            logger.warning("%s", note)
        manifest = build_manifest(enumerate(proposal.rows, 2), path, name=name)
    else:
        rows, notes = read_rows_with_notes(table, name=table.name)
        for note in notes:
            logger.warning("%s", note)
        manifest = build_manifest(rows, table.parent, name=table.name)
    for finding in manifest.notes:
        logger.warning("%s, %s", manifest.name, finding)
    if manifest.problems:
        raise ManifestError(manifest.name, manifest.problems)
    return manifest, proposal


def read_rows(source: Path | bytes, *, name: str) -> list[tuple[int, dict[str, str]]]:
    """A manifest's numbered rows, for `build_manifest`. None of its files is looked at."""
    return read_rows_with_notes(source, name=name)[0]


def read_rows_with_notes(
    source: Path | bytes | IO[bytes], *, name: str
) -> tuple[list[tuple[int, dict[str, str]]], list[str]]:
    """The notes say what was assumed or passed over in reading the table."""
    table = read_table(source, name=name, expect=KNOWN_COLUMNS, other_names=_OTHER_NAMES)
    if missing := [column for column in ("case", "file") if column not in table.columns]:
        if misspelt := misspelt_headings([*zip(table.row_numbers, table.rows, strict=True)]):
            raise ManifestError(name, misspelt)
        raise SegmentationError(
            f"{name} has no {listed(missing)} column (it has {listed(table.headings, 20)}). "
            "A manifest needs case and file, with sequence for images, and source and structure "
            "for masks."
        )
    if not table.rows:
        raise SegmentationError(f"{name} has a header but no rows.")
    for column in ("patient", "case", "sequence", "source", "structure"):
        if column in table.columns:
            table.require_names(column)
    cleared = {column: _without_missing(column, cells) for column, cells in table.cells.items()}
    rows = list(zip(table.row_numbers, replace(table, cells=cleared).rows, strict=True))
    return rows, [f"{name}: {note}" for note in table.notes]


def _without_missing(column: str, cells: list[str]) -> list[str]:
    """R writes NA for an empty cell, and all cases without a patient would be one patient's."""
    if column in ("case", "file"):
        return cells
    marks = set(MISSING)
    if column not in KNOWN_COLUMNS:
        # A treatment may be "none", and a receptor's status "-" beside "+".
        if not any(map(possible_values, set(cells))):
            marks.remove("none")
        if "+" in cells:
            marks.remove("-")
    return ["" if cell.lower() in marks else cell for cell in cells]
