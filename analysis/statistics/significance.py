"""P values: permutation tests for small samples, and Holm's adjustment."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations, product
from math import comb, erfc, factorial, sqrt

import numpy as np
from numpy.typing import NDArray

from analysis.statistics.jackknife import Floats, Ints, patient_groups

DRAWS = 9_999
SEED = 0
SMALL_SAMPLE = 10  # a sample or a group below this gets a permutation P


@dataclass
class Significance:
    """`classical` treats items as independent and the sample as large. `raw` is the one to quote.

    It is the larger of `by_patient` and the P for independent items, which is `permutation` where
    there is one. So allowing for patients never makes a result look stronger.
    """

    classical: float | None = None
    permutation: float | None = None
    by_patient: float | None = None
    patients_repeat: bool = False
    raw: float | None = None
    holm: float | None = None

    def __post_init__(self) -> None:
        plain = self.classical if self.permutation is None else self.permutation
        self.raw = max((p for p in (plain, self.by_patient) if p is not None), default=None)

    @property
    def significant(self) -> bool:
        """At 5%, after the adjustment."""
        return self.holm is not None and self.holm < 0.05

    @property
    def ignores_patients(self) -> bool:
        return self.patients_repeat and self.by_patient is None

    @classmethod
    def among_patients(
        cls, classical: float, permutation: float | None, jackknife: float | None, repeat: bool
    ) -> "Significance":
        return cls(classical, permutation, jackknife if repeat else None, repeat)


def adjust(family: Iterable[Significance]) -> None:
    """Fills in Holm's step-down P for every test of the family that has a P."""
    tests = sorted(((t.raw, t) for t in family if t.raw is not None), key=lambda pair: pair[0])
    highest = 0.0
    for rank, (raw, test) in enumerate(tests):
        test.holm = highest = min(1.0, max(highest, raw * (len(tests) - rank)))


def midranks(values: Floats) -> Floats:
    _, index, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (ties.cumsum() - (ties - 1) / 2)[index]
    return ranks


def rank_sum_permutation(first: Floats, second: Floats) -> float | None:
    """The permutation P of Kruskal-Wallis for two groups, if one of them is small."""
    small, large = sorted((first, second), key=len)
    if len(small) >= SMALL_SAMPLE:
        return None
    ranks = midranks(np.concatenate([small, large]))
    ranks -= ranks.mean()
    sums = ranks[_subsets(len(ranks), len(small))].sum(axis=0)
    return _share_as_extreme(sums, ranks[: len(small)].sum())


def kendall_permutation(x: NDArray[np.integer], y: NDArray[np.integer]) -> float | None:
    """The permutation P of tau, if the sample is small."""
    if len(x) >= SMALL_SAMPLE:
        return None
    x_signs, y_signs = (
        (v[:, None] > v).astype(np.int8) - (v[:, None] < v).astype(np.int8) for v in (x, y)
    )
    upper = np.triu_indices(len(x), 1)
    scores = (y_signs.take(_shuffled_pairs(len(x))) * x_signs[upper][:, None]).sum(0, np.int8)
    return _share_as_extreme(scores.astype(float), scores[0])


def paired_test(gaps: Floats, patients: Ints, jackknife: float | None) -> Significance:
    """Whether differences are centred on 0. `jackknife` is the P that goes with their interval.

    If there is none, or few patients differ at all, each patient's sum is given either sign.
    """
    sums = np.bincount(np.unique(patients, return_inverse=True)[1], gaps)
    sums = sums[np.abs(sums) > 1e-9]
    if jackknife is not None and len(sums) >= SMALL_SAMPLE:
        return Significance(by_patient=jackknife)
    sums = np.bincount(patient_groups(np.arange(len(sums))), sums)
    if 2 ** len(sums) <= DRAWS:
        signs = np.array(list(product((1, -1), repeat=len(sums))))
    else:
        signs = np.random.default_rng(SEED).choice((1, -1), (DRAWS + 1, len(sums)))
        signs[0] = 1
    return Significance(None, _share_as_extreme(signs @ sums, sums.sum()), jackknife)


def kendall_normal(score: float, spread: float) -> float:
    """The large-sample P of concordant minus discordant pairs, given their `chance_spread`."""
    return erfc(abs(score) / sqrt(2) / spread)


def chance_spread(x_ties: Ints, y_ties: Ints) -> float:
    """The standard deviation of concordant minus discordant pairs, if x and y are unrelated."""
    n = float(x_ties.sum())
    pairs = n * (n - 1)
    (x2, x3), (y2, y3) = (
        (float(t @ (t - 1)), float(t * (t - 1) @ (t - 2)))
        for t in (x_ties.astype(float), y_ties.astype(float))
    )
    triples = pairs * (n - 2)
    variance = (pairs - x2) * (pairs - y2) / (2 * pairs)
    variance += (triples - x3) * (triples - y3) / (9 * triples) if triples else 0
    return sqrt(variance)


def _share_as_extreme(statistics: Floats, observed: float) -> float:
    return float(np.mean(np.abs(statistics) >= abs(observed) - 1e-9))


@cache
def _shuffled_pairs(n: int) -> Ints:
    """Where each pair of items goes in each order: every order if few. The first is unshuffled."""
    if factorial(n) <= DRAWS:
        orders = np.array(list(permutations(range(n))))
    else:
        orders = np.tile(np.arange(n), (DRAWS + 1, 1))
        orders[1:] = np.random.default_rng(SEED).permuted(orders[1:], axis=1)
    first, second = np.triu_indices(n, 1)
    return np.ascontiguousarray(orders.T[first] * n + orders.T[second])


def _subsets(n: int, size: int) -> Ints:
    """A column for each subset: all of them if few, else the first and a random sample."""
    if comb(n, size) <= DRAWS:
        return np.array(list(combinations(range(n), size))).T
    # Floyd's sampling, whose cost does not grow with n.
    generator = np.random.default_rng(SEED)
    chosen = np.empty((size, DRAWS + 1), np.int64)
    for step, last in enumerate(range(n - size, n)):
        draws = generator.integers(last + 1, size=DRAWS + 1)
        chosen[step] = np.where((chosen[:step] == draws).any(axis=0), last, draws)
    chosen[:, 0] = np.arange(size)
    return chosen
