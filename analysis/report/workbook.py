"""Every table of the report as a worksheet, with numbers at full precision."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from math import isfinite
from typing import Any

import xlsxwriter

from analysis.report.document import Cell, Report, Table

HEADER_ROW = 3
Column = tuple[str, Sequence[Cell]]


def workbook_bytes(report: Report) -> bytes:
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": report.title, "comments": report.stamp})
        style = cache(lambda **properties: book.add_format(properties))
        _write_summary(book.add_worksheet("Summary"), report, style)
        _write_contents(book.add_worksheet("Contents"), report, style)
        for table in report.tables:
            sheet = book.add_worksheet(table.name)
            # Only write_string is used for text: write() would turn "=..." into a formula.
            sheet.write_string(0, 0, f"{report.label(table)}. {table.caption}")
            sheet.write_string(1, 0, report.stamp, style(bold=True))
            _write_table(sheet, table, style)
    return file.getvalue()


def _write_summary(sheet: Any, report: Report, style: Any) -> None:
    lines = [(report.title, True), (report.byline, False), *((n, True) for n in report.notices)]
    for section in [*report.sections, *report.supplement]:
        if texts := section.paragraphs:
            lines += [("", False), (section.title, True), *((text, False) for text in texts)]
    sheet.set_column(0, 0, 130)
    for row, (text, bold) in enumerate(lines):
        sheet.write_string(row, 0, text, style(bold=bold, text_wrap=True, valign="top"))


def _write_contents(sheet: Any, report: Report, style: Any) -> None:
    sheet.write_string(0, 0, "Contents", style(bold=True))
    sheet.write_string(1, 0, report.stamp, style(bold=True))
    sheet.set_column(0, 0, 34)
    sheet.set_column(1, 1, 120)
    for row, table in enumerate(report.tables, HEADER_ROW):
        sheet.write_url(row, 0, f"internal:'{table.name}'!A1", string=table.name)
        sheet.write_string(row, 1, f"{report.label(table)}. {table.caption}", style(text_wrap=True))


def _write_table(sheet: Any, table: Table, style: Any) -> None:
    sheet.freeze_panes(HEADER_ROW + 1, 0)
    for column, (heading, cells) in enumerate(_columns(table)):
        sheet.write_string(HEADER_ROW, column, heading, style(bold=True, bottom=1))
        longest = max(len(heading), *(len(cell.text) for cell in cells if cell.value is None), 9)
        sheet.set_column(column, column, min(longest + 2, 80))
        for row, cell in enumerate(cells, HEADER_ROW + 1):
            if cell.value is None:
                sheet.write_string(row, column, cell.text, style(text_wrap=True, valign="top"))
            elif isfinite(cell.value):
                sheet.write_number(row, column, cell.value, style(num_format=cell.style))
            else:
                sheet.write_string(row, column, str(cell.value))


def _columns(table: Table) -> Iterator[Column]:
    """An interval's ends and a note get columns of their own."""
    for heading, cells in zip(table.columns, zip(*table.rows, strict=True), strict=True):
        name = heading.removesuffix(" (95% CI)")
        ranged = any(cell.interval for cell in cells)
        yield name.partition(" (")[0] if ranged else name, cells
        if ranged:
            for end, side in enumerate(("low", "high")):
                ends = [
                    replace(c, value=c.interval[end]) if c.interval else Cell("") for c in cells
                ]
                yield f"{name}: {side}", ends
        if any(cell.note for cell in cells):
            yield f"{name}: note", [Cell(cell.note) for cell in cells]
