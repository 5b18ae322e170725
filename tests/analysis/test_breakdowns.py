from dataclasses import replace

import pandas as pd
import pytest

from analysis.statistics.analyse import analyse
from tests.analysis.simulated_ratings import rich_study


def split(data):
    return analyse(data).breakdowns


def row(rows, **wanted):
    [found] = [r for r in rows if all(getattr(r, name) == value for name, value in wanted.items())]
    return found


@pytest.fixture(scope="module")
def data():
    sites = {"case": range(40), "attribute": "site", "value": ["A"] * 10 + ["B"] * 30}
    return replace(rich_study(), attributes=pd.DataFrame(sites))


def test_each_breakdown_equals_a_count_of_the_rows(data):
    found, place = split(data), {"source": "model B", "structure": "tumour"}
    reads = data.ratings.query("kind == 'main' and source == 'model B' and structure == 'tumour'")
    tagged = reads.merge(data.answers.query("answer == 'Too large'"))
    at_a = reads.query("case < 10")["rating"].dropna().astype(int)

    tags = row(found.answers, answer="Too large", **place)
    assert (tags.count, tags.readings) == (len(tagged), 40 * 6)
    assert row(found.times, **place).seconds.median == pytest.approx(reads["seconds"].median())
    assert row(found.guesses, **place).called_model == (reads["guess"] == "model").sum()
    site = row(found.attributes, value="A", **place)
    assert (site.cases, site.ratings, site.accepted) == (10, len(at_a), (at_a >= 3).sum())
    assert site.mean_rating == pytest.approx(at_a.mean())


def test_a_question_that_nobody_answered_has_no_rows(data):
    found = split(replace(data, ratings=data.ratings.assign(guess=None, seconds=float("nan"))))
    assert (found.guesses, found.times) == ([], [])


def test_nothing_is_split_by_source_while_sources_are_hidden(data):
    found = split(replace(data, facts=replace(data.facts, sources_hidden=True)))
    assert {one.source for one in [*found.answers, *found.times, *found.attributes]} == {None}
    assert found.guesses == []
