"""The columns that a manifest does not know: misspelt headings, measures and attributes."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from difflib import SequenceMatcher

from segmentation.io.errors import listed
from segmentation.manifest import KNOWN_COLUMNS, SAMPLE, CaseEntry, Finding
from segmentation.metrics.catalogue import DOSE_METRICS, METRICS
from segmentation.uncertainty import MEASURES

Rows = Sequence[tuple[int, Mapping[str, str]]]

MAX_MEASURE_NAME_LENGTH = 48
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?inf", re.IGNORECASE)

_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# What SegPanel computes, and the columns beside which measures stand in a study's tables.
_TAKEN = {*METRICS, *DOSE_METRICS, "item", "reader", "rating", "missing", "notes"}

# Words that leave a heading's meaning as it is, as in "patient no" or "mask label".
_FILLERS = re.compile(
    r"^(mask|seg|segmentation|image|data|dataset)"
    r"|(ids?|names?|numbers?|num|no|nr|values?|index|code|path)$"
)
_OTHER_WORDS = {
    **dict.fromkeys(("pat", "pt", "subj", "subject", "participant"), "patient"),
    "seq": "sequence",
    "lbl": "label",
}


def misspelt_headings(rows: Rows) -> list[Finding]:
    """Headings that nearly name a column which the manifest lacks, or leaves empty."""
    headings = dict.fromkeys(heading for _, cells in rows for heading in cells)
    filled = {heading for _, cells in rows for heading, cell in cells.items() if cell}
    return [
        Finding(
            _header_row(rows),
            f'The heading "{heading}" looks like "{column}". Correct it or, if the column holds '
            "something else, give it a name that is less alike.",
        )
        for heading in headings
        if heading not in KNOWN_COLUMNS
        for column in KNOWN_COLUMNS
        if column != SAMPLE  # a case may well have a "model"
        if column not in (filled if heading in filled else headings) and _is_near(heading, column)
    ]


def _is_near(heading: str, column: str) -> bool:
    whole, known = (re.sub(r"[\W\d_]", "", name.casefold()) for name in (heading, column))
    return any(
        _OTHER_WORDS.get(word) == known
        or (len(word) > 3 and known.startswith(word))
        or (abs(len(word) - len(known)) < 2 and SequenceMatcher(None, word, known).ratio() >= 0.75)
        for word in (whole, _FILLERS.sub("", whole))
    )


def add_measures(cases: Sequence[CaseEntry], rows: Rows) -> tuple[list[str], list[Finding]]:
    """Give the masks their values of the unknown columns of numbers, and name those columns.

    A column that image rows fill too describes the case, unless it differs within cases.
    """
    cells_of = dict(rows)
    masks = [(case.name, mask) for case in cases for mask in case.masks]
    headings = dict.fromkeys(heading for _, cells in rows for heading in cells)
    measured, notes = [], []
    for column in (heading for heading in headings if heading not in KNOWN_COLUMNS):
        filled = [(c, m, cell) for c, m in masks if (cell := cells_of[m.row].get(column))]
        odd = [(mask.row, cell) for _, mask, cell in filled if not _NUMBER.fullmatch(cell)]
        of_images = any(cells.get(column) and cells.get("sequence") for _, cells in rows)
        distinct = {(case, cell) for case, _, cell in filled}
        varies = len(distinct) > len(dict(distinct))
        commas = [cell for *_, cell in filled if "," in cell]
        if 2 * len(odd) >= len(filled) or (of_images and not varies):
            continue
        if odd:
            text = f'The column "{column}" is no measure, because "{odd[0][1]}" is not a number.'
            notes.append(Finding(odd[0][0], text))
        elif commas and all(map(_MAYBE_THOUSANDS.fullmatch, commas)):
            text = f'"{column}" is no measure: the comma in "{commas[0]}" may mark thousands.'
            notes.append(Finding(_header_row(rows), text))
        elif len(column) > MAX_MEASURE_NAME_LENGTH:
            text = f'"{column}" is no measure: its name has over {MAX_MEASURE_NAME_LENGTH} letters.'
            notes.append(Finding(_header_row(rows), text))
        else:
            measured.append(column)
            # The user's Dice must not pass for ours.
            ours = column in _TAKEN or (column in MEASURES and any(m.samples for _, m in masks))
            for _, mask, cell in filled:
                mask.measures[column + " (manifest)" * ours] = float(cell.replace(",", "."))
    if measured:
        names = listed((f'"{column}"' for column in measured), 100)
        notes.append(
            Finding(_header_row(rows), f"Numbers are kept as measures of the masks: {names}.")
        )
    return measured, notes


def add_attributes(
    cases: Sequence[CaseEntry], rows: Rows, measured: Collection[str] = ()
) -> list[Finding]:
    """Give the cases their values of the unknown columns. The notes name each such column."""
    # By column and case: each distinct value, with the first row that has it.
    found: dict[str, dict[str, dict[str, tuple[int, str]]]] = defaultdict(dict)
    for row, cells in rows:
        for column in (column for column in cells if column not in KNOWN_COLUMNS):
            by_case = found[column]
            if cell := cells[column]:
                same = re.sub(r"(?<=\d)[.,]0$", "", cell.casefold())
                by_case.setdefault(cells.get("case", ""), {}).setdefault(same, (row, cell))
    notes, kept, ignored = [], [], []
    for column, by_case in found.items():
        mixed = {case: [*values.values()] for case, values in by_case.items() if len(values) > 1}
        if mixed and column in measured:
            continue
        # A column that differs within most cases describes files, not cases.
        if not by_case or 2 * len(mixed) > len(by_case):
            ignored.append(f'"{column}"')
            continue
        kept.append(f'"{column}"')
        for case in cases:
            if case.name in by_case and case.name not in mixed:
                [(_, case.attributes[column])] = by_case[case.name].values()
        notes += [
            Finding(
                row,
                f'Case "{case}" has {column} "{cell}" here, but "{other}" in row {first}, '
                f"so it gets no {column}.",
            )
            for case, [(first, other), (row, cell), *_] in mixed.items()
        ]
    for columns, fate in (
        (kept, "kept as attributes of the cases"),
        (ignored, "ignored, being empty or differing within a case"),
    ):
        if columns:
            text = f"Columns that are not a manifest's own are {fate}: {listed(columns, 100)}."
            notes.append(Finding(_header_row(rows), text))
    return sorted(notes)


def _header_row(rows: Rows) -> int:
    return max(1, min(row for row, _ in rows) - 1)
