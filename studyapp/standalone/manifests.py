"""Read a manifest from its table, or propose one from a folder's layout."""

import logging
from pathlib import Path

from analysis.numbers import MISSING
from analysis.tables import read_table
from segmentation.errors import SegmentationError
from segmentation.io.errors import listed
from segmentation.io.formats import visible
from segmentation.io.manifest_rows import build_manifest
from segmentation.manifest import KNOWN_COLUMNS, Manifest, ManifestError

logger = logging.getLogger(__name__)

_TABLE_NAMES = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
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
    path = Path(path_or_folder)
    table = find_manifest(path) if path.is_dir() else path
    if table is None:
        from segmentation.io.layouts.propose import propose

        name = f"The manifest proposed for {path.resolve().name}"
        proposal = propose(path)
        for note in proposal.notes:
            logger.warning("%s", note)
        manifest = build_manifest(enumerate(proposal.rows, 2), path, name=name)
    else:
        manifest = build_manifest(read_rows(table, name=table.name), table.parent, name=table.name)
    if manifest.problems:
        raise ManifestError(manifest.name, manifest.problems)
    return manifest


def read_rows(source: Path | bytes, *, name: str) -> list[tuple[int, dict[str, str]]]:
    """A manifest's numbered rows, for `build_manifest`. None of its files is looked at."""
    table = read_table(source, name=name, expect=KNOWN_COLUMNS, other_names=_OTHER_NAMES)
    if missing := [column for column in ("case", "file") if column not in table.columns]:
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
    return list(zip(table.row_numbers, map(_without_missing, table.rows), strict=True))


def _without_missing(row: dict[str, str]) -> dict[str, str]:
    """R writes NA for an empty cell, and all cases without a patient would be one patient's."""
    optional = (column for column in KNOWN_COLUMNS if column not in ("case", "file"))
    return row | {column: "" for column in optional if row.get(column, "?").lower() in MISSING}


def find_manifest(folder: Path) -> Path | None:
    tables = [path for path in visible(folder) if path.name.lower() in _TABLE_NAMES]
    if len(tables) > 1:
        names = listed(path.name for path in tables)
        raise SegmentationError(f"The folder holds {names}. Name the one to use, or keep only one.")
    return tables[0] if tables else None
