from django.db import transaction
from django.db.models import QuerySet

from studyapp import audit, storage
from studyapp.errors import Refused
from studyapp.models import (
    Answer,
    Case,
    Correction,
    MetricValue,
    Reading,
    Segmentation,
    Stimulus,
    Study,
    Submission,
    User,
)
from studyapp.models.audit import Action
from studyapp.queries.accounts.revocations import revocations_in
from studyapp.services.accounts.accounts import retire_accounts
from studyapp.services.changes import lock, require_idle


class FilesLeft(Refused):
    """The study is gone, but the storage has kept some of its files."""


def delete_study(study: Study, *, by: User | None, confirmation: str) -> None:
    """Ratings, images and the study's log go for good. `confirmation` is its name, typed again."""
    folder = storage.study_folder(study.pk)
    _delete_rows(study, by, confirmation)
    try:
        storage.remove_folder(folder)
    except OSError as error:
        raise FilesLeft(
            "The study was deleted, but some of its images and other files could not be removed. "
            "The site will keep trying. Ask the operator to run `segpanel doctor`."
        ) from error


@transaction.atomic
def _delete_rows(study: Study, by: User | None, confirmation: str) -> None:
    lock(study)
    if confirmation.split() != study.name.split():
        raise Refused("To delete this study, type its name exactly.")
    require_idle(study)
    audit.record(None, by, Action.STUDY_DELETED, study_id=study.pk, name=study.name)
    # Or a backup from before them would bring the study back without them.
    for revocation in revocations_in(Study.objects.filter(pk=study.pk)):
        revocation.save()
    retire_accounts(study.readers.all())
    delete_cases(study.cases.all())
    study.events.all().delete()
    study.delete()


def delete_cases(cases: QuerySet[Case]) -> None:
    """With every row that rests on them, ratings included. The caller removes the files."""
    segmentations = Segmentation.objects.filter(case__in=cases)
    stimuli = Stimulus.objects.filter(segmentation__case__in=cases)
    # From the ratings down, because each row protects those that it rests on.
    for rows in (
        Correction.objects.filter(case__in=cases),
        Answer.objects.filter(submission__reading__stimulus__in=stimuli),
        Submission.objects.filter(reading__stimulus__in=stimuli),
        Reading.objects.filter(stimulus__in=stimuli),
        MetricValue.objects.filter(segmentation__in=segmentations),
    ):
        rows.only("pk").delete()
    stimuli.delete()
    segmentations.delete()
    cases.delete()
