"""Intervals by leaving out one patient at a time.

Most statistics here are functions of sums. `leave_out` turns sums per patient into the total and
the totals without each patient, so one array expression gives the estimate and every replicate.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import hypot, isnan, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from analysis.statistics.intervals import Limits, of_share, share_limits

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

MAX_GROUPS = 200
MIN_PATIENTS = 8
NO_SPREAD = 1e-10
FEW_PATIENTS = f"fewer than {MIN_PATIENTS} patients"


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. `note` says why either is missing."""

    value: float | None
    low: float | None = None
    high: float | None = None
    n: int = 0
    note: str = ""
    standard_error: float | None = None
    degrees_of_freedom: float | None = None
    for_these_readers: bool = True  # False if the interval also speaks of new readers

    @property
    def p_value(self) -> float | None:
        """Against 0: two-sided, from the t distribution that gave the interval."""
        return None if self.value is None else self._two_sided(self.value)

    @property
    def p_value_against_half(self) -> float | None:
        """Of a share: the score test that goes with Wilson's interval."""
        if self.value is None:
            return None
        return self._two_sided((2 * self.value - 1) * sqrt(abs(self.value * (1 - self.value))))

    def _two_sided(self, distance: float) -> float | None:
        if self.standard_error is None or self.degrees_of_freedom is None:
            return None
        return float(2 * stdtr(self.degrees_of_freedom, -abs(distance) / self.standard_error))


def undefined(reason: str, n: int = 0) -> Estimate:
    return Estimate(None, n=n, note=reason)


def patient_groups(patients: Ints) -> Ints:
    """Deals patients, numbered in the order of their ids, into at most 200 groups."""
    return patients % MAX_GROUPS


def renumbered(numbers: Ints) -> tuple[Ints, Ints]:
    """The numbers that occur, and each entry's place among them."""
    used = np.bincount(numbers) > 0
    return np.flatnonzero(used), (used.cumsum() - 1)[numbers]


def group_sums(groups: Ints, values: Floats, size: int = 0) -> Floats:
    """Sums each column of `values` within each group."""
    return np.stack([np.bincount(groups, column, size) for column in values.T], -1, dtype=float)


def leave_out(sums: Floats) -> Floats:
    """Along the first axis: the total, then the total without each group."""
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - sums])


def divide(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by, allowing for what subtraction leaves behind."""
    return top / np.where(np.abs(bottom) > 1e-9, bottom, np.nan)


def estimate(
    values: Floats,
    present: Bools | None,
    n: int,
    *,
    limits: Limits,
    reason: str,
    patients: int | None = None,
    least_error: float = 0,
) -> Estimate:
    """`values` are the statistic and its replicates; `present` marks the groups that had data,
    unless all had.

    `reason` is given if the statistic is NaN. `patients` counts the groups that it mainly rests
    on, if those are fewer.
    """
    value, replicates = float(values[0]), values[1:] if present is None else values[1:][present]
    if isnan(value):
        return undefined(reason, n)
    error = standard_error(replicates)
    error = max(error, least_error) if error >= NO_SPREAD else error
    return with_interval(value, error, patients or len(replicates), n, limits)


def standard_error(replicates: Floats) -> float:
    count = len(replicates)
    spread = replicates - replicates.sum() / count
    return sqrt(spread @ spread * (count - 1) / count)


def with_interval(value: float, error: float, patients: int, n: int, limits: Limits) -> Estimate:
    if patients < MIN_PATIENTS:
        return Estimate(value, n=n, note=FEW_PATIENTS)
    if isnan(error):
        return Estimate(value, n=n, note="the value rests on one patient")
    if error < NO_SPREAD:
        return Estimate(value, n=n, note="no spread between patients")
    low, high = limits(value, t_quantile(patients - 1) * error)
    return Estimate(value, low, high, n, "", error, patients - 1)


def widened(found: Estimate, unseen: float, limits: Limits) -> Estimate:
    """With an error added for what the sample is too small to have shown."""
    if found.value is None or found.standard_error is None or found.degrees_of_freedom is None:
        return found
    error = hypot(found.standard_error, unseen)
    return with_interval(found.value, error, round(found.degrees_of_freedom) + 1, found.n, limits)


@lru_cache(maxsize=MAX_GROUPS)
def t_quantile(freedom: float) -> float:
    return float(stdtrit(freedom, 0.975))


def as_share(found: Estimate, patients: int) -> Estimate:
    """With the limits of `share_limits`, which 0% and 100% have too."""
    if found.value is None or patients < MIN_PATIENTS:
        return found
    reach = t_quantile(found.degrees_of_freedom or 1) * (found.standard_error or 0)
    low, high = share_limits(found.value, reach, patients)
    return replace(found, low=low, high=high, note="")


def item_share(values: Bools, patients: Ints) -> Estimate:
    """The share of true values, of items and not of ratings: readers play no part."""
    groups = patient_groups(patients)
    counts = np.bincount(groups).astype(float)
    means = divide(leave_out(np.bincount(groups, values).astype(float)), leave_out(counts))
    found = estimate(means, counts > 0, len(values), limits=of_share, reason="no items")
    return as_share(found, len(np.unique(patients)))
