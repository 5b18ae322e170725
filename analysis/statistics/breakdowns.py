"""Further answers, reading time, guesses and case attributes, by source and structure.

In each row, a source or a structure of None stands for all of them together.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.statistics.conduct import one_by_one
from analysis.statistics.inputs import Dataset
from analysis.statistics.jackknife import Estimate
from analysis.statistics.panel import Panel
from analysis.statistics.quartiles import Quartiles, quartiles
from analysis.statistics.summaries import level_of


@dataclass(frozen=True)
class AnswerShare:
    source: str | None
    structure: str | None
    question: str
    answer: str
    count: int
    readings: int  # all first reads: a reader who ticks no error has found none
    per_screen: bool = False  # then `readings` counts screens


@dataclass(frozen=True)
class NumberSummary:
    source: str | None
    structure: str | None
    question: str
    values: Quartiles | None


@dataclass(frozen=True)
class ReadingTime:
    source: str | None
    structure: str | None
    readings: int
    seconds: Quartiles | None


@dataclass(frozen=True)
class GuessCount:
    source: str | None
    structure: str | None
    called_model: int
    answers: int


@dataclass(frozen=True)
class AttributeLevel:
    source: str | None
    structure: str | None
    attribute: str
    value: str
    cases: int
    ratings: int
    mean_rating: float
    accepted: int | None
    acceptable: Estimate | None  # for all structures together


@dataclass(frozen=True)
class Breakdowns:
    answers: list[AnswerShare]
    times: list[ReadingTime]
    guesses: list[GuessCount]
    attributes: list[AttributeLevel]
    numbers: list[NumberSummary]


def breakdowns(data: Dataset, first: Panel | None) -> Breakdowns:
    """Of a checked dataset. `first` holds its first reads, if it has ratings."""
    readings = data.ratings if len(data.ratings) else data.comparisons
    readings = readings[readings["kind"] == "main"]
    readings = readings.drop(columns=["source"] * data.facts.sources_hidden, errors="ignore")
    given = _given(data, readings)
    return Breakdowns(
        _answers(given, readings),
        _times(one_by_one(readings)),
        _guesses(readings, data.facts.guessed_per_screen) if "source" in readings else [],
        _attributes(data, readings, first) if first and len(data.attributes) else [],
        _numbers(given, readings),
    )


def _parts(readings: pd.DataFrame) -> Iterator[tuple[str | None, str | None, pd.DataFrame]]:
    """Each source as a whole, and then on each structure if there are several."""
    several = "structure" in readings and readings["structure"].nunique() > 1
    named = "source" in readings
    for name, whole in readings.groupby("source" if named else "kind", observed=True):
        source = str(name) if named else None
        yield source, None, whole
        for structure, part in whole.groupby("structure", observed=True) if several else ():
            yield source, str(structure), part


def _given(data: Dataset, readings: pd.DataFrame) -> pd.DataFrame:
    """The further answers of these first reads, with the index of their reading."""
    if not len(data.answers) or not len(readings):
        return pd.DataFrame()
    given = data.answers.query("kind == 'main'").astype({"item": str, "reader": str})
    unsaid = {"number": np.nan, "per_screen": False}
    given = given.assign(**{name: one for name, one in unsaid.items() if name not in given})
    keys = readings[["item", "reader"]].astype(str).reset_index(names="reading")
    return given.merge(keys).set_index("reading")


def _answers(given: pd.DataFrame, readings: pd.DataFrame) -> list[AnswerShare]:
    if not len(given):
        return []
    chosen = given.loc[~given["free_text"].astype(bool), ["question", "answer", "per_screen"]]
    options = sorted(set(chosen.itertuples(index=False, name=None)))
    shares = []
    for source, structure, part in _parts(readings):
        counts = chosen[chosen.index.isin(part.index)].value_counts().to_dict()
        screens = part["screen"].nunique() if "screen" in part else len(part)
        shares += [
            AnswerShare(
                source,
                structure,
                question,
                answer,
                counts.get((question, answer, per_screen), 0),
                screens if per_screen else len(part),
                bool(per_screen),
            )
            for question, answer, per_screen in options
            if not (per_screen and structure)
        ]
    return shares


def _numbers(given: pd.DataFrame, readings: pd.DataFrame) -> list[NumberSummary]:
    if not len(given) or not len(given := given.dropna(subset="number")):
        return []
    return [
        NumberSummary(source, structure, str(question), quartiles(own["number"].to_numpy(float)))
        for source, structure, part in _parts(readings)
        for question, own in given[given.index.isin(part.index)].groupby("question")
        if not (structure and own["per_screen"].any())
    ]


def _times(readings: pd.DataFrame) -> list[ReadingTime]:
    if "seconds" not in readings or readings["seconds"].isna().all():
        return []
    return [
        ReadingTime(source, structure, len(part), quartiles(part["seconds"].to_numpy(float)))
        for source, structure, part in _parts(readings.dropna(subset="seconds"))
    ]


def _guesses(readings: pd.DataFrame, per_screen: bool) -> list[GuessCount]:
    if "guess" not in readings:
        return []
    return [
        GuessCount(source, structure, int((part["guess"] == "model").sum()), len(part))
        for source, structure, part in _parts(readings[readings["guess"] != ""])
        if not (per_screen and structure)
    ]


def _attributes(data: Dataset, readings: pd.DataFrame, first: Panel) -> list[AttributeLevel]:
    """The graded first reads are the panel's, row for row."""
    graded = readings[readings["rating"] != ""].reset_index(drop=True)
    points, accepted, levels = first.in_points(first.level), first.accepted, []
    for (attribute, value), group in data.attributes.groupby(["attribute", "value"], sort=False):
        among = graded[graded["case"].isin(group["case"].astype(str))]
        for source, structure, part in _parts(among):
            rows = np.zeros(len(graded), bool)
            rows[part.index] = True
            found = AttributeLevel(
                source,
                structure,
                str(attribute),
                str(value),
                part["case"].nunique(),
                len(part),
                float(points[rows].mean()),
                None if accepted is None else int(accepted[rows].sum()),
                None if structure else level_of(first.select(rows)).acceptable,
            )
            levels.append(found)
    return levels
