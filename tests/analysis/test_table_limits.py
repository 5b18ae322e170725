"""A table past the limits is refused before it has been taken into memory."""

import io
import tracemalloc
import zipfile

import pytest

from analysis import sheets, workbooks
from analysis.errors import AnalysisError
from analysis.tables import read_table
from tests.analysis.test_tables import workbook

SHEET, STYLES = "xl/worksheets/sheet1.xml", "xl/styles.xml"


def refusal(data):
    """The message, and the peak of memory in MB."""
    tracemalloc.start()
    try:
        with pytest.raises(AnalysisError) as caught:
            read_table(data, name="t")
        return str(caught.value), tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("piece", "times", "cause"),
    [
        (b",", 190_000_000, "row 1 has over 4,194,304 characters"),
        (b'"\n"' + b"," * 100_000, 400, "too large"),
        (b"a," * 6_000 + b"\n", 1_000, "5,000 columns"),
        (b"," * 4_000 + b"\n", 10_000, "too large"),
        (b"ab,cd\n", 2_000_000, "too large"),
        (b"\n", 50_000_000, "too large"),
        (b"x" * 200_000 + b",y\n", 100, "a cell of over 131,072 characters"),
    ],
    ids=["commas", "a row of many lines", "wide", "empty cells", "long", "empty lines", "cell"],
)
def test_text(monkeypatch, piece, times, cause):
    monkeypatch.setattr(sheets, "MAX_ROWS", 10_000)
    message, peak_mb = refusal(piece * times)
    assert cause in message
    assert peak_mb < 60


def altered(part, old, new):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(A=[["case", "x"], ["a", 1]]))) as sound,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in sound.namelist():
            content = sound.read(name)
            book.writestr(name, content.replace(old, new + old, 1) if name == part else content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("part", "before", "piece", "times"),
    [
        (SHEET, b"</row>", b"<c/>", 5_000_000),
        (SHEET, b"</sheetData>", b"<row><c/><c/><c/></row>", 1_000_000),
        (SHEET, b"</sheetData>", b'<row r="2000000000"/>', 1),
        (SHEET, b"</worksheet>", b"<x/>", 5_000_000),
        (STYLES, b"</cellXfs>", b"<xf/>", 5_000_000),
        ("xl/sharedStrings.xml", b"</t>", b"x", 50_000_000),
        ("xl/sharedStrings.xml", b"</t>", b"x", 200_000),
    ],
    ids=["wide", "long", "far row", "other elements", "styles", "huge text", "long text"],
)
def test_workbook(monkeypatch, part, before, piece, times):
    monkeypatch.setattr(sheets, "MAX_ROWS", 10_000)
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_CELLS", 100_000)
    message, peak_mb = refusal(altered(part, before, piece * times))
    assert "too large" in message
    assert peak_mb < 60


def test_a_workbook_may_declare_no_entities():
    declared = altered(SHEET, b"<worksheet", b'<!DOCTYPE worksheet [<!ENTITY a "aaaa">]>')
    assert "damaged" in refusal(declared)[0]


def test_a_merged_cell_as_large_as_the_sheet_costs_nothing():
    cells = b'<mergeCells><mergeCell ref="B2:XFD1048576"/></mergeCells>'
    table = read_table(altered(SHEET, b"<pageMargins", cells), name="t")
    assert table.rows == [{"case": "a", "x": "1"}]
