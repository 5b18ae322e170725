"""The coordinator's own ratings of the practice cases, which readers see after theirs."""

from collections.abc import Mapping
from typing import NamedTuple

from django.db import transaction

from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import Stimulus, Study, User
from studyapp.models.audit import Action
from studyapp.queries.design.case_sets import practice_stimuli
from studyapp.services.changes import RUNNING, lock, validate
from studyapp.wording import listed


class PracticeGrade(NamedTuple):
    """In a comparison, the rating is given as if the stimulus were not swapped."""

    rating: int | None
    note: str = ""


@transaction.atomic
def grade_practice(study: Study, grades: Mapping[int, PracticeGrade], *, by: User | None) -> None:
    """By stimulus. A rating of None takes a grade back."""
    lock(study, RUNNING)
    if not study.protocol.practice_feedback:
        raise Refused("This study's protocol shows readers no grades in practice.")
    stimuli = practice_stimuli(study).in_bulk(list(grades))
    if len(stimuli) < len(grades):
        raise Refused("Only this study's practice cases can be given a grade.")
    allowed = list(study.questions.get(position=0).options.values_list("value", flat=True))
    for pk, (rating, note) in grades.items():
        if rating not in (None, *allowed):
            raise Refused(f"A grade is one of {listed(allowed, len(allowed))}, not {rating}.")
        if rating is None and note.strip():
            raise Refused("Readers see a note beside its grade. Give the grade too.")
        stimuli[pk].practice_grade, stimuli[pk].practice_note = rating, note.strip()
        validate(stimuli[pk], "study", "segmentation", "other")
    Stimulus.objects.bulk_update(stimuli.values(), ["practice_grade", "practice_note"])
    audit.record(study, by, Action.PRACTICE_GRADED, outlines=len(grades))
