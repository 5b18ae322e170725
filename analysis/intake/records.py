"""Says how a table was read: in full to its owner, and without names in the report."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from analysis.intake import headings as said
from analysis.intake.columns import Sheet
from analysis.intake.corrections import LAYOUTS, LONG, READER_COLUMNS, READER_ROWS
from analysis.intake.extraction import names_across, summary_rows
from analysis.intake.layouts import Layout
from analysis.statistics.inputs import ColumnRecord, TableRecord
from analysis.tables import some_rows

READERS, CASES, METRICS = "One reader each", "One case each", "One metric each"
UNUSED = "Not used"
OTHER_DATA, IGNORED = f"{UNUSED}: other data that fits the scale", f"{UNUSED}: left out by the user"
_MOST_SHOWN = 12  # headings of one run of columns


def role_label(role: str) -> str:
    return role.replace("_", " ").capitalize()


def uses_of(layout: Layout) -> dict[str, str]:
    """By heading, in the order of the table."""
    uses = dict.fromkeys(layout.sheet.headings, UNUSED)
    uses |= dict.fromkeys(layout.graded, OTHER_DATA)
    uses |= dict.fromkeys(layout.export.own, f"{UNUSED}: added by the survey tool")
    uses |= dict.fromkeys(layout.ignored, IGNORED)
    uses |= dict.fromkeys(layout.ratings, CASES if layout.kind == READER_ROWS else READERS)
    return uses | {heading: role_label(role) for role, heading in layout.roles.items()}


def layout_sentences(layout: Layout) -> list[str]:
    """They name nobody."""
    export, roles = layout.export, layout.roles
    sentences = [f"It is an export of {export.tool}."] * bool(export.tool)
    sentences += [*layout.sheet.notes, *export.notes]
    if layout.kind == READER_ROWS and "reader" not in roles:
        sentences.append("No column names the readers, so each row counts as a different reader.")
    if export.instance and roles.get("reader") == export.instance:
        sentences.append(
            "No column names the readers, so the number of the instance stands for the reader. "
            "Figures for single readers and pairs hold only if each kept their number."
        )
    if layout.kind != LONG and layout.ratings:
        for role in names_across(layout).keys() & {"structure", "source"}:
            sentences.append(f"The headings also name the {role}.")
    if (summaries := summary_rows(layout)).any():
        rows = some_rows(layout.sheet.frame.index[summaries].tolist())
        sentences.append(f"Passed over as summaries of the readers: {rows}.")
    return sentences


def shape_of(layout: Layout) -> str:
    return f"a {'long' if layout.kind == LONG else 'wide'} table, with {LAYOUTS[layout.kind]}"


def private_notes(layout: Layout) -> list[str]:
    """For the table's owner, with every heading as it is."""
    name, uses = layout.sheet.name, uses_of(layout)
    parts = [f'{role} in "{heading}"' for role, heading in layout.roles.items()]
    if layout.kind != LONG:
        across = "readers" if layout.kind == READER_COLUMNS else "cases"
        parts.append(f"{across} in {_some(layout.ratings, 20)}")
    notes = [f"{name} is {shape_of(layout)}: {'; '.join(parts)}."]
    for use in dict.fromkeys(use for use in uses.values() if use.startswith(UNUSED)):
        headings = [heading for heading in uses if uses[heading] == use]
        reason = use.removeprefix(UNUSED).removeprefix(": ")
        notes.append(f"{UNUSED}{f' ({reason})' * bool(reason)}: {_some(headings, 20)}")
    return notes


def table_record(
    content: str, sentences: Sequence[str], sheet: Sheet, uses: Mapping[str, str], *, names: bool
) -> TableRecord:
    """Without `names`, it can be published beside pseudonyms."""
    shown = {h: h if names else public_heading(h, use) for h, use in uses.items()}
    if any(shown[heading] != heading for heading in uses):
        sentences = [*sentences, "In the headings, … stands for words that could name somebody."]
    # A record for each run of columns with one use or, where there are many, for each use.
    runs = [list(run) for _, run in groupby(uses, uses.__getitem__)]
    if len(runs) > 2 * _MOST_SHOWN:
        runs = [[h for h in uses if uses[h] == use] for use in dict.fromkeys(uses.values())]
    columns = (
        ColumnRecord(
            _places(sheet, run),
            _some([*dict.fromkeys(map(shown.__getitem__, run))], _MOST_SHOWN),
            uses[run[0]],
        )
        for run in runs
    )
    return TableRecord(content, tuple(sentences), tuple(columns))


def public_heading(heading: str, use: str) -> str:
    """A heading may be a reader's name or a patient's number, or hold one: "Notes by Lee"."""
    if use == CASES:
        return said.without_names(heading, digits=0)
    if use == READERS and not said.names_a_person(heading):
        return "…"
    return said.without_names(heading) if use == READERS or use.startswith(UNUSED) else heading


def _some(headings: Sequence[str], most: int) -> str:
    more = f" and {len(headings) - most:,} more" * (len(headings) > most)
    return ", ".join(headings[:most]) + more


def _places(sheet: Sheet, headings: Sequence[str]) -> str:
    """As in "B", "C to J" or "B, D, F"."""
    places = [sheet.places[heading] for heading in headings]
    if len(places) > 2 and places[-1] - places[0] == len(places) - 1:
        return f"{letters(places[0])} to {letters(places[-1])}"
    return _some(list(map(letters, places)), _MOST_SHOWN)


def letters(place: int) -> str:
    """A column as a spreadsheet names it; 0 is A."""
    return (letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
