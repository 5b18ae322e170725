import json
import math

import numpy as np
import pytest
from scipy import stats

from analysis.errors import AnalysisError
from analysis.scorecard.comparisons import signed_rank_p
from analysis.scorecard.inputs import MeasuredCase, with_grouped_attributes
from tests.analysis.simulated_scores import card_of, commissioning

DOSE = "mean_dose_change_gy"


def cell(card, source, structure="organ"):
    return next(s for s in card.summaries if (s.structure, s.source) == (structure, source))


def order(card):
    return {rank.source: rank for rank in card.rankings[0].ranks}


def test_a_missing_outline_stays_in_the_median_as_the_worst():
    found = cell(card_of({"a": [0.9, None, 0.7, 0.8]}), "a")
    dice = found.measures["dice"]
    assert (found.expected, found.missing, dice.worst_case) == (4, 1, "c1")
    assert [dice.q1, dice.median, dice.q3] == pytest.approx([0.525, 0.75, 0.825])
    assert (dice.mean, dice.sd) == pytest.approx((0.8, 0.1))
    distance = cell(card_of({"a": [2, None, None]}, "hd95_mm"), "a").measures["hd95_mm"]
    assert distance.median == math.inf


def test_leaving_out_hard_cases_does_not_win():
    ranks = order(card_of({"shy": [0.9, None, None], "steady": [0.8, 0.1, 0.0]}))
    assert [(one.source, one.rank) for one in ranks.values()] == [("steady", 1), ("shy", 2)]
    assert ranks["steady"].mean_rank == pytest.approx(4 / 3)
    assert ranks["shy"].rank_without_missing == 1


def test_a_change_in_dose_keeps_its_sign_and_ranks_by_size():
    card = card_of({"a": [-3, -4, None], "b": [1, 2, 1]}, DOSE)
    spread = cell(card, "a").measures[DOSE]
    assert (spread.median, spread.median_size, spread.worst_case) == (-3.5, 4, "c2")
    assert order(card)["b"].patients_first == 3


def test_a_patient_with_many_cases_counts_once():
    a, b = [0.9] * 10 + [0.7] * 2, [0.8] * 12
    card = card_of({"a": a, "b": b}, patients=[0] * 10 + [1, 2])
    test = card.comparisons("dice")[0]
    assert (test.patients, test.better, test.worse, test.p.raw) == (3, 1, 2, 1)
    assert order(card)["b"].rank == 1


def test_many_structures_do_not_make_few_patients_significant():
    organs = [f"organ {n}" for n in range(30)]
    card = card_of({s: dict.fromkeys(organs, [v] * 4) for s, v in (("a", 0.9), ("b", 0.8))})
    assert card.comparisons("dice")[0].p.raw == 2 / 2**4


@pytest.mark.parametrize(("count", "method"), [(9, "exact"), (30, "exact"), (80, "approx")])
def test_one_case_for_each_patient_gives_scipys_wilcoxon(count, method):
    a, b = np.random.default_rng(count).uniform(0.5, 0.9, (2, count)) + np.array([[0.05], [0]])
    test = card_of({"a": list(a), "b": list(b)}).comparisons("dice")[0]
    assert test.p.raw == pytest.approx(stats.wilcoxon(a, b, method=method).pvalue)
    assert test.median_difference == pytest.approx(np.median(a - b))


def test_ties_and_zeros_give_scipys_permutation_p():
    gaps = np.array([1, 1, -1, 0, 2, 2, 3, 0, -2, 4.0])
    method = stats.PermutationMethod()
    assert signed_rank_p(gaps) == pytest.approx(stats.wilcoxon(gaps, method=method).pvalue)
    assert signed_rank_p(np.zeros(3)) == 1


def test_holm_adjusts_over_the_pairs():
    tests = card_of({s: [v] * 6 for s, v in zip("abc", (0.9, 0.8, 0.7), strict=True)}).comparisons
    assert [one.p.holm for one in tests("dice") if one.structure is None] == [3 / 32] * 3


def test_a_narrow_lead_is_unstable():
    ranks = order(card_of({"a": [0.9] * 5 + [0.7] * 4, "b": [0.8] * 9}))
    # It stays first when at least 5 of 9 resampled patients are among its 5.
    assert ranks["a"].first_in_resamples == pytest.approx(stats.binom.sf(4, 9, 5 / 9), abs=0.04)
    assert (ranks["a"].low, ranks["a"].high) == (1, 2)


def test_the_yardstick_is_a_second_person_on_the_cases_they_did():
    values = {"dr b": [0.8, 0.9, None, None], "a": [0.85, 0.7, 0.1, 0.1], "b": [0.5] * 4}
    card = card_of(values, people={"ref", "dr b"})
    found = card.yardsticks[0]
    assert found.people.median == pytest.approx(0.85)
    assert (found.sources["a"].quartiles.median, found.sources["a"].as_close) == pytest.approx(
        (0.775, 1)
    )
    assert (cell(card, "dr b").expected, cell(card, "dr b").missing) == (2, 0)
    assert (card.rankings[0].patients, set(order(card))) == (4, {"a", "b"})
    assert not card_of(values, people={"dr b"}).yardsticks


def test_a_model_is_not_held_to_a_split_that_it_was_not_run_on():
    splits = ["train", "train", "test", "test"]
    cases = [MeasuredCase(f"c{n}", str(n), split) for n, split in enumerate(splits)]
    found = cell(card_of({"a": [None, None, 0.8, None]}, cases=cases), "a")
    assert (found.expected, found.missing) == (2, 1)


def test_a_target_that_no_source_outlines_is_left_out_but_an_organ_is_missing():
    drawn = {"organ": [0.8], "lens": [None], "PTV": [None], "GTV": [0.7]}
    card = card_of({"a": drawn}, targets={"PTV", "GTV"})
    assert list(card.grid.structures) == ["GTV", "lens", "organ"]
    assert (card.left_out, cell(card, "a", "lens").missing) == (["PTV"], 1)


def test_splits_follow_attributes_and_leave_out_identifiers():
    given = [{"scanner": "AB"[n // 2], "record": f"x{n}"} for n in range(4)]
    cases = [MeasuredCase(f"c{n}", str(n), "test", one) for n, one in enumerate(given)]
    card = card_of({"a": [0.9, 0.7, 0.4, 0.2]}, cases=with_grouped_attributes(cases, 2))
    medians = {(s.attribute, s.value): s.summary[0].measures["dice"].median for s in card.splits}
    assert medians == pytest.approx({("scanner", "A"): 0.8, ("scanner", "B"): 0.3})


def test_curves_of_a_structure_rest_on_the_same_cases():
    card = commissioning(["gland"], list("abcdefgh"), 12)
    whole = [row for row in card.grid.rows if all(row.outlines)]
    assert 0 < len(whole) < 12
    expected = np.median([row.reference.curve_gy for row in whole], axis=0)
    assert card.curves[0].doses_gy["clinical"] == pytest.approx(expected, abs=1e-4)


def test_json_spells_infinity_and_marks_the_missing():
    found = json.loads(json.dumps(card_of({"a": [2, None]}, "hd95_mm").as_json(), allow_nan=False))
    assert [(row["missing"], row["hd95_mm"]) for row in found["cases"]] == [
        (False, 2),
        (True, "inf"),
    ]
    assert found["summary"][0]["missing"] == 1


def test_sources_that_never_meet_the_reference_are_refused():
    with pytest.raises(AnalysisError, match="same names for cases and structures"):
        card_of({"a": [None, None]})
