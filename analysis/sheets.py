"""A table's file as numbered rows of text, before anything is known of its header."""

import csv
import datetime as dt
import io
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from analysis.errors import AnalysisError

MAX_BYTES = 200 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 20_000_000

_DELIMITERS = "\t;|,"  # commas last: beside another delimiter they are decimal commas
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060]")
# How spreadsheets and `csv_bytes` keep text from being taken for a number or a formula.
_GUARDED = re.compile(r"""'([=+\-@0-9].*)|="(.*)\"""", re.DOTALL)


@dataclass(frozen=True)
class Sheet:
    """The rows that are not blank. Most cells repeat, so each is its text's place in `texts`."""

    texts: list[str]  # the first is ""
    cells: NDArray[np.int32]
    numbers: NDArray[np.intp]  # of the rows, as a spreadsheet would show them
    lengths: NDArray[np.intp]  # how many cells each row has in the file, even if they are empty

    def row(self, index: int) -> list[str]:
        return [self.texts[cell] for cell in self.cells[index].tolist()]


def read_sheets(data: bytes, name: str) -> dict[str, Sheet]:
    """Each visible sheet that is not empty. A text file is one sheet, whose title is ""."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise AnalysisError(
            f"{name} is an old or password-protected Excel file. Save it as .xlsx or CSV."
        )
    sheets = _workbook(data, name) if data.startswith(b"PK\x03\x04") else {"": _text(data, name)}
    return {title: sheet for title, sheet in sheets.items() if len(sheet.cells)}


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = _INVISIBLE.sub("", cell).replace("\xa0", " ")
    cell = cell.strip()
    if cell[:1] in "'=" and (guarded := _GUARDED.fullmatch(cell)):
        return guarded[1] or guarded[2]
    return cell


def _sheet(rows: Iterator[Sequence[str]], name: str) -> Sheet:
    """No Python code runs for a row or a cell, only for each distinct text."""
    written, cleaned = _numbering(), _numbering()
    row_lengths: list[int] = []
    places: list[int] = []
    # A few rows at a time, so that they are gone before the garbage collector looks at them.
    while some := list(islice(rows, 256)):
        row_lengths += map(len, some)
        places += map(written.__getitem__, chain.from_iterable(some))
        _require_size(name, rows=len(row_lengths) // 3, cells=len(places))  # some may be blank
    texts = np.fromiter(map(cleaned.__getitem__, map(_clean, written)), np.int32)
    flat, lengths = texts[np.fromiter(places, np.int32)], np.fromiter(row_lengths, np.intp)
    return Sheet(list(cleaned), *_grid(flat, lengths, name))


def _numbering() -> dict[str, int]:
    """Gives each new text the next number."""
    return defaultdict(count(1).__next__, {"": 0})


def _grid(
    flat: NDArray[np.int32], lengths: NDArray[np.intp], name: str
) -> tuple[NDArray[np.int32], NDArray[np.intp], NDArray[np.intp]]:
    """Ragged rows as a rectangle, without the blank ones, and those rows' numbers and lengths."""
    filled = np.flatnonzero(flat)
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[filled]
    columns = filled - (lengths.cumsum() - lengths)[rows]
    kept = np.zeros(len(lengths), bool)
    kept[rows] = True
    height, width = int(kept.sum()), int(columns.max(initial=-1)) + 1
    _require_size(name, rows=height - 1, columns=width, cells=height * width)
    cells = np.zeros((height, width), np.int32)
    cells[(kept.cumsum() - 1)[rows], columns] = flat[filled]
    return cells, np.flatnonzero(kept) + 1, lengths[kept]


def _require_size(name: str, *, rows: int, cells: int, columns: int = 0) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or cells > MAX_CELLS:
        raise AnalysisError(
            f"{name} is too large. A table may have {MAX_ROWS:,} rows, {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells."
        )


def _text(data: bytes, name: str) -> Sheet:
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text or "\ufffd" in text:
        raise AnalysisError(
            f"{name} is not a table, or some of its letters are lost. "
            "Save it as CSV (UTF-8), TSV or .xlsx."
        )
    if "```" in text:  # pasted from a chat or a wiki
        text = re.sub(r"(?m)^```\w*(?=\s*$)", "", text)
    if hint := re.match(r"\"?sep=.\"?(?=\s)", text):
        text = text[hint.end() :]
    text = text.removesuffix("\x1a")

    def rows(delimiter: str, length: int | None = None, *, strict: bool = False) -> Any:
        stream = io.StringIO(text[:length], newline=None)
        return csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)

    try:
        merits = {mark: _regularity(rows(mark, 2**17)) for mark in _DELIMITERS}
        delimiter = max(merits, key=merits.__getitem__) if any(merits.values()) else ","
        sheet = _sheet(rows(delimiter), name)
    except csv.Error as error:
        raise AnalysisError(f'{name} has a very long cell. Is a quote (") left open?') from error
    # A cell may span lines only if the quoting is sound: an open quote swallows the rows below.
    if '"' in text and (spans := [n for n, cell in enumerate(sheet.texts) if "\n" in cell]):
        try:
            sum(1 for _ in rows(delimiter, strict=True))
        except csv.Error as error:
            first = sheet.numbers[np.isin(sheet.cells, spans).any(axis=1).argmax()]
            raise AnalysisError(
                f'{name}, row {first} or below: a quote (") is opened and not closed.'
            ) from error
    return sheet


def _regularity(rows: Iterator[list[str]]) -> int:
    """How many of the first rows share one width, if most rows are split at all."""
    try:
        widths = [len(row) for row in islice(filter(None, rows), 200)]
    except csv.Error:
        return 0
    split = Counter(width for width in widths if width > 1)
    return max(split.values()) if split and (widths[0] > 1 or split.total() > 1) else 0


def _workbook(data: bytes, name: str) -> dict[str, Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise AnalysisError(f"{name} unpacks to over {MAX_BYTES >> 20} MB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and validation rules
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _sheet(_sheet_rows(sheet), name) for sheet in sheets}
    except AnalysisError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise AnalysisError(
            f"{name} is damaged, or is not an Excel workbook. Save it again as .xlsx or CSV."
        ) from error


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    for row in islice(sheet.iter_rows(), 2**20):  # Excel has no more
        yield list(map(_cell_text, row))


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        # Excel stores 007 as 7, and shows it through the format "000".
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(value)).zfill(digits)
    return str(value)
