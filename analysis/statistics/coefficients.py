"""Krippendorff's ordinal alpha and Gwet's linear AC2, from counts of each grade per item."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import krippendorff
import numpy as np

from analysis.statistics.intervals import dominated, of_coefficient, of_share
from analysis.statistics.jackknife import (
    Estimate,
    Floats,
    Ints,
    as_share,
    divide,
    estimate,
    group_sums,
    leave_out,
    patient_groups,
    undefined,
    widened,
)

NOT_RATED_TWICE = "no item was rated twice"


@dataclass(frozen=True)
class Agreement:
    """AC2 with what it was made from. The shares are of pairs of ratings of one item."""

    ac2: Estimate
    exact: Estimate
    weighted: Estimate


def linear_weights(size: int) -> Floats:
    levels = np.arange(size)
    weights: Floats = 1 - np.abs(levels[:, None] - levels) / (size - 1)
    return weights


def ordinal_alpha(counts: Ints, patients: Ints) -> Estimate:
    """`counts[i, k]` readers gave item i the k-th grade; `patients[i]` is its patient, from 0."""
    pairable = counts.sum(axis=1) >= 2
    counts, groups = counts[pairable], patient_groups(patients[pairable])
    items = len(counts)
    if not items:
        return undefined(NOT_RATED_TWICE)
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        return undefined("every rating of the items rated twice is the same grade", items)
    values = np.concatenate([[_alpha(counts)], _alpha_replicates(counts, groups)])
    found = estimate(values, np.bincount(groups) > 0, items, limits=of_coefficient, reason="")
    return with_unseen_item(found, counts, _alpha)


def with_unseen_item(
    found: Estimate, counts: Ints, coefficient: Callable[[Ints], float]
) -> Estimate:
    """Where one grade dominates, agreement rests on the few items that share a rare grade.

    A sample that lacks them has a low value and a small spread, so the upper limit allows for one
    more. `counts` are of the items rated at least twice.
    """
    totals = counts.sum(axis=0)
    if found.high is None or not dominated(totals):
        return found
    unseen = np.zeros(len(totals), np.int64)
    unseen[totals.argsort(kind="stable")[-2]] = totals.sum() // len(counts)
    rise = coefficient(np.vstack([counts, unseen])) - coefficient(counts)
    return replace(found, high=widened(found, rise, of_coefficient).high)


def _alpha(counts: Ints) -> float:
    scale = np.arange(counts.shape[1])
    return float(
        krippendorff.alpha(value_counts=counts, value_domain=scale, level_of_measurement="ordinal")
    )


def _alpha_replicates(counts: Ints, groups: Ints) -> Floats:
    """Alpha without each group, from coincidences: 200 calls of the library would be slow."""
    shares = counts / (counts.sum(axis=1, keepdims=True) - 1)
    # The diagonal is left uncorrected, because it meets a distance of zero.
    coincidences = np.stack([group_sums(groups, shares * c[:, None]) for c in counts.T], axis=1)
    observed = leave_out(coincidences)[1:]
    totals = leave_out(group_sums(groups, counts.astype(float)))[1:]
    midranks = totals.cumsum(axis=1) - totals / 2
    distances = (midranks[:, :, None] - midranks[:, None, :]) ** 2
    expected = np.einsum("gj,gk,gjk->g", totals, totals, distances)
    return 1 - divide((observed * distances).sum(axis=(1, 2)) * (totals.sum(axis=1) - 1), expected)


def corrected_for_chance(observed: Floats, prevalence: Floats) -> Floats:
    """AC2 from weighted agreement and the share of each grade (the last axis)."""
    size = prevalence.shape[-1]
    scale = linear_weights(size).sum() / (size * (size - 1))
    chance = scale * (prevalence * (1 - prevalence)).sum(axis=-1)
    return divide(observed - chance, 1 - chance)


def observed_agreement(tallies: Floats, weights: Floats) -> Floats:
    """For each item, the mean weight of its pairs of ratings; 0 if it has none."""
    readers = tallies.sum(axis=1)
    pairs = np.maximum(readers * (readers - 1), 1)
    agreed: Floats = (tallies * (tallies @ weights - 1)).sum(axis=1) / pairs
    return agreed


def linear_agreement(counts: Ints, patients: Ints) -> Agreement:
    """As Gwet defines it, an item rated once counts towards chance agreement only."""
    rated = counts.any(axis=1)
    tallies, groups = counts[rated].astype(float), patient_groups(patients[rated])
    readers, size = tallies.sum(axis=1), counts.shape[1]
    columns = [
        np.ones(len(readers)),
        readers >= 2,
        observed_agreement(tallies, np.eye(size)),
        observed_agreement(tallies, linear_weights(size)),
        tallies / readers[:, None],
    ]
    sums = group_sums(groups, np.column_stack(columns))
    totals = leave_out(sums)
    exact, weighted = divide(totals[:, 2], totals[:, 1]), divide(totals[:, 3], totals[:, 1])
    ac2 = corrected_for_chance(weighted, divide(totals[:, 4:], totals[:, :1]))
    n, paired = int(totals[0, 1]), sums[:, 1] > 0
    observed = [
        estimate(share, paired, n, limits=of_share, reason=NOT_RATED_TWICE)
        for share in (exact, weighted)
    ]
    whole = estimate(ac2, sums[:, 0] > 0, n, limits=of_coefficient, reason=NOT_RATED_TWICE)
    if observed[1].low is None:
        # Items rated once must not lend an interval to a handful that were rated twice.
        whole = replace(observed[1], value=whole.value)
    seen = len(np.unique(patients[rated][readers >= 2]))
    return Agreement(whole, *(as_share(share, seen) for share in observed))
