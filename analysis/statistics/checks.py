"""Checks a dataset and puts it in one order, so that results do not depend on the order of rows."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.statistics.inputs import (
    ABSENT_COLUMNS,
    ANSWER_COLUMNS,
    COMPARISON_COLUMNS,
    KINDS,
    OPTIONAL_ANSWER_COLUMNS,
    RATING_COLUMNS,
    Dataset,
)
from analysis.statistics.jackknife import Ints

MAX_READINGS = 5_000_000
MAX_DISTINCT = {"reader": 200, "source": 50, "structure": 200, "case_set": 200, "specialty": 200}
MAX_METRICS = 200
CHOICES = ("left", "tie", "right")
ORIGINS = ("person", "model")
NOT_LABELS = ("sitting", "revision", "seconds", "submitted_at", "rest")


def checked(data: Dataset) -> Dataset:
    """Every label becomes a sorted category, with "" for none; ids and `kind` are filled in."""
    if data.scale is None and len(data.ratings):
        raise AnalysisError("Ratings need a declared scale.")
    grades = data.scale.values if data.scale else ()
    ratings = _readings(data.ratings, RATING_COLUMNS, ["rating"])
    comparisons = _readings(data.comparisons, COMPARISON_COLUMNS, ["left", "right", "choice"])
    for frame, column, allowed in (
        (ratings, "rating", grades),
        (ratings, "guess", ORIGINS),
        (comparisons, "choice", CHOICES),
    ):
        if column in frame:
            _require_among(frame[column], allowed)
    if data.facts.margin is not None and not 0 < data.facts.margin < 1:
        raise AnalysisError(
            f"The margin is a share between 0 and 1, such as 0.1, not {data.facts.margin:g}."
        )
    answers = data.answers
    if len(answers):
        given = [c for c in ANSWER_COLUMNS if c in answers or c not in OPTIONAL_ANSWER_COLUMNS]
        answers = answers[given].sort_values(given, ignore_index=True)
    return replace(
        data,
        ratings=ratings,
        comparisons=comparisons,
        answers=answers,
        metrics=_metrics(data.metrics),
        absent=None if data.absent is None else _absent(data.absent),
    )


def codes(column: "pd.Series[Any]") -> Ints:
    return np.asarray(column.array.codes, dtype=np.int64)


def labels(column: "pd.Series[Any]") -> list[str]:
    return list(column.dtype.categories)  # type: ignore[union-attr]


def positions(column: "pd.Series[Any]", order: Collection[str]) -> Ints:
    """Where each row's label stands in `order`; -1 if it is not there."""
    place = {label: index for index, label in enumerate(order)}
    return np.array([place.get(label, -1) for label in labels(column)], np.int64)[codes(column)]


def _natural(name: str) -> tuple[str, str]:
    """So that R2 comes before R10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name), name


def _category(column: "pd.Series[Any]") -> pd.Categorical:
    found, values = pd.factorize(column)
    texts = [str(value) for value in values.tolist()] + [""] * bool((found < 0).any())
    order = sorted(dict.fromkeys(texts), key=_natural if column.name == "reader" else None)
    place = {text: index for index, text in enumerate(order)}
    renumbered = np.array([place[text] for text in texts], dtype=np.int64)[found]
    return pd.Categorical.from_codes(renumbered, pd.Index(order, dtype=object), validate=False)


def _readings(frame: pd.DataFrame, known: Mapping[str, str], required: list[str]) -> pd.DataFrame:
    required = ["item", "reader", *required]
    if not len(frame):
        frame = pd.DataFrame({name: [] for name in required})
    if len(frame) > MAX_READINGS:
        raise AnalysisError(f"There are {len(frame):,} readings; the limit is {MAX_READINGS:,}.")
    if missing := [name for name in required if name not in frame]:
        raise AnalysisError(f"The table of readings has no column {', '.join(missing)}.")
    columns: dict[str, Any] = {
        name: frame[name].array if name in NOT_LABELS else _category(frame[name])
        for name in known
        if name in frame
    }
    columns.setdefault("case", columns["item"])
    columns.setdefault("patient", columns["case"])
    columns.setdefault(
        "kind", pd.Categorical.from_codes(np.zeros(len(frame), int), pd.Index(["main"]))
    )
    if "submitted_at" in columns:
        columns["submitted_at"] = pd.to_datetime(columns["submitted_at"], utc=True)
    keys = [columns[name].codes for name in ("item", "reader", "kind")]
    if "sitting" in columns:
        keys.append(frame["sitting"].to_numpy(dtype=float, na_value=np.nan))
    order = np.lexsort(keys[::-1])
    tidy = pd.DataFrame({name: columns[name][order] for name in known if name in columns})
    if len(tidy):
        _check_labels(tidy)
        _check_items(tidy)
    return tidy


def _require_among(column: "pd.Series[Any]", allowed: Collection[str]) -> None:
    if strange := [label for label in labels(column) if label and label not in allowed]:
        raise AnalysisError(f"The {column.name} {strange[0]!r} is not among {', '.join(allowed)}.")


def _check_labels(tidy: pd.DataFrame) -> None:
    _require_among(tidy["kind"], KINDS)
    for name in ("item", "reader", "case", "patient", "kind"):
        if tidy[name].iloc[int(codes(tidy[name]).argmin())] == "":
            raise AnalysisError(f"A reading has no {name}.")
    for name, limit in MAX_DISTINCT.items():
        if name in tidy and (count := len(labels(tidy[name]))) > limit:
            raise AnalysisError(f"There are {count:,} values of {name}; the limit is {limit}.")


def _check_items(tidy: pd.DataFrame) -> None:
    same_item = np.diff(codes(tidy["item"])) == 0
    for name in ("case", "patient", "structure", "source"):
        if name in tidy and (changes := same_item & (np.diff(codes(tidy[name])) != 0)).any():
            first, second = tidy[name].iloc[changes.argmax() :].iloc[:2]
            item = tidy["item"].iloc[int(changes.argmax())]
            raise AnalysisError(f"{item} has more than one {name}: {first!r} and {second!r}.")
    main = positions(tidy["kind"], ["main"]) == 0
    twice = same_item & (np.diff(codes(tidy["reader"])) == 0) & main[1:] & main[:-1]
    if twice.any():
        row = tidy.iloc[int(twice.argmax())]
        raise AnalysisError(f"{row['reader']} has two first reads of {row['item']}.")


def _absent(frame: pd.DataFrame) -> pd.DataFrame:
    if not len(frame):
        return pd.DataFrame(columns=list(ABSENT_COLUMNS)).astype({"by_design": bool})
    if missing := [name for name in ("case", "source") if name not in frame]:
        raise AnalysisError(f"The absent segmentations have no column {', '.join(missing)}.")
    defaults: dict[str, Any] = {"patient": frame["case"], "structure": "", "by_design": False}
    frame = frame.assign(**{name: one for name, one in defaults.items() if name not in frame})
    frame = (
        frame[list(ABSENT_COLUMNS)].astype(str).assign(by_design=frame["by_design"].astype(bool))
    )
    frame = frame.sort_values(list(ABSENT_COLUMNS))
    return frame.drop_duplicates(["case", "structure", "source"], ignore_index=True)


def _metrics(frame: pd.DataFrame) -> pd.DataFrame:
    if not len(frame):
        return pd.DataFrame({"item": []})
    if len(frame.columns) > MAX_METRICS + 1:
        raise AnalysisError(f"There are {frame.shape[1] - 1} metrics; the limit is {MAX_METRICS}.")
    items = _category(frame["item"])
    if len(items.categories) < len(items):
        twice = frame["item"][frame["item"].duplicated()].iloc[0]
        raise AnalysisError(f"The metrics list {twice} twice.")
    order = items.argsort()
    numbers = {
        name: frame[name].to_numpy(dtype=float, na_value=np.nan)[order]
        for name in sorted(frame.columns.drop("item"))
    }
    present = {name: values for name, values in numbers.items() if not np.isnan(values).all()}
    return pd.DataFrame({"item": np.asarray(items)[order], **present})
