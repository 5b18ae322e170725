"""What really happened: how many readings of each kind, how long they took, and the washout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.statistics.checks import codes, positions
from analysis.statistics.inputs import KINDS, Dataset
from analysis.statistics.quartiles import Quartiles, quartiles


@dataclass(frozen=True)
class Washout:
    """Days between a first read and its repeat."""

    shortest: float
    median: float
    longest: float


@dataclass(frozen=True)
class Conduct:
    """Patients, cases, items and readers are those with a first read that has an answer."""

    patients: int
    cases: int
    items: int
    readers: int
    readings: int
    by_kind: dict[str, int]  # with an answer
    cannot_assess: int  # outside practice
    revised: int
    readers_per_item: tuple[int, int]  # fewest and most
    items_rated_once: int
    specialties: dict[str, str]  # by reader
    seconds: Quartiles | None
    washout: Washout | None
    period: tuple[str, str] | None
    screens: int  # on which first reads were given; 0 if each item had its own
    rest: int  # first reads that were given to the rest of a screen at once


@dataclass(frozen=True)
class AnswerCount:
    question: str
    answer: str
    count: int
    readings: int  # first reads in which the question was answered


def conduct_of(readings: pd.DataFrame, answer: str) -> Conduct:
    """Of checked ratings or comparisons; `answer` is the column that holds the verdict."""
    kind = positions(readings["kind"], KINDS)
    answered, practice = positions(readings[answer], [""]) < 0, kind == KINDS.index("practice")
    first = readings[answered & (kind == 0)]
    patients, cases, items, readers = (
        int(np.count_nonzero(np.bincount(codes(first[name]))))
        for name in ("patient", "case", "item", "reader")
    )
    per_item = np.bincount(codes(first["item"]))
    per_item = per_item[per_item > 0]
    by_kind = np.bincount(kind[answered | practice], minlength=len(KINDS)).tolist()
    times = readings["submitted_at"].dropna() if "submitted_at" in readings else pd.Series()
    timed = one_by_one(first)
    seconds = timed["seconds"].dropna().to_numpy(float) if "seconds" in timed else np.empty(0)
    specialties = {}
    if "specialty" in first:
        each = first.drop_duplicates("reader").sort_values("reader")
        specialties = dict(zip(each["reader"], each["specialty"], strict=True))
    return Conduct(
        patients,
        cases,
        items,
        readers,
        len(readings),
        dict(zip(KINDS, by_kind, strict=True)),
        int((~answered & ~practice).sum()),
        int((readings["revision"][~practice] > 1).sum()) if "revision" in readings else 0,
        (int(per_item.min()), int(per_item.max())) if items else (0, 0),
        int((per_item == 1).sum()),
        specialties,
        quartiles(seconds),
        _washout(first, readings[kind == KINDS.index("repeat")]) if len(times) else None,
        (f"{times.min():%Y-%m-%d}", f"{times.max():%Y-%m-%d}") if len(times) else None,
        first["screen"].nunique() if "screen" in first else 0,
        len(first) - len(timed),
    )


def one_by_one(readings: pd.DataFrame) -> pd.DataFrame:
    """Without those given to the rest of a screen, which have no time of their own."""
    return readings[~readings["rest"].astype(bool)] if "rest" in readings else readings


def _washout(first: pd.DataFrame, again: pd.DataFrame) -> Washout | None:
    columns = ["item", "reader", "submitted_at"]
    both = again[columns].merge(first[columns], on=columns[:2], suffixes=("", "_first")).dropna()
    days = (both["submitted_at"] - both["submitted_at_first"]).dt.total_seconds() / 86_400
    return Washout(days.min(), days.median(), days.max()) if len(days) else None


def answer_counts(data: Dataset) -> list[AnswerCount]:
    if not len(data.answers):
        return []
    chosen = data.answers[
        (data.answers["kind"] == "main") & ~data.answers["free_text"].astype(bool)
    ]
    asked = chosen.drop_duplicates(["question", "item", "reader"])["question"].value_counts()
    counts = chosen.groupby(["question", "answer"], as_index=False).size()
    return [
        AnswerCount(question, str(answer), int(count), int(asked[question]))
        for question, answer, count in counts.itertuples(index=False)
    ]
