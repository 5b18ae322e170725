"""Kendall's tau-b and the area under the ROC curve, with every jackknife replicate in one pass.

Without a group, the sum over all pairs loses the pairs that touch the group. That is the sum of
its members' own totals, less the pairs inside the group, which those totals count twice.

Only items of one structure are compared: a Dice of 0.7 is good for a chiasm and poor for a liver.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from analysis.statistics.intervals import dominated, of_coefficient, of_share
from analysis.statistics.jackknife import (
    Bools,
    Estimate,
    Floats,
    Ints,
    divide,
    estimate,
    renumbered,
)
from analysis.statistics.panel import Panel, rows_by_code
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
    strata: Ints
    present: Bools
    score: Floats  # concordant minus discordant
    untied_x: Floats
    untied_y: Floats

    @cached_property
    def ties(self) -> tuple[Ints, Ints]:
        return np.bincount(self.x), np.bincount(self.y)

    @cached_property
    def stratified(self) -> bool:
        return bool(self.strata.any())

    @cached_property
    def chance_spread(self) -> float:
        """Of the score, if x and y are unrelated within every structure."""
        if not self.stratified:
            return chance_spread(*self.ties)
        return hypot(
            *(
                chance_spread(
                    *(np.unique(v[rows], return_counts=True)[1] for v in (self.x, self.y))
                )
                for _, rows in rows_by_code(self.strata)
                if len(rows) > 1
            )
        )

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
        reason += " within a structure" * self.stratified
        chance = 0.0
        if not np.isnan(self.taus[0]) and any(map(dominated, self.ties)):
            chance = self.chance_spread / sqrt(self.untied_x[0] * self.untied_y[0])
        return tau_estimate(self.taus, self.present, len(self.x), chance, reason)

    def area(self, reason: str) -> Estimate:
        areas, least = self.areas, 0.0
        if not np.isnan(areas[0]) and dominated(self.ties[1]):
            least = self.chance_spread / self.untied_y[0] * sqrt(areas[0] * (1 - areas[0]))
        n = len(self.x)
        return estimate(areas, self.present, n, limits=of_share, reason=reason, least_error=least)

    def correlation(self, patients_repeat: bool, *names: str) -> Correlation:
        tau = self.tau(*names)
        if tau.value is None:
            return Correlation(tau, Significance())
        return Correlation(
            tau,
            Significance.among_patients(
                kendall_normal(self.score[0], self.chance_spread),
                None if self.stratified else kendall_permutation(self.x, self.y),
                tau.p_value,
                patients_repeat,
            ),
        )


def tau_estimate(
    taus: Floats, present: Bools | None, n: int, chance: float, reason: str
) -> Estimate:
    """Where one value dominates, `chance` is tau's error for unrelated, independent items."""
    least = chance * (1 - taus[0] ** 2)
    return estimate(taus, present, n, limits=of_coefficient, reason=reason, least_error=least)


class Sample(NamedTuple):
    """Arrays over items."""

    x: Floats
    y: Floats
    groups: Ints
    structures: Ints | None = None


def concordances(samples: Sequence[Sample], group_count: int) -> list[Concordance]:
    """Items with NaN in x or y are left out. Infinity ranks beyond every number."""
    results: list[Concordance] = []
    batch: list[tuple[Ints, Ints, Ints, Ints]] = []
    size = 0
    for number, (x, y, groups, structures) in enumerate(samples, 1):
        known = ~(np.isnan(x) | np.isnan(y))
        strata = renumbered(groups[known] * 0 if structures is None else structures[known])[1]
        batch.append((_dense_ranks(x[known]), _dense_ranks(y[known]), strata, groups[known]))
        size += len(x)
        if size >= BATCH or number == len(samples):
            results += _count_batch(batch, group_count)
            batch, size = [], 0
    return results


def against(panel: Panel, target: Floats, columns: Iterable[Floats]) -> list[Concordance]:
    """`target` and each column have a value for each item of the panel."""
    samples = [Sample(column, target, panel.groups, panel.structures) for column in columns]
    return concordances(samples, int(panel.groups.max(initial=0)) + 1)


def _dense_ranks(values: Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _count_batch(batch: list[tuple[Ints, Ints, Ints, Ints]], group_count: int) -> list[Concordance]:
    x, y, strata, groups = (np.concatenate(part) for part in zip(*batch, strict=True))
    sample = np.repeat(np.arange(len(batch)), [len(member[0]) for member in batch])
    cell = sample * group_count + groups

    def by_group(values: Ints | None) -> Floats:
        sums = np.bincount(cell, values, len(batch) * group_count)
        return sums.reshape(len(batch), group_count).astype(float)

    counts = []
    width = int(strata.max(initial=0)) + 1
    sums = (_pair_sums(x, y, renumbered(block * width + strata)[1]) for block in (sample, cell))
    for everyone, within in zip(*sums, strict=True):
        touching = by_group(everyone)
        total = touching.sum(axis=1, keepdims=True) / 2
        counts.append(np.hstack([total, total - touching + by_group(within) / 2]))
    present = by_group(None) > 0
    return [
        Concordance(*ranks[:3], present[index], *(count[index] for count in counts))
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
