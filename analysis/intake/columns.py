"""A user's table as columns of text, and which column plays which role."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.statistics.jackknife import Bools
from analysis.tables import Table, read_table

Source = str | Path | Table | pd.DataFrame
Note = Callable[[str], None]

# In order of preference. Each may also end in "id", "name" or "number".
USUAL_NAMES = {
    "reader": "reader rater reviewer annotator observer coder judge expert radiologist assessor "
    "evaluator grader clinician physician",
    "rating": "rating score grade likertscore likert qualityscore quality",
    "patient": "patient subject participant",
    "item": "item segmentation aisegmentation stimulus",
    "case": "case lesion nodule image scan seriesinstanceuid series studyinstanceuid exam unit "
    "sample file id",
    "structure": "structure organ roi",
    "source": "source model method algorithm",
    "case_set": "caseset",
    "specialty": "specialty speciality",
    "kind": "kind",
    "repeat": "repeat round session occasion attempt",
}
EXPECTED = [name for names in USUAL_NAMES.values() for name in names.split()]


def plain(name: str) -> str:
    """Letters, digits and decimal points: a tolerance of 1.0 mm is not one of 10 mm."""
    return re.sub(r"(?!(?<=\d)\.\d)[\W_]", "", name.casefold()) or name


@dataclass(frozen=True, eq=False)
class Sheet:
    """A file or a DataFrame, by heading. `table` is there for a file."""

    name: str
    frame: pd.DataFrame
    table: Table | None
    _texts: dict[str, pd.Categorical] = field(default_factory=dict)

    def row(self, index: int) -> str:
        if self.table:
            return f"row {self.table.row_numbers[index]}"
        return f"index {self.frame.index[index]}"

    def fail(self, rows: Bools, cause: Callable[[int], str], advice: str = "") -> None:
        """Raises if any row is marked, and lists the first few."""
        found = np.flatnonzero(rows).tolist()
        if found:
            lines = [f"{self.name}, {self.row(index)}: {cause(index)}." for index in found[:10]]
            more = [f"And {len(found) - 10:,} more rows."] * (len(found) > 10)
            raise AnalysisError("\n".join([*lines, *more, advice]).strip())

    def text(self, heading: str) -> pd.Categorical:
        """Trimmed, and "" where there is nothing."""
        if heading not in self._texts:
            found, values = pd.factorize(self.frame[heading])
            self._texts[heading] = recode(found, [*map(_text, values.tolist()), ""])
        return self._texts[heading]

    def cells(self, heading: str) -> list[str]:
        """For a column whose values seldom recur."""
        return list(np.asarray(self.frame[heading] if self.table else self.text(heading)))

    def require_names(self, headings: Iterable[str]) -> None:
        """Refuses ids that a spreadsheet has spoilt."""
        if table := self.table:
            for heading in headings:
                table.require_names(table.columns[table.headings.index(heading)])

    def find(self, name: str) -> str:
        for heading in self.frame.columns:
            if plain(heading) == plain(name):
                return heading
        raise AnalysisError(f'{self.name} has no column "{name}". {self.listing}')

    @property
    def listing(self) -> str:
        more = ", ..." * (self.frame.shape[1] > 30)
        return f"Its columns are: {', '.join(self.frame.columns[:30])}{more}."


def recode(numbers: Any, texts: list[str]) -> pd.Categorical:
    """Row i gets `texts[numbers[i]]`; equal texts merge."""
    merged, distinct = pd.factorize(np.array(texts, dtype=object))
    return pd.Categorical.from_codes(merged[numbers], pd.Index(distinct, dtype=object))


def _text(value: object) -> str:
    # A column of whole numbers turns into floats as soon as one is missing.
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else " ".join(normalize("NFKC", str(value)).split())


def open_sheet(source: Source, name: str, expect: Collection[str] = ()) -> Sheet:
    """`name` is for a DataFrame."""
    if isinstance(source, pd.DataFrame):
        labelled = any(source.index.names) or not pd.api.types.is_integer_dtype(source.index)
        frame = source
        if labelled and not set(source.index.names) & set(source.columns):
            frame = source.reset_index()
        sheet = Sheet(name, frame.rename(columns=str), None)
        if frame.columns.has_duplicates:
            raise AnalysisError(f"{name} has two columns of one name. {sheet.listing}")
    else:
        if not isinstance(source, Table):
            source = read_table(Path(source), name=Path(source).name, expect=[*EXPECTED, *expect])
        cells = dict(zip(source.headings, source.cells.values(), strict=True))
        sheet = Sheet(source.name, pd.DataFrame(cells, dtype=object), source)
    if not len(sheet.frame):
        raise AnalysisError(f"{sheet.name} has no rows.")
    return sheet


def assign_roles(sheet: Sheet, named: Mapping[str, str]) -> dict[str, str]:
    """Each role's heading. A role named with "" is not looked for."""
    if unknown := [role for role in named if role not in USUAL_NAMES]:
        raise AnalysisError(f'A column can be {", ".join(USUAL_NAMES)}; not "{unknown[0]}".')
    roles = {role: sheet.find(name) for role, name in named.items() if name}
    free = {plain(h): h for h in sheet.frame.columns if h not in roles.values()}
    for role, names in USUAL_NAMES.items():
        keys = [name + end for name in names.split() for end in ("", "id", "name", "number")]
        found = [key for key in keys if key in free]
        if role in named or not found:
            continue
        if role == "rating" and len(found) > 1:
            raise AnalysisError(
                f"{sheet.name} has several columns that could hold the rating: "
                f"{', '.join(free[key] for key in found)}. Name the one that does."
            )
        roles[role] = free.pop(found[0])
    return roles
