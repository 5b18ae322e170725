"""What readers said was missing follows a structure to its new name."""

import pytest

from analysis.statistics.inputs import SAID_MISSING
from studyapp.queries.reports.dataset import dataset_of
from studyapp.services.importing.renames import rename_structure
from studyapp.services.reading.submissions import ScreenInput, SubmissionInput, submit
from tests.structure_sets import study_of_sets

pytestmark = pytest.mark.django_db


def test_a_renamed_structure_is_counted_under_one_name():
    study = study_of_sets(1, 2, without={("vendor", "heart")})

    def say_missing(reader, *names):
        reading = reader.readings.filter(stimulus__segmentation__source__name="vendor").first()
        sent = SubmissionInput("key", rating=3, screen=ScreenInput(missing=names))
        submit(reading.token, sent, by=reader.user)

    first, second = study.readers.all()
    say_missing(first, "heart")
    rename_structure(study.structures.get(name="heart"), "Heart_whole", by=None)
    say_missing(second, "Heart_whole")

    answers = dataset_of(study, with_metrics=False).answers
    assert list(answers["answer"][answers["question"] == SAID_MISSING]) == ["Heart_whole"] * 2
