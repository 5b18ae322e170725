"""Values from krippendorff, irrCAC, R and scipy, on published and generated tables."""

import json

import numpy as np
import pytest

from analysis.statistics.concordance import Sample, concordances
from analysis.statistics.dependence import intraclass_correlation
from analysis.statistics.significance import rank_sum_permutation
from tests.analysis.peers import from_matrix, their_ac2, their_alpha


@pytest.fixture(scope="module")
def examples(real_data):
    return {
        one["name"]: one for one in json.loads((real_data / "expected/agreement.json").read_text())
    }


def columns(example):
    return [column[~np.isnan(column)] for column in np.array(example["ratings"], float).T]


def test_alpha_and_ac2_match_every_example(examples):
    compared = 0
    for name, example in examples.items():
        expected = example["expected"]
        if "gwet_linear" in expected:
            overall = from_matrix(example["ratings"], example["categories"]).ratings.paper.overall
            assert overall.alpha.value == pytest.approx(expected["alpha_ordinal"], abs=1e-12), name
            assert overall.ac2.value == pytest.approx(expected["gwet_linear"], abs=1e-12), name
            assert overall.weighted_agreement.value == pytest.approx(expected["gwet_linear_pa"])
            assert overall.exact_agreement.value == pytest.approx(expected["gwet_identity_pa"])
            compared += 1
    assert compared >= 8


def test_icc_matches_shrout_and_fleiss(examples):
    example = examples["shrout_fleiss1979"]
    values = np.array(example["ratings"], float)
    found = intraclass_correlation(values.ravel(), np.repeat(np.arange(6), 4))
    assert found.value == pytest.approx(example["expected"]["ICC1"], abs=1e-12)


def test_tau_with_ties_and_its_large_sample_p(examples):
    example = examples["kendall_ties"]
    x, y = columns(example)
    found = concordances([Sample(x, y, np.arange(len(x)))], len(x))[0].correlation(False)
    assert found.tau.value == pytest.approx(example["expected"]["tau_b"])
    assert found.p.classical == pytest.approx(example["expected"]["p"])


def test_the_permutation_p_of_tau_approaches_the_exact_one(examples):
    example = examples["kendall_tuna"]
    x, y = columns(example)
    found = concordances([Sample(x, y, np.arange(len(x)))], len(x))[0].correlation(False)
    assert found.tau.value == pytest.approx(example["expected"]["tau_b"])
    assert found.p.raw == pytest.approx(example["expected"]["p"], abs=0.01)  # 3 standard errors


def test_kruskal_wallis_with_ties():
    """The values are from scipy's `kruskal([1, 2, 2, 3, 5, 8], [3, 5, 8, 9, 9])`."""
    matrix, values = [(4, 4)] * 6 + [(1, 4)] * 5, [1, 2, 2, 3, 5, 8, 3, 5, 8, 9, 9]
    found = from_matrix(matrix, size=values).ratings.paper.disagreement.contrasts[0]
    assert (found.h, found.p.classical) == pytest.approx((3.76046512, 0.05247798))


def test_the_permutation_p_of_two_separate_groups_counts_both_tails():
    assert rank_sum_permutation(np.arange(3.0), np.arange(3.0, 8)) == pytest.approx(2 / 56)


@pytest.mark.parametrize("seed", range(12))
def test_generated_tables_with_gaps(seed):
    generator = np.random.default_rng(seed)
    size, readers = generator.integers(2, 9), generator.integers(2, 9)
    matrix = generator.integers(size, size=(40, 1)) + generator.integers(-1, 2, (40, readers))
    matrix = np.where(generator.random(matrix.shape) < 0.3, np.nan, matrix.clip(0, size - 1))
    found = from_matrix(
        [[None if np.isnan(v) else int(v) for v in row] for row in matrix], range(size)
    )
    assert found.alpha.value == pytest.approx(their_alpha(matrix, range(size)), abs=1e-12)
    assert found.ac2.value == pytest.approx(their_ac2(matrix, range(size)), abs=1e-12)
