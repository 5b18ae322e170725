"""Works out where a table has its readers, cases and ratings."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from analysis.errors import AnalysisError
from analysis.intake import headings as said
from analysis.intake.columns import IDS, Sheet, assign_roles, plain
from analysis.intake.corrections import LONG, READER_COLUMNS, READER_ROWS, Corrections
from analysis.intake.export_roles import add_export_roles, find_respondent
from analysis.intake.exports import Export
from analysis.intake.grades import Grades
from analysis.intake.rating_columns import (
    Choice,
    choose_cases,
    choose_rating,
    choose_readers,
    graded_columns,
)

_EITHER = "either"  # the table does not say whether its readers are rows or columns
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True, eq=False)
class Layout:
    export: Export
    kind: str  # one of LAYOUTS
    roles: dict[str, str]  # each role's heading
    ratings: list[str]  # the headings of a wide table's readers or cases
    graded: Sequence[str]  # every column with no role that holds grades
    ignored: Sequence[str]  # on the user's word
    doubts: dict[str, str]  # by heading: why it could be ratings or not
    either_way: bool  # whether the readers could be its rows or its columns

    @property
    def sheet(self) -> Sheet:
        return self.export.sheet

    def require_certain(self) -> None:
        name = self.sheet.name
        if self.either_way:
            raise AnalysisError(
                f"{name}: the readers could be its rows or its columns. State the layout, "
                f'{READER_ROWS} or {READER_COLUMNS}, or head the names "reader" or "case".'
            )
        if self.doubts:
            lines = [f'{name}: "{heading}" {why}.' for heading, why in self.doubts.items()]
            more = [f"And {len(lines) - 5:,} more columns."] * (len(lines) > 5)
            what = {LONG: "column of ratings", READER_ROWS: "columns that are cases"}
            advice = (
                f"Name the {what.get(self.kind, 'columns that are readers')}, or those to ignore."
            )
            raise AnalysisError("\n".join([*lines[:5], *more, advice]))


def find_layout(export: Export, grades: Grades, stated: Corrections) -> Layout:
    sheet = export.sheet
    listed = sheet.find_all([*stated.readers, *stated.cases])
    ignored = sheet.find_all(stated.ignore)
    listed = [heading for heading in listed if heading not in ignored]
    taken = {*export.own, *listed, *ignored}
    if export.tool:  # its questions may all have one title, or be unanswered
        taken |= sheet.repeated | ({export.record} if plain(export.record) == "id" else set())
        taken |= {heading for heading in sheet.headings if not any(sheet.text(heading).categories)}
    free = [heading for heading in sheet.headings if heading not in taken]
    wide = bool(listed) or stated.layout in (READER_COLUMNS, READER_ROWS)
    roles = assign_roles(
        sheet, {"rating": ""} | dict(stated.columns) if wide else stated.columns, free
    )
    _release_readers(sheet, roles, grades, stated)
    spoken_for = {*export.own, *listed, *ignored, export.record, *roles.values()}
    free = [heading for heading in sheet.headings if heading not in spoken_for]
    labels = "" if export.tool else _row_labels(sheet, roles, free, grades)
    graded = graded_columns(sheet, [h for h in free if h != labels and not _unnamed(h)], grades)
    if export.tool:
        add_export_roles(export, roles, free, graded, grades, stated.columns)
        graded = [heading for heading in graded if heading not in roles.values()]
    kind = _stated_kind(stated, roles) or _kind(export, roles, graded, labels)
    either_way, kind = kind == _EITHER, READER_COLUMNS if kind == _EITHER else kind
    # In a wide table, "Score" or "Radiologist" is one more column that may hold ratings.
    for role in {READER_COLUMNS: ("rating", "reader"), READER_ROWS: ("rating",)}.get(kind, ()):
        if role in roles and role not in stated.columns:
            graded += graded_columns(sheet, [roles.pop(role)], grades)
    _identify_rows(export, kind, roles, labels, stated.columns)
    graded = [heading for heading in graded if heading not in roles.values()]
    if listed:
        choice = Choice(listed)
    elif kind == LONG:
        choice = _long_choice(sheet, roles, graded, grades, stated)
    elif kind == READER_ROWS:
        choice = choose_cases(graded, is_form=bool(export.tool))
    else:
        choice = choose_readers(sheet, graded, grades)
    ratings = sorted(choice.ratings, key=sheet.places.__getitem__)
    return Layout(export, kind, roles, ratings, graded, ignored, choice.doubts, either_way)


def _unnamed(heading: str) -> bool:
    return heading in ("column 1", "index") or heading.startswith("Unnamed")


def _release_readers(
    sheet: Sheet, roles: dict[str, str], grades: Grades, stated: Corrections
) -> None:
    """Beside "Resident", "Radiologist" holds one reader's ratings and not the readers' names."""
    if "reader" not in roles or "reader" in stated.columns or stated.layout == LONG:
        return
    text = sheet.text(roles["reader"])
    ids = [heading for role, heading in roles.items() if role not in ("reader", "rating")]
    if roles.keys() & set(IDS):
        holds_ratings = not sheet.frame.duplicated(ids).any()
        holds_ratings &= "rating" not in roles or sum(map(said.names_a_person, sheet.headings)) > 1
    else:
        holds_ratings = "rating" not in roles and len(text.unique()) < len(text)
    if holds_ratings and grades.fill(text) == 1:
        del roles["reader"]


def _row_labels(sheet: Sheet, roles: dict[str, str], free: list[str], grades: Grades) -> str:
    """The column that names the rows, if no heading says what they are."""
    if roles.keys() & {*IDS, "reader"}:
        return ""
    for heading in (*filter(said.asks_for_a_name, free), *free[:1]):
        text = sheet.text(heading)
        names = _unnamed(heading) or grades.fill(text) < 1
        distinct = len(text.unique()) == len(text)
        if plain(heading) == "name" or (names and (distinct or said.has(heading, said.NAME))):
            return heading
    return ""


def _stated_kind(stated: Corrections, roles: dict[str, str]) -> str:
    if stated.cases:
        return READER_ROWS
    if stated.readers:
        # Beside a column of readers and none of cases, the columns of ratings can only be cases.
        rows = "reader" in roles and not roles.keys() & set(IDS) and not stated.layout
        return READER_ROWS if rows else READER_COLUMNS
    return stated.layout or (LONG if stated.columns.get("rating") else "")


def _kind(export: Export, roles: dict[str, str], graded: list[str], labels: str) -> str:
    sheet, ids = export.sheet, [roles[role] for role in IDS if role in roles]
    people, cases = (sum(map(bool, map(test, graded))) for test in (said.names_a_person, _is_case))
    rows_are_cases = any(said.has(h, said.CASE - {"subject"}) for h in ids if h != export.record)
    if people > 1 and ("reader" not in roles or (export.tool and "rating" not in roles)):
        return READER_COLUMNS
    if "reader" in roles:
        wide = not ids or (cases > 1 and not rows_are_cases)
        return READER_ROWS if wide and ("rating" not in roles or cases > 1) else LONG
    if cases > 1:
        return _EITHER if rows_are_cases else READER_ROWS
    if "rating" in roles:
        return LONG if sum(not said.names_other_data(h) for h in graded) < 2 else READER_COLUMNS
    if export.tool and ids and len(choose_rating(graded).ratings) == 1:
        return LONG
    numbered = _most(graded, _DIGIT.search)
    if export.is_form and not ids:
        return READER_ROWS if numbered or _most(graded, lambda h: "[" in h) else _EITHER
    if rows_are_cases:
        return READER_COLUMNS
    name = labels or next((h for h in sheet.headings if plain(h) in ("name", "yourname")), "")
    if kind := name and _kind_by_names(name, list(sheet.text(name)[:200]), graded):
        return kind
    # Studies have more cases than readers.
    return _EITHER if numbered and len(graded) > len(sheet.frame) else READER_COLUMNS


def _kind_by_names(heading: str, rows: list[str], columns: list[str]) -> str:
    """People have names, and cases have numbers. Empty if the names say nothing."""
    if _most(rows, said.names_a_person):
        return READER_ROWS
    rows_numbered, columns_numbered = _most(rows, _DIGIT.search), _most(columns, _DIGIT.search)
    if _most(rows, _is_case) or (rows_numbered and not columns_numbered):
        return READER_COLUMNS
    if said.asks_for_a_name(heading):
        cases = columns_numbered or _most(columns, lambda name: said.has(name, said.STRUCTURE))
        return READER_ROWS if cases and not rows_numbered else _EITHER
    named = not rows_numbered and _most(rows, lambda name: len(name) > 1)
    return _EITHER if columns_numbered and named else ""


def _most(names: Sequence[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(map(bool, map(test, names))) > len(names)


def _is_case(heading: str) -> bool:
    return bool(said.case_mark(heading)) and not said.reader_mark(heading)


def _identify_rows(
    export: Export, kind: str, roles: dict[str, str], labels: str, named: Mapping[str, str]
) -> None:
    """Fill in the roles that only the layout settles."""
    if kind == READER_COLUMNS:
        if labels and "case" not in named:
            roles["case"] = labels
        return
    spare = ""
    if kind == READER_ROWS:
        # Its cases are columns, so an id is the reader's.
        ids = [roles.pop(role) for role in IDS if role in roles and role not in named]
        spare = labels or next(iter(ids), "")
    reader = find_respondent(export, roles, each_row=kind == READER_ROWS) or spare
    if reader and "reader" not in named:
        roles.setdefault("reader", reader)


def _long_choice(
    sheet: Sheet, roles: dict[str, str], graded: list[str], grades: Grades, stated: Corrections
) -> Choice:
    """The rating goes into `roles`, unless it is in doubt."""
    rivals = choose_rating(graded)
    if "rating" not in roles:
        if rivals.ratings and "rating" not in stated.columns:
            roles["rating"] = rivals.ratings[0]
        return Choice(doubts=rivals.doubts)
    choice, ids = Choice(), [roles[role] for role in IDS if role in roles]
    if ids and "rating" not in stated.columns:
        # A tumour's grade is the same for every reader.
        def varies(heading: str) -> bool:
            return bool(sheet.frame.groupby(ids)[heading].nunique().max() > 1)

        others = [h for h in (*rivals.ratings, *rivals.doubts) if grades.fill(sheet.text(h)) == 1]
        if others and not varies(roles["rating"]) and any(map(varies, others)):
            choice.doubt([roles.pop("rating")], "is the same for all readers of a case")
            choice.doubt(filter(varies, others), "could hold the rating")
    return choice
