"""Readers from a spreadsheet or a pasted list."""

import re
from dataclasses import replace
from typing import IO, cast

from django.core.files.uploadedfile import UploadedFile

from analysis.numbers import MISSING
from analysis.tables import Table, read_table
from studyapp.errors import Refused
from studyapp.models import Reader, Study, User
from studyapp.services.design.readers import NewReader, add_readers
from studyapp.wording import listed

MAX_PASTED = 100_000
# Each field, and the headings under which people write it.
COLUMNS = {
    "name": ("name", "reader", "full name", "reader name"),
    "email": ("email", "email address", "mail"),
    "specialty": ("specialty", "speciality"),
    "years": ("years", "experience", "years of experience", "years experience"),
    "site": ("site", "hospital", "institution", "centre", "center"),
    "double_reads": ("double reads",),
    "account": ("account",),
}
_YES_NO = dict.fromkeys(["", "yes", "y", "true", "1"], True) | dict.fromkeys(
    ["no", "n", "false", "0"], False
)
_HEADINGS = [heading for headings in COLUMNS.values() for heading in headings]
_PASTED = "The pasted list"
# As mail programs write recipients: One, R <one@example.org>; "R Two" <two@example.org>
_RECIPIENT = re.compile(r"""[\s;,]*+["']?([^<>"\t\r\n]*?)["']? ?<([^<>\s]+)>[\s;,]*+""")


def reader_table(file: "UploadedFile[bytes] | None", text: str) -> Table:
    """From an uploaded file or from pasted text."""
    if bool(file) == bool(text.strip()):
        raise Refused("Either paste a list or choose a file.")
    if file:
        return read_table(cast(IO[bytes], file), name=str(file.name), expect=_HEADINGS)
    if len(text) > MAX_PASTED:
        raise Refused(f"A pasted list may have {MAX_PASTED:,} characters.")
    return _pasted_table(_recipients_as_rows(text))


def _recipients_as_rows(text: str) -> str:
    if "<" not in text:
        return text
    rows, at = [], 0
    while found := _RECIPIENT.match(text, at):
        rows.append("\t".join(found.groups()))
        at = found.end()
    return "\n".join(rows) if at == len(text) else text


def _pasted_table(text: str) -> Table:
    """A list without headings has the columns in the order of COLUMNS."""
    first = re.split("[\t;,]", text.strip().splitlines()[0].lower().replace("_", " "))
    cells = [cell.strip(' "') for cell in first]
    if cells[0] in _HEADINGS or set(cells) & set(COLUMNS["name"]):
        return read_table(text.encode(), name=_PASTED, expect=_HEADINGS)
    delimiter = next((mark for mark in "\t;" if mark in text), ",")
    header = delimiter.join(headings[0] for headings in COLUMNS.values())
    table = read_table(f"{header}\n{text}".encode(), name=_PASTED, expect=_HEADINGS)
    return replace(table, row_numbers=[number - 1 for number in table.row_numbers])


def add_readers_from_table(
    study: Study, table: Table, *, by: User | None, reason: str = ""
) -> tuple[list[Reader], list[str]]:
    """The new readers, and the headings of the columns that were not used."""
    columns = _columns(table)
    years = table.numbers(columns["years"]) if "years" in columns else [None] * len(table.rows)
    people = [
        _person({field: row[column] for field, column in columns.items()}, years[i], table.where(i))
        for i, row in enumerate(table.rows)
    ]
    headings = zip(table.columns, table.headings, strict=True)
    unused = [heading for column, heading in headings if column not in columns.values()]
    return add_readers(study, people, by=by, reason=reason), unused


def _columns(table: Table) -> dict[str, str]:
    found = {
        field: next((heading for heading in headings if heading in table.columns), "")
        for field, headings in COLUMNS.items()
    }
    if not found["name"]:
        raise Refused(
            f"{table.name} has no column called name. Its columns are {listed(table.headings)}."
        )
    return {field: column for field, column in found.items() if column}


def _person(cells: dict[str, str], years: float | None, where: str) -> NewReader:
    text = {field: "" if cell.lower() in MISSING else cell for field, cell in cells.items()}
    double_reads = _YES_NO.get(text.get("double_reads", "").lower())
    if double_reads is None:
        raise Refused(f'{where}: double reads is "{text["double_reads"]}". Write yes or no.')
    if cells["name"] and not any(map(str.isalnum, cells["name"])):
        raise Refused(f'{where}: "{cells["name"]}" is not a name. Remove the row.')
    if "@" in cells["name"]:
        raise Refused(
            f'{where}: the name is "{cells["name"]}". Write the name first, then a comma and the '
            "email address."
        )
    if years is not None and not 0 <= years < 1000:
        raise Refused(f'{where}: "{cells["years"]}" is not a number of years.')
    return NewReader(
        name=cells["name"],
        email=text.get("email", ""),
        specialty=text.get("specialty", ""),
        years=None if years is None else int(years),
        site=text.get("site", ""),
        double_reads=double_reads,
        account=text.get("account", ""),
        where=where,
    )
