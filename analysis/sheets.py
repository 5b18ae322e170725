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


@dataclass
class Sheet:
    """The rows that are not blank, all of one width."""

    rows: list[list[str]]
    numbers: list[int]  # of the rows, as a spreadsheet would show them
    lengths: list[int]  # how many cells each row has in the file, even if they are empty
    notes: list[str] = field(default_factory=list)  # what was assumed in reading it
    # Merged cells, as places in `rows` and in a row. Only their first column is filled in.
    merged: list[tuple[range, range]] = field(default_factory=list)

    def merge(self, left: int, top: int, right: int, bottom: int) -> int:
        """Give each row of a merged cell its value, and count its cells. Bounds count from 1."""
        rows = range(bisect_left(self.numbers, top), bisect_right(self.numbers, bottom))
        if not rows or self.numbers[rows[0]] != top or left > len(self.rows[0]):
            return 0
        columns = range(left - 1, min(right, len(self.rows[0])))
        self.merged.append((rows, columns))
        for index in rows:
            self.rows[index][left - 1] = self.rows[rows[0]][left - 1]
        return len(rows) * len(columns)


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
    sheet = Sheet([], [], [])
    for number, row in within_limits(rows, name):
        cells = list(map(_clean, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            sheet.rows.append(cells)
            sheet.numbers.append(number)
            sheet.lengths.append(len(row))
    width = max(map(len, sheet.rows), default=0)
    for cells in sheet.rows:
        cells += [""] * (width - len(cells))
    return sheet


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = _INVISIBLE.sub("", cell).replace("\xa0", " ")
    cell = cell.strip()
    if cell[:1] in "'=" and (guarded := _GUARDED.fullmatch(cell)):
        return guarded[1] or guarded[2]
    return cell
