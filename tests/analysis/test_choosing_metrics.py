"""The ranking of metrics, cut-offs and triage, and that choices are scored on other patients."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.statistics.analyse import analyse
from analysis.statistics.cutoffs import acceptability_cutoff
from analysis.statistics.inputs import Dataset, Facts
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
    assert found.ranking.choice.best == "hd95_mm"
    assert found.tolerance_sweep.choice.best == "surface_dice_2mm"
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
    assert ranking.choice == analyse(study()).ratings.ranking.choice


def test_acceptable_items_with_a_metric_are_not_counted_while_that_would_unblind():
    hidden = analyse(rich_study(sources_hidden=True)).ratings
    assert (hidden.cutoffs, hidden.triage) == ([], None)
    alone = analyse(replace(study(), facts=Facts(sources_hidden=True, one_source=True))).ratings
    assert alone.cutoffs and alone.triage


def test_the_best_of_many_useless_metrics_fails_on_left_out_patients():
    apparent, left_out = [], []
    for seed in range(12):
        data = study(seed, cases=40, readers=2, sets=1)
        noise = pd.DataFrame(np.random.default_rng([seed, 1]).normal(size=(40, 15))).add_prefix("m")
        ranking = analyse(
            replace(data, metrics=noise.assign(item=data.metrics["item"]))
        ).ratings.ranking
        apparent.append(abs(ranking.metrics[0].correlation.tau.value))
        left_out.append(ranking.choice.left_out.value)
    assert np.mean(apparent) > 0.18
    assert np.mean(left_out) < 0.08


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
    assert (found.value, found.fold_range) == (9.5, (9, 20))
    assert found.sensitivity.value == pytest.approx(0.9)


def test_a_cutoff_can_separate_misses():
    values = np.r_[np.ones(5), np.full(5, np.inf)]
    found = acceptability_cutoff("m", values, np.repeat([1.0, 0.0], 5), np.arange(10), "lower")
    assert (found.value, found.specificity.value) == (1, 1)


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
