"""Reads CSV and its kin, a line at a time."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

from analysis.errors import AnalysisError
from analysis.sheets import MAX_CELL_LENGTH, Sheet, make_sheet, within_limits

MAX_ROW_LENGTH = 2**22
_SMALL_BYTES = 2**24

# Excel's "CSV UTF-8", "Unicode text" and "CSV". The first two reject text that is not theirs.
_ENCODINGS = ("utf-8-sig", "utf-16", "windows-1252")
_DELIMITERS = "\t;|,"  # commas last: beside another delimiter they are decimal commas
_HINT = re.compile(r"\"?sep=.\"?(?=\s)")


def read_delimited(file: IO[bytes], name: str) -> Sheet:
    for encoding in _ENCODINGS:
        text = io.TextIOWrapper(file, encoding)
        try:
            with suppress(UnicodeError):
                sheet = _read(text, name, large=file.seek(0, io.SEEK_END) > _SMALL_BYTES)
                if encoding == _ENCODINGS[-1]:
                    sheet.notes.append(
                        "The text is not UTF-8, and was read as Windows-1252 (Western European). "
                        'If letters look wrong, save it as "CSV UTF-8".'
                    )
                return sheet
        finally:
            text.detach()  # or it would close the caller's file
    raise AnalysisError(
        f"{name} is not a table, or some of its letters are lost. "
        "Save it as CSV (UTF-8), TSV or .xlsx."
    )


def _read(text: IO[str], name: str, *, large: bool) -> Sheet:
    merits = {mark: _regularity(_rows(text, mark, name)) for mark in _DELIMITERS}
    delimiter = max(merits, key=merits.__getitem__) if any(merits.values()) else ","
    try:
        # A first pass keeps nothing, so that a table past the limits is refused in little memory.
        if large:
            deque(within_limits(_rows(text, delimiter, name), name), 0)
        sheet = make_sheet(_rows(text, delimiter, name), name)
    except csv.Error as error:
        raise AnalysisError(
            f'{name} has a cell of over {MAX_CELL_LENGTH:,} characters. Is a quote (") left open?'
        ) from error
    # A cell may span lines only if the quoting is sound: an open quote swallows the rows below.
    numbered = zip(sheet.numbers, sheet.rows, strict=True)
    if first := next((number for number, row in numbered if "\n" in "".join(row)), 0):
        try:
            deque(_rows(text, delimiter, name, strict=True), 0)
        except csv.Error as error:
            raise AnalysisError(
                f'{name}, row {first} or below: a quote (") is opened and not closed.'
            ) from error
    return sheet


def _rows(text: IO[str], delimiter: str, name: str, *, strict: bool = False) -> Iterator[list[str]]:
    number, length = 1, 0  # of the row being read, which quotes may spread over many lines

    def lines() -> Iterator[str]:
        nonlocal length
        while line := text.readline(MAX_ROW_LENGTH + 1):
            if (length := length + len(line)) > MAX_ROW_LENGTH:
                raise AnalysisError(
                    f"{name} is too large: row {number:,} has over {MAX_ROW_LENGTH:,} characters."
                )
            if "\0" in line or "\ufffd" in line:
                raise UnicodeError
            if number == 1 and (hint := _HINT.match(line)):
                line = line[hint.end() :]
            yield line.removesuffix("\x1a")

    text.seek(0)
    for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=strict):
        yield row
        number, length = number + 1, 0


def _regularity(rows: Iterator[list[str]]) -> int:
    """How many of the first rows share one width, if most rows are split at all."""
    widths: list[int] = []
    with suppress(csv.Error):  # under the wrong delimiter, a wide row is one long cell
        widths += map(len, islice(filter(None, islice(rows, 2_000)), 200))
    split = Counter(width for width in widths if width > 1)
    return max(split.values()) if split and (widths[0] > 1 or split.total() > 1) else 0
