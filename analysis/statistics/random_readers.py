"""Means and shares whose intervals speak of new readers as well as new patients.

The variance is Obuchowski and Rockette's, with Hillis's degrees of freedom. It is written with
sums over whatever each reader rated, so that readers need not share their cases.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

import numpy as np
from scipy.special import stdtr

from analysis.statistics.intervals import Limits, share_limits
from analysis.statistics.jackknife import (
    FEW_PATIENTS,
    MIN_PATIENTS,
    NO_SPREAD,
    Bools,
    Estimate,
    Floats,
    Ints,
    leave_out,
    patient_groups,
    standard_error,
    t_quantile,
    undefined,
)

# In readers' worth of ratings. Two cannot stand for others, and three often seem alike by luck.
MOST_FIXED_READERS = 2.5
FEW_READERS = 3.5


@dataclass(frozen=True)
class Error:
    """A standard error, and the degrees of freedom of the t that goes with it."""

    size: float
    freedom: float

    @cached_property
    def reach(self) -> float:
        return t_quantile(self.freedom) * self.size


@dataclass(frozen=True, eq=False)
class Mean:
    value: float
    n: int
    patients: int
    by_reader: Floats
    fixed: Error  # for these readers on new patients
    random: tuple[Error, ...] = ()  # Obuchowski and Rockette's first; none with two readers or one

    @cached_property
    def error(self) -> Error:
        """The widest: nothing is surer of new readers than of these."""
        return max((*self.random, self.fixed), key=lambda error: error.reach)

    @property
    def varies(self) -> bool:
        return self.error.size >= NO_SPREAD

    def p_value(self, distance: float) -> float | None:
        """Two-sided, of a value that lies this far from what is tested."""
        if self.patients < MIN_PATIENTS or not self.varies:
            return None
        errors = [error for error in (*self.random, self.fixed) if error.size >= NO_SPREAD]
        return max(2 * float(stdtr(e.freedom, -abs(distance) / e.size)) for e in errors)

    def between(self, low: float, high: float) -> Estimate:
        if not self.n:
            return undefined("no ratings")
        found = Estimate(self.value, n=self.n, for_these_readers=not self.random)
        if self.patients < MIN_PATIENTS:
            return replace(found, note=FEW_PATIENTS)
        found, error = replace(found, low=low, high=high), (*self.random, self.fixed)[0]
        if error.size < NO_SPREAD:
            return found
        return replace(found, standard_error=error.size, degrees_of_freedom=error.freedom)

    def estimate(self, limits: Limits) -> Estimate:
        found = self.between(*limits(self.value, self.error.reach))
        if found.low is None or self.varies:
            return found
        return replace(found, low=None, high=None, note="no spread between patients or readers")

    def share(self) -> Estimate:
        return self.between(*share_limits(self.value, self.error.reach, self.patients))


class Design:
    """Who gave each of some values, and of which patient. Both are numbered from 0."""

    def __init__(self, readers: Ints, patients: Ints, weights: Floats | None = None) -> None:
        self.n = len(readers)
        self.weights = np.ones(self.n) if weights is None else weights
        seen, patient = np.unique(patients, return_inverse=True)
        who, reader = np.unique(readers, return_inverse=True)
        groups = int(patient_groups(np.arange(len(seen))).max(initial=0)) + 1
        self.patients, self.shape = len(seen), (len(who), groups)
        self.cell = reader * groups + patient_groups(patient)
        self.counts = self._sums(self.weights)

    def mean(self, values: Floats | Bools) -> Mean:
        if not self.n:
            return Mean(0, 0, 0, np.empty(0), Error(0, 1))
        sums, counts = self._sums(values * self.weights), self.counts
        value, sizes = float(sums.sum() / counts.sum()), counts.sum(axis=1)
        by_reader, shares = sums.sum(axis=1) / sizes, sizes / sizes.sum()
        freedom = self.shape[1] - 1
        if not freedom:
            return Mean(value, self.n, self.patients, by_reader, Error(0, 1))
        without = leave_out(sums.sum(axis=0))[1:] / leave_out(counts.sum(axis=0))[1:]
        fixed = Error(standard_error(without), freedom)
        # The number of readers if all rated as much, and fewer if some gave most of the ratings.
        readers = round(1 / float(shares @ shares), 9)
        if readers <= MOST_FIXED_READERS:
            return Mean(value, self.n, self.patients, by_reader, fixed)
        between = standard_error((value - shares * by_reader) / (1 - shares)) ** 2
        shared = max(self._covariance(sums, by_reader, value), 0)

        def error(own: float, power: int) -> Error:
            gain = ((own + shared) / max(own, NO_SPREAD**2)) ** power
            return Error(sqrt(own + shared), min(freedom, (readers - 1) * max(gain, 1)))

        random = [error(between, 2)]
        if readers < FEW_READERS:
            random.append(error(max(between, fixed.size**2 - shared), 1))
        return Mean(value, self.n, self.patients, by_reader, fixed, tuple(random))

    def _sums(self, values: Floats) -> Floats:
        """Readers by groups of patients."""
        sums = np.bincount(self.cell, values, self.shape[0] * self.shape[1])
        return sums.reshape(self.shape).astype(float)

    def _covariance(self, sums: Floats, by_reader: Floats, value: float) -> float:
        """Between two readers' means, from the jackknife over patients, averaged over all pairs."""
        sizes = self.counts.sum(axis=1, keepdims=True)
        shares, left = sizes / sizes.sum(), sizes - self.counts
        # A reader of one patient has nothing left without them, and is set against everyone's mean.
        alone = left < 1e-9
        centres = np.where(alone, value, by_reader[:, None])
        moves = shares * (sums - centres * self.counts) / np.where(alone, sizes, left)
        moves -= moves.mean(axis=1, keepdims=True)
        products = (moves.sum(axis=0) ** 2).sum() - (moves**2).sum()
        return float(products * (1 - 1 / self.shape[1]) / (1 - (shares**2).sum()))
