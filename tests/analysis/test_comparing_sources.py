from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import Dataset
from analysis.statistics.preferences import bradley_terry
from tests.analysis.peers import error_and_freedom, obuchowski_rockette, verdicts
from tests.analysis.simulated_ratings import SCALE, rich_study, side_by_side


@pytest.fixture(scope="module")
def first_reads():
    ratings = rich_study().ratings.query("kind == 'main'").dropna(subset="rating")
    return ratings.assign(accepted=ratings["rating"].astype(int) >= 3)


@pytest.fixture(scope="module")
def found():
    return analyse(rich_study()).ratings


def compared(rows):
    table = pd.DataFrame(rows, columns=["left", "right", "choice"])
    return analyse(Dataset(comparisons=table.assign(item=table.index, reader="A"))).preferences


def test_acceptable_share_by_source_and_structure(first_reads, found):
    one = next(s for s in found.sources if (s.source, s.structure) == ("model B", "tumour"))
    rows = first_reads.query("source == 'model B' and structure == 'tumour'")
    expected = obuchowski_rockette(rows.assign(value=rows["accepted"]))
    share = one.level.acceptable
    assert (share.value, *error_and_freedom(share)) == pytest.approx(expected)
    assert (one.accepted, one.rated) == (rows["accepted"].sum(), len(rows))


def test_sources_are_paired_within_case_structure_and_reader(first_reads, found):
    wide = first_reads.pivot_table("accepted", ["case", "structure", "reader"], "source")
    gaps, difference = (wide["model A"] - wide["expert"]).dropna(), found.source_differences[0]
    assert difference.acceptable.value == pytest.approx(gaps.mean())
    assert difference.pairs == len(gaps)
    assert difference.unpaired == wide[["model A", "expert"]].count().sum() - 2 * len(gaps) > 0


def test_one_failure_in_forty_does_not_show_non_inferiority_at_eight_points():
    assert stats.binomtest(1, 40).proportion_ci().high > 0.08
    rows = [(n, "A", "expert", 4) for n in range(40)]
    rows += [(n, "A", "model", 4 if n else 1) for n in range(40)]
    assert verdicts(rows, margin=0.08)[1][0].non_inferior is False


def test_under_eight_patients_there_is_no_verdict():
    rows = [(n, "A", source, 4) for n in range(7) for source in ("expert", "model")]
    gap = verdicts(rows, margin=0.5)[1][0]
    assert (gap.non_inferior, gap.acceptable.note) == (None, "fewer than 8 patients")


@pytest.mark.parametrize("wins", [(6, 0), (5, 1), (12, 0)])
def test_few_patients_or_a_clean_sweep_get_the_exact_sign_test(wins):
    found = compared([("a", "b", "left")] * wins[0] + [("a", "b", "right")] * wins[1])
    assert found.matches[0].p.raw == pytest.approx(stats.binomtest(wins[0], sum(wins)).pvalue)


def test_a_sources_several_items_of_one_case_all_count():
    ratings = pd.DataFrame(
        {"item": list("abc"), "source": ["expert", "model", "model"], "rating": [4, 4, 1]}
    )
    data = Dataset(SCALE, ratings.assign(case="c", reader="A"))
    difference = analyse(data).ratings.source_differences[0]
    assert (difference.mean_rating.value, difference.acceptable.value) == (-1.5, -0.5)


@pytest.mark.parametrize(("margin", "verdict"), [(0.15, True), (0.05, False), (None, None)])
def test_non_inferiority_rests_on_the_lower_limit(margin, verdict):
    difference = analyse(rich_study(margin=margin)).ratings.source_differences[0]
    assert -0.15 < difference.acceptable.low < -0.05 < difference.acceptable.value
    assert (difference.source, difference.baseline) == ("model A", "expert")
    assert difference.non_inferior is verdict


def test_only_the_reference_is_a_baseline_for_non_inferiority(found):
    assert {one.baseline for one in found.source_differences if one.non_inferior is not None} == {
        "expert"
    }


def test_person_or_model_is_balanced_over_the_two_origins(first_reads, found):
    def balanced(rows):
        person = rows["source"] == "expert"
        return ((rows["guess"] == "person") == person).groupby(person).mean().mean()

    assert found.guesses.balanced.value == pytest.approx(balanced(first_reads))
    # With as many answers for each origin, it is a plain share.
    data = rich_study()
    rows = data.ratings.query("kind == 'main' and source != 'model B'").assign(rating="3")
    guesses = analyse(replace(data, ratings=rows)).ratings.guesses
    assert error_and_freedom(guesses.balanced) == pytest.approx(error_and_freedom(guesses.correct))


def test_bradley_terry_reproduces_strengths_from_expected_wins():
    planted = np.array([3.0, 0.5, -1.0, -2.5])
    wins = 50 / (1 + np.exp(planted - planted[:, None])) * (1 - np.eye(4))
    assert bradley_terry(wins) == pytest.approx(planted)


def test_planted_preferences_are_recovered_whichever_side_they_were_on():
    planted = {"b": 1.0, "c": 0.0, "a": -1.0}
    found = analyse(side_by_side(planted, cases=150, ties=0)).preferences
    assert list(found.strengths) == ["b", "c", "a"]
    assert {name: one.value for name, one in found.strengths.items()} == pytest.approx(
        planted, abs=0.15
    )
    assert found.left_preferred.low < 0.5 < found.left_preferred.high


def test_agreement_on_choices_does_not_depend_on_the_sources_names():
    alphas = [
        analyse(side_by_side(dict(zip(names, (2, 0, -2), strict=True)))).preferences.alpha.value
        for names in ("abc", "bac")
    ]
    assert alphas[0] == pytest.approx(alphas[1])


def test_a_tie_counts_half():
    found = compared(
        [
            ("a", "b", "left"),
            ("b", "a", "right"),
            ("b", "a", "tie"),
            ("b", "a", "left"),
            ("a", "b", None),
        ]
    )
    match = found.matches[0]
    assert (match.wins, match.ties, match.losses, match.preferred.value) == (2, 1, 1, 0.625)
    assert found.strengths["a"].value - found.strengths["b"].value == pytest.approx(np.log(3 / 2))


def test_a_source_that_never_loses_has_a_finite_strength():
    assert compared([("a", "b", "left")] * 10).strengths["a"].value == pytest.approx(np.log(21) / 2)


def test_strengths_are_undefined_if_comparisons_do_not_link_the_sources():
    strength = compared([("a", "b", "left"), ("c", "d", "tie")]).strengths["a"]
    assert (strength.value, strength.note) == (None, "the comparisons do not link all sources")


def test_comparisons_by_structure_and_repeats_with_the_sides_swapped():
    rows = [
        ("S1", "liver", "main", "a", "b", "left"),
        ("S1", "liver", "repeat", "b", "a", "right"),
        ("S2", "spleen", "main", "a", "b", "right"),
    ]
    table = pd.DataFrame(rows, columns=["item", "structure", "kind", "left", "right", "choice"])
    found = analyse(Dataset(comparisons=table.assign(reader="A"))).preferences
    shares = {match.structure: match.preferred.value for match in found.matches}
    assert shares == {None: 0.5, "liver": 1, "spleen": 0}
    assert found.repeats.pooled.exact.value == 1
