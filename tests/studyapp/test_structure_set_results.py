"""From the submissions on structure sets to the exported tables and the report."""

import io

import pandas as pd
import pytest

from analysis.report.tidy import tidy_files
from analysis.statistics.analyse import analyse
from studyapp.queries.reports.dataset import dataset_of
from studyapp.queries.running.progress import reader_progress, readings_left
from studyapp.services.design.launch import launch_study
from studyapp.services.design.questions import add_question
from studyapp.services.reading.answers import AnswerInput
from studyapp.services.reading.submissions import ScreenInput, SubmissionInput, submit
from tests import designs as d
from tests.structure_sets import draft_of_sets

pytestmark = pytest.mark.django_db


def send(reading, **fields):
    sent = SubmissionInput(key=f"k{fields.get('revision', 0)}", **{"rating": 3, **fields})
    submit(reading.token, sent, by=reading.reader.user)


def said(guess, minutes, missing=()):
    return ScreenInput([AnswerInput(1, [guess]), AnswerInput(2, number=minutes)], missing)


@pytest.fixture
def study():
    """Two readers of two cases from two sources. The vendor draws no lung."""
    study = draft_of_sets(readers=2, without={("vendor", "Lung")})
    add_question(study, "origin", by=None)
    add_question(study, "number", by=None)
    add_question(study, "number", prompt="How many mm?", per_screen=False, by=None)
    launch_study(study, by=None)
    study.sources.filter(name="vendor").update(kind="model")
    study.sources.filter(name="clinical").update(kind="person")
    study.unblinded_at = study.launched_at
    study.save()
    return study


def read_all(study):
    """The first structure takes 10 s, and the rest get one grade. A first guess is taken back."""
    for reading in d.readings(study):
        vendor = reading.stimulus.segmentation.source.name == "vendor"
        if reading.index_on_screen == 0:
            millimetres = [AnswerInput(3, number=1.5)]
            send(reading, active_seconds=10, answers=millimetres, screen=said(0, 99, ["Cord"]))
        elif reading.index_on_screen == 1:
            send(reading, rest=True, screen=said(1, 8, ["Lung"]) if vendor else said(0, 2))
        else:
            send(reading, rest=True)


def test_the_tables_say_what_was_given_at_once_and_hold_each_screens_last_answers(study):
    read_all(study)
    files = tidy_files(dataset_of(study))
    ratings, answers = (pd.read_csv(io.BytesIO(files[f"{n}.csv"])) for n in ("ratings", "answers"))
    assert (len(ratings), ratings["screen"].nunique(), ratings["rest"].sum()) == (20, 8, 12)
    assert set(ratings.loc[~ratings["rest"], "structure"]) == {"Cord"}
    assert ratings.groupby("screen")["guess"].count().tolist() == [1] * 8
    rows = answers.groupby(["question", "answer", "per_screen"]).size().to_dict()
    assert rows == {
        ("Drawn by a person or a model?", "A model", True): 4,
        ("Drawn by a person or a model?", "A person", True): 4,
        ("How many minutes would your corrections take?", "2", True): 4,
        ("How many minutes would your corrections take?", "8", True): 4,
        ("How many mm?", "1.5", False): 8,
        ("Said to be missing:", "Lung", True): 4,
    }


def test_an_answer_about_a_screen_counts_once_and_the_rest_has_no_time(study):
    read_all(study)
    results = analyse(dataset_of(study))
    found, conduct = results.breakdowns, results.conduct
    assert (conduct.screens, conduct.rest, conduct.seconds.median) == (8, 12, 10)
    missing = [(a.source, a.count, a.readings) for a in found.answers if a.answer == "Lung"]
    assert missing == [("clinical", 0, 4), ("vendor", 4, 4)]
    guesses = [(each.source, each.called_model, each.answers) for each in found.guesses]
    assert guesses == [("clinical", 0, 4), ("vendor", 4, 4)]
    minutes = [(n.source, n.values.median) for n in found.numbers if "minutes" in n.question]
    assert minutes == [("clinical", 2), ("vendor", 8)]
    assert [each.quick for each in reader_progress(study)] == [0, 0]


def test_a_study_can_be_analysed_at_any_point_of_its_first_screen(study):
    first = d.readings(study)[0]
    assert analyse(dataset_of(study)).conduct.screens == 0
    send(first)
    assert analyse(dataset_of(study)).conduct.screens == 1
    assert readings_left(first.reader.user) == {study.pk: 4}
    send(first, revision=1, screen=ScreenInput(missing=["Liver"]))
    assert dataset_of(study).answers["answer"].tolist() == ["Liver"]
