"""From a study's rows to the tables that the analysis takes."""

import pandas as pd
import pytest
from django.utils import timezone

from studyapp.models import Segmentation, Source
from studyapp.queries.design.selection import Selection
from studyapp.queries.reports.dataset import dataset_of
from studyapp.services.design.assignments import assign
from studyapp.services.design.case_sets import add_case_set, add_cases
from studyapp.services.design.questions import add_question
from studyapp.services.studies.studies import close_study, reopen_study, unblind_study
from tests import designs
from tests import factories as f

pytestmark = pytest.mark.django_db


def stimulus_in(study, **case):
    return f.make_stimulus(f.make_segmentation(f.make_case(study, **case)))


def cells(frame, *columns):
    rows = frame[list(columns)].astype(object).to_numpy().tolist()
    return [tuple(None if pd.isna(cell) else cell for cell in row) for row in rows]


def test_each_reading_appears_once_at_its_latest_revision():
    study = f.make_study()
    reader, stimuli = f.make_reader(study), [stimulus_in(study) for _ in range(4)]
    corrected = f.make_reading(reader, stimuli[0])
    f.make_rating(corrected, 1)
    f.make_rating(corrected, 3)
    f.make_rating(f.make_reading(reader, stimuli[0], repeat=True), 4)
    f.make_rating(f.make_reading(reader, stimuli[1], phase="practice"), 2)
    f.make_rating(f.make_reading(reader, stimuli[2], phase="extra"), None)
    f.make_reading(reader, stimuli[3])

    assert set(cells(dataset_of(study).ratings, "item", "kind", "rating", "revision")) == {
        (f"I{stimuli[0].pk}", "main", "3", 2),
        (f"I{stimuli[0].pk}", "repeat", "4", 1),
        (f"I{stimuli[1].pk}", "practice", "2", 1),
        (f"I{stimuli[2].pk}", "routed", None, 1),
    }


def test_withdrawn_patients_and_excluded_readers_are_left_out_and_dropouts_kept():
    study = f.make_study()
    kept, gone = stimulus_in(study), stimulus_in(study, patient="gone")
    study.patients.filter(name="gone").update(withdrawn_at=timezone.now())
    for stimulus in (kept, gone):
        stimulus.segmentation.metrics.create(name="dice", value=0.5)
    dropout = f.make_reader(study, withdrawn_at=timezone.now())
    excluded = f.make_reader(study, withdrawn_at=timezone.now(), ratings_excluded=True)
    for reader in (dropout, excluded):
        for stimulus in (kept, gone):
            f.make_rating(f.make_reading(reader, stimulus), 3)

    data = dataset_of(study)

    assert cells(data.ratings, "reader", "item") == [("R1", f"I{kept.pk}")]
    assert cells(data.metrics, "item") == [(f"I{kept.pk}",)]
    assert len(data.facts.exclusions) == 3


def test_an_anchor_case_counts_in_the_set_through_which_each_reader_got_it():
    study = f.make_study()
    anchor = stimulus_in(study)
    for name in ("A", "B"):
        case_set, reader = study.case_sets.create(name=name), f.make_reader(study)
        case_set.stimuli.add(anchor)
        reader.case_sets.add(case_set)
        f.make_rating(f.make_reading(reader, anchor), 3)

    assert cells(dataset_of(study).ratings, "reader", "case_set") == [("R1", "A"), ("R2", "B")]


def test_a_comparison_names_the_sources_as_they_stood_on_the_screen():
    study = f.make_study(kind="comparison")
    case = f.make_case(study)
    pair = f.make_stimulus(f.make_segmentation(case, "ours"), f.make_segmentation(case, "theirs"))
    for swapped in (False, True):
        f.make_rating(f.make_reading(f.make_reader(study), pair, swapped=swapped), -1)

    assert cells(dataset_of(study).comparisons, "left", "right", "choice") == [
        ("ours", "theirs", "left"),
        ("theirs", "ours", "left"),
    ]


def test_further_answers_and_comments_are_kept():
    study = f.make_study()
    origin = add_question(study, "origin", by=None, prompt="Who?")
    tags = add_question(study, "tags", by=None, prompt="Faults?", options=["Big", "Holes"])
    text = add_question(study, "text", by=None, prompt="Why?")
    reading = f.make_reading(f.make_reader(study), stimulus_in(study))
    submission = f.make_rating(reading, 2, comment="Blurred")
    for option in [origin.options.get(label="A model"), *tags.options.all()]:
        submission.answers.create(question=option.question, option=option)
    submission.answers.create(question=text, text="Too wide")

    data = dataset_of(study)

    assert cells(data.ratings, "rating", "guess") == [("2", "model")]
    assert set(cells(data.answers, "question", "answer", "free_text")) == {
        ("Who?", "A model", False),
        ("Faults?", "Big", False),
        ("Faults?", "Holes", False),
        ("Why?", "Too wide", True),
        ("Comment", "Blurred", True),
    }


def test_infinite_and_undefined_metrics_keep_their_item():
    study = f.make_study()
    missed = stimulus_in(study)
    missed.segmentation.metrics.create(name="hd95_mm", value=float("inf"))
    missed.segmentation.metrics.create(name="precision", value=None)

    metrics = dataset_of(study).metrics

    assert cells(metrics, "item", "hd95_mm", "precision") == [(f"I{missed.pk}", float("inf"), None)]


def test_the_methods_tell_of_every_assignment_that_stands():
    study = designs.designed()
    for reader in study.readers.all()[:2]:
        assign(study, {reader: study.case_sets.all()}, by=None)

    sampling = dataset_of(study).facts.sampling

    assert all(words in sampling for words in ("at random", "hand to R1.", "hand to R2."))


def read_by_one(study, *selections):
    reader = f.make_reader(study)
    reader.case_sets.set([add_case_set(study, selection, by=None) for selection in selections])
    return dataset_of(study)


def test_the_methods_state_a_draw_once_and_each_extension():
    study = designs.designed(sets=2, size=6)
    free = study.cases.filter(segmentations__stimuli=None).exclude(
        pk__in=study.stimuli.values("segmentation__case")
    )
    names = list(free.values_list("name", flat=True).distinct())
    for case_set, added in zip(study.case_sets.all(), (names[:2], names[2:4]), strict=True):
        add_cases(case_set, Selection(cases=added), by=None)

    sampling = dataset_of(study).facts.sampling

    assert sampling.count("A random draw took 12 cases") == 1
    assert sampling.count("later extended by 2 cases") == 2


def test_two_sets_that_were_made_alike_are_both_stated():
    chosen = [Selection(cases=[name]) for name in ("c0000", "c0001")]
    assert read_by_one(designs.draft(2), *chosen).facts.sampling.count("held 1 case") == 2


def test_ratings_after_unblinding_and_reopening_are_disclosed():
    study = designs.launched(sets=1, size=4, readers=2)
    first, second = study.readers.all()
    designs.rate_all(first)
    close_study(study, by=None)
    unblind_study(study, by=None)
    assert dataset_of(study).facts.caveats == ()

    reopen_study(study, by=None)
    designs.rate_all(second)
    f.make_rating(first.readings.first(), 1)

    reopened, unblinded = dataset_of(study).facts.caveats
    assert "reopened" in reopened
    assert "5 ratings were given or changed after that." in reopened
    assert "5 ratings were given or changed after that unblinding." in unblinded


def test_an_absence_is_a_failure_unless_the_design_explains_it():
    study = designs.draft(4, sources=("reference", "model", "resident"))
    study.sources.filter(name="resident").update(kind="person")
    lens = study.structures.create(name="lens")
    cases = list(study.cases.all())
    for case, source in ((0, "reference"), (0, "model"), (1, "reference"), (2, "model")):
        cases[case].segmentations.create(structure=lens, source=study.sources.get(name=source))
    cases[3].segmentations.exclude(source__name="reference").delete()

    absent = read_by_one(study, Selection(sources=["reference", "model", "resident"])).absent

    c0, c1, c2, c3 = (f"C{case.pk}" for case in cases)
    assert set(cells(absent, "case", "structure", "source", "by_design")) == {
        (c1, "lens", "model", False),
        (c3, "tumour", "model", False),
        (c3, "tumour", "resident", True),  # was never given the case
        (c2, "lens", "reference", True),  # the case has no lens
        *((case, "lens", "resident", True) for case in (c0, c1, c2)),  # draws no lenses
    }


@pytest.mark.parametrize(("kind", "by_design"), [(Source.Kind.UNSTATED, True), ("model", False)])
def test_a_person_by_name_fails_at_no_case_that_the_scorecard_excuses(kind, by_design):
    study = designs.draft(4, sources=("reference", "model", "observer2"))
    study.sources.filter(name="observer2").update(kind=kind)
    Segmentation.objects.filter(source__name="observer2", case__name="c0003").delete()
    absent = read_by_one(study, Selection(sources=["model", "observer2"])).absent
    assert cells(absent, "source", "by_design") == [("observer2", by_design)]


def test_a_source_that_a_set_does_not_show_is_not_expected_there():
    study = designs.draft(4, sources=("reference", "old", "new"))
    Segmentation.objects.filter(source__name="new", case__name__in=["c0002", "c0003"]).delete()
    both = Selection(sources=["old", "new"], cases=["c0000", "c0001"])
    assert read_by_one(study, both, Selection(["old"], cases=["c0002", "c0003"])).absent.empty


@pytest.mark.parametrize("kind", ["rating", "comparison"])
def test_cases_that_a_failure_kept_out_of_every_set_are_disclosed(kind):
    study = designs.draft(5, kind=kind)
    designs.add_cases(study, 3, sources=["reference"], split="train")
    Segmentation.objects.filter(source__name="model", case__name__in=["c0000", "c0001"]).delete()
    [caveat] = read_by_one(study, Selection()).facts.caveats
    assert caveat.startswith("2 further cases had a reference but no segmentation")


def test_attributes_are_grouped_and_those_that_identify_are_left_out():
    study = designs.draft(24)
    for case in study.cases.all():
        case.attributes["surname"] = f"Name {case.pk}"
        case.save()

    attributes = read_by_one(study, Selection()).attributes

    assert attributes.groupby(["attribute", "value"]).size().to_dict() == {
        ("site", "A"): 8,
        ("site", "B"): 16,
        ("age", "under 25.2"): 6,
        ("age", "25.2 to under 31.5"): 6,
        ("age", "31.5 to under 37.8"): 6,
        ("age", "37.8 or more"): 6,
    }
