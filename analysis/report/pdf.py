"""The PDF and the PNG figures, both set by Typst."""

import json
import struct
from collections.abc import Sequence
from zlib import crc32

import typst

from analysis.report.charts.drawing import WIDTH
from analysis.report.document import Block, Cell, Figure, Finding, Report, Section, Table
from analysis.report.html import ASSETS

MOST_ROWS = 120  # a longer table is left to the workbook
PRINT_PPI = 300
_PNG_HEADER = 33  # bytes of the signature and the IHDR chunk
_PICTURES = b"""
#set page(width: auto, height: auto, margin: 0pt)
#for svg in json(bytes(sys.inputs.figures)) { page(image(bytes(svg), format: "svg")) }
"""


def pdf_bytes(report: Report) -> bytes:
    """The main part."""
    return _typeset(report, report.title, report.sections, opening=True)


def supplement_bytes(report: Report) -> bytes:
    return _typeset(report, f"{report.title}: supplement", report.supplement, opening=False)


def _typeset(report: Report, title: str, sections: Sequence[Section], *, opening: bool) -> bytes:
    described = {
        "title": title,
        "byline": report.byline,
        "notices": report.notices,
        "stamp": report.stamp,
        "opening": opening,
        "sections": [_section(report, section) for section in sections],
    }
    source = (ASSETS / "report.typ").read_bytes()
    return typst.compile(source, sys_inputs={"report": json.dumps(described)})


def png_files(drawings: Sequence[str]) -> list[bytes]:
    """One for each SVG, fine enough for print."""
    if not drawings:
        return []
    inputs = {"figures": json.dumps(drawings)}
    pages = typst.compile(_PICTURES, format="png", ppi=PRINT_PPI, sys_inputs=inputs)
    return [_with_resolution(png) for png in (pages if isinstance(pages, list) else [pages])]


def _with_resolution(png: bytes) -> bytes:
    """Typst does not record it, and a journal's check would take the figure for 72 dpi."""
    per_metre = round(PRINT_PPI / 0.0254)
    chunk = struct.pack(">I4sIIB", 9, b"pHYs", per_metre, per_metre, 1)
    return png[:_PNG_HEADER] + chunk + crc32(chunk[4:]).to_bytes(4) + png[_PNG_HEADER:]


def _section(report: Report, section: Section) -> object:
    return {
        "title": section.title,
        "blocks": [_block(report, block) for block in section.blocks],
        "further": [other.title for other in report.further(section)],
    }


def _block(report: Report, block: Block) -> object:
    if isinstance(block, str):
        return block
    if isinstance(block, Finding):
        return {"lead": block.lead, "text": block.text}
    named = {"label": report.label(block), "caption": block.caption}
    if isinstance(block, Figure):
        svg = block.drawing.svg(block.caption)
        return named | {"svg": svg, "share": min(1, block.drawing.width / WIDTH)}
    fits = len(block.rows) <= MOST_ROWS
    elsewhere = f"Its {len(block.rows):,} rows are in the workbook, on the sheet “{block.name}”."
    return named | {
        "columns": block.columns,
        "numeric": block.numeric,
        "rows": [[_cell(block, cell) for cell in row] for row in block.rows] if fits else [],
        "notes": list(block.footnotes.items()) if fits else [(elsewhere, "")],
    }


def _cell(table: Table, cell: Cell) -> dict[str, str]:
    text, bracket, rest = cell.text.partition(" (") if cell.interval else (cell.text, "", "")
    return {
        "text": text,
        "interval": bracket.strip() + rest,
        "mark": table.footnotes.get(cell.note, ""),
    }
