"""A scale as a user types it, and ratings as they are written in a table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.numbers import MISSING, possible_values
from analysis.statistics.jackknife import Floats
from analysis.statistics.scale import MAX_GRADES, Scale

CANNOT_ASSESS = ("cannot assess", "cannot_assess", "not assessable", "unassessable")

_NUMBER_FIRST = re.compile(r"(?P<number>[0-9]+)\s*[-–:=.()]\s*(?P<label>[^\W\d].*?)\)?")
_NUMBER_LAST = re.compile(r"(?P<label>[^\W\d][^()]*)\((?P<number>[0-9]+)\)")
_LONE_NUMBER = re.compile(r"(?<![<>≤≥\d])[0-9]+(?![0-9]*\s*(?:%|[a-zA-Z]))")


def declare_scale(
    grades: str | Sequence[object], *, best: object = None, acceptable_from: object = None
) -> Scale:
    """From "1,2,3,4", "1-5", "5-1", "poor,fair,good", "1=Reject,2=Accept" or a list of grades.

    The last grade is the best, unless `best` is the first.
    """
    if isinstance(grades, str):
        span = re.fullmatch(r"\s*([0-9]{1,2})\s*[-–]\s*([0-9]{1,2})\s*", grades)
        separator = ";" if ";" in grades else ","
        grades = _span(int(span[1]), int(span[2])) if span else grades.split(separator)
    if len(grades) > MAX_GRADES:
        raise AnalysisError(f"A scale has at most {MAX_GRADES} grades; this has {len(grades)}.")
    parts = [normalize("NFKC", str(grade)).partition("=") for grade in grades]
    values = tuple(value.strip() for value, _, _ in parts)
    labels = tuple(label.strip() for _, _, label in parts)
    scale = Scale(values, labels if any(labels) else ())
    top, line = (
        None if grade is None else Grades(scale).match(str(grade)) or str(grade)
        for grade in (best, acceptable_from)
    )
    if top not in (None, values[0], values[-1]):
        raise AnalysisError(
            f"The best grade is at an end of the scale, {values[0]} or {values[-1]}; not {best}."
        )
    return Scale(values, scale.labels, top != values[0], line)


def _span(first: int, last: int) -> range:
    return range(first, last + 1) if first < last else range(first, last - 1, -1)


@dataclass(frozen=True)
class Grades:
    scale: Scale
    unassessed: Collection[str] = ()  # the user's own marks for "cannot assess"

    def match(self, text: str) -> str | None:
        """The grade; "" if the cell holds no rating; None if it is not on the scale."""
        if grade := self._named(text):
            return grade
        if not self.is_written(text):
            return ""
        # Forms export "3 - Acceptable" or "Acceptable (3)", and spreadsheets "3.0" or "3,0".
        if not (labelled := _NUMBER_FIRST.fullmatch(text) or _NUMBER_LAST.fullmatch(text)):
            return self._numbered(text)
        label = labelled["label"].strip()
        # "2 (maybe 3)" is no grade, but "3 - Edits to <10% of slices" is.
        if not self._named(label) and any(map(self._numbered, _LONE_NUMBER.findall(label))):
            return None
        named = self._named(label)
        if not any(map(possible_values, self.scale.values)):
            return named
        numbered = self._numbered(labelled["number"])
        return numbered if named in (None, numbered) else None

    def fill(self, text: pd.Categorical) -> float:
        """The share of grades among what is written in a column, from its commonest values."""
        counts = np.bincount(text.codes, minlength=len(text.categories))
        usual = [(self.match(text.categories[n]), counts[n]) for n in counts.argsort()[::-1][:50]]
        written = sum(count for grade, count in usual if grade != "")
        return float(written and sum(count for grade, count in usual if grade) / written)

    def levels(self, text: pd.Categorical) -> Floats:
        """Each cell's place on the scale; NaN where it has none."""
        places = {value: float(place) for place, value in enumerate(self.scale.values)}
        found = [places.get(self.match(value) or "", np.nan) for value in text.categories]
        return np.take(found, text.codes)

    def is_written(self, text: str) -> bool:
        return text.casefold() not in MISSING and not self.is_unassessed(text)

    def is_unassessed(self, text: str) -> bool:
        return text.casefold() in (mark.casefold() for mark in (*CANNOT_ASSESS, *self.unassessed))

    def _named(self, text: str) -> str | None:
        for names in (self.scale.values, self.scale.labels):
            for value, name in zip(self.scale.values, names, strict=False):
                if name and text.casefold() == name.casefold():
                    return value
        return None

    def _numbered(self, text: str) -> str | None:
        if numbers := set(possible_values(text).values()):
            return next(
                (v for v in self.scale.values if numbers == set(possible_values(v).values())), None
            )
        return None
