"""The report as data. HTML, PDF and the workbook are all written from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase

from analysis.report.charts.drawing import Drawing, Selection

COUNT = "#,##0"  # the style of a cell that counts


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
    """A `detail` table is folded in the page."""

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


@dataclass(frozen=True)
class Finding:
    """A paragraph whose first words, in bold, can be read alone."""

    lead: str
    text: str

    def __str__(self) -> str:
        return f"{self.lead} {self.text}".strip()


Block = str | Finding | Table | Figure
Row = Mapping[str, Cell | str | None]


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]
    see_also: Sequence[str] = ()  # anchors in the supplement
    folded: bool = False  # in the page, under its heading

    @property
    def paragraphs(self) -> list[str]:
        return [str(block) for block in self.blocks if isinstance(block, str | Finding)]


@dataclass(frozen=True)
class Report:
    """The first section is page 1. The supplement is folded in the page, and a PDF of its own."""

    title: str
    sections: Sequence[Section]
    supplement: Sequence[Section] = ()
    byline: str = ""
    notices: Sequence[str] = ()  # said in full at the top
    stamp: str = ""  # their short form, for every page, sheet and figure

    @cached_property
    def tables(self) -> list[Table]:
        return [b for b in _blocks([*self.sections, *self.supplement]) if isinstance(b, Table)]

    @cached_property
    def figures(self) -> list[Figure]:
        return [b for b in _blocks([*self.sections, *self.supplement]) if isinstance(b, Figure)]

    @cached_property
    def _numbers(self) -> dict[int, str]:
        return {
            id(block): f"{prefix}{number}"
            for prefix, sections in (("", self.sections), ("S", self.supplement))
            for kind in (Table, Figure)
            for number, block in enumerate((b for b in _blocks(sections) if isinstance(b, kind)), 1)
        }

    def number(self, block: Table | Figure) -> str:
        """As in "2" or, in the supplement, "S2"."""
        return self._numbers[id(block)]

    def label(self, block: Table | Figure) -> str:
        return f"{type(block).__name__} {self.number(block)}"

    def further(self, section: Section) -> list[Section]:
        """Those of its `see_also` that this report has."""
        return [other for other in self.supplement if other.anchor in section.see_also]


def _blocks(sections: Sequence[Section]) -> list[Block]:
    return [block for section in sections for block in section.blocks]


def table(
    name: str,
    caption: str,
    rows: Sequence[Row],
    *,
    detail: bool = False,
) -> list[Block]:
    """From rows keyed by heading. Columns of None are left out, and no rows make no table.

    If every result is undefined, a sentence says why.
    """
    if not rows:
        return []
    given = [cell for row in rows for cell in row.values() if isinstance(cell, Cell)]
    results = [cell for cell in given if cell.style not in ("", COUNT)]
    if results and all(cell.value is None for cell in results):
        reasons = [cell.note for cell in results if cell.note]
        return [f"{name}. {reasons[0]}"] if reasons else []
    columns = [column for column in rows[0] if any(row[column] is not None for row in rows)]
    cells = [[row[column] or "" for column in columns] for row in rows]
    plain = (row[column] for row in rows for column in columns if "(" not in column)
    if any(isinstance(cell, Cell) and cell.interval for cell in plain):
        caption += " Brackets hold 95% confidence intervals."
    return [Table(name, caption, columns, cells, detail)]
