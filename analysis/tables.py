"""The one reader for manifests, readers, ratings and metrics, and the one CSV writer."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analysis.errors import AnalysisError
from analysis.numbers import MISSING, decimal_marks, plain, readings
from analysis.sheets import MAX_BYTES, Sheet, read_sheets

if TYPE_CHECKING:
    import pandas as pd

_HEADER_WITHIN = 50  # rows that are not blank
_UNIT = re.compile(r"\(.*\)|\[.*\]|[mc]?m[23²³]?|m[lL]|cc|%|-|s|years")
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median):?")
# What a spreadsheet leaves of a broken formula, or of a long ID that it took for a number.
_SPOILT = re.compile(r"#(DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)|[1-9][.,][0-9]+E\+[0-9]{2}")


@dataclass(frozen=True)
class Table:
    """Every cell is trimmed text, and "" where it is empty.

    `cells` are by column, whose names are in lower case, or spelt as the caller expected them.
    `headings` are the same names as the file spells them.
    """

    name: str
    headings: tuple[str, ...]
    cells: dict[str, list[str]]
    row_numbers: list[int]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells)

    @cached_property
    def rows(self) -> list[dict[str, str]]:
        rows = zip(*self.cells.values(), strict=True)
        return [dict(zip(self.cells, row, strict=True)) for row in rows]

    def where(self, index: int) -> str:
        """As in "ratings.csv, row 14", for `rows[index]`."""
        return f"{self.name}, row {self.row_numbers[index]}"

    def require_names(self, column: str) -> None:
        """Refuse names that a spreadsheet has spoilt, since different ones may now be alike."""
        if cell := next(filter(_SPOILT.fullmatch, dict.fromkeys(self.cells[column])), None):
            raise AnalysisError(
                f'{self.where(self.cells[column].index(cell))}: {column} is "{cell}", which a '
                "spreadsheet put in place of the name. Format the column as text, and enter the "
                "names again."
            )

    def numbers(self, column: str) -> list[float | None]:
        """The column's values; None where a cell is empty or says NA."""
        cells = self.cells[column]
        values = list(map(plain, cells))
        marks = cache(lambda: decimal_marks(cells))
        others: dict[str, float | None] = {}
        for index in (index for index, value in enumerate(values) if value is None):
            if (cell := cells[index]) not in others:
                others[cell] = self._number(index, column, marks)
            values[index] = others[cell]
        return values

    @cached_property
    def _marks(self) -> set[str]:
        return decimal_marks(cell for cells in self.cells.values() for cell in cells)

    def _number(self, index: int, column: str, own_marks: Callable[[], set[str]]) -> float | None:
        cell = self.cells[column][index]
        if cell.lower() in MISSING:
            return None
        fits = readings(cell)
        if len(set(fits.values())) == 1:
            return next(iter(fits.values()))
        where = f'{self.where(index)}: {column} is "{cell}"'
        if not fits:
            raise AnalysisError(f"{where}, which is not a number.")
        # 1,234 or 1.234. Other cells tell which mark is the decimal one; a lone point always is.
        marks = own_marks() or self._marks or ({"."} if "." in cell else set())
        if len(marks) != 1:
            raise AnalysisError(
                f"{where}, which could mean {fits['.']:g} or {fits[',']:g}. Write numbers with a "
                "decimal point and no thousands separator."
            )
        return fits[next(iter(marks))]


def read_table(
    source: Path | bytes,
    *,
    name: str,
    expect: Collection[str] = (),
    other_names: Mapping[str, Collection[str]] | None = None,
) -> Table:
    """Read CSV, TSV or xlsx. `expect` holds column names that help to find the header.

    A column that is missing under its own name may have one of its `other_names`.
    """
    expected = {_key(column): column for column in expect}
    data = _content(source, name)
    sheets = read_sheets(data, name) if data else {}
    if not sheets:
        raise AnalysisError(f"{name} is empty.")
    starts = {title: _header_index(sheet, expected) for title, sheet in sheets.items()}
    merits = {title: _merit(sheets[title].row(start), expected) for title, start in starts.items()}
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise AnalysisError(
            f"{name} has several sheets that could be the table: {', '.join(best)}. "
            "Save the one that you mean as a file of its own."
        )
    sheet, start = sheets[best[0]], starts[best[0]]
    present = set(map(_key, sheet.row(start)))
    for column, others in (other_names or {}).items():
        if _key(column) not in present:
            expected |= dict.fromkeys(map(_key, others), column)
    body = _data_rows(sheet, start)
    if not best[0]:
        _require_no_overflow(name, sheet, start, body)
    return _table(name, sheet, start, body, expected)


def csv_bytes(frame: "pd.DataFrame") -> bytes:
    """CSV in which no text can run as a spreadsheet formula. `read_table` undoes the guard."""
    safe = frame.rename(columns=_guard)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            cells = frame.iloc[:, position]
            guards = {cell: _guard(cell) for cell in cells.dropna().unique()}
            if any(guarded is not cell for cell, guarded in guards.items()):
                safe.isetitem(position, cells.map(guards).array)
    text = safe.to_csv(index=False, lineterminator="\r\n")
    # Excel needs the byte-order mark to show accents; other programs are better off without it.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _guard(value: object) -> object:
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky and not re.fullmatch(r"[+-][0-9.]+", str(value)) else value


def _content(source: Path | bytes, name: str) -> bytes:
    if not isinstance(source, bytes):
        try:
            with source.open("rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise AnalysisError(f"{name} cannot be read: {str(error.strerror).lower()}.") from error
    if len(source) > MAX_BYTES:
        raise AnalysisError(f"{name} is larger than {MAX_BYTES >> 20} MB, the limit for a table.")
    return source


def _key(heading: str) -> str:
    return re.sub(r"[\s_\-]+", "", heading.casefold())


def _merit(cells: Sequence[str], expected: Collection[str]) -> tuple[int, bool]:
    """How many expected names a row holds, and whether it is more than a line of prose."""
    return len({_key(cell) for cell in cells} & set(expected)), sum(map(bool, cells)) > 1


def _header_index(sheet: Sheet, expected: Collection[str]) -> int:
    """The row with most expected names or, failing that, the first that is as wide as the data."""
    top = [sheet.row(i) for i in range(min(len(sheet.cells), _HEADER_WITHIN))]
    filled = [sum(map(bool, cells)) for cells in top]
    ends = [max(i for i, cell in enumerate(cells) if cell) for cells in top]
    usual = sorted(ends)[len(ends) // 2]
    wide = next(
        (i for i, end in enumerate(ends) if end >= usual and (filled[i] > 1 or max(filled) == 1)), 0
    )
    matches = [_merit(cells, expected)[0] for cells in top]
    best = max(range(len(top)), key=lambda i: (matches[i], -abs(i - wide)))
    if matches[best] > 1:
        return best
    # One match may be chance: "Reader: Smith" above the table, or a value within it.
    return best if matches[best] and (max(ends) == 0 or best == wide + 1) else wide


def _data_rows(sheet: Sheet, header: int) -> NDArray[np.intp]:
    """Without a row of units at the top, totals at the bottom, or the header of a joined file."""
    body = np.arange(header + 1, len(sheet.cells))
    repeats = body
    for column, heading in enumerate(sheet.row(header)):
        cells = sheet.cells[repeats, column]
        found = np.flatnonzero(np.bincount(cells)).tolist()
        alike = [n for n in found if sheet.texts[n].lower() == heading.lower()]
        repeats = repeats[np.isin(cells, alike)]
    body = np.delete(body, repeats - header - 1)
    if len(body) and _is_units(sheet.row(body[0])):
        body = body[1:]
    while len(body) and _is_summary(sheet.row(body[-1])):
        body = body[:-1]
    return body


def _is_units(cells: list[str]) -> bool:
    return cells[0] in ("", "-") and all(map(_UNIT.fullmatch, filter(None, cells)))


def _is_summary(cells: list[str]) -> bool:
    word, *figures = filter(None, cells)
    return bool(_SUMMARY.fullmatch(word) and figures and all(map(readings, figures)))


def _require_no_overflow(name: str, sheet: Sheet, header: int, body: NDArray[np.intp]) -> None:
    """In a text file, a cell beyond the header means that a value was split at a delimiter."""
    long = body[sheet.cells[body, sheet.lengths[header] :].any(axis=1)]
    if len(long):
        raise AnalysisError(
            f"{name}, row {sheet.numbers[long[0]]} has {sheet.lengths[long[0]]} cells, but the "
            f"header in row {sheet.numbers[header]} has {sheet.lengths[header]}. "
            "Put quotes around a value that holds a comma or semicolon."
        )


def _table(
    name: str, sheet: Sheet, header: int, body: NDArray[np.intp], expected: dict[str, str]
) -> Table:
    names = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in sheet.row(header)]
    cells = sheet.cells.take(body, axis=0).T
    kept = {i: n or f"column {i + 1}" for i, n in enumerate(names) if n or cells[i].any()}
    columns = {i: expected.get(_key(heading), heading.lower()) for i, heading in kept.items()}
    if twice := [column for column, count in Counter(columns.values()).items() if count > 1]:
        raise AnalysisError(
            f'{name}, row {sheet.numbers[header]}: the header has "{twice[0]}" twice. '
            "Rename or remove one."
        )
    texts = np.array(sheet.texts, dtype=object)
    by_column = {column: texts[cells[i]].tolist() for i, column in columns.items()}
    return Table(name, tuple(kept.values()), by_column, sheet.numbers[body].tolist())
