"""Reads xlsx with openpyxl, after checking that no part would overwhelm it."""

import datetime as dt
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from xml.parsers import expat

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries

from analysis.errors import AnalysisError
from analysis.sheets import MAX_BYTES, MAX_CELL_LENGTH, MAX_CELLS, Sheet, make_sheet, too_large

MAX_WORKBOOK_CELLS = 5_000_000

# openpyxl holds one row or shared text at a time, and all the rest of a part at once.
_MAX_RECORDS = 2**20  # as many rows as Excel has
_MAX_RECORD_ELEMENTS = 2**16
_MAX_OTHER_ELEMENTS = 2**19
_MAX_HELD_BYTES = 2**24


def read_workbook(file: IO[bytes], name: str) -> dict[str, Sheet]:
    """Each visible sheet, by title."""
    try:
        archive = _CheckedArchive(file, name)
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise AnalysisError(f"{name} unpacks to over {MAX_BYTES >> 20} MB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and validation rules
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            reader.archive = archive
            reader.read()
            parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            return {
                sheet.title: _sheet(sheet, archive.parts[parts[sheet.title]].merged, name)
                for sheet in reader.wb.worksheets
                if sheet.sheet_state == "visible"
            }
    except AnalysisError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        if isinstance(error.__cause__, AnalysisError):
            raise error.__cause__ from None
        raise AnalysisError(
            f"{name} is damaged, or is not an Excel workbook. Save it again as .xlsx or CSV."
        ) from error


class _Part:
    """Streams through one XML part for its size and its merged cells.

    openpyxl finds merged cells only in the mode that keeps every cell in memory.
    """

    def __init__(self, content: IO[bytes], room: int) -> None:
        self.merged: list[str] = []
        self.cells = self.records = self.others = self.in_record = 0
        self.room = room  # for cells
        self.record = ""
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = self._entity
        held = 0
        with suppress(expat.ExpatError):  # a picture, or damage that openpyxl will meet too
            while piece := content.read(2**16):
                before = self.records
                parser.Parse(piece)
                held = held + len(piece) if self.records == before else 0
                if held > _MAX_HELD_BYTES:
                    raise OverflowError

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        local = tag.rpartition(":")[2]
        if self.record:
            self.in_record += 1
            self.cells += local == "c"
        elif local in ("row", "si"):
            self.record, self.in_record = tag, 0
            self.records += 1
        else:
            self.others += 1
            if local == "mergeCell":
                self.merged.append(attributes["ref"])
        if (
            self.cells > self.room
            or self.records > _MAX_RECORDS
            or self.in_record > _MAX_RECORD_ELEMENTS
            or self.others > _MAX_OTHER_ELEMENTS
        ):
            raise OverflowError

    def _end(self, tag: str) -> None:
        if tag == self.record:
            self.record = ""

    def _entity(self, *_: object) -> None:
        raise ValueError("No spreadsheet declares XML entities, which can expand without bound.")


class _CheckedArchive(zipfile.ZipFile):
    """Checks each part when openpyxl first asks for it."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        super().__init__(file)
        self.name = name
        self.parts: dict[str, _Part] = {}

    def open(self, name: Any, *args: Any, **kwargs: Any) -> IO[bytes]:
        if name not in self.parts:
            room = MAX_WORKBOOK_CELLS - sum(part.cells for part in self.parts.values())
            try:
                with super().open(name) as content:
                    self.parts[name] = _Part(content, room)
            except OverflowError:
                raise AnalysisError(
                    f"{self.name} is too large: it has over {MAX_WORKBOOK_CELLS:,} cells, or more "
                    "rows, columns, text or formatting than a table needs. Save it as CSV."
                ) from None
        return super().open(name, *args, **kwargs)


def _sheet(worksheet: Any, merged: list[str], name: str) -> Sheet:
    worksheet.reset_dimensions()  # the size that a sheet declares is often wrong
    sheet, cells = make_sheet(_rows(worksheet, name), name), 0
    for reference in merged:
        bounds: Any = range_boundaries(reference)
        if (cells := cells + sheet.merge(*bounds)) > 5 * MAX_CELLS:  # as when they overlap
            raise too_large(name)
    return sheet


def _rows(worksheet: Any, name: str) -> Iterator[list[str]]:
    length = 0  # one shared text may stand in any number of cells
    for row in worksheet.iter_rows():
        cells = ["" if cell.value is None else _cell_text(cell) for cell in row]
        lengths = list(map(len, cells))
        if (length := length + sum(lengths)) > MAX_BYTES or max([0, *lengths]) > MAX_CELL_LENGTH:
            raise too_large(name)
        yield cells


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        # Excel stores 007 as 7, and shows it through the format "000".
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(value)).zfill(digits)
    return str(value)
