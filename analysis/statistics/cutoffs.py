"""The value of a metric at which segmentations of one structure become acceptable."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from analysis.statistics.concordance import Sample, concordances
from analysis.statistics.inputs import Dataset
from analysis.statistics.jackknife import (
    FEW_PATIENTS,
    MIN_PATIENTS,
    Bools,
    Estimate,
    Floats,
    Ints,
    item_share,
    patient_groups,
    renumbered,
    undefined,
)
from analysis.statistics.metric_info import OTHER
from analysis.statistics.panel import Panel
from analysis.statistics.significance import SEED
from analysis.statistics.structures import each_structure

FOLDS = 10
MIN_ITEMS = 10  # acceptable ones, and as many others
RESAMPLES = 1000
MOST_BINS = 400  # of values, in the bootstrap


@dataclass(frozen=True)
class Cutoff:
    """Sensitivity is for acceptable items, and specificity for the rest, on left-out patients."""

    metric: str
    structure: str | None  # None in a study of one structure
    at_least: bool  # acceptable at or above the value; otherwise at or below it
    value: float
    low: float | None  # 95% limits, from a bootstrap over patients
    high: float | None
    note: str  # why there are none
    acceptable: int  # items
    unacceptable: int
    area: Estimate  # under the ROC curve, in the direction of the rule
    sensitivity: Estimate
    specificity: Estimate


def cutoffs(data: Dataset, panel: Panel, metrics: Mapping[str, Floats]) -> list[Cutoff]:
    """A size or a signed error has no side on which it is better, and so no cut-off."""
    sided = {
        name: values
        for name, values in metrics.items()
        if (info := data.describe(name)).better in ("higher", "lower") or info.group == OTHER
    }
    found = [
        acceptability_cutoff(
            name, values, part.verdict, part.patients, data.describe(name).better, structure
        )
        for structure, part, own in each_structure(panel, sided)
        for name, values in own.items()
        if part.verdict is not None
    ]
    return [cutoff for cutoff in found if cutoff]


def acceptability_cutoff(
    metric: str,
    values: Floats,
    verdict: Floats,
    patients: Ints,
    better: str | None,
    structure: str | None = None,
) -> Cutoff | None:
    """By Youden's index. None unless the metric varies, and enough items of both kinds have it.

    A metric with no better direction gets one from the data, afresh in each fold.
    """
    known = np.flatnonzero(~(np.isnan(values) | np.isnan(verdict)))
    known = known[values[known].argsort(kind="stable")]
    values, good, patients = values[known], verdict[known] == 1, renumbered(patients[known])[1]
    signs = {"higher": [1], "lower": [-1]}.get(better or "", [1, -1])
    kinds = int(good.sum()), int((~good).sum())
    if min(kinds) < MIN_ITEMS or (rule := _youden(values, good, signs)) is None:
        return None
    (sign, value), groups = rule, patient_groups(patients)
    low, high = None, None
    if patients.max() + 1 >= MIN_PATIENTS:
        low, high = _bootstrap_limits(values, good, groups, sign)
        low, high = min(low, value), max(high, value)
    area = concordances([Sample(sign * values, good.astype(float), groups)], int(groups.max()) + 1)
    return Cutoff(
        metric,
        structure,
        sign > 0,
        value,
        low,
        high,
        FEW_PATIENTS if low is None else "",
        *kinds,
        area[0].area(""),
        *_cross_validated(values, good, patients, signs),
    )


def _cross_validated(
    ascending: Floats, good: Bools, patients: Ints, signs: list[int]
) -> tuple[Estimate, Estimate]:
    passed, folds = np.zeros(len(good), bool), patients % FOLDS
    for fold in range(folds.max() + 1):
        held = folds == fold
        if not (learnt := _youden(ascending[~held], good[~held], signs)):
            unscored = undefined("too few patients of each kind to leave any out", len(good))
            return unscored, unscored
        passed[held] = learnt[0] * ascending[held] >= learnt[0] * learnt[1]
    return item_share(passed[good], patients[good]), item_share(~passed[~good], patients[~good])


def _youden(ascending: Floats, good: Bools, signs: list[int]) -> tuple[int, float] | None:
    """The direction, and a value midway between the last that passes and the first that fails."""
    steps = np.flatnonzero(ascending[1:] != ascending[:-1])
    if good.all() or not good.any() or not len(steps):
        return None
    gain = ((~good).cumsum() / (~good).sum() - good.cumsum() / good.sum())[steps]
    sign = max(signs, key=lambda sign: (sign * gain).max())
    step = steps[(sign * gain).round(12).argmax()]
    around = ascending[step : step + 2]
    return sign, float(around.mean() if np.isfinite(around).all() else around[int(sign > 0)])


def _bootstrap_limits(
    ascending: Floats, good: Bools, groups: Ints, sign: int
) -> tuple[float, float]:
    """A resample's best cut-offs fill a gap between two values. Each limit uses its own end."""
    steps = np.flatnonzero(ascending[1:] != ascending[:-1])
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, MOST_BINS).round().astype(int))]
    bins, count = steps.searchsorted(np.arange(len(good))), int(groups.max()) + 1
    cells, size = groups * (len(steps) + 1) + bins, count * (len(steps) + 1)
    bad_below, good_below = (
        _resamples(count) @ np.bincount(cells, kind, size).reshape(count, -1).cumsum(axis=1)
        for kind in (~good, good)
    )
    # Youden's index times the two totals, which keeps it a whole number and its ties exact.
    gain = sign * (bad_below * good_below[:, -1:] - good_below * bad_below[:, -1:])[:, :-1]
    best = gain == gain.max(axis=1, keepdims=True)
    first, last = np.sort(best.argmax(axis=1)), np.sort(best[:, ::-1].argmax(axis=1))
    tail = RESAMPLES // 40
    return float(ascending[steps[first[tail]]]), float(ascending[steps[-1 - last[tail]] + 1])


@lru_cache(maxsize=8)
def _resamples(groups: int) -> Floats:
    """How often each group is drawn in each resample."""
    chances = np.full(groups, 1 / groups)
    return np.random.default_rng(SEED).multinomial(groups, chances, RESAMPLES).astype(float)
