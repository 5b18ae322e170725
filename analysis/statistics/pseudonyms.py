"""Replaces the names in a user's table, which may identify people, before it is published."""

import pandas as pd

from analysis.statistics.checks import checked, labels
from analysis.statistics.inputs import Dataset

PREFIXES = {"reader": "R", "patient": "P", "case": "C", "item": "S"}


def pseudonymise(data: Dataset) -> tuple[Dataset, pd.DataFrame]:
    """The ratings and metrics under pseudonyms, and the key (`kind`, `name`, `pseudonym`).

    Pseudonyms sort as the names do, so patients fall into the same groups and no figure changes.
    """
    data = checked(data)
    keys, columns = {}, {}
    for column, prefix in PREFIXES.items():
        names = labels(data.ratings[column])
        if data.absent is not None and column in data.absent:
            names = sorted({*names, *data.absent[column]})
        width = len(str(len(names)))
        keys[column] = {name: f"{prefix}{n:0{width}}" for n, name in enumerate(names, 1)}
        columns[column] = data.ratings[column].cat.rename_categories(keys[column])
    metrics = data.metrics.assign(item=data.metrics["item"].map(keys["item"])).dropna(subset="item")
    key = pd.DataFrame(
        [(column, *pair) for column, pairs in keys.items() for pair in pairs.items()],
        columns=["kind", "name", "pseudonym"],
    )
    return Dataset(
        data.scale,
        data.ratings.assign(**columns),
        metrics,
        descriptions=data.descriptions,
        facts=data.facts,
        absent=None if data.absent is None else _renamed(data.absent, keys),
        attributes=_renamed(data.attributes, keys),
    ), key


def _renamed(table: pd.DataFrame, keys: dict[str, dict[str, str]]) -> pd.DataFrame:
    """Rows about a case that is not in the study are dropped."""
    renamed = {name: table[name].astype(str).map(keys[name]) for name in keys if name in table}
    return table.assign(**renamed).dropna(subset=list(renamed))
