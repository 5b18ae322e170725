"""Kendall's tau-b and the area under the ROC curve, with every jackknife replicate in one pass.

Without a group, the sum over all pairs loses the pairs that touch the group. That is the sum of
its members' own totals, less the pairs inside the group, which those totals count twice.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from analysis.statistics.intervals import dominated, of_coefficient, of_share
from analysis.statistics.jackknife import Bools, Estimate, Floats, Ints, divide, estimate
from analysis.statistics.significance import (
    Significance,
    chance_spread,
    kendall_normal,
    kendall_permutation,
)

BATCH = 20_000  # values; small samples share their array calls, and large ones stay in cache


@dataclass(frozen=True)
class Correlation:
    tau: Estimate
    p: Significance


@dataclass(frozen=True, eq=False)
class Concordance:
    """Counts of pairs: in all, then without each group. `x` and `y` are dense ranks."""

    x: Ints
    y: Ints
    present: Bools
    score: Floats  # concordant minus discordant
    untied_x: Floats
    untied_y: Floats

    @cached_property
    def ties(self) -> tuple[Ints, Ints]:
        return np.bincount(self.x), np.bincount(self.y)

    @property
    def taus(self) -> Floats:
        return divide(self.score, np.sqrt(self.untied_x * self.untied_y))

    @property
    def areas(self) -> Floats:
        """For a y of two values: the chance that the item with the higher y has the higher x."""
        return (divide(self.score, self.untied_y) + 1) / 2

    def tau(self, x_name: str = "the metric", y_name: str = "the rating") -> Estimate:
        constant = y_name if self.untied_y[0] == 0 else x_name
        reason = "fewer than two items" if len(self.x) < 2 else f"{constant} never varies"
        return tau_estimate(self.taus, self.present, self.ties, reason)

    def area(self, reason: str) -> Estimate:
        areas, least = self.areas, 0.0
        if not np.isnan(areas[0]) and dominated(self.ties[1]):
            least = chance_spread(*self.ties) / self.untied_y[0] * sqrt(areas[0] * (1 - areas[0]))
        n = len(self.x)
        return estimate(areas, self.present, n, limits=of_share, reason=reason, least_error=least)

    def correlation(self, patients_repeat: bool, *names: str) -> Correlation:
        tau = self.tau(*names)
        if tau.value is None:
            return Correlation(tau, Significance())
        return Correlation(
            tau,
            Significance.among_patients(
                kendall_normal(self.score[0], *self.ties),
                kendall_permutation(self.x, self.y),
                tau.p_value,
                patients_repeat,
            ),
        )


def tau_estimate(
    taus: Floats, present: Bools | None, ties: tuple[Ints, Ints], reason: str
) -> Estimate:
    """Where one value dominates, the error is at least what independent items would give."""
    n, least = int(ties[0].sum()), 0.0
    if not np.isnan(taus[0]) and any(map(dominated, ties)):
        untied = [(n**2 - float(sizes @ sizes)) / 2 for sizes in ties]
        least = chance_spread(*ties) / sqrt(untied[0] * untied[1]) * (1 - taus[0] ** 2)
    return estimate(taus, present, n, limits=of_coefficient, reason=reason, least_error=least)


Sample = tuple[Floats, Floats, Ints]  # x, y and the group of each item


def concordances(samples: Sequence[Sample], group_count: int) -> list[Concordance]:
    """Items with NaN in x or y are left out. Infinity ranks beyond every number."""
    results: list[Concordance] = []
    batch: list[tuple[Ints, Ints, Ints]] = []
    size = 0
    for number, (x, y, groups) in enumerate(samples, 1):
        known = ~(np.isnan(x) | np.isnan(y))
        batch.append((_dense_ranks(x[known]), _dense_ranks(y[known]), groups[known]))
        size += len(x)
        if size >= BATCH or number == len(samples):
            results += _count_batch(batch, group_count)
            batch, size = [], 0
    return results


def against(target: Floats, columns: Sequence[Floats], groups: Ints) -> list[Concordance]:
    samples = [(column, target, groups) for column in columns]
    return concordances(samples, int(groups.max(initial=0)) + 1)


def _dense_ranks(values: Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _count_batch(batch: list[tuple[Ints, Ints, Ints]], group_count: int) -> list[Concordance]:
    x, y, groups = (np.concatenate(part) for part in zip(*batch, strict=True))
    sample = np.repeat(np.arange(len(batch)), [len(member[0]) for member in batch])
    cell = sample * group_count + groups

    def by_group(values: Ints | None) -> Floats:
        sums = np.bincount(cell, values, len(batch) * group_count)
        return sums.reshape(len(batch), group_count).astype(float)

    counts = []
    for everyone, within in zip(_pair_sums(x, y, sample), _pair_sums(x, y, cell), strict=True):
        touching = by_group(everyone)
        total = touching.sum(axis=1, keepdims=True) / 2
        counts.append(np.hstack([total, total - touching + by_group(within) / 2]))
    present = by_group(None) > 0
    return [
        Concordance(ranks[0], ranks[1], present[index], *(count[index] for count in counts))
        for index, ranks in enumerate(batch)
    ]


def _pair_sums(x: Ints, y: Ints, block: Ints) -> tuple[Ints, Ints, Ints]:
    """For each item, over the others in its block: the score, and how many differ in x and in y.

    Two different ranks of y part at exactly one bit. For each bit, items are sorted by x within
    nodes of equal higher bits, and each looks up its place in the node next to its own.
    """
    width, bits = int(x.max(initial=0)) + 1, int(y.max(initial=0)).bit_length()
    path = block << bits | y
    score = np.zeros(len(x), np.int64)
    for bit in range(bits):
        keys = (path >> bit) * width + x
        order = keys.argsort()
        keys, nodes = keys[order], path[order] >> bit
        sizes = np.bincount(nodes, minlength=int(nodes[-1]) + 2)
        edges = 2 * sizes.cumsum() - sizes  # a node's start plus its end
        above = 2 * (nodes & 1) - 1
        there = keys - above * width
        lower_minus_higher = (
            keys.searchsorted(there) + keys.searchsorted(there, "right") - edges[nodes ^ 1]
        )
        score[order] += above * lower_minus_higher
    others = np.bincount(block)[block]
    _, tie, ties = np.unique(block * width + x, return_inverse=True, return_counts=True)
    return score, others - ties[tie], others - np.bincount(path)[path]
