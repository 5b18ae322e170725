"""Weighted kappa, agreement on accept or reject, and agreement within readers."""

import numpy as np
import pandas as pd
import pytest

from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import Dataset
from tests.analysis.peers import from_matrix, jackknifed, their_ac2, their_kappa, triple, wide
from tests.analysis.simulated_ratings import SCALE, study

GRADES = [1, 2, 3, 4]


def test_kappa_of_gwets_four_raters_is_that_of_irrcac():
    """Gwet's `cac.raw4raters`, which has gaps; the value is irrCAC's `conger`, weights linear."""
    columns = ["123321412---", "1233224125--", "-33323422513", "12332441251-"]
    matrix = [[None if one == "-" else one for one in row] for row in zip(*columns, strict=True)]
    kappa = from_matrix(matrix, range(1, 6)).ratings.paper.overall.kappa
    assert kappa.value == pytest.approx(0.8137763200, abs=1e-9)


def test_kappas_and_their_intervals_with_two_case_sets():
    table, found = wide(study()), analyse(study()).ratings.paper
    readers = [f"R0{n}" for n in range(1, 9)]
    assert triple(found.overall.kappa) == jackknifed(
        lambda t: their_kappa(t[readers], GRADES), table
    )
    names = [found.pairs[0].first, found.pairs[0].second]
    both = table.dropna(subset=names)
    assert triple(found.pairs[0].kappa) == jackknifed(lambda t: their_kappa(t[names], GRADES), both)
    accepted = (table[readers] >= 3).astype(float).where(table[readers].notna())
    acceptance = found.overall.acceptance
    assert acceptance.kappa.value == pytest.approx(their_kappa(accepted, [0, 1]))
    assert acceptance.ac1.value == pytest.approx(their_ac2(accepted, [0, 1]))


def test_readers_can_agree_on_accepting_and_never_on_the_grade():
    overall = from_matrix([(1, 2), (4, 3)] * 10, SCALE).ratings.paper.overall
    assert (overall.exact_agreement.value, overall.acceptance.exact.value) == (0, 1)
    assert overall.acceptance.kappa.value == 1


def test_kappa_allows_for_the_agreement_on_a_rare_grade_that_the_sample_lacks():
    matrix = [(4, 4)] * 56 + [(3, 4), (4, 3)] * 2
    found = from_matrix(matrix).ratings.paper
    for kappa in (found.overall.kappa, found.pairs[0].kappa):
        assert kappa.value < 0 < their_kappa([*matrix, (3, 3)], GRADES) < kappa.high


def repeats_of(again):
    """A strict and a mild reader, each with a favourite grade."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"item": np.tile(range(300), 2), "reader": np.repeat(["A", "B"], 300)})
    first, fresh = 1 + 2 * (table["reader"] == "B").to_numpy() + (generator.random((2, 600)) < 0.8)
    rows = [table.assign(kind="main", rating=first)]
    rows.append(table.assign(kind="repeat", rating=again(first, fresh)))
    return analyse(Dataset(SCALE, pd.concat(rows))).repeats


def test_random_repeats_show_no_agreement_whatever_the_readers_habits():
    found = repeats_of(lambda first, fresh: fresh)
    assert found.median_ac2 > 0.75
    assert -0.15 < found.kappa.low < 0 < found.kappa.high < 0.15


def test_identical_repeats_show_full_agreement():
    assert repeats_of(lambda first, fresh: first).kappa.value == 1
