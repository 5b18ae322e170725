"""Pairing, and what counts as a source's failure."""

from dataclasses import replace

import pandas as pd
import pytest

from analysis.statistics.analyse import analyse
from analysis.statistics.pseudonyms import pseudonymise
from tests.analysis.peers import sourced, verdicts


def good(sources=("expert", "model"), cases=range(60), readers=range(4)):
    return [(case, reader, source, 4) for case in cases for reader in readers for source in sources]


def counts(level):
    return level.expected, level.rated, level.cannot_assess, level.absent


def absent(cases, by_design=False):
    return pd.DataFrame({"case": cases, "source": "model", "by_design": by_design})


def test_readers_strictness_is_no_difference_where_nobody_rated_both_of_a_case():
    rows = [(n, "strict", "expert", 2) for n in range(30)] + good(["model"], range(30), ["mild"])
    rows += [(30, "strict", "model", 2), (30, "mild", "expert", 4)]
    levels, (gap,) = verdicts(rows, margin=0.1)
    assert (gap.acceptable.value, gap.p.raw, gap.non_inferior) == (None, None, None)
    assert (gap.pairs, gap.unpaired, levels["model"].absent) == (0, 62, 0)


def test_ratings_without_a_partner_are_counted_and_move_nothing():
    _, (gap,) = verdicts(good() + [(n, "strict", "model", 1) for n in range(7)], margin=0.1)
    assert (gap.acceptable.value, gap.pairs, gap.unpaired, gap.non_inferior) == (0, 240, 7, True)


@pytest.mark.parametrize("failure", ["cannot assess", "absent"])
def test_a_model_that_fails_on_a_quarter_of_cases_is_not_shown_non_inferior(failure):
    failed = [(n, reader, "model", None) for n in range(45, 60) for reader in range(4)]
    rows = good(["expert"]) + good(["model"], range(45)) + failed * (failure == "cannot assess")
    levels, (gap,) = verdicts(rows, margin=0.1)
    assert counts(levels["model"]) == (240, 180, *((0, 60) if failure == "absent" else (60, 0)))
    assert counts(levels["expert"]) == (240, 240, 0, 0)
    assert (levels["model"].level.acceptable.value, levels["model"].with_failures.value) == (
        1,
        0.75,
    )
    assert (gap.acceptable.value, gap.with_failures.value) == (0, -0.25)
    assert (gap.non_inferior_as_rated, gap.non_inferior, gap.inferior) == (True, False, True)


def test_the_references_failures_do_not_carry_a_poor_model():
    rows = good(["model"], range(10, 60)) + good(["expert"], range(30))
    rows += [(n, reader, "model", 1) for n in range(10) for reader in range(4)]
    rows += [(n, reader, "expert", None) for n in range(30, 60) for reader in range(4)]
    (gap,) = verdicts(rows, margin=0.1)[1]
    assert (gap.non_inferior_with_failures, gap.non_inferior) == (True, False)


def test_a_source_that_could_never_be_assessed_has_a_row_and_is_not_shown():
    rows = good(["expert"]) + [(n, r, "model", None) for n in range(60) for r in range(4)]
    levels, (gap,) = verdicts(rows, margin=0.1)
    assert (counts(levels["model"]), gap.non_inferior) == ((240, 0, 240, 0), False)


def two_structures():
    columns = ["case", "reader", "source", "rating"]
    liver, lens = (pd.DataFrame(rows, columns=columns) for rows in (good(), good(["expert"])))
    return pd.concat([liver.assign(structure="liver"), lens.assign(structure="lens")])


def two_sets():
    rows = good(("expert", "model", "other"), range(40)) + good(("expert", "other"), range(40, 60))
    table = pd.DataFrame(rows, columns=["case", "reader", "source", "rating"])
    return table.assign(case_set=table["case"] // 40)


@pytest.mark.parametrize(
    "rows",
    [
        two_structures(),
        two_sets(),
        good(cases=range(40)) + good(["model"], range(40, 60)),
        good(cases=range(40)) + good(("expert", "other"), range(40, 60)),
        good(cases=range(40)) + good(["expert"], range(40, 60), "xy"),
    ],
    ids=["structure", "case set", "reference on some", "models take turns", "other readers"],
)
def test_an_absence_by_design_is_no_failure(rows):
    levels, gaps = verdicts(rows, margin=0.1)
    assert [level.absent for level in levels.values()] == [0] * len(levels)
    assert sum(level.absent_by_design for level in levels.values()) > 0
    assert gaps[0].non_inferior is True


@pytest.mark.parametrize("facts", [{"absent_by_design": True}, {"finished": False}])
def test_a_table_can_say_that_nothing_is_missing(facts):
    levels, (gap,) = verdicts(good(["expert"]) + good(["model"], range(45)), margin=0.1, **facts)
    assert (levels["model"].absent, gap.non_inferior) == (0, True)


def test_an_absence_weighs_as_a_case_does_where_few_ratings_have_a_partner():
    rows = good(["expert"], readers="ab") + good(["model"], range(20), "bc")
    rows += good(["model"], range(20, 45), "ac")
    assert verdicts(rows)[1][0].with_failures.value == pytest.approx(-15 / 60)


def test_a_study_lists_its_absences_and_the_rest_is_merely_unread():
    data = sourced(good(["expert"]) + good(["model"], range(45)))
    listed = pd.concat([absent([45, 46, 47]), absent([48], by_design=True)])
    for given in (replace(data, absent=listed), pseudonymise(replace(data, absent=listed))[0]):
        model = analyse(given).ratings.sources[1]
        assert counts(model) == (192, 180, 0, 12)
        assert (model.absent_segmentations, model.absent_by_design) == (3, 1)


@pytest.mark.parametrize("hidden", [False, True])
def test_a_lone_source_fails_on_cases_that_nobody_saw(hidden):
    data = sourced(good(["model"], range(45)), sources_hidden=hidden)
    found = analyse(replace(data, absent=absent(range(45, 60)))).ratings
    (level,) = found.all_sources if hidden else found.sources
    assert (level.source, level.with_failures.value) == ("" if hidden else "model", 0.75)
    assert found.source_differences == []
