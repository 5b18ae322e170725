"""The ranking of metrics, cut-offs and triage, and when one is named best."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.statistics.analyse import analyse
from analysis.statistics.cutoffs import acceptability_cutoff
from analysis.statistics.inputs import Dataset, Facts
from analysis.statistics.metric_info import MetricInfo
from studyapp.standalone.agreement import DESCRIPTIONS
from tests.analysis.peers import jackknifed_share, their_auc, triple, wide
from tests.analysis.simulated_ratings import SCALE, rich_study, study


def triage_of(ratings, **measures):
    items = [f"S{n:02}" for n in range(len(ratings))]
    table = pd.DataFrame({"item": items, "reader": "A", "rating": ratings})
    metrics = pd.DataFrame({"item": items, **measures})
    return analyse(Dataset(SCALE, table, metrics, descriptions=DESCRIPTIONS)).ratings.triage


def test_the_planted_best_metric_and_tolerance_win():
    found = analyse(rich_study()).ratings
    assert found.ranking.best == "hd95_mm"
    assert found.tolerance_sweep.best == "surface_dice_2mm"
    assert not {"u_labelled", "surface_dice_2mm"} & {one.metric for one in found.ranking.metrics}


def test_the_reference_is_not_scored_against_itself():
    assert analyse(rich_study()).ratings.ranking.metrics[0].correlation.tau.n == 160


def test_a_metric_of_a_few_patients_does_not_win_by_chance():
    data = study()
    means = wide(data)["mean"]
    lucky = means[[means.idxmin(), means.idxmax()]]
    data.metrics["lucky"] = data.metrics["item"].map(lucky)
    ranking = analyse(data).ratings.ranking
    assert (ranking.metrics[-1].metric, ranking.metrics[-1].correlation.tau.value) == ("lucky", 1)
    assert "lucky" not in (ranking.best, *ranking.tied)


def test_acceptable_items_with_a_metric_are_not_counted_while_that_would_unblind():
    hidden = analyse(rich_study(sources_hidden=True)).ratings
    assert (hidden.cutoffs, hidden.triage) == ([], None)
    alone = analyse(replace(study(), facts=Facts(sources_hidden=True, one_source=True))).ratings
    assert alone.cutoffs and alone.triage


def ranking_of(descriptions=DESCRIPTIONS, **noises):
    """Each metric is the mean rating with this much noise."""
    data, generator = study(cases=200, patients=200), np.random.default_rng(0)
    means = wide(data)["mean"]
    metrics = {name: means + size * generator.normal(size=200) for name, size in noises.items()}
    table = pd.DataFrame(metrics).reset_index()
    return analyse(replace(data, metrics=table, descriptions=descriptions)).ratings.ranking


def test_equal_metrics_are_listed_and_none_is_named_best():
    ranking = ranking_of(a=0.5, b=0.5, c=0.5, poor=5)
    assert (ranking.best, sorted(ranking.tied)) == (None, ["a", "b", "c"])


def test_useless_metrics_are_neither_best_nor_tied():
    ranking = ranking_of(a=1000, b=1000)
    assert (ranking.best, ranking.tied) == (None, [])


def test_of_many_metrics_only_the_usual_ones_compete():
    rare = {f"rare{n}": MetricInfo("Rare", usual=False) for n in range(7)}
    ranking = ranking_of(rare, a=0.3, b=3, **dict.fromkeys(rare, 0.3))
    assert (ranking.best, [one.metric for one in ranking.metrics]) == ("a", ["a", "b"])
    assert {one.metric for one in ranking.others} == set(rare)
    assert ranking_of(rare, a=3, rare0=0.3).best == "rare0"


def test_an_uncertainty_measure_is_best_only_if_it_beats_the_others():
    ratings, noise = np.tile([1, 4], 40), np.random.default_rng(0).normal(size=80)
    clear = triage_of(ratings, u_labelled=noise - ratings, volume_cv=noise)
    same = triage_of(ratings, u_labelled=noise - ratings, volume_cv=noise[::-1] - ratings)
    assert (clear.best, same.best, len(same.tied)) == ("u_labelled", None, 2)


@pytest.mark.parametrize(("sign", "better"), [(1, "higher"), (-1, "lower"), (-1, None)])
def test_a_cutoff_lies_between_the_two_kinds(sign, better):
    values = sign * np.r_[np.arange(10.0), np.arange(30.0, 40)]
    found = acceptability_cutoff("m", values, np.repeat([0.0, 1.0], 10), np.arange(20), better)
    assert (found.at_least, found.value) == (sign > 0, sign * 19.5)
    assert (found.sensitivity.value, found.specificity.value, found.area.value) == (1, 1, 1)


def test_a_cutoff_is_scored_on_patients_who_did_not_set_it():
    # Without its patient, the acceptable item at 10 falls below the cut-off of (9 + 31) / 2.
    values = np.r_[np.arange(10.0), 10, np.arange(31.0, 40)]
    groups = np.r_[np.arange(10), np.arange(10)]
    found = acceptability_cutoff("m", values, np.repeat([0.0, 1.0], 10), groups, "higher")
    assert found.value == 9.5
    assert found.sensitivity.value == pytest.approx(0.9)


def test_a_cutoff_can_separate_misses():
    values = np.r_[np.ones(10), np.full(10, np.inf)]
    found = acceptability_cutoff("m", values, np.repeat([1.0, 0.0], 10), np.arange(20), "lower")
    assert (found.value, found.specificity.value) == (1, 1)


def test_a_cutoff_needs_ten_items_of_each_kind():
    verdict = np.repeat([0.0, 1.0], [9, 30])
    assert acceptability_cutoff("m", np.arange(39.0), verdict, np.arange(39), "higher") is None


def test_a_cutoffs_interval_is_a_bootstrap_over_patients():
    generator = np.random.default_rng(0)
    good = np.arange(80) % 2.0
    values = generator.normal(size=80) + 1.5 * good

    def youden(rows):
        cuts = np.unique(values[rows])
        passed = values[rows] >= cuts[:, None]
        return cuts[(passed @ (good[rows] / good[rows].mean() - 1)).argmax()]

    draws = [youden(generator.integers(80, size=80)) for _ in range(2000)]
    found = acceptability_cutoff("m", values, good, np.arange(80), "higher")
    assert (found.low, found.high) == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.2)
    # A patient's copies of one item tell nothing more.
    copies = [np.tile(column, 5) for column in (values, good, np.arange(80))]
    same = acceptability_cutoff("m", *copies, "higher")
    assert (same.low, same.high) == (found.low, found.high)


def test_triage_follows_each_measures_direction():
    found = triage_of(
        [1, 4, 2] + [4] * 7, u_labelled=np.arange(10.0, 0, -1), pairwise_dice=np.arange(10.0)
    )
    assert len(found.reviews) == 2
    for review in found.reviews:
        assert [one.value for one in review.caught] == pytest.approx([0.5, 0.5, 1, 1])
        assert review.area.value == pytest.approx(15 / 16)


def test_a_constant_measure_is_no_better_than_random_review():
    review = triage_of([1, 4] * 5, u_labelled=np.ones(10)).reviews[0]
    assert review.curve == pytest.approx(np.linspace(0, 1, 101))


def test_an_item_whose_measure_is_undefined_is_reviewed_first():
    found = triage_of([1] + [4] * 9, u_labelled=[np.nan, *range(9)], flagged=[1, 1] + [0] * 8)
    assert found.reviews[0].caught[0].value == 1
    assert (found.flag.reviewed.value, found.flag.caught.value) == (0.2, 1)


def test_an_item_is_unacceptable_unless_most_readers_accept_it():
    table = wide(study())
    table["bad"] = (table.filter(regex="^R0") >= 3).sum(axis=1) <= 2

    def area(rows):
        return their_auc(rows["u_labelled"][rows["bad"]], rows["u_labelled"][~rows["bad"]])

    assert triple(analyse(study()).ratings.triage.reviews[0].area) == jackknifed_share(area, table)


def test_a_measure_is_judged_only_on_the_sources_that_give_it():
    data = rich_study()
    plain_model = data.ratings.query("source == 'model B'")["item"]
    data.metrics.loc[data.metrics["item"].isin(plain_model), "pairwise_dice"] = np.nan
    reviews = analyse(data).ratings.triage.reviews
    assert {one.measure: one.area.n for one in reviews} == {"pairwise_dice": 80, "u_labelled": 160}
