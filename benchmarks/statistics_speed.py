"""Times the statistics beside a plain script, and as the number of ratings grows.

    python -m benchmarks.statistics_speed peer --cases 60 --readers 8 --patients 11 --sets 2
    python -m benchmarks.statistics_speed growth

All ratings are simulated. Times are processor seconds, so set OPENBLAS_NUM_THREADS=1.
"""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from itertools import combinations

import click
import krippendorff
import numpy as np
import pandas as pd
from irrCAC.raw import CAC
from scipy import stats

from analysis.report.bundle import bundle_files
from analysis.report.compose import compose
from analysis.report.html import page
from analysis.statistics.analyse import analyse
from analysis.statistics.checks import checked
from analysis.statistics.panel import metric_values, panel_of
from analysis.statistics.paper import CONTRASTED, CORRELATED, paper_results
from tests.analysis.simulated_ratings import study

GRADES = [1, 2, 3, 4]


def ours(data):
    """From the tidy frames to every row of the paper's analysis, with intervals and P values."""
    data = checked(data)
    everything = panel_of(data, data.scale)
    first = everything.where("kind", "main")
    return paper_results(
        data, first, everything.where("kind", "repeat"), metric_values(data, first)
    )


def ac2(matrix):
    gwet = CAC(matrix, weights="linear", categories=GRADES, digits=15).gwet()
    return gwet["est"]["coefficient_value"]


def tau(x, y):
    known = ~(np.isnan(x) | np.isnan(y))
    return stats.kendalltau(x[known], y[known]).statistic


def icc(values, patients):
    groups = [values[patients == patient] for patient in np.unique(patients)]
    sizes = np.array([len(group) for group in groups])
    typical = (len(values) - sizes @ sizes / len(values)) / (len(groups) - 1)
    f = stats.f_oneway(*groups).statistic
    return (f - 1) / (f + typical - 1)


def plain_statistics(table, readers, pairs):
    """The point estimates, as one would write them in a notebook."""
    matrix = table[readers]
    values = matrix.to_numpy()
    mean = np.nanmean(values, axis=1).round(9)
    found = {
        "alpha": krippendorff.alpha(values.T, value_domain=GRADES, level_of_measurement="ordinal"),
        "ac2": ac2(matrix),
    }
    for a, b in pairs:
        both = matrix[[a, b]].dropna()
        found["ac2", a, b], found["tau", a, b] = ac2(both), tau(*both.to_numpy().T)
    for name in CORRELATED:
        metric = table[name].to_numpy()
        found["tau", name] = tau(metric, mean)
        for reader, ratings in zip(readers, values.T, strict=True):
            found["tau", name, reader] = tau(metric, ratings)
    apart = np.nanmax(values, axis=1) - np.nanmin(values, axis=1) >= 2
    for name in CONTRASTED:
        metric = table[name].to_numpy()
        found["h", name] = stats.kruskal(metric[~apart], metric[apart]).statistic
    patients = table["patient"].to_numpy()
    found["icc", "dice"], found["icc", "mean"] = (
        icc(table["dice"].to_numpy(), patients),
        icc(mean, patients),
    )
    return pd.Series(found)


def plain(data, most_replicates):
    """Estimates, half-widths of intervals, and the time that skipped replicates would take."""
    first = data.ratings[data.ratings["kind"] == "main"]
    matrix = first.pivot(index="item", columns="reader", values="rating").astype(float)
    readers = list(matrix)
    pairs = [pair for pair in combinations(readers, 2) if len(matrix[list(pair)].dropna())]
    table = matrix.join(data.metrics.set_index("item"))
    table["patient"] = pd.factorize(first.groupby("item")["patient"].first(), sort=True)[0]
    twice = data.ratings.pivot(index=["reader", "item"], columns="kind", values="rating").dropna()
    for _, own in twice.groupby("reader"):
        ac2(own)
    estimates = plain_statistics(table, readers, pairs)
    groups = table["patient"] % 200
    count, start = groups.nunique(), time.process_time()
    run = range(min(count, most_replicates))
    replicates = pd.DataFrame([plain_statistics(table[groups != g], readers, pairs) for g in run])
    unspent = (time.process_time() - start) * (count / len(run) - 1)
    reach = stats.t.ppf(0.975, count - 1) * replicates.std(ddof=0) * np.sqrt(count - 1)
    return estimates, None if unspent else reach, unspent


def timed(work: Callable, runs: int):
    """The quickest run's seconds, and its result."""
    trials = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        trials.append((time.process_time() - start, result))
    return min(trials, key=lambda trial: trial[0])


@click.group()
def main():
    warnings.simplefilter("ignore")  # irrCAC is noisy under pandas 3


@main.command()
@click.option("--cases", default=60)
@click.option("--readers", default=8)
@click.option("--patients", default=11)
@click.option("--sets", default=2)
@click.option("--replicates", default=200, help="The script runs this many; the rest is scaled.")
@click.option("--runs", default=3)
def peer(cases, readers, patients, sets, replicates, runs):
    data = study(cases=cases, readers=readers, patients=patients, sets=sets)
    our_time, found = timed(lambda: ours(data), 3)
    their_time, (estimates, reach, unspent) = timed(lambda: plain(data, replicates), runs)
    same = {"alpha": found.overall.alpha.value, "ac2": found.overall.ac2.value}
    same |= {("ac2", p.first, p.second): p.ac2.value for p in found.pairs}
    same |= {("tau", p.first, p.second): p.correlation.tau.value for p in found.pairs}
    same |= {("tau", c.metric): c.with_mean.tau.value for c in found.correlations}
    same |= {
        ("tau", c.metric, r): t.tau.value
        for c in found.correlations
        for r, t in c.by_reader.items()
    }
    same |= {("h", c.metric): c.h for c in found.disagreement.contrasts}
    same |= {("icc", name.removesuffix("_rating")): one.value for name, one in found.icc.items()}
    np.testing.assert_allclose([same[key] for key in estimates.index], estimates, atol=1e-8)
    if reach is not None:
        alpha = estimates["alpha"]
        high = np.tanh(np.arctanh(alpha) + reach["alpha"] / (1 - alpha**2))
        np.testing.assert_allclose(found.overall.alpha.high, high)
    total = their_time + unspent
    print(f"{cases} cases, {readers} readers, {patients} patients: {len(same)} estimates equal")
    print(f"SegPanel {our_time:.4f} s; script {total:.2f} s ({their_time:.2f} s of it run)")
    print(f"{total / our_time:.0f} times as fast")


@main.command()
@click.option("--readers", default=20)
@click.argument("sizes", nargs=-1, type=int)
def growth(readers, sizes):
    print("  ratings  paper s  analyse s  page s  bundle s  analyse peak MB")
    for size in sizes or (10_000, 100_000, 1_000_000):
        cases = size // readers
        data = study(cases=cases, readers=readers, patients=cases // 3, sets=1)
        paper = timed(lambda data=data: ours(data), 1)[0]
        whole, results = timed(lambda data=data: analyse(data), 1)
        shown = timed(lambda results=results: page(compose(results)), 1)[0]
        bundle = timed(lambda results=results: bundle_files(results), 1)[0]
        tracemalloc.start()
        analyse(data)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{size:9,} {paper:8.2f} {whole:10.2f} {shown:7.2f} {bundle:9.2f} {peak:16.0f}")


if __name__ == "__main__":
    main()
