"""Kappa with linear weights: Cohen's for two readers, and Conger's extension for more."""

import numpy as np

from analysis.statistics.coefficients import (
    NOT_RATED_TWICE,
    linear_weights,
    observed_agreement,
    with_unseen_item,
)
from analysis.statistics.intervals import of_coefficient
from analysis.statistics.jackknife import (
    Estimate,
    Ints,
    divide,
    estimate,
    group_sums,
    leave_out,
    renumbered,
    undefined,
)
from analysis.statistics.panel import Panel

ONE_GRADE = "every rating is the same grade"


def weighted_kappa(panel: Panel) -> Estimate:
    """As in irrCAC, an item rated once counts towards chance agreement only."""
    size, twice = panel.scale.size, panel.readers_per_item >= 2
    if not twice.any():
        return undefined(NOT_RATED_TWICE)
    count = int(panel.groups.max()) + 1
    agreed = observed_agreement(panel.counts[twice].astype(float), linear_weights(size))
    sums = group_sums(panel.groups[twice], np.column_stack([agreed, np.ones(len(agreed))]), count)
    observed = divide(*leave_out(sums).T)
    readers, reader = renumbered(panel.reader)
    cells = (panel.groups[panel.item] * len(readers) + reader) * size + panel.level
    tallies = np.bincount(cells, minlength=count * len(readers) * size).reshape(count, -1, size)
    totals = leave_out(tallies.astype(float))
    given = totals.sum(axis=2, keepdims=True)
    shares, active = totals / np.maximum(given, 1), (given > 0).sum(axis=(1, 2))
    # Agreement by chance, averaged over pairs of different readers.
    weighted = shares @ linear_weights(size)
    products = (weighted.sum(axis=1) * shares.sum(axis=1)).sum(axis=1)
    chance = divide(products - (weighted * shares).sum(axis=(1, 2)), active * (active - 1.0))
    found = estimate(
        divide(observed - chance, 1 - chance),
        tallies.sum(axis=(1, 2)) > 0,
        int(twice.sum()),
        limits=of_coefficient,
        reason=ONE_GRADE,
        patients=int(np.count_nonzero(sums[:, 1])),
    )
    return with_unseen_item(found, panel.counts[twice], fleiss_kappa)


def fleiss_kappa(counts: Ints) -> float:
    """With all readers' grades pooled for chance. It can take an item whose readers are unknown."""
    weights, shares = linear_weights(counts.shape[1]), counts.sum(axis=0) / counts.sum()
    observed = observed_agreement(counts.astype(float), weights).mean()
    chance = shares @ weights @ shares
    return float((observed - chance) / (1 - chance)) if chance < 1 - 1e-12 else 0.0
