"""Takes the ratings out of a table whose layout is known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from analysis.errors import AnalysisError
from analysis.intake import headings as said
from analysis.intake.columns import IDS, Sheet, recode, repeated_heading
from analysis.intake.corrections import LONG, READER_ROWS
from analysis.intake.grades import Grades
from analysis.intake.layouts import Layout
from analysis.intake.rating_columns import split_by_mark
from analysis.statistics.jackknife import Bools, Ints

NAME_THEM = "Name the columns of a long table (reader, rating, case), or the readers of a wide one."


@dataclass(frozen=True, eq=False)
class Found:
    """One entry for each rating: its row in the sheet, and the text of each role."""

    rows: Ints
    columns: dict[str, pd.Categorical]


def extract(layout: Layout, grades: Grades) -> Found:
    layout.require_certain()
    sheet = layout.sheet
    used = [*layout.roles.values(), *([] if layout.export.tool else layout.ratings)]
    if twice := [heading for heading in used if heading in sheet.repeated]:
        raise repeated_heading(sheet, twice[0])
    return _long(layout, grades) if layout.kind == LONG else _wide(layout, grades)


def names_across(layout: Layout) -> dict[str, list[str]]:
    """What a wide table's headings name: by role, a name for each column of ratings."""
    headings, rows = layout.ratings, layout.kind == READER_ROWS
    role, mark = ("case", said.case_mark) if rows else ("reader", said.reader_mark)
    if (split := split_by_mark(headings, mark)) and split[0] not in layout.roles:
        return {role: list(map(mark, headings)), split[0]: [split[1][h] for h in headings]}
    if not rows or not (layout.export.tool or all(h.endswith("]") for h in headings)):
        return {role: headings}
    names, marks = _without_question(headings), list(map(mark, headings))
    if all(marks) and len(set(marks)) < len(marks):
        return {"case": marks, "item": names}
    return {"case": marks if all(marks) and all(n.count(" ") > 1 for n in names) else names}


def summary_rows(layout: Layout) -> Bools:
    """Where readers are rows, those of the mean or the consensus."""
    if layout.kind != READER_ROWS or "reader" not in layout.roles:
        return np.zeros(len(layout.sheet.frame), bool)
    text = layout.sheet.text(layout.roles["reader"])
    summaries = [
        name
        for name in text.categories
        if said.has(name, said.SUMMARY - said.AMBIGUOUS) and not said.unknown_words(name)
    ]
    if summaries or {"Min", "Max"} <= set(text.categories):
        summaries += ["SD", "Min", "Max"] if "Min" in text.categories else ["SD"]
    return text.isin(summaries)


def _long(layout: Layout, grades: Grades) -> Found:
    sheet, roles = layout.sheet, layout.roles
    if "reader" not in roles:
        raise AnalysisError(f"{sheet.name} has no column of readers. {sheet.listing} {NAME_THEM}")
    if "rating" not in roles:
        raise AnalysisError(f"{sheet.name}: name the column of ratings. {sheet.listing}")
    if not roles.keys() & set(IDS):
        raise AnalysisError(f"{sheet.name}: name the column of cases. {sheet.listing}")
    columns = {role: sheet.text(heading) for role, heading in roles.items()}
    columns["rating"] = _graded(sheet, roles["rating"], grades)
    # A row with nothing but an id is a place that was never filled in.
    rows = np.flatnonzero((columns["rating"] != "") | (columns["reader"] != ""))
    return Found(rows, {role: column[rows] for role, column in columns.items()})


def _wide(layout: Layout, grades: Grades) -> Found:
    sheet, headings = layout.sheet, layout.ratings
    if len(headings) < 2:
        raise AnalysisError(
            f"{sheet.name} has no column called rating, and fewer than two columns that look like "
            f"ratings on the scale {', '.join(grades.scale.values)}. {sheet.listing} {NAME_THEM}"
        )
    ratings, rows, wanted = [], [], ~summary_rows(layout)
    for heading in headings:
        graded, text = _graded(sheet, heading, grades, wanted), sheet.text(heading)
        unassessed = np.array([grades.is_unassessed(value) for value in text.categories])
        rows.append(np.flatnonzero(((graded != "") | unassessed[text.codes]) & wanted))
        ratings.append(graded[rows[-1]])
    every, places = np.concatenate(rows), np.repeat(np.arange(len(rows)), list(map(len, rows)))
    columns = {role: sheet.text(heading)[every] for role, heading in layout.roles.items()}
    columns["rating"] = union_categoricals(ratings)
    columns |= {role: recode(places, names) for role, names in names_across(layout).items()}
    unnamed = "case" if "reader" in columns else "reader"
    if unnamed == "reader" or not columns.keys() & set(IDS):
        columns[unnamed] = recode(every, [sheet.row(index) for index in range(len(sheet.frame))])
    return Found(every, columns)


def _graded(
    sheet: Sheet, heading: str, grades: Grades, wanted: Bools | bool = True
) -> pd.Categorical:
    text = sheet.text(heading)
    matches = [grades.match(value) for value in text.categories]
    sheet.fail(
        np.array([match is None for match in matches])[text.codes] & wanted,
        lambda row: f'{heading} is "{text[row]}", which is not on the scale',
        f"The scale is {', '.join(grades.scale.values)}. Correct the table or the scale, or "
        'declare that this value means "cannot assess". If the column holds no ratings, ignore '
        "it or name those that do.",
    )
    return recode(text.codes, [match or "" for match in matches])


def _without_question(headings: Sequence[str]) -> list[str]:
    """The case of "Rate each outline [p07]" is p07, as the table of metrics would name it."""
    pieces = [
        [piece.strip() for piece in re.split(r"[\[\]]| - |[:?.] |[?:]|\.(?=[A-Z])", heading)]
        for heading in headings
    ]
    shared = {""}.union(set.intersection(*map(set, pieces)))
    names = [" - ".join(piece for piece in own if piece not in shared) for own in pieces]
    return names if all(names) and len(set(names)) == len(names) else list(headings)
