"""The statistics as other libraries compute them, and a jackknife that really recomputes."""

import warnings

import krippendorff
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq

from analysis.statistics.analyse import analyse
from analysis.statistics.checks import checked
from analysis.statistics.failures import expected_ratings
from analysis.statistics.inputs import Dataset, Facts
from analysis.statistics.scale import Scale
from analysis.statistics.sources import source_differences, source_levels
from tests.analysis.simulated_ratings import SCALE


def their_alpha(matrix, grades):
    return krippendorff.alpha(
        np.asarray(matrix, float).T, value_domain=grades, level_of_measurement="ordinal"
    )


def their_ac2(matrix, grades):
    return _from_irrcac("gwet", matrix, grades)


def their_kappa(matrix, grades):
    return _from_irrcac("conger", matrix, grades)


def _from_irrcac(coefficient, matrix, grades):
    raw = pytest.importorskip("irrCAC.raw")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        frame = pd.DataFrame(np.asarray(matrix, float))
        table = raw.CAC(frame, weights="linear", categories=list(grades), digits=15)
        return getattr(table, coefficient)()["est"]["coefficient_value"]


def their_auc(positives, negatives):
    return stats.mannwhitneyu(positives, negatives).statistic / len(positives) / len(negatives)


def value_and_reach(statistic, table):
    """From a table with a `patient` column. The reach is t times the standard error."""
    without = [statistic(table[table["patient"] != one]) for one in table["patient"].unique()]
    count = len(without)
    return statistic(table), stats.t.ppf(0.975, count - 1) * np.std(without) * np.sqrt(count - 1)


def jackknifed(statistic, table):
    """Of a coefficient, on Fisher's z scale."""
    value, reach = value_and_reach(statistic, table)
    ends = np.tanh(np.arctanh(value) + np.array([-reach, reach]) / (1 - value**2))
    return pytest.approx((value, *ends))


def jackknifed_symmetric(statistic, table):
    value, reach = value_and_reach(statistic, table)
    return pytest.approx((value, value - reach, value + reach))


def obuchowski_rockette(table):
    """The mean of `value`, its error and the degrees of freedom, if all readers rate as much."""

    def means(rows):
        return rows["value"].astype(float).groupby(rows["reader"]).mean().to_numpy()

    without = [means(table[table["patient"] != one]) for one in table["patient"].unique()]
    patients, readers = np.shape(without)
    covariances = np.cov(without, rowvar=False, bias=True) * (patients - 1)
    between = means(table).var(ddof=1) / readers
    variance = between + max(covariances[np.triu_indices(readers, 1)].mean(), 0)
    freedom = min(patients - 1, (readers - 1) * (variance / between) ** 2)
    return means(table).mean(), np.sqrt(variance), freedom


def error_and_freedom(estimate):
    return estimate.standard_error, estimate.degrees_of_freedom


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


def sourced(rows, **facts):
    """From a table, or from rows of case, reader, source and rating. "expert" is the reference."""
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(rows, columns=["case", "reader", "source", "rating"], dtype=object)
    item = rows["case"].astype(str) + rows["source"] + rows.get("structure", "")
    return Dataset(SCALE, rows.assign(item=item), facts=Facts(reference="expert", **facts))


def verdicts(rows, **facts):
    """Each source's row for all structures, and the differences."""
    data = checked(sourced(rows, **facts))
    expected = expected_ratings(data, SCALE)
    levels = {one.source: one for one in source_levels(expected) if one.structure is None}
    return levels, source_differences(expected, data.facts)
