"""Paired tests of two sources, in which each patient counts once."""

from dataclasses import dataclass
from itertools import combinations
from math import erfc, sqrt

import numpy as np

from analysis.scorecard.grid import Column, Grid
from analysis.statistics.jackknife import Floats, Ints
from analysis.statistics.significance import Significance, adjust, midranks

EXACT_UP_TO = 50  # patients
FEWEST_PATIENTS = 6  # with fewer, no P can fall below 0.05


@dataclass(frozen=True)
class Comparison:
    measure: str
    structure: str | None  # None for all of them together
    source: str
    other: str
    patients: int
    better: int  # the patients in whom `source` is the better
    worse: int
    # `source` minus `other`, where both drew; of a signed measure, in size.
    median_difference: float | None
    p: Significance


def comparisons(grid: Grid, name: str) -> list[Comparison]:
    """On one measure. Holm's families are the tests of all structures, and those of single ones."""
    pairs = combinations(range(len(grid.data.sources)), 2)
    tests = [test for pair in pairs for test in _compare(grid, name, grid.measures[name], *pair)]
    adjust(test.p for test in tests if test.structure is None)
    adjust(test.p for test in tests if test.structure is not None)
    return tests


def signed_rank_p(differences: Floats) -> float:
    """Wilcoxon's two-sided P, given the ties. Zeros are left out."""
    ranks = _signed_ranks(differences)
    sizes, total = np.abs(ranks[ranks != 0]), abs(float(ranks.sum()))
    if len(sizes) > EXACT_UP_TO:
        return erfc(total / sqrt(2 * float(sizes @ sizes)))
    # The chance of each sum of positive ranks, in half ranks.
    halves = (2 * sizes).astype(int)
    chances = np.zeros(halves.sum() + 1)
    chances[0] = 1
    for half in halves:
        chances[half:] += chances[:-half].copy()
    return min(1.0, 2 * float(chances[round(halves.sum() / 2 + total) :].sum()) / 2 ** len(halves))


def _signed_ranks(differences: Floats) -> Floats:
    ranks, differ = np.zeros(len(differences)), differences != 0
    ranks[differ] = np.sign(differences[differ]) * midranks(np.abs(differences[differ]))
    return ranks


def _compare(grid: Grid, name: str, column: Column, first: int, second: int) -> list[Comparison]:
    own, other = column.loss[:, first], column.loss[:, second]
    # Two missing outlines tie. One alone makes the largest difference there can be.
    gaps = np.subtract(own, other, out=np.zeros(len(own)), where=own != other).round(9)
    both_drew = np.isfinite(own) & np.isfinite(other)
    # Ranked within each structure, so that large organs do not outweigh small ones.
    ranks = np.full(len(gaps), np.nan)
    for rows in grid.structures.values():
        paired = rows[~np.isnan(gaps[rows])]
        ranks[paired] = _signed_ranks(gaps[paired]) / (len(paired) + 1)
    sign = -1 if grid.data.measures[name].better == "higher" else 1
    tests = []
    for structure, rows in grid.parts():
        if len(paired := rows[~np.isnan(ranks[rows])]):
            each = patient_means(ranks[paired], grid.patients[paired])
            finite = gaps[paired[both_drew[paired]]]
            test = Comparison(
                name,
                structure,
                grid.data.sources[first],
                grid.data.sources[second],
                len(each),
                int((each < 0).sum()),
                int((each > 0).sum()),
                sign * float(np.median(finite)) if len(finite) else None,
                Significance(by_patient=signed_rank_p(each)),
            )
            tests.append(test)
    return tests


def patient_means(values: Floats, patients: Ints) -> Floats:
    counts = np.bincount(patients)
    means: Floats = (np.bincount(patients, values)[counts > 0] / counts[counts > 0]).round(12)
    return means
