"""Checks the statistics against planted truth, on simulated studies of the paper's design.

python -m benchmarks.statistics_validity
"""

from collections import defaultdict

import click
import numpy as np

from analysis.statistics.analyse import analyse
from analysis.statistics.checks import checked
from analysis.statistics.cutoffs import acceptability_cutoff
from analysis.statistics.panel import panel_of
from analysis.statistics.ranking import rank_metrics
from analysis.statistics.repeats import self_agreement
from analysis.statistics.thresholds import reader_thresholds
from tests.analysis.simulated_ratings import (
    SPREAD,
    grades,
    planted_thresholds,
    qualities,
    study,
)

READERS = 8
POPULATION = 200_000
CUTOFF_DESIGNS = ((30, 30, 0.5, 2), (60, 11, 0.7, 1.5), (60, 60, 0.8, 1), (200, 200, 0.8, 1.5))


def estimates(found):
    pair = found.paper.pairs[0]
    tau = next(one for one in found.paper.correlations if one.metric == "dice")
    chosen = {
        "alpha": found.paper.overall.alpha,
        "AC2": found.paper.overall.ac2,
        "AC2 of a pair": pair.ac2,
        "kappa of a pair": pair.kappa,
        "tau of a pair": pair.correlation.tau,
        "tau of Dice and the mean rating": tau.with_mean.tau,
        "tau of Dice and one reader": tau.by_reader["R01"].tau,
        "ICC of the mean rating": found.paper.icc["mean_rating"],
        "weighted kappa": found.paper.overall.kappa,
        "kappa on accept or reject": found.paper.overall.acceptance.kappa,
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
        model = reader_thresholds(first_reads(study(seed, strictness=strictness, **design)))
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
    rejected, named = defaultdict(list), []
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
        named.append(found.ranking.best is not None)
    for name, found in rejected.items():
        print(
            "{}: P < 0.05 in {:.1%} classically, and {:.1%} by patient".format(
                name, *np.mean(found, 0)
            )
        )
    print(f"One of 10 such metrics was named best in {np.mean(named):.1%}")


def first_reads(data):
    data = checked(data)
    return panel_of(data, data.scale).where("kind", "main")


def equal_metrics(seeds):
    """Each follows the ratings as well as any other, so a winner is false."""
    for count in (2, 7):
        named, listed = [], []
        for seed in seeds:
            panel = first_reads(study(seed, patients=30))
            noise = np.random.default_rng([seed, 2]).normal(size=(count, 60))
            found = rank_metrics(panel, {str(n): panel.mean_level + e for n, e in enumerate(noise)})
            named.append(found.best is not None)
            listed.append("0" in [found.best, *found.tied])
        print(
            f"Of {count} equal metrics, one was named best in {np.mean(named):.1%}; "
            f"a given one was best or tied in {np.mean(listed):.1%}"
        )


def cutoff_coverage(seeds):
    """The two kinds of item are normal with equal spread, so the truth lies midway, at 0."""
    print("items patients acceptable distance  covered  studies")
    for items, patients, share, distance in CUTOFF_DESIGNS:
        patient, hits = np.arange(items) % patients, []
        for seed in seeds:
            generator = np.random.default_rng([seed, 3])
            good = generator.random(items) < share
            values = qualities(generator, patient) / SPREAD + distance * (good - 0.5)
            if found := acceptability_cutoff("m", values, 1.0 * good, patient, "higher"):
                hits.append(covers(found, 0))
        print(
            f"{items:5} {patients:8} {share:10.0%} {distance:8} {np.mean(hits):8.1%} {len(hits):8}"
        )


def random_repeats(seeds):
    """Readers differ in strictness and favour the top grades, but a repeat is any of their own."""
    medians, kappas = [], []
    for seed in seeds:
        data, generator = study(seed, patients=60, lift=2), np.random.default_rng([seed, 4])
        again = (data.ratings["kind"] == "repeat").to_numpy()
        cuts = planted_thresholds(READERS)[data.ratings["reader"].str[1:].astype(int)[again] - 1]
        quality = 2 + SPREAD * generator.normal(size=again.sum())
        data.ratings.loc[again, "rating"] = grades(generator, quality, cuts)
        everything = panel_of(checked(data), data.scale)
        found = self_agreement(*(everything.where("kind", kind) for kind in ("main", "repeat")))
        medians.append(found.median_ac2)
        kappas.append(found.kappa)
    covered = np.mean([covers(one, 0) for one in kappas if one.low is not None])
    print(
        f"Random repeats: median AC2 {np.mean(medians):.2f}, pooled kappa "
        f"{np.mean([one.value for one in kappas]):.2f}, whose interval held 0 in {covered:.1%}"
    )


PARTS = ("coverage", "ceiling", "thresholds", "choices", "repeats", "false-alarms")


@click.command()
@click.option("--studies", default=1000)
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
            recovery(seeds, strictness)
        recovery(seeds[: studies // 5], 1, cases=1000, patients=200)
    if "choices" in parts:
        equal_metrics(seeds)
        cutoff_coverage(seeds)
    if "repeats" in parts:
        random_repeats(seeds)
    if "false-alarms" in parts:
        false_alarms(seeds[: studies // 2])


if __name__ == "__main__":
    main()
