"""Finding a folder's manifest, which may lie further down or have another name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.errors import AnalysisError
from analysis.tables import read_table
from segmentation.errors import SegmentationError
from segmentation.io.errors import listed
from segmentation.io.formats import visible
from segmentation.io.roots import is_inside
from segmentation.manifest import KNOWN_COLUMNS
from segmentation.manifest_columns import misspelt_headings

_ENDINGS = (".csv", ".tsv", ".xlsx")
_USUAL_NAME = "manifest"
_DEPTH = 2
# A folder may have a table for each case, and a manifest is not large.
_MOST_TABLES = 50
_MOST_BYTES = 2**24


@dataclass(frozen=True)
class Search:
    """`notes` name the table if it is not where expected, or else the tables that are not used."""

    table: Path | None
    notes: list[str]


def find_manifest(folder: Path, roots: Sequence[Path] | None = None) -> Search:
    tables = [path for path in _tables(folder) if path.stem.lower() == _USUAL_NAME]
    if tables:
        return Search(_only(folder, tables), [])
    tables = list(_tables_below(folder, roots))
    likely = sorted(tables, key=lambda path: _USUAL_NAME not in path.name.lower())[:_MOST_TABLES]
    if manifests := list(filter(_is_manifest, likely)):
        table = _only(folder, manifests)
        return Search(
            table, [f"{_names(folder, [table])} is the manifest: only its files are read."]
        )
    note = (
        f"Not used as a manifest: {_names(folder, tables)}. A manifest has the columns case and "
        "file, with sequence or source."
    )
    return Search(None, [note] if tables else [])


def _tables(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.suffix.lower() in _ENDINGS and path.is_file()]


def _tables_below(folder: Path, roots: Sequence[Path] | None) -> Iterator[Path]:
    level = [folder]
    for depth in range(_DEPTH + 1):
        level = [path for path in level if roots is None or is_inside(path, roots)]
        tables = (table for path in level for table in _tables(path))
        yield from (table for table in tables if roots is None or is_inside(table, roots))
        if depth < _DEPTH:
            level = [path for above in level for path in visible(above) if path.is_dir()]


def _is_manifest(path: Path) -> bool:
    """Also with a misspelt heading, so that the check names it."""
    if path.stat().st_size > _MOST_BYTES:
        return _USUAL_NAME in path.name.lower()
    try:
        columns = set(read_table(path, name=path.name, expect=KNOWN_COLUMNS).columns)
    except AnalysisError:
        return path.stem.lower() == _USUAL_NAME
    known = columns.intersection(KNOWN_COLUMNS)
    if {"case", "file"} <= known and not known.isdisjoint(("sequence", "source")):
        return True
    return len(known) >= 4 and bool(misspelt_headings([(2, dict.fromkeys(columns, "-"))]))


def _only(folder: Path, manifests: Sequence[Path]) -> Path:
    if len(manifests) > 1:
        raise SegmentationError(
            f"The folder holds {_names(folder, manifests)}. Name the one to use, or keep only one."
        )
    return manifests[0]


def _names(folder: Path, tables: Sequence[Path]) -> str:
    return listed((table.relative_to(folder).as_posix() for table in tables), most=4)
