"""A study's data as tidy CSV files, with their dictionary."""

import pandas as pd

from analysis.statistics.checks import checked
from analysis.statistics.inputs import (
    ABSENT_COLUMNS,
    ANSWER_COLUMNS,
    COMPARISON_COLUMNS,
    CORRECTION_COLUMNS,
    RATING_COLUMNS,
    Dataset,
)
from analysis.tables import csv_bytes

NOTICE = "notice"
BY_SOURCE = ["source", "left", "right"]
SCALE_COLUMNS = {
    "rating": "A grade. Rows run from the worst to the best.",
    "level": "The grade's place, from 0 for the worst. Statistics use these.",
    "label": "What the grade means.",
    "acceptable": "Whether the grade is acceptable. Empty if the scale draws no line.",
}
DIRECTIONS = {"higher": "Higher is better.", "lower": "Lower is better.", "zero": "Zero is best."}


def tidy_files(data: Dataset, only: str | None = None) -> dict[str, bytes]:
    """By file name: all, or `only` one. Tables without rows are left out, but for ratings."""
    data = checked(data)
    tables = {
        "ratings.csv": (data.ratings, RATING_COLUMNS),
        "comparisons.csv": (data.comparisons, COMPARISON_COLUMNS),
        "answers.csv": (data.answers, ANSWER_COLUMNS),
        "scale.csv": (_scale(data), SCALE_COLUMNS),
    }
    if data.absent is not None and not data.facts.sources_hidden:
        tables["absent.csv"] = (data.absent, ABSENT_COLUMNS)
    if data.corrections:
        tables["corrections.csv"] = (data.corrections.table, CORRECTION_COLUMNS)
    if not data.facts.metrics_would_unblind:
        tables["metrics.csv"] = (data.metrics, _metric_columns(data))
    frames, entries, notice = {}, [], data.facts.stamp
    for name, (frame, meanings) in tables.items():
        if len(frame) or (name == "ratings.csv" and data.scale):
            hidden = BY_SOURCE if data.facts.sources_hidden and name != "metrics.csv" else []
            frames[name] = frame.drop(columns=hidden, errors="ignore")
            entries += [
                (name, c, meanings[c].removesuffix(" Required.")) for c in frames[name].columns
            ]
    if notice:
        entries.append(("every file", NOTICE, "What to know before using these data."))
    frames["dictionary.csv"] = pd.DataFrame(entries, columns=["file", "column", "meaning"])
    marks = {NOTICE: notice} if notice else {}
    wanted = [name for name in frames if only in (None, name)]
    return {name: csv_bytes(frames[name].assign(**marks)) for name in wanted}


def _scale(data: Dataset) -> pd.DataFrame:
    if data.scale is None:
        return pd.DataFrame()
    scale, line = data.scale, data.scale.acceptable_level
    labels = dict(zip(scale.values, scale.labels, strict=False))
    rows = [
        (grade, level, labels.get(grade, ""), None if line is None else level >= line)
        for level, grade in enumerate(scale.worst_first)
    ]
    return pd.DataFrame(rows, columns=list(SCALE_COLUMNS))


def _metric_columns(data: Dataset) -> dict[str, str]:
    meanings = {"item": "The segmentation, as in the ratings."}
    for name in data.metrics.columns.drop("item"):
        info = data.describe(name)
        parts = [f"{info.title}.", DIRECTIONS.get(info.better or ""), "Empty if undefined."]
        meanings[name] = " ".join(filter(None, parts))
    return meanings
