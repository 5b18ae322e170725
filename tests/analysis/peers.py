"""The statistics as other libraries compute them, and a jackknife that really recomputes."""

import warnings

import krippendorff
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq

from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import Dataset
from analysis.statistics.scale import Scale


def their_alpha(matrix, grades):
    return krippendorff.alpha(
        np.asarray(matrix, float).T, value_domain=grades, level_of_measurement="ordinal"
    )


def their_ac2(matrix, grades):
    raw = pytest.importorskip("irrCAC.raw")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        frame = pd.DataFrame(np.asarray(matrix, float))
        gwet = raw.CAC(frame, weights="linear", categories=list(grades), digits=15).gwet()
    return gwet["est"]["coefficient_value"]


def their_auc(positives, negatives):
    return stats.mannwhitneyu(positives, negatives).statistic / len(positives) / len(negatives)


def value_and_reach(statistic, table):
    """From a table with a `patient` column. The reach is t times the standard error."""
    without = [statistic(table[table["patient"] != one]) for one in table["patient"].unique()]
    count = len(without)
    return statistic(table), stats.t.ppf(0.975, count - 1) * np.std(without) * np.sqrt(count - 1)


def jackknifed(statistic, table):
    value, reach = value_and_reach(statistic, table)
    return pytest.approx((value, value - reach, value + reach))


def jackknifed_share(statistic, table):
    """Wilson's limits are the shares from which the value lies one reach of their own away."""
    value, reach = value_and_reach(statistic, table)

    def excess(share):
        return (share - value) ** 2 - reach**2 * share * (1 - share) / (value * (1 - value))

    return pytest.approx((value, brentq(excess, 0, value), brentq(excess, value, 1)))


def triple(estimate):
    return estimate.value, estimate.low, estimate.high


def wide(data):
    """A row for each item: its first reads by reader, their mean, its patient and its metrics."""
    first = data.ratings[data.ratings["kind"] == "main"]
    table = first.pivot(index="item", columns="reader", values="rating").astype(float)
    table = table.assign(mean=table.mean(axis=1), patient=first.groupby("item")["patient"].first())
    return table.join(data.metrics.set_index("item"))


def from_matrix(matrix, scale=(1, 2, 3, 4), **metrics):
    """Analyses rows of items by columns of readers A, B, C..., with None for no rating."""
    rows = [
        (f"S{item:04}", chr(65 + reader), str(rating))
        for item, ratings in enumerate(matrix)
        for reader, rating in enumerate(ratings)
        if rating is not None
    ]
    scale = scale if isinstance(scale, Scale) else Scale(tuple(map(str, scale)))
    values = pd.DataFrame({"item": [f"S{item:04}" for item in range(len(matrix))], **metrics})
    return analyse(Dataset(scale, pd.DataFrame(rows, columns=["item", "reader", "rating"]), values))
