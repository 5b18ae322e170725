"""Every interval equals a jackknife that calls the other libraries once for each patient."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq

from analysis.statistics.analyse import analyse
from analysis.statistics.concordance import Sample, concordances
from analysis.statistics.intervals import of_share
from analysis.statistics.jackknife import Estimate
from analysis.statistics.significance import Significance, adjust, rank_sum_permutation
from tests.analysis.peers import (
    from_matrix,
    jackknifed,
    jackknifed_share,
    jackknifed_symmetric,
    their_ac2,
    their_alpha,
    their_auc,
    triple,
    value_and_reach,
    wide,
)
from tests.analysis.simulated_ratings import rich_study, study

GRADES = [1, 2, 3, 4]
READERS = [f"R0{n}" for n in range(1, 9)]


@pytest.fixture(scope="module")
def table():
    return wide(study())


@pytest.fixture(scope="module")
def found():
    return analyse(study()).ratings


def tau_of(x, y):
    return lambda rows: stats.kendalltau(rows[x], rows[y]).statistic


def test_alpha_and_ac2(table, found):
    overall = found.paper.overall
    assert triple(overall.alpha) == jackknifed(lambda t: their_alpha(t[READERS], GRADES), table)
    assert triple(overall.ac2) == jackknifed(lambda t: their_ac2(t[READERS], GRADES), table)


def test_pairs_use_the_items_that_both_rated(table, found):
    assert len(found.paper.pairs) == 12
    for pair in found.paper.pairs[::4]:
        names = [pair.first, pair.second]
        both = table.dropna(subset=names)
        assert triple(pair.ac2) == jackknifed(lambda t, n=names: their_ac2(t[n], GRADES), both)
        assert triple(pair.correlation.tau) == jackknifed(tau_of(*names), both)
        classical = stats.kendalltau(both[pair.first], both[pair.second]).pvalue
        assert pair.correlation.p.classical == pytest.approx(classical)


def test_metrics_against_the_mean_and_each_reader(table, found):
    assert len(found.paper.correlations) == 7
    for one in found.paper.correlations:
        assert triple(one.with_mean.tau) == jackknifed(tau_of(one.metric, "mean"), table)
        own = table.dropna(subset="R02")
        assert triple(one.by_reader["R02"].tau) == jackknifed(tau_of(one.metric, "R02"), own)
        classical = stats.kendalltau(table[one.metric], table["mean"]).pvalue
        assert one.with_mean.p.classical == pytest.approx(classical)


def test_a_case_set_is_analysed_on_its_own(table, found):
    part = next(one for one in found.strata if one.label == "B")
    rows = table.dropna(subset="R02")
    assert triple(part.summary.alpha) == jackknifed(lambda t: their_alpha(t[READERS], GRADES), rows)
    assert triple(part.taus["dice"]) == jackknifed(tau_of("dice", "mean"), rows)
    assert {pair.first for pair in found.paper.pairs_by_case_set["B"]} == {"R02", "R04", "R06"}


def test_disagreement(table, found):
    table = table.assign(apart=table[READERS].max(axis=1) - table[READERS].min(axis=1) >= 2)
    for one in found.paper.disagreement.contrasts:

        def groups(rows, name=one.metric):
            return rows[name][rows["apart"]], rows[name][~rows["apart"]]

        assert (one.h, one.p.classical) == pytest.approx(tuple(stats.kruskal(*groups(table))))
        assert triple(one.area) == jackknifed_share(lambda t: their_auc(*groups(t)), table)
        assert one.disputed.median == pytest.approx(groups(table)[0].median())


def test_icc_with_unequal_numbers_of_visits_on_fishers_scale(table, found):
    def log_f(rows):
        return np.log(
            stats.f_oneway(*(own for _, own in rows.groupby("patient")["dice"])).statistic
        )

    sizes = table["patient"].value_counts().to_numpy()
    assert sizes.min() > 1
    typical = (60 - sizes @ sizes / 60) / 10
    icc = np.array(triple(found.paper.icc["dice"]))
    as_log_f = tuple(np.log((1 + (typical - 1) * icc) / (1 - icc)))
    assert as_log_f == jackknifed_symmetric(log_f, table)


def test_double_reads(found):
    twice = (
        study().ratings.pivot(index=["reader", "item"], columns="kind", values="rating").dropna()
    )
    expected = {reader: their_ac2(own, GRADES) for reader, own in twice.groupby("reader")}
    repeats = found.paper.repeats
    assert {name: one.ac2.value for name, one in repeats.by_reader.items()} == pytest.approx(
        expected
    )
    assert repeats.median_ac2 == pytest.approx(np.median(list(expected.values())))


def test_the_shortfall_of_a_metric_is_paired_on_items_that_have_both():
    data = study()
    data.metrics.loc[:9, "dice"] = np.nan
    dice = next(one for one in analyse(data).ratings.ranking.metrics if one.metric == "dice")

    def shortfall(rows):
        return -tau_of("hd95_mm", "mean")(rows) - tau_of("dice", "mean")(rows)

    assert triple(dice.shortfall) == jackknifed_symmetric(
        shortfall, wide(data).dropna(subset="dice")
    )


@pytest.mark.parametrize("levels", [2, 5, 64, 1000])
def test_tau_for_any_number_of_ties_and_with_infinity(levels):
    generator = np.random.default_rng(levels)
    x, y, patient = (generator.integers(top, size=300) for top in (40, levels, 9))
    rows = pd.DataFrame({"x": np.where(x > 36, np.inf, x), "y": y + 0.0, "patient": patient})
    counted = concordances([Sample(rows["x"].to_numpy(), rows["y"].to_numpy(), patient)], 9)[0]
    assert triple(counted.tau()) == jackknifed(tau_of("x", "y"), rows)


def test_p_respects_patients_only_where_they_repeat(table, found):
    repeated = found.paper.correlations[2].with_mean
    value, reach = value_and_reach(tau_of("dice", "mean"), table)
    t = value / (reach / stats.t.ppf(0.975, 10))
    assert repeated.p.by_patient == pytest.approx(2 * stats.t.sf(t, 10))
    assert repeated.p.raw == repeated.p.classical > repeated.p.by_patient
    separate = analyse(study(patients=60)).ratings.paper.correlations[2].with_mean.p
    assert separate.by_patient is None
    assert separate.raw == separate.classical


def test_a_high_coefficient_gets_its_interval_on_fishers_scale():
    matrix = [(1, 1), (2, 2), (3, 3), (4, 4)] * 6 + [(1, 2), (3, 4)]
    rows = pd.DataFrame(matrix).assign(patient=range(26))
    value, reach = value_and_reach(lambda t: their_ac2(t[[0, 1]], GRADES), rows)
    assert value + reach > 1
    ends = np.tanh(np.arctanh(value) + np.array([-reach, reach]) / (1 - value**2))
    assert triple(from_matrix(matrix).ac2) == pytest.approx((value, *ends))


def test_alpha_allows_for_the_agreement_on_a_rare_grade_that_the_sample_lacks():
    matrix = [(4, 4)] * 56 + [(3, 4), (4, 3)] * 2
    alpha = from_matrix(matrix).alpha
    assert alpha.value < 0 < their_alpha([*matrix, (3, 3)], GRADES) < alpha.high


def test_a_tau_that_rests_on_a_few_low_grades_is_no_surer_than_its_classical_test():
    matrix = np.array([(4, 4)] * 56 + [(3, 4), (4, 3)] * 2)
    tau = from_matrix(matrix.tolist()).ratings.paper.pairs[0].correlation.tau
    theirs = stats.kendalltau(*matrix.T)
    by_chance = abs(theirs.statistic) / stats.norm.isf(theirs.pvalue / 2)
    assert tau.standard_error == pytest.approx(by_chance * (1 - theirs.statistic**2))


def test_wilsons_interval_matches_scipy_for_independent_answers():
    expected = stats.binomtest(57, 60).proportion_ci(method="wilson")
    reach = stats.norm.ppf(0.975) * np.sqrt(0.95 * 0.05 / 60)
    assert of_share(0.95, reach) == pytest.approx(tuple(expected))


def test_a_shares_p_is_5_percent_where_its_interval_ends_at_a_half():
    reach = brentq(lambda reach: of_share(0.8, reach)[0] - 0.5, 0.01, 1)
    share = Estimate(0.8, standard_error=reach / stats.t.ppf(0.975, 10), degrees_of_freedom=10)
    assert share.p_value_against_half == pytest.approx(0.05)


def test_holm_matches_a_worked_example():
    family = [Significance(p) for p in (0.01, 0.04, 0.03, None, 0.005)]
    adjust(family)
    assert [one.holm for one in family] == pytest.approx([0.03, 0.06, 0.06, None, 0.02])


def test_a_sampled_permutation_p_approaches_the_exact_one():
    values = np.random.default_rng(1).normal(size=66)
    small, large = values[:6] + 0.7, values[6:]
    exact = stats.mannwhitneyu(small, large, method="exact").pvalue
    assert rank_sum_permutation(small, large) == pytest.approx(exact, abs=0.012)


@pytest.mark.parametrize(("patients", "freedom"), [(7, None), (8, 7), (450, 199)])
def test_intervals_need_eight_patients_and_use_at_most_200_groups(patients, freedom):
    alpha = analyse(study(cases=450, readers=4, patients=patients)).alpha
    assert alpha.value is not None
    assert alpha.degrees_of_freedom == freedom


@pytest.mark.parametrize("data", [rich_study(), study(cases=450, readers=4, patients=300)])
def test_any_order_of_rows_gives_identical_results(data):
    shuffled = replace(
        data,
        ratings=data.ratings.sample(frac=1, random_state=1),
        metrics=data.metrics.sample(frac=1, random_state=2).iloc[:, ::-1],
        answers=data.answers.iloc[::-1],
    )
    assert analyse(shuffled).as_json() == analyse(data).as_json()
