"""AC2, kappa and tau for each pair of readers, on the items that both rated."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.statistics.coefficients import corrected_for_chance, linear_weights, with_unseen_item
from analysis.statistics.concordance import Correlation, tau_estimate
from analysis.statistics.intervals import dominated, of_coefficient
from analysis.statistics.jackknife import (
    Estimate,
    Floats,
    Ints,
    divide,
    estimate,
    renumbered,
)
from analysis.statistics.kappa import ONE_GRADE, fleiss_kappa
from analysis.statistics.panel import Panel
from analysis.statistics.significance import (
    SMALL_SAMPLE,
    Significance,
    adjust,
    chance_spread,
    kendall_normal,
    kendall_permutation,
)

Levels = NDArray[np.int8]  # readers by items; -1 where there is no rating


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    ac2: Estimate
    exact: float  # the share of items given the same grade
    correlation: Correlation
    kappa: Estimate  # Cohen's, with linear weights


def reader_pairs(panel: Panel) -> list[Pair]:
    """Pairs that share no item are not listed. The taus are one family of tests."""
    readers = panel.active_readers
    levels = np.full((len(readers), len(panel.item_ids)), -1, np.int8)
    levels[readers.searchsorted(panel.reader), panel.item] = panel.level
    names = [panel.reader_ids[reader] for reader in readers]
    pairs = [
        pair
        for first in range(len(readers) - 1)
        for pair in _with_later_readers(panel, levels[first:], names[first:])
    ]
    adjust(pair.correlation.p for pair in pairs)
    return pairs


def _with_later_readers(panel: Panel, levels: Levels, names: list[str]) -> Iterator[Pair]:
    items = np.flatnonzero(levels[0] >= 0)
    theirs = levels[1:].take(items, axis=1)
    partners = np.flatnonzero((theirs >= 0).any(axis=1))
    if not len(partners):
        return
    theirs = theirs[partners]
    sums = _cross_tables(levels[0, items], theirs, panel.groups[items], panel.scale.size)
    totals, present = sums.sum(axis=1), sums.any(axis=(2, 3))
    # Each pair's table, then that without each group in which the pair has an item.
    sizes = present.sum(axis=1) + 1
    starts, tables = sizes.cumsum() - sizes, np.repeat(totals, sizes, axis=0).astype(float)
    tables[np.delete(np.arange(len(tables)), starts)] -= sums[present]
    ac2, kappas, scores, taus = _coefficients(tables)
    for index, partner in enumerate(partners):
        table, own = totals[index], slice(starts[index], starts[index] + sizes[index])
        n, name = int(table.sum()), names[partner + 1]
        margins = table.sum(axis=1), table.sum(axis=0)
        constant = names[0] if margins[0].max() == n else name
        reason = "fewer than two items" if n < 2 else f"{constant} gave one grade only"
        spread = 0 if np.isnan(taus[own.start]) else chance_spread(*margins)
        untied = np.sqrt(np.prod([(n**2 - float(sizes @ sizes)) / 2 for sizes in margins]))
        chance = spread / untied if spread and any(map(dominated, margins)) else 0
        tau = tau_estimate(taus[own], None, n, chance, reason)
        p = Significance()
        if tau.value is not None:
            both = theirs[index] >= 0
            shared = items[both]
            small = n < SMALL_SAMPLE
            p = Significance.among_patients(
                kendall_normal(scores[own.start], spread),
                kendall_permutation(levels[0, shared], theirs[index, both]) if small else None,
                tau.p_value,
                panel.patients_repeat(shared),
            )
        agreement = estimate(ac2[own], None, n, limits=of_coefficient, reason="")
        kappa = estimate(kappas[own], None, n, limits=of_coefficient, reason=ONE_GRADE)
        if kappa.high is not None and dominated(margins[0] + margins[1]):
            grades = np.eye(len(table), dtype=np.int64)
            counts = (grades[:, None] + grades).reshape(-1, len(table)).repeat(table.ravel(), 0)
            kappa = with_unseen_item(kappa, counts, fleiss_kappa)
        yield Pair(names[0], name, agreement, float(table.trace() / n), Correlation(tau, p), kappa)


def _cross_tables(mine: Levels, theirs: Levels, groups: Ints, size: int) -> Ints:
    """Partners by groups by my level by theirs."""
    groups = renumbered(groups)[1]
    count = int(groups.max()) + 1
    # Items that the partner did not rate land in a spare first column.
    cells = (groups * size + mine) * (size + 1) + 1
    tables = [np.bincount(cells + row, minlength=count * size * (size + 1)) for row in theirs]
    return np.reshape(tables, (-1, count, size, size + 1))[..., 1:]


def _coefficients(tables: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """AC2, kappa, the concordance score and tau of each table."""
    size = tables.shape[-1]
    flat = tables.reshape(-1, size * size)
    identity, ones = np.eye(size), np.ones((size, 1))
    rows, columns = flat @ np.kron(identity, ones), flat @ np.kron(ones, identity)
    n = rows @ ones
    observed = divide(flat @ linear_weights(size).ravel(), n[:, 0])
    ac2 = corrected_for_chance(observed, divide(rows + columns, 2 * n))
    chance = divide(((rows @ linear_weights(size)) * columns).sum(axis=1), n[:, 0] ** 2)
    kappas = divide(observed - chance, 1 - chance)
    signs = np.sign(np.arange(size)[:, None] - np.arange(size))
    scores = np.einsum("tc,tc->t", flat @ np.kron(signs, signs), flat) / 2
    untied = [(n[:, 0] ** 2 - np.einsum("tk,tk->t", m, m)) / 2 for m in (rows, columns)]
    return ac2, kappas, scores, divide(scores, np.sqrt(untied[0] * untied[1]))
