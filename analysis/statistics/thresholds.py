"""Are readers strict, or do they see different things? What the ordinal model says."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, softmax

from analysis.statistics.intervals import UNBOUNDED, Limits, within
from analysis.statistics.jackknife import (
    Estimate,
    Floats,
    Ints,
    estimate,
    patient_groups,
    renumbered,
    standard_error,
    with_interval,
)
from analysis.statistics.ordinal_fit import OrdinalFit, Replicates, fit_ordinal
from analysis.statistics.panel import Panel

MIN_SHARED_ITEMS = 10
QUALITIES = np.linspace(-5, 5, 101)  # in standard deviations


@dataclass(frozen=True)
class ReaderThresholds:
    """In log odds, with 0 at the quality of the average item."""

    reader: str
    thresholds: list[Estimate]  # the quality at which each boundary is passed half of the time
    strictness: Estimate  # the reader's mean threshold minus the panel's
    unused: list[str]  # grades never given, beside which thresholds rest on the prior


@dataclass(frozen=True)
class Thresholds:
    boundaries: list[tuple[str, str]]  # the worse and the better grade
    readers: list[ReaderThresholds]  # strictest first
    quality_spread: Estimate
    share_of_disagreement: Estimate
    readers_linked: bool  # by shared items; if not, groups of readers are assumed to see like items


def reader_thresholds(panel: Panel) -> Thresholds | str:
    """Or why there are none.

    Items rated once stay out: they would make a reader who was given poor items look strict.
    """
    shared = panel.readers_per_item >= 2
    if shared.sum() < MIN_SHARED_ITEMS:
        return f"fewer than {MIN_SHARED_ITEMS} items were rated twice"
    if not panel.span[shared].any():
        return "readers never disagreed"
    panel = panel.select(shared[panel.item])
    (items, item), (readers, reader), (levels, level) = (
        renumbered(column) for column in (panel.item, panel.reader, panel.level)
    )
    groups = renumbered(panel.groups[items])[1]
    model = fit_ordinal(item, reader, level)
    if not model.converged:
        return "the fit did not converge"
    fit = model.without_each(groups)
    grades = [panel.scale.worst_first[index] for index in levels]
    means = fit.thresholds.mean(axis=2)
    strictness = means - means.mean(axis=1, keepdims=True)
    results = []
    for index in np.argsort(-strictness[0].round(6), kind="stable"):
        own = reader == index
        used = np.bincount(level[own], minlength=len(levels))
        enough = len(np.unique(groups[item[own]]))
        found = [
            _interval(values, int(own.sum()), enough)
            for values in (strictness[:, index], *fit.thresholds[:, index].T)
        ]
        for k in np.flatnonzero((used[:-1] == 0) | (used[1:] == 0)):
            note = "the reader never gave a grade next to this boundary"
            found[k + 1] = Estimate(found[k + 1].value, n=found[0].n, note=note)
        unused = [grades[k] for k in np.flatnonzero(used == 0)]
        results.append(
            ReaderThresholds(panel.reader_ids[readers[index]], found[1:], found[0], unused)
        )
    rated = sparse.csr_array((np.ones(len(item)), (item, reader)))
    meetings = (rated.T @ rated).toarray()
    np.fill_diagonal(meetings, 0)
    return Thresholds(
        list(pairwise(grades)),
        results,
        _interval(fit.spread, len(items), len(fit.spread) - 1, within(0, np.inf)),
        _share_of_disagreement(model, fit, meetings, levels),
        readers_linked=bool(connected_components(meetings)[0] == 1),
    )


def _interval(values: Floats, n: int, patients: int, limits: Limits = UNBOUNDED) -> Estimate:
    """Every group moves a model's parameter, but only those that the reader saw give freedom."""
    return estimate(values, None, n, limits=limits, reason="", patients=patients)


def _share_of_disagreement(
    model: OrdinalFit, by_patient: Replicates, meetings: Floats, levels: Ints
) -> Estimate:
    """With a jackknife over items too. From a dozen patients, bias and spread are both noisy."""
    n = model.gradients.shape[0]
    patients, items = (
        _shares(fit, meetings, levels)
        for fit in (by_patient, model.without_each(patient_groups(np.arange(n))))
    )
    # Noise in the thresholds looks like a difference between readers; the jackknife removes it.
    value = np.clip(items[0] - (len(items) - 2) * (items[1:].mean() - items[0]), 0, 1)
    error = max(standard_error(patients[1:]), standard_error(items[1:]))
    return with_interval(float(value), error, len(patients) - 1, n, within(0, 1))


def _shares(fit: Replicates, meetings: Floats, levels: Ints) -> Floats:
    """The part of two readers' expected squared difference that thresholds cause.

    That part is the square of the difference between their expected ratings of an item; the rest
    is each one's variance. Pairs of readers weigh as often as they met.
    """
    met, weights = meetings.sum(axis=1), softmax(-(QUALITIES**2) / 2)
    shares = np.empty(len(fit.spread))
    for index, (thresholds, spread) in enumerate(zip(fit.thresholds, fit.spread, strict=True)):
        above = expit(spread * QUALITIES[:, None, None] - np.sort(thresholds))
        expected = above @ np.diff(levels)
        variance = above @ np.diff((levels - levels[0]) ** 2) - expected**2
        systematic = weights @ (expected**2 @ met - ((expected @ meetings) * expected).sum(axis=1))
        shares[index] = systematic / (systematic + weights @ variance @ met)
    return shares
