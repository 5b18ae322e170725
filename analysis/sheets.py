"""A table's file as numbered rows of text, before anything is known of its header."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from analysis.errors import AnalysisError

MAX_BYTES = 200 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 20_000_000
MAX_CELL_LENGTH = 131_072  # as in the csv module

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060]")
# How spreadsheets and `csv_bytes` keep text from being taken for a number or a formula.
_GUARDED = re.compile(r"""'([=+\-@0-9].*)|="(.*)\"""", re.DOTALL)
_UNUSUAL = re.compile(r"[^\x00-\x7f]|['=]")  # most rows need no more than trimming


@dataclass
class Sheet:
    """The rows that are not blank, all of one width."""

    rows: list[tuple[str, ...]]  # unlike lists, they do not slow the garbage collector
    numbers: list[int]  # of the rows, as a spreadsheet would show them
    lengths: list[int]  # how many cells each row has in the file, even if they are empty
    notes: list[str] = field(default_factory=list)  # what was assumed in reading it
    # Merged cells, as places in `rows` and in a row. Only their first column is filled in.
    merged: list[tuple[range, range]] = field(default_factory=list)

    def merge(self, left: int, top: int, right: int, bottom: int) -> int:
        """Give each row of a merged cell its value, and count the cells rewritten. From 1."""
        rows = range(bisect_left(self.numbers, top), bisect_right(self.numbers, bottom))
        if not rows or self.numbers[rows[0]] != top or left > len(self.rows[0]):
            return 0
        columns = range(left - 1, min(right, len(self.rows[0])))
        self.merged.append((rows, columns))
        for index in rows:
            self.fill(index, columns[:1], self.rows[rows[0]][left - 1])
        return len(rows) * len(self.rows[0])

    def fill(self, index: int, columns: range, text: str) -> None:
        row = self.rows[index]
        self.rows[index] = (*row[: columns.start], *[text] * len(columns), *row[columns.stop :])


def too_large(name: str) -> AnalysisError:
    return AnalysisError(
        f"{name} is too large. A table may have {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and "
        f"{MAX_CELLS:,} cells, with up to {MAX_CELL_LENGTH:,} characters in a cell."
    )


def within_limits(rows: Iterable[Sequence[str]], name: str) -> Iterator[tuple[int, Sequence[str]]]:
    """The rows that are not empty, with their numbers. It stops at the first that is too much."""
    cells = kept = width = 0
    for number, row in enumerate(rows, 1):
        cells += len(row)
        if filled := any(row):
            kept += 1
            if len(row) > width and any(row[width:]):
                width = max(place for place, cell in enumerate(row, 1) if cell)
        # The header is no row of the table, and some files put empty lines between their rows.
        long = kept > MAX_ROWS + 1 or number > 3 * (MAX_ROWS + 1)
        if long or width > MAX_COLUMNS or max(cells, kept * width) > MAX_CELLS:
            raise too_large(name)
        if filled:
            yield number, row


def make_sheet(rows: Iterable[Sequence[str]], name: str) -> Sheet:
    sheet, width = Sheet([], [], []), 0
    for number, row in within_limits(rows, name):
        cells = tuple(map(_clean if _UNUSUAL.search("".join(row)) else str.strip, row))
        if any(cells):
            if any(cells[width:]):
                width = max(place for place, cell in enumerate(cells, 1) if cell)
            sheet.rows.append(cells[:width])
            sheet.numbers.append(number)
            sheet.lengths.append(len(row))
    sheet.rows = [cells + ("",) * (width - len(cells)) for cells in sheet.rows]
    return sheet


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = _INVISIBLE.sub("", cell).replace("\xa0", " ")
    cell = cell.strip()
    if cell[:1] in "'=" and (guarded := _GUARDED.fullmatch(cell)):
        return guarded[1] or guarded[2]
    return cell
