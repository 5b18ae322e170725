"""A user's ratings as the tidy frame that a study would give."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.intake.columns import IDS, Sheet, plain, recode
from analysis.intake.corrections import READER_ROWS
from analysis.intake.extraction import Found, extract
from analysis.intake.grades import Grades
from analysis.intake.headings import names_other_data
from analysis.intake.layouts import Layout
from analysis.intake.tiebreaks import tiebreakers
from analysis.numbers import MISSING, possible_values
from analysis.statistics.inputs import KINDS
from analysis.statistics.jackknife import Bools

NAMED = {"reader", "structure", "source", *IDS}
ROUNDS = {"": 0, "no": 0, "false": 0, "first": 0, "yes": 1, "true": 1, "second": 1, "repeat": 1}


@dataclass(frozen=True, eq=False)
class Ratings:
    tidy: pd.DataFrame
    names: pd.DataFrame  # by tidy item: the ids, structure and source that the table gave it
    patients_known: bool
    tiebreakers: list[str]  # their ratings count as routed


def read_ratings(layout: Layout, grades: Grades, named: Mapping[str, str]) -> Ratings:
    """`named` holds the roles that the user gave."""
    sheet, roles, found = layout.sheet, layout.roles, extract(layout, grades)
    given = found.columns
    sheet.require_names(heading for role, heading in roles.items() if role in NAMED)
    if not (given["rating"] != "").any():
        raise AnalysisError(f"{sheet.name} holds no ratings.")
    for role in [role for role in ("reader", *IDS) if role in given]:
        _refuse_blanks(sheet, found, role)
    if layout.kind == READER_ROWS and "reader" in roles and "reader" not in named:
        _refuse_other_data(sheet, found)
    for role in given.keys() & NAMED:
        _refuse_near_twins(sheet, found, role)
    case = given[next(role for role in ("case", "item", "patient") if role in given)]
    item = given.get("item", case)
    if "patient" in given and _restarts(case, given["patient"]):
        case, item = (_joined([given["patient"], column]) for column in (case, item))
    parts = [given[role] for role in ("structure", "source") if role in given]
    item = _joined(
        [item, *(part for part in parts if "item" not in given or _restarts(item, part))]
    )
    tidy = pd.DataFrame(given | {"item": item, "case": case})
    for role in tidy.columns.intersection(["case", "patient", "structure", "source"]):
        _refuse_changes(sheet, found, tidy, role)
    tidy["kind"] = _kinds(sheet, found, tidy)
    session = "repeat" not in named and plain(roles.get("repeat", "")).startswith("session")
    if session and not given.keys() & {"case", "item"} and (tidy["kind"] == "repeat").any():
        raise AnalysisError(
            f"{sheet.name}: \"{roles['repeat']}\" could number a patient's scans or a reader's "
            "repeats. Name it as the column of cases, or of repeats."
        )
    main = tidy["kind"] == "main"
    called_in = [] if "kind" in given else tiebreakers(tidy[main & (tidy["rating"] != "")])
    tidy["kind"] = tidy["kind"].mask(main & tidy["reader"].isin(called_in), "routed")
    first = np.unique(item.codes, return_index=True)[1]
    names = {r: np.asarray(given[r][first]) for r in (*IDS, "structure", "source") if r in given}
    by_item = pd.DataFrame(names, index=np.asarray(item[first]))
    return Ratings(tidy, by_item, "patient" in given, called_in)


def _fail(
    sheet: Sheet, found: Found, marked: Bools, cause: Callable[[int], str], advice: str = ""
) -> None:
    """`marked` and `cause` go by rating; a wide table has several in a row."""
    entry = np.full(len(sheet.frame), -1)
    entry[found.rows[marked]] = np.flatnonzero(marked)
    sheet.fail(entry >= 0, lambda row: cause(int(entry[row])), advice)


def _refuse_blanks(sheet: Sheet, found: Found, role: str) -> None:
    column = found.columns[role]
    # NA could be a reader's initials.
    gaps = MISSING - {"na"} | {"anonymous"} if role == "reader" else MISSING
    blank = column.isin([name for name in column.categories if name.lower() in gaps])
    _fail(sheet, found, blank, lambda n: f"the {role} is {column[n] or 'empty'}")


def _refuse_other_data(sheet: Sheet, found: Found) -> None:
    column = found.columns["reader"]
    _fail(
        sheet,
        found,
        column.isin(list(filter(names_other_data, column.categories))),
        lambda n: f'"{column[n]}" looks like other data, and not like a reader',
        "Remove the row or, if it is a reader's, name the column of readers.",
    )


def _refuse_near_twins(sheet: Sheet, found: Found, role: str) -> None:
    column = found.columns[role]
    usual_first = column.categories[np.argsort(-np.bincount(column.codes), kind="stable")]
    spelling: dict[str, str] = {}
    odd = [name for name in usual_first if spelling.setdefault(name.casefold(), name) != name]
    if odd:
        _fail(
            sheet,
            found,
            column.isin(odd),
            lambda n: (
                f'the {role} "{column[n]}" is "{spelling[str(column[n]).casefold()]}" elsewhere'
            ),
            "Spell them alike, or give them names that differ in more than capitals.",
        )


def _restarts(names: pd.Categorical, within: pd.Categorical) -> bool:
    """Whether most names recur, as "lesion 1" does for every patient. One that does is a slip."""
    pairs = np.unique(names.codes.astype(np.int64) * len(within.categories) + within.codes)
    owners = np.bincount(pairs // len(within.categories))
    return bool(2 * owners[owners > 1].sum() > len(pairs))


def _joined(parts: list[pd.Categorical]) -> pd.Categorical:
    joined = parts[0]
    for part in parts[1:]:
        size = len(part.categories)
        pairs, numbers = np.unique(
            joined.codes.astype(np.int64) * size + part.codes, return_inverse=True
        )
        texts = zip(joined.categories[pairs // size], part.categories[pairs % size], strict=True)
        joined = recode(numbers, [f"{first} / {second}" for first, second in texts])
    return joined


def _first_alike(tidy: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """For each rating, the first that has the same values in these columns."""
    key = np.zeros(len(tidy), np.int64)
    for column in columns:
        key = key * len(tidy[column].cat.categories) + tidy[column].cat.codes.to_numpy()
    _, first, numbers = np.unique(key, return_index=True, return_inverse=True)
    return first[numbers]


def _refuse_changes(sheet: Sheet, found: Found, tidy: pd.DataFrame, role: str) -> None:
    first, values = _first_alike(tidy, ["item"]), tidy[role]
    numbers = values.cat.codes.to_numpy()
    _fail(
        sheet,
        found,
        numbers != numbers[first],
        lambda n: (
            f'{tidy["item"][n]} has the {role} "{values[n]}" here, and '
            f'"{values[first[n]]}" in {sheet.row(found.rows[first[n]])}'
        ),
    )


def _kinds(sheet: Sheet, found: Found, tidy: pd.DataFrame) -> pd.Categorical:
    """Without a `kind` column, a reader's lowest `repeat` of an item is the first read."""
    kind = np.zeros(len(tidy), np.int64)
    if (text := found.columns.get("kind")) is not None:
        known = pd.Index(KINDS).get_indexer(
            pd.Index([v.lower() or "main" for v in text.categories])
        )
        kind = known[text.codes]
        advice = (
            f"The kinds of reading are {', '.join(KINDS)}. If this is something else, rename it."
        )
        _fail(sheet, found, kind < 0, lambda n: f'the kind is "{text[n]}"', advice)
    elif (rounds := found.columns.get("repeat")) is not None:
        order = np.array([_round(value) for value in rounds.categories])[rounds.codes]
        first = _first_alike(tidy, ["item", "reader"])
        unclear = np.isnan(order) & (np.bincount(first)[first] > 1)
        advice = "Number the reads, or mark repeats with yes and no."
        _fail(sheet, found, unclear, lambda n: f'the repeat is "{rounds[n]}"', advice)
        kind = (order > pd.Series(order).groupby(first).transform("min").to_numpy()).astype(
            np.int64
        )
    kinds = recode(kind, list(KINDS))
    first = _first_alike(tidy.assign(kind=kinds), ["item", "reader", "kind"])
    _fail(
        sheet,
        found,
        (first != np.arange(len(first))) & (kind == 0),
        lambda n: (
            f"{tidy['reader'][n]} has rated {tidy['item'][n]} already, in "
            f"{sheet.row(found.rows[first[n]])}"
        ),
        "For double reads, add a column `repeat` with 1 and 2. If these are different "
        "segmentations, name the column that tells them apart (case, structure or source).",
    )
    return kinds


def _round(text: str) -> float:
    return ROUNDS.get(text.casefold(), next(iter(possible_values(text).values()), np.nan))
