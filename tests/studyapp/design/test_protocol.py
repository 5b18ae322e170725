import pytest

from studyapp.errors import USER_ERRORS, Refused
from studyapp.presets import QUESTIONS, SCALES, RatingScale
from studyapp.services.design.protocols import update_protocol
from studyapp.services.design.questions import add_question, remove_question, set_scale
from studyapp.services.studies.studies import create_study, update_study
from tests import designs as d
from tests.factories import make_user

pytestmark = pytest.mark.django_db


def grades(study):
    return dict(study.questions.get(position=0).options.values_list("value", "label"))


def test_a_new_study_has_the_papers_scale_and_numbers():
    study = create_study("Gliomas", by=make_user())
    assert grades(study) == {
        1: "Not acceptable",
        2: "Acceptable with moderate changes",
        3: "Acceptable with minor changes",
        4: "Acceptable without changes",
    }
    assert (study.protocol.practice_count, study.protocol.repeat_count) == (15, 4)
    with pytest.raises(Refused, match="may not create"):
        create_study("Gliomas", by=make_user(can_create_studies=False))


def test_each_ready_scale_and_one_on_which_the_first_grade_is_best():
    study = d.draft(0)
    for name, count in [("radiotherapy", 5), ("accept-reject", 2), ("hoebel-2024", 4)]:
        set_scale(study, SCALES[name], by=None)
        assert list(grades(study)) == list(range(1, count + 1))
    set_scale(study, RatingScale(["None", "Some", "Gross"], 1, False, first_value=0), by=None)
    assert grades(study) == {0: "None", 1: "Some", 2: "Gross"}
    assert not study.questions.get().higher_is_better


@pytest.mark.parametrize(
    ("scale", "message"),
    [
        (RatingScale(["Only"]), "2 to 12 grades"),
        (RatingScale(["Good", "good "]), "same wording"),
        (RatingScale(["Bad", ""]), "Label"),
        (RatingScale(["Bad", "Good"], acceptable_from=1), "worst acceptable grade"),
        (RatingScale(["Good", "Bad"], 2, higher_is_better=False), "worst acceptable grade"),
    ],
)
def test_a_scale_that_could_not_be_analysed_is_refused_and_the_old_one_stays(scale, message):
    study = d.draft(0)
    with pytest.raises(USER_ERRORS, match=message):
        set_scale(study, scale, by=None)
    assert len(grades(study)) == 4


def test_further_questions():
    study = d.draft(0)
    added = {kind: add_question(study, kind, by=None) for kind in QUESTIONS}
    assert dict(added["origin"].options.values_list("value", "label")) == {
        0: "A person",
        1: "A model",
    }
    with pytest.raises(Refused, match="already asks"):
        add_question(study, "origin", prompt="Who drew it?", by=None)
    with pytest.raises(Refused, match="main question"):
        remove_question(study.questions.first(), by=None)
    remove_question(added["tags"], by=None)
    assert add_question(study, "tags", options=["Leak"], by=None).position == 7


@pytest.mark.parametrize(
    "fields",
    [
        {"planes": []},
        {"planes": ["oblique"]},
        {"sequences": "T1"},
        {"sequences": ["T1", "T1"]},
        {"window": "skin"},
        {"practice_count": -1},
        {"washout_hours": 10**6},
        {"noninferiority_margin": 10},
        {"preset": "other"},
    ],
)
def test_wrong_settings_are_refused(fields):
    with pytest.raises(Refused):
        update_protocol(d.draft(0), **fields, by=None)


def test_the_seed_is_fixed_once_it_has_been_drawn_from():
    study = d.designed()
    with pytest.raises(Refused, match="before case sets"):
        update_study(study, seed=8, by=None)
    update_study(study, name="Renamed", seed=7, by=None)
    assert study.name == "Renamed"
