"""The report as data. HTML, PDF and the workbook are all written from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase

from analysis.report.charts.drawing import Drawing, Selection


@dataclass(frozen=True)
class Cell:
    """`text` is for reading, and the numbers are for the workbook."""

    text: str
    value: float | None = None
    interval: tuple[float, float] | None = None
    style: str = ""  # the workbook's number format; empty for words
    note: str = ""
    selection: Selection | None = None


@dataclass(frozen=True)
class Table:
    """A `detail` table is folded in the page, and is in the PDF's supplement."""

    name: str  # of the worksheet
    caption: str
    columns: Sequence[str]
    given: Sequence[Sequence[Cell | str]]
    detail: bool = False

    @cached_property
    def rows(self) -> list[list[Cell]]:
        return [[Cell(c) if isinstance(c, str) else c for c in row] for row in self.given]

    @cached_property
    def numeric(self) -> list[bool]:
        return [any(cell.style for cell in column) for column in zip(*self.rows, strict=True)]

    @cached_property
    def footnotes(self) -> dict[str, str]:
        """Each note's mark."""
        notes = dict.fromkeys(cell.note for row in self.rows for cell in row if cell.note)
        return {note: ascii_lowercase[i % 26] * (i // 26 + 1) for i, note in enumerate(notes)}


@dataclass(frozen=True)
class Figure:
    name: str  # of its files
    caption: str
    drawing: Drawing


Block = str | Table | Figure
Row = Mapping[str, Cell | str | None]


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    title: str
    byline: str
    notices: Sequence[str]  # said in full at the top
    stamp: str  # their short form, for every page, sheet and figure
    sections: Sequence[Section]

    @cached_property
    def tables(self) -> list[Table]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Table)]

    @cached_property
    def figures(self) -> list[Figure]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Figure)]

    def label(self, block: Table | Figure) -> str:
        """As in "Figure 2", "Table 3" or, for a table of details, "Table S1"."""
        among: Sequence[Block] = self.figures
        name = "Figure "
        if isinstance(block, Table):
            among = [other for other in self.tables if other.detail == block.detail]
            name = "Table S" if block.detail else "Table "
        return name + next(str(n) for n, other in enumerate(among, 1) if other is block)


def table(
    name: str,
    caption: str,
    rows: Sequence[Row],
    *,
    detail: bool = False,
) -> list[Block]:
    """From rows keyed by heading. Columns of None are left out, and no rows make no table."""
    if not rows:
        return []
    columns = [column for column in rows[0] if any(row[column] is not None for row in rows)]
    cells = [[row[column] or "" for column in columns] for row in rows]
    plain = (row[column] for row in rows for column in columns if "(" not in column)
    if any(isinstance(cell, Cell) and cell.interval for cell in plain):
        caption += " Brackets hold 95% confidence intervals."
    return [Table(name, caption, columns, cells, detail)]
