"""A user's table as columns of text, and which column plays which role."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import IO, Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.intake.headings import USUAL_NAMES
from analysis.statistics.jackknife import Bools
from analysis.tables import Table, read_table

Source = str | PathLike[str] | IO[bytes] | Table | pd.DataFrame
Note = Callable[[str], None]

EXPECTED = [name for names in USUAL_NAMES.values() for name in names.split()]
IDS = ("item", "case", "patient")


def plain(name: str) -> str:
    """Letters, digits and decimal points: a tolerance of 1.0 mm is not one of 10 mm."""
    return re.sub(r"(?!(?<=\d)\.\d)[\W_]", "", name.casefold()) or name


@dataclass(frozen=True, eq=False)
class Sheet:
    """A file or a DataFrame, by heading. A file's rows are indexed by their numbers."""

    name: str
    frame: pd.DataFrame
    table: Table | None  # of a file, as it was read
    places: Mapping[str, int]  # of the columns, from 0
    other_names: Mapping[str, str] = field(default_factory=dict)  # of columns that were renamed
    _texts: dict[str, pd.Categorical] = field(default_factory=dict, init=False)

    @property
    def headings(self) -> list[str]:
        return list(self.frame.columns)

    @property
    def repeated(self) -> frozenset[str]:
        return self.table.repeated if self.table else frozenset()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.table.notes if self.table else ()

    def only(self, rows: Bools) -> "Sheet":
        if not rows.any():
            raise AnalysisError(f"{self.name} has no rows.")
        return replace(self, frame=self.frame[rows])

    def renamed(self, names: Mapping[str, str]) -> "Sheet":
        """`names` has every heading. The user may go on calling a column by its old one."""
        places = {names[heading]: place for heading, place in self.places.items()}
        frame = self.frame.rename(columns=names)
        return replace(self, frame=frame, places=places, other_names=names)

    def row(self, index: int) -> str:
        return f"{'row' if self.table else 'index'} {self.frame.index[index]}"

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
        for heading in headings if self.table else ():
            cells = {heading.lower(): self.cells(heading)}
            column = Table(self.name, (heading,), cells, self.frame.index.tolist())
            column.require_names(heading.lower())

    def matching(self, name: str) -> list[str]:
        """The column of that name or else, with * for any text, all that fit."""
        if name in self.places:
            return [name]
        names = {heading: heading for heading in self.headings} | dict(self.other_names)
        if "*" in name:
            pattern = re.sub(r"[?\[]", r"[\g<0>]", name.casefold())  # forms' headings hold both
            return [
                *dict.fromkeys(h for n, h in names.items() if fnmatchcase(n.casefold(), pattern))
            ]
        return [heading for other, heading in names.items() if plain(other) == plain(name)][:1]

    def find_all(self, names: Iterable[str]) -> list[str]:
        found = []
        for name in names:
            if not (headings := self.matching(name)):
                raise AnalysisError(f'{self.name} has no column "{name}". {self.listing}')
            found += headings
        return list(dict.fromkeys(found))

    @property
    def listing(self) -> str:
        more = ", ..." * (self.frame.shape[1] > 30)
        return f"Its columns are: {', '.join(self.frame.columns[:30])}{more}."


def repeated_heading(sheet: Sheet, heading: str) -> AnalysisError:
    return AnalysisError(f'{sheet.name}: the header has "{heading}" twice. Rename or remove one.')


def recode(numbers: Any, texts: list[str]) -> pd.Categorical:
    """Row i gets `texts[numbers[i]]`; equal texts merge."""
    merged, distinct = pd.factorize(np.array(texts, dtype=object))
    return pd.Categorical.from_codes(merged[numbers], pd.Index(distinct, dtype=object))


def _text(value: object) -> str:
    # A column of whole numbers turns into floats as soon as one is missing.
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else " ".join(normalize("NFKC", str(value)).split())


def open_sheet(source: Source, name: str, expect: Collection[str] = ()) -> Sheet:
    """`name` is for a source that has none, such as a DataFrame."""
    if isinstance(source, pd.DataFrame):
        labelled = any(source.index.names) or not pd.api.types.is_integer_dtype(source.index)
        frame = source
        if labelled and not set(source.index.names) & set(source.columns):
            frame = source.reset_index()
        frame, table = frame.rename(columns=str), None
    else:
        table = source if isinstance(source, Table) else _read(source, name, [*EXPECTED, *expect])
        cells = dict(zip(table.headings, table.cells.values(), strict=True))
        frame, name = pd.DataFrame(cells, index=table.row_numbers, dtype=object), table.name
    places = table.places if table else range(frame.shape[1])
    sheet = Sheet(name, frame, table, dict(zip(frame.columns, places, strict=True)))
    if frame.columns.has_duplicates:
        raise AnalysisError(f"{name} has two columns of one name. {sheet.listing}")
    if frame.empty:
        raise AnalysisError(f"{name} has no rows.")
    return sheet


def _read(source: str | PathLike[str] | IO[bytes], name: str, expect: list[str]) -> Table:
    file = Path(source) if isinstance(source, str | PathLike) else source
    if not isinstance(file, Path) and not hasattr(file, "seek"):
        raise AnalysisError(f"{name} must be a path or a DataFrame, not {type(file).__name__}.")
    name = Path(getattr(file, "name", name)).name
    return read_table(file, name=name, expect=expect, number_repeats=True)


def assign_roles(
    sheet: Sheet, named: Mapping[str, str], among: Iterable[str] | None = None
) -> dict[str, str]:
    """Each role's heading. A role named with "" is not looked for; others are, `among` these."""
    if unknown := [role for role in named if role not in USUAL_NAMES]:
        raise AnalysisError(f'A column can be {", ".join(USUAL_NAMES)}; not "{unknown[0]}".')
    roles = {role: sheet.find_all([name])[0] for role, name in named.items() if name}
    free = {plain(h): h for h in (sheet.headings if among is None else among)}
    free = {key: heading for key, heading in free.items() if heading not in roles.values()}
    for role, names in USUAL_NAMES.items():
        keys = [name + end for name in names.split() for end in ("", "id", "name", "number")]
        found = [key for key in keys if key in free]
        # Of several that could hold the rating, none is taken on its name alone.
        if found and role not in named and (role != "rating" or len(found) == 1):
            roles[role] = free.pop(found[0])
    return roles
