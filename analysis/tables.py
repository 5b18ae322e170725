"""The one reader for manifests, readers, ratings and metrics, and the one CSV writer."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

from analysis.delimited import read_delimited
from analysis.errors import AnalysisError
from analysis.numbers import MISSING, decimal_marks, plain, possible_values
from analysis.sheets import MAX_BYTES, Sheet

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
    places: tuple[int, ...] = ()  # of the columns in the file, from 0
    repeated: frozenset[str] = frozenset()  # headings that the file gives to several columns
    notes: tuple[str, ...] = ()  # what was assumed or passed over; they quote no cell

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
        fits = possible_values(cell)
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
    source: Path | bytes | IO[bytes],
    *,
    name: str,
    expect: Collection[str] = (),
    other_names: Mapping[str, Collection[str]] | None = None,
    number_repeats: bool = False,
) -> Table:
    """Read CSV, TSV or xlsx. `expect` holds column names that help to find the header.

    A column that is missing under its own name may have one of its `other_names`. A heading that
    recurs is refused or, with `number_repeats`, becomes "Quality (2)" and so on.
    """
    expected = {_key(column): column for column in expect}
    sheets = {title: sheet for title, sheet in _open(source, name).items() if sheet.rows}
    if not sheets:
        raise AnalysisError(f"{name} is empty.")
    starts = {title: _header_index(sheet, expected) for title, sheet in sheets.items()}
    merits = {title: _merit(sheets[title].rows[start], expected) for title, start in starts.items()}
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise AnalysisError(
            f"{name} has several sheets that could be the table: {', '.join(best)}. "
            "Save the one that you mean as a file of its own."
        )
    sheet, start = sheets[best[0]], starts[best[0]]
    if len(sheets) > 1:
        place = list(sheets).index(best[0]) + 1
        sheet.notes.append(f"Of {len(sheets)} sheets with content, only number {place} was read.")
    present = set(map(_key, sheet.rows[start]))
    for column, others in (other_names or {}).items():
        if _key(column) not in present:
            expected |= dict.fromkeys(map(_key, others), column)
    body = _data_rows(sheet, start)
    if not best[0]:
        _require_no_overflow(name, sheet, start, body)
    _spread_merged(sheet, start)
    return _table(name, sheet, start, body, expected, number_repeats)


def numbered(headings: Sequence[str]) -> list[str]:
    """A heading that recurs becomes "Quality (2)", "Quality (3)" and so on."""
    taken, counts, result = {heading.lower() for heading in headings}, Counter[str](), []
    for heading in headings:
        key = heading.lower()
        counts[key] += 1
        while counts[key] > 1 and f"{key} ({counts[key]})" in taken:
            counts[key] += 1
        result.append(heading if counts[key] == 1 else f"{heading} ({counts[key]})")
    return result


def some_rows(numbers: Sequence[int]) -> str:
    """As in "row 4" or "rows 4, 7"."""
    more = f" and {len(numbers) - 10:,} more" * (len(numbers) > 10)
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:10]))}{more}"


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


def _open(source: Path | bytes | IO[bytes], name: str) -> dict[str, Sheet]:
    """By title. A text file is one sheet, whose title is ""."""
    if not isinstance(source, Path):
        return _sheets(io.BytesIO(source) if isinstance(source, bytes) else source, name)
    try:
        with source.open("rb") as file:
            return _sheets(file if file.seekable() else io.BytesIO(file.read(MAX_BYTES + 1)), name)
    except OSError as error:
        raise AnalysisError(f"{name} cannot be read: {str(error.strerror).lower()}.") from error


def _sheets(file: IO[bytes], name: str) -> dict[str, Sheet]:
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise AnalysisError(f"{name} is larger than {MAX_BYTES >> 20} MB, the limit for a table.")
    file.seek(0)
    signature = file.read(4)
    if signature == b"\xd0\xcf\x11\xe0":
        raise AnalysisError(
            f"{name} is an old or password-protected Excel file. Save it as .xlsx or CSV."
        )
    if signature == b"PK\x03\x04":
        from analysis.workbooks import read_workbook  # openpyxl is slow to load

        return read_workbook(file, name)
    return {"": read_delimited(file, name)}


def _key(heading: str) -> str:
    return re.sub(r"[\s_\-]+", "", heading.casefold())


def _merit(cells: Sequence[str], expected: Collection[str]) -> tuple[int, bool]:
    """How many expected names a row holds, and whether it is more than a line of prose."""
    return len({_key(cell) for cell in cells} & set(expected)), sum(map(bool, cells)) > 1


def _header_index(sheet: Sheet, expected: Collection[str]) -> int:
    """The row with most expected names or, failing that, the first that is as wide as the data."""
    top = sheet.rows[:_HEADER_WITHIN]
    filled = [sum(map(bool, cells)) for cells in top]
    ends = [max(i for i, cell in enumerate(cells) if cell) for cells in top]
    usual = sorted(ends)[len(ends) // 2]
    wide = next(
        (i for i, end in enumerate(ends) if end >= usual and (filled[i] > 1 or max(filled) == 1)), 0
    )
    # Three settle it. Of two such rows, as in Qualtrics' header, the first is the header.
    matches = [min(3, _merit(cells, expected)[0]) for cells in top]
    best = max(range(len(top)), key=lambda i: (matches[i], -abs(i - wide)))
    # One match may be chance: "Reader: Smith" above the table, or a value within it.
    sure = matches[best] > 1 or (matches[best] and (max(ends) == 0 or best == wide + 1))
    header = best if sure else wide
    # Where headings are merged over several rows, the last of them names the columns.
    return max([header, *(rows[-1] for rows, _ in sheet.merged if header in rows)])


def _data_rows(sheet: Sheet, header: int) -> list[int]:
    """Without a row of units at the top, totals at the bottom, or the header of a joined file."""
    rows, headings = sheet.rows, list(map(str.lower, sheet.rows[header]))
    body = [
        index
        for index in range(header + 1, len(rows))
        if rows[index][-1].lower() != headings[-1] or list(map(str.lower, rows[index])) != headings
    ]
    if body and _is_units(rows[body[0]]):
        del body[0]
    while body and _is_summary(rows[body[-1]]):
        body.pop()
    if len(body) + 1 < len(rows):
        passed = [sheet.numbers[i] for i in sorted(set(range(len(rows))) - {header, *body})]
        sheet.notes.append(
            f"The header is row {sheet.numbers[header]}. Passed over as titles, units or totals: "
            f"{some_rows(passed)}."
        )
    return body


def _spread_merged(sheet: Sheet, header: int) -> None:
    """Below the header, a merged cell holds for its columns too, unless it is a line of text."""
    for rows, columns in sheet.merged:
        if len(columns) > 1 and rows[0] > header:
            for index in rows:
                cells = sheet.rows[index]
                if any(cells[: columns.start]) or any(cells[columns.stop :]):
                    sheet.fill(index, columns, cells[columns.start])


def _is_units(cells: Sequence[str]) -> bool:
    return cells[0] in ("", "-") and all(map(_UNIT.fullmatch, filter(None, cells)))


def _is_summary(cells: Sequence[str]) -> bool:
    word, *figures = filter(None, cells)
    return bool(_SUMMARY.fullmatch(word) and figures and all(map(possible_values, figures)))


def _require_no_overflow(name: str, sheet: Sheet, header: int, body: list[int]) -> None:
    """In a text file, a cell beyond the header means that a value was split at a delimiter."""
    width = sheet.lengths[header]
    for index in body if width < len(sheet.rows[header]) else ():
        if any(sheet.rows[index][width:]):
            raise AnalysisError(
                f"{name}, row {sheet.numbers[index]} has {sheet.lengths[index]} cells, but the "
                f"header in row {sheet.numbers[header]} has {width}. "
                "Put quotes around a value that holds a comma or semicolon."
            )


def _table(
    name: str,
    sheet: Sheet,
    header: int,
    body: list[int],
    expected: dict[str, str],
    number_repeats: bool,
) -> Table:
    names = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in sheet.rows[header]]
    rows = [sheet.rows[index] for index in body]
    cells = [[row[place] for row in rows] for place in range(len(names))]
    places = tuple(place for place, heading in enumerate(names) if heading or any(cells[place]))
    written = [names[place] or f"column {place + 1}" for place in places]
    headings = numbered(written) if number_repeats else written
    columns = [expected.get(_key(heading), heading.lower()) for heading in headings]
    if twice := [column for column, count in Counter(columns).items() if count > 1]:
        raise AnalysisError(
            f'{name}, row {sheet.numbers[header]}: the header has "{twice[0]}" twice. '
            "Rename or remove one."
        )
    counts = Counter(map(str.lower, written))
    return Table(
        name,
        tuple(headings),
        {column: cells[place] for place, column in zip(places, columns, strict=True)},
        [sheet.numbers[index] for index in body],
        places,
        frozenset(h for h, old in zip(headings, written, strict=True) if counts[old.lower()] > 1),
        tuple(sheet.notes),
    )
