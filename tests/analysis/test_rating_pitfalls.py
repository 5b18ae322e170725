"""Ratings on which other tools go wrong."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.errors import AnalysisError
from analysis.report.compose import compose, opening
from analysis.report.html import fragment
from analysis.report.sections.methods import paragraphs
from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import Dataset
from analysis.statistics.scale import Scale
from studyapp.standalone.agreement import DESCRIPTIONS, agreement
from tests.analysis.peers import from_matrix, their_alpha, wide
from tests.analysis.simulated_ratings import SCALE, rich_study, study


def test_unused_grades_still_count_in_ac2():
    assert from_matrix([(3, 3), (3, 4), (4, 4), (4, 4)]).ac2.value == pytest.approx(
        0.86885, abs=5e-6
    )


def test_words_are_ordered_as_the_scale_declares():
    words, numbers = ["poor", "fair", "good", "excellent"], [(0, 1), (3, 3), (2, 3), (1, 1), (0, 0)]
    found = from_matrix([[words[n] for n in row] for row in numbers], words)
    assert found.alpha.value == pytest.approx(their_alpha(numbers, range(4)))


def test_a_rating_outside_the_scale_names_its_row(tmp_path):
    (tmp_path / "r.csv").write_text("case,reader,rating\na,x,1\na,y,5\n")
    with pytest.raises(AnalysisError, match=r'r\.csv, row 3: rating is "5"'):
        agreement(tmp_path / "r.csv", "1,2,3,4")
    with pytest.raises(AnalysisError, match="'5' is not among 1, 2, 3, 4"):
        from_matrix([(1, 5)])


def test_when_everyone_gives_4_alpha_is_undefined_and_agreement_is_complete():
    results = from_matrix([(4, 4, 4)] * 12)
    assert results.alpha.value is None
    assert "same grade" in results.alpha.note
    assert results.ratings.paper.overall.exact_agreement.value == 1
    assert "100% of the time" in opening(results)[2]


def test_one_dissent_gives_alpha_0_with_observed_agreement_beside_it():
    results = from_matrix([(3, 3), (3, 3), (3, 3), (3, 1)])
    assert results.alpha.value == pytest.approx(0)
    assert "alpha was 0.00" in opening(results)[2]
    assert "75% of the time" in opening(results)[2]


@pytest.mark.parametrize("count", [4, 20])
def test_equal_double_reads_have_ac2_1_and_no_interval(count):
    reads = pd.DataFrame(
        {"item": range(count), "reader": "A", "rating": [1, 2, 3, 4] * (count // 4)}
    )
    ratings = pd.concat([reads.assign(kind="main"), reads.assign(kind="repeat")])
    ac2 = analyse(Dataset(SCALE, ratings)).ratings.paper.repeats.by_reader["A"].ac2
    assert (ac2.value, ac2.n, ac2.low, ac2.high, ac2.p_value) == (1, count, None, None, None)


def test_a_reader_who_gives_one_grade_has_no_tau_and_the_rest_do():
    results = from_matrix([(1, 1, 3), (2, 2, 3), (4, 3, 3), (4, 4, 3)], dice=[0.1, 0.2, 0.3, 0.4])
    paper = results.ratings.paper
    assert [pair.correlation.tau.value is None for pair in paper.pairs] == [False, True, True]
    assert paper.pairs[1].correlation.tau.note == "C gave one grade only"
    by_reader = paper.correlations[0].by_reader
    assert (by_reader["B"].tau.value, by_reader["C"].tau.value) == (1, None)


def test_kruskal_wallis_is_undefined_without_a_disputed_item():
    results = from_matrix([(1, 2), (3, 3), (4, 3)], dice=[0.1, 0.5, 0.9])
    contrast = results.ratings.paper.disagreement.contrasts[0]
    assert (contrast.h, contrast.p.raw) == (None, None)
    assert "no item is in the low-agreement group" in fragment(compose(results))


@pytest.mark.parametrize(("grades", "span"), [(2, 1), (3, 2), (4, 2), (5, 2), (7, 3), (10, 4)])
def test_a_dispute_takes_more_grades_on_a_longer_scale(grades, span):
    results = from_matrix([(1, span), (1, 1 + span)], range(1, grades + 1))
    found = results.ratings.paper.disagreement
    assert (found.span, found.agreed, found.disputed) == (span, 1, 1)


def test_signs_follow_a_scale_on_which_1_is_best():
    data = study()
    scale = Scale(("1", "2", "3", "4"), last_is_best=False, acceptable_from="2")
    mirrored = replace(
        data, scale=scale, ratings=data.ratings.assign(rating=5 - data.ratings["rating"])
    )
    usual, found = analyse(data).ratings, analyse(mirrored).ratings
    assert found.paper.correlations[2].with_mean.tau.value > 0.1
    assert found.paper.correlations == usual.paper.correlations
    assert found.thresholds.readers[0].reader == usual.thresholds.readers[0].reader
    level = found.paper.overall.level
    first = mirrored.ratings.query("kind == 'main'")["rating"]
    assert level.mean_rating.value == pytest.approx(first.mean())
    assert level.acceptable.value == pytest.approx((first <= 2).mean())
    assert "a lower mean rating is better" in " ".join(opening(analyse(mirrored)))
    assert "a lower mean rating is better" not in " ".join(opening(analyse(data)))


def test_the_methods_say_what_words_count_for_in_a_mean():
    words = paragraphs(from_matrix([("poor", "good")], ("poor", "fair", "good")))
    assert "from 1 for the worst to 3 for the best" in words[0]
    assert "In means" not in paragraphs(from_matrix([(1, 2)]))[0]


@pytest.mark.parametrize(("patients", "admitted"), [(3, True), (20, False)])
def test_a_finding_admits_that_its_p_could_not_allow_for_patients(patients, admitted):
    data = study(patients=patients)
    grades = wide(data).filter(regex="^R0")
    span = (grades.max(axis=1) - grades.min(axis=1)).to_numpy()
    data.metrics["dice"] = span + np.random.default_rng(0).normal(0, 0.4, len(span))
    text = " ".join(opening(analyse(data)))
    assert "higher Dice (adjusted" in text
    assert ("could not all allow for" in text) == admitted


def test_a_scale_declared_the_wrong_way_round_is_pointed_out():
    data = study()
    backwards = replace(data, scale=Scale(("4", "3", "2", "1")))
    assert "check the scale's direction" in " ".join(opening(analyse(backwards)))
    assert "check the scale's direction" not in " ".join(opening(analyse(data)))


def test_a_miss_stays_in_and_ranks_worst():
    results = from_matrix([(1, 1), (2, 2), (3, 3), (4, 4)], hd95_mm=[np.inf, 9, 4, 1])
    tau = results.ratings.paper.correlations[0].with_mean.tau
    assert (tau.value, tau.n) == (-1, 4)


def test_only_first_reads_with_a_grade_count_and_the_rest_are_counted():
    data = rich_study()
    results = analyse(data)
    first = data.ratings[(data.ratings["kind"] == "main") & data.ratings["rating"].notna()]
    matrix = first.pivot(index="item", columns="reader", values="rating")
    assert results.alpha.value == pytest.approx(their_alpha(matrix, [1, 2, 3, 4]))
    counts = {"main": 1438, "repeat": 72, "practice": 36, "routed": 54, "filler": 0}
    assert results.conduct.by_kind == counts
    assert results.conduct.cannot_assess == 2
    assert results.conduct.washout.shortest == 15
    assert "R7" not in results.ratings.readers


def test_two_first_reads_of_one_item_are_refused():
    ratings = pd.DataFrame({"item": "a", "reader": "x", "rating": [1, 2]})
    with pytest.raises(AnalysisError, match="x has two first reads of a"):
        analyse(Dataset(SCALE, ratings))


VALUES = st.sampled_from([0.0, 0.5, 0.9, 1.0, np.nan, np.inf])
READINGS = st.tuples(
    st.integers(0, 13),
    st.sampled_from("ABC"),
    st.sampled_from(["main", "main", "main", "repeat", "routed"]),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.dictionaries(READINGS, st.sampled_from(["1", "2", "4", "4", None]), max_size=70),
    st.lists(st.tuples(VALUES, VALUES, VALUES, VALUES), min_size=14, max_size=14),
    st.integers(1, 14),
)
def test_any_sparse_study_gives_a_report_without_nan(readings, values, patients):
    rows = [
        (item, item // 2, item // 2 % patients, "xy"[item % 2], reader, kind, rating)
        for (item, reader, kind), rating in readings.items()
    ]
    ratings = pd.DataFrame(
        rows, columns=["item", "case", "patient", "source", "reader", "kind", "rating"]
    )
    metrics = pd.DataFrame(values, columns=["dice", "hd95_mm", "u_labelled", "volume_cv"])
    results = analyse(
        Dataset(SCALE, ratings, metrics.assign(item=range(14)), descriptions=DESCRIPTIONS)
    )
    json.dumps(results.as_json(), allow_nan=False)
    assert "nan" not in fragment(compose(results)).lower()
