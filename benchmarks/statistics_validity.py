"""Checks the statistics against planted truth, on simulated studies of the paper's design.

python -m benchmarks.statistics_validity
"""

from collections import defaultdict

import click
import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtri

from analysis.statistics.analyse import analyse
from analysis.statistics.checks import checked
from analysis.statistics.inputs import Dataset, Facts
from analysis.statistics.panel import panel_of
from analysis.statistics.sources import source_differences
from analysis.statistics.thresholds import reader_thresholds
from tests.analysis.simulated_ratings import (
    SCALE,
    SPREAD,
    grades,
    planted_thresholds,
    qualities,
    study,
)

READERS = 8
POPULATION = 200_000


def estimates(found):
    pair = found.paper.pairs[0]
    tau = next(one for one in found.paper.correlations if one.metric == "dice")
    chosen = {
        "alpha": found.paper.overall.alpha,
        "AC2": found.paper.overall.ac2,
        "AC2 of a pair": pair.ac2,
        "tau of a pair": pair.correlation.tau,
        "tau of Dice and the mean rating": tau.with_mean.tau,
        "tau of Dice and one reader": tau.by_reader["R01"].tau,
        "ICC of the mean rating": found.paper.icc["mean_rating"],
        "share acceptable": found.paper.overall.level.acceptable,
    }
    if found.triage.reviews:
        chosen["AUC of uncertainty"] = found.triage.reviews[0].area
        chosen["caught at 20% reviewed"] = found.triage.reviews[0].caught[1]
    return chosen


def planted_share(strictness):
    """By brute force: two readers' squared difference, less what inconsistency adds."""
    generator = np.random.default_rng(0)
    quality = SPREAD * generator.normal(size=POPULATION)
    first, again = (
        np.array(
            [grades(generator, quality, own) for own in planted_thresholds(READERS, strictness)]
        )
        for _ in range(2)
    )
    pairs = [(a, b) for a in range(READERS) for b in range(a + 2, READERS, 2)]
    between = np.mean([(first[a] - first[b]) ** 2 for a, b in pairs])
    return max(0, 1 - np.mean((first - again) ** 2) / between)


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def coverage(seeds, **design):
    population = study(10**6, cases=POPULATION, patients=POPULATION // 5, **design)
    truth = {name: one.value for name, one in estimates(analyse(population).ratings).items()}
    hits = defaultdict(list)
    for seed in seeds:
        for name, one in estimates(analyse(study(seed, **design)).ratings).items():
            if one.low is not None:
                hits[name].append(covers(one, truth[name]))
    print(f"{'95% interval of':34} {'truth':>6} {'covered':>8} {'studies':>8}")
    for name, found in hits.items():
        print(f"{name:34} {truth[name]:6.2f} {np.mean(found):8.1%} {len(found):8}")


def recovery(seeds, strictness, **design):
    planted, share = planted_thresholds(READERS, strictness), planted_share(strictness)
    errors, covered, shares = [], [], []
    for seed in seeds:
        data = checked(study(seed, strictness=strictness, **design))
        model = reader_thresholds(panel_of(data, data.scale).where("kind", "main"))
        fitted = [one.thresholds for one in sorted(model.readers, key=lambda one: one.reader)]
        pairs = list(zip(np.ravel(fitted), planted.ravel(), strict=True))
        errors.append([one.value - truth for one, truth in pairs])
        covered += [covers(one, truth) for one, truth in pairs if one.low is not None]
        shares.append(model.share_of_disagreement)
    errors = np.array(errors)
    print(
        f"{design.get('cases', 60):5} {strictness:10.1f} {np.abs(errors.mean(axis=0)).max():10.2f}"
        f" {np.sqrt(np.mean(errors**2)):6.2f} {np.mean(covered):8.1%} {share:8.1%}"
        f" {np.mean([one.value for one in shares]):7.1%}"
        f" {np.mean([covers(one, share) for one in shares if one.low is not None]):8.1%}"
    )


def false_alarms(seeds):
    """A metric that has nothing to do with the ratings, but is alike within a patient."""
    rejected, taus = defaultdict(list), []
    for seed in seeds:
        data, generator = study(seed), np.random.default_rng([seed, 1])
        patient = np.unique(data.ratings.groupby("item")["patient"].first(), return_inverse=True)[1]
        for name in data.metrics.columns.drop("item"):
            data.metrics[name] = 2 * generator.normal(size=11)[patient] + generator.normal(size=60)
        found = analyse(data).ratings
        tests = {
            "tau": found.paper.correlations[0].with_mean.p,
            "Kruskal-Wallis": found.paper.disagreement.contrasts[0].p,
        }
        for name, p in tests.items():
            rejected[name].append([p.classical < 0.05, p.raw < 0.05])
        taus.append(
            [
                abs(found.ranking.metrics[0].correlation.tau.value),
                found.ranking.choice.left_out.value,
            ]
        )
    for name, found in rejected.items():
        print(
            "{}: P < 0.05 in {:.1%} classically, and {:.1%} by patient".format(
                name, *np.mean(found, 0)
            )
        )
    print("Best of 10 such metrics: tau {:.2f}, and {:.2f} when left out".format(*np.mean(taus, 0)))


def non_inferiority(seeds, cases, patients, readers, reference, margin):
    """The model is worse by exactly the margin, so each claim of non-inferiority is false."""
    spread = SPREAD * ndtri((np.arange(10_000) + 0.5) / 10_000)
    shifts = {
        source: brentq(lambda shift, share=share: expit(spread + shift).mean() - share, -9, 12)
        for source, share in (("expert", reference), ("model", reference - margin))
    }
    case, reader = np.divmod(np.arange(cases * readers), readers)
    patient, claims = np.arange(cases) % patients, []
    for seed in seeds:
        generator = np.random.default_rng(seed)
        common, tables = qualities(generator, patient), []
        for source, shift in shifts.items():
            quality = (common + qualities(generator, patient)) / np.sqrt(2) + shift
            rating = 2 + (generator.random(len(case)) < expit(quality[case]))
            table = pd.DataFrame({"case": case, "patient": patient[case], "reader": reader})
            tables.append(
                table.assign(source=source, rating=rating, item=table["case"].astype(str) + source)
            )
        facts = Facts(reference="expert", margin=margin)
        panel = panel_of(checked(Dataset(SCALE, pd.concat(tables), facts=facts)), SCALE)
        claims.append(bool(source_differences(panel, facts)[0].non_inferior))
    print(
        f"{cases:5} {patients:8} {readers:7} {reference:9.0%} {margin:6.0%} {np.mean(claims):7.1%}"
    )


PARTS = ("coverage", "ceiling", "thresholds", "non-inferiority", "false-alarms")


@click.command()
@click.option("--studies", default=2000)
@click.option("--seed", default=10_000, help="Of the first study.")
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(studies, seed, parts):
    seeds, parts = range(seed, seed + studies), parts or PARTS
    if "coverage" in parts:
        coverage(seeds)
    if "ceiling" in parts:
        coverage(seeds, lift=3.5)
    if "thresholds" in parts:
        print("cases strictness worst bias   RMSE  covered    share   found  covered")
        for strictness in (0, 1, 2):
            recovery(seeds[: studies // 2], strictness)
        recovery(seeds[: studies // 10], 1, cases=1000, patients=200)
    if "non-inferiority" in parts:
        print("cases patients readers reference margin claimed")
        for design in ((60, 11, 4), (100, 100, 1)):
            for shares in ((0.75, 0.1), (0.99, 0.05)):
                non_inferiority(seeds, *design, *shares)
    if "false-alarms" in parts:
        false_alarms(seeds[: studies // 2])


if __name__ == "__main__":
    main()
