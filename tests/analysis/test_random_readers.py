"""Intervals that speak of new readers: against MRMCaov, the textbook and planted truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import Facts
from analysis.statistics.scale import Scale
from studyapp.standalone.agreement import agreement
from tests.analysis.peers import (
    error_and_freedom,
    jackknifed_share,
    obuchowski_rockette,
    triple,
    verdicts,
)
from tests.analysis.simulated_ratings import side_by_side

SOURCES = ("expert", "model")


def opinionated(seed=0, cases=40, readers=6, rates=lambda case, reader: True):
    """Equal sources, and readers who differ in which they favour."""
    generator = np.random.default_rng(seed)
    quality, favour = generator.normal(size=(cases, 2)), generator.normal(size=(readers, 2)) / 2
    seen = 2.4 + quality[:, None] + favour + generator.normal(size=(cases, readers, 2))
    return pd.DataFrame(
        [
            (case, case, reader, SOURCES[source], int(np.clip(np.ceil(value), 1, 4)))
            for (case, reader, source), value in np.ndenumerate(seen)
            if rates(case, reader)
        ],
        columns=["patient", "case", "reader", "source", "rating"],
    )


def with_bad_ratings(cases, readers, bad):
    """Everything is acceptable but the model's ratings at these cases and readers."""
    rows = [
        (case, reader, source, 1 if source == "model" and (case, reader) in bad else 4)
        for case in range(cases)
        for reader in range(readers)
        for source in SOURCES
    ]
    return verdicts(rows, margin=0.1)[1][0]


def test_errors_and_degrees_of_freedom_are_those_of_mrmcaov(real_data):
    """The values are from MRMCaov 0.3.0, in R."""
    found = agreement(
        real_data.parent / "faults/verdicts/random_readers.csv",
        Scale(("1", "2"), acceptable_from="2"),
        facts=Facts(reference="a"),
    ).ratings
    share, gap = found.sources[0].level.acceptable, found.source_differences[0].acceptable
    assert (share.value, *error_and_freedom(share)) == pytest.approx(
        (0.733333, 0.0668781955, 6.32970164)
    )
    assert error_and_freedom(gap) == pytest.approx((0.0724861179, 6.113663))


@pytest.mark.parametrize(
    "rates",
    [
        lambda case, reader: True,
        lambda case, reader: case % 2 == reader % 2,
        lambda case, reader: case % 6 == reader,
        lambda case, reader: (reader - case) % 6 < 2,
    ],
    ids=["full", "two sets", "a set each", "2 of 6"],
)
def test_means_shares_and_differences_follow_the_formula_in_any_design(rates):
    rows = opinionated(cases=36, rates=rates)
    levels, (gap,) = verdicts(rows)
    wide = rows.pivot(index=["patient", "reader"], columns="source", values="rating").reset_index()
    for found, values in (
        (levels["model"].level.mean_rating, wide["model"]),
        (levels["model"].level.acceptable, wide["model"] >= 3),
        (gap.mean_rating, wide["model"] - wide["expert"]),
        (gap.acceptable, 1 * (wide["model"] >= 3) - 1 * (wide["expert"] >= 3)),
    ):
        expected = obuchowski_rockette(wide.assign(value=values))
        assert (found.value, *error_and_freedom(found)) == pytest.approx(expected)
        assert found.for_these_readers is False


def test_two_readers_are_fixed_and_the_estimate_says_so():
    rows = opinionated(readers=2)
    share = verdicts(rows)[0]["model"].level.acceptable
    own = rows[rows["source"] == "model"]
    assert triple(share) == jackknifed_share(lambda t: (t["rating"] >= 3).mean(), own)
    assert share.for_these_readers


def test_a_third_reader_of_a_few_cases_does_not_stand_for_all_readers():
    rows = opinionated(readers=3, rates=lambda case, reader: reader == 0 or case < 3)
    assert verdicts(rows)[1][0].acceptable.for_these_readers


def test_one_reader_who_dislikes_a_source_shows_no_difference_however_many_cases():
    gap = with_bad_ratings(300, 5, {(case, 0) for case in range(150)})
    assert gap.acceptable.value == pytest.approx(-0.1)
    assert gap.acceptable.low < -0.3
    # Readers' differences are -0.5, 0, 0, 0 and 0.
    assert gap.p.raw == pytest.approx(stats.ttest_1samp([-0.5, 0, 0, 0, 0], 0).pvalue)


def test_readers_who_agree_by_luck_are_no_surer_than_fixed_readers():
    gap = with_bad_ratings(100, 4, {(case, case % 4) for case in range(40)})
    by_patient = stats.sem([-0.25] * 40 + [0] * 60) * stats.t.ppf(0.975, 99)
    assert gap.acceptable.high - gap.acceptable.low >= 2 * by_patient - 1e-9


@pytest.mark.parametrize(("rating", "accepted"), [(4, 30), (1, 0)])
def test_all_or_none_acceptable_has_wilsons_interval_for_the_patients(rating, accepted):
    rows = [(case, reader, "model", rating) for case in range(30) for reader in range(5)]
    share = verdicts(rows)[0]["model"].level.acceptable
    expected = stats.binomtest(accepted, 30).proportion_ci(method="wilson")
    assert (share.low, share.high) == pytest.approx(tuple(expected))


def test_a_perfect_model_and_one_with_a_bad_rating_are_both_non_inferior():
    assert with_bad_ratings(100, 3, set()).non_inferior is True
    assert with_bad_ratings(100, 3, {(0, 0)}).non_inferior is True


@pytest.mark.parametrize(("cases", "readers"), [(20, 1), (30, 3), (30, 5), (100, 3), (60, 10)])
@pytest.mark.parametrize("order", ["by reader", "by case"])
def test_more_bad_ratings_never_turn_a_verdict_to_shown(cases, readers, order):
    places = [(n, 0) if order == "by reader" else divmod(n, readers) for n in range(12)]
    gaps = [with_bad_ratings(cases, readers, set(places[:count])) for count in range(13)]
    shown = [gap.non_inferior for gap in gaps]
    assert shown == sorted(shown, reverse=True)
    assert max(gap.acceptable.low for gap in gaps[1:]) <= gaps[0].acceptable.low


def test_spreading_bad_ratings_over_three_readers_does_not_hide_them():
    two = {(0, 0), (1, 0)}
    lows = [with_bad_ratings(100, 3, bad).acceptable.low for bad in (two, two | {(2, 1), (3, 2)})]
    assert -0.1 < lows[1] <= lows[0]


def test_sources_that_never_differed_in_twenty_ratings_might_by_ten_points():
    rows = [(case, 0, source, 2 + case % 2) for case in range(20) for source in SOURCES]
    assert verdicts(rows, margin=0.09)[1][0].non_inferior is False


def test_preferences_and_strengths_allow_for_readers_who_favour_a_source():
    data = side_by_side({"a": 0, "b": 0}, cases=200, readers=5, ties=0)
    table, partial = data.comparisons, data.comparisons["reader"] == "R0"
    table.loc[partial, "choice"] = np.where(table.loc[partial, "left"] == "a", "left", "right")
    found = analyse(data).preferences
    won = (table["left"] == "a") == (table["choice"] == "left")
    share, error, freedom = obuchowski_rockette(table.assign(value=won, patient=table["case"]))
    match = found.matches[0]
    assert error_and_freedom(match.preferred) == pytest.approx((error, freedom))
    assert match.preferred.low < 0.5 < share
    assert match.p.raw > 0.05
    # Of two sources, a strength is half the log odds of the share.
    by_delta_method = error / (2 * share * (1 - share))
    assert found.strengths["a"].standard_error == pytest.approx(by_delta_method, rel=0.01)
