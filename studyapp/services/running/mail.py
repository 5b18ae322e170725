"""Which readers are sent an invitation or a reminder, and when."""

from collections import defaultdict
from collections.abc import Iterable

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from studyapp.errors import Conflict, Refused
from studyapp.jobs.queue import enqueue
from studyapp.models import EmailFailure, Job, Reader, Study, User
from studyapp.queries.reading.sittings import current_sittings
from studyapp.queries.running.progress import reader_progress
from studyapp.services.changes import RUNNING, lock
from studyapp.services.running.invitations import DAYS, check_days
from studyapp.services.running.mail_delivery import RETRY_AFTER

JOB = "invitations"


@transaction.atomic
def email_readers(
    study: Study,
    readers: Iterable[Reader] | None = None,
    *,
    by: User | None,
    site_url: str,
    days: int = DAYS,
) -> Job:
    """Write to those of these readers, or of all, who have an address and a sitting open.

    Whoever has had a link before gets a reminder, with a fresh link.
    """
    lock(study, RUNNING)
    check_days(days)
    if not settings.MAIL_ENABLED:
        raise Refused("This site has no mail server. Copy the links and send them yourself.")
    if study.paused_at:
        raise Conflict("This study is paused, so readers could not rate. Resume it first.")
    due = [each.reader for each in reader_progress(study) if each.can_read and each.reader.email]
    chosen = set(due if readers is None else readers)
    ids = [reader.pk for reader in due if reader in chosen]
    if not ids:
        raise Refused("None of these readers has both an email address and cases to rate now.")
    return enqueue(JOB, study=study, by=by, readers=ids, site_url=site_url, days=days)


def sending_emails(study: Study) -> bool:
    return study.jobs.filter(kind=JOB, state__in=Job.ACTIVE).exists()


def remind_after_washouts() -> None:
    """Tell readers who were invited by email, once, that their next sitting has opened."""
    if not (settings.MAIL_ENABLED and settings.PUBLIC_URL):
        return
    studies = _open_studies().filter(
        protocol__repeat_count__gt=0, readers__emailed_at__isnull=False
    )
    for study in studies.distinct():
        sittings = current_sittings(study).items()
        opened = {pk: each.opens_at for pk, each in sittings if each.opens_at and each.open}
        due = [
            reader
            for reader in study.readers.filter(pk__in=opened, emailed_at__isnull=False)
            if max(filter(None, [reader.emailed_at, reader.reminded_at])) < opened[reader.pk]
            and not reader.readings.filter(answered_at__gt=opened[reader.pk]).exists()
        ]
        if due:
            _remind(study, due)


@transaction.atomic
def _remind(study: Study, readers: list[Reader]) -> None:
    # Every worker looks for reminders. The one whose update lands sends it.
    ids = [
        reader.pk
        for reader in readers
        if study.readers.filter(pk=reader.pk, reminded_at=reader.reminded_at).update(
            reminded_at=timezone.now()
        )
    ]
    if ids:
        url = settings.PUBLIC_URL
        enqueue(JOB, study=study, by=None, readers=ids, site_url=url, days=DAYS, automatic=True)


def retry_failed_emails() -> None:
    """Send again what the mail server did not take, if its reader still has cases waiting."""
    if not settings.MAIL_ENABLED:
        return
    now = timezone.now()
    for study in _open_studies().filter(readers__email_failure__retry_at__lte=now).distinct():
        failures = (each.email_failure for each in reader_progress(study) if each.can_read)
        _retry(
            study, [each for each in failures if each and each.retry_at and each.retry_at <= now]
        )


@transaction.atomic
def _retry(study: Study, failures: list[EmailFailure]) -> None:
    alike = defaultdict(list)
    for failure in failures:
        # The worker whose update lands sends it. Should its job be lost, this comes due again.
        unclaimed = EmailFailure.objects.filter(pk=failure.pk, retry_at=failure.retry_at)
        if unclaimed.update(retry_at=timezone.now() + RETRY_AFTER[-1]):
            alike[failure.sender, failure.site_url, failure.days].append(failure.reader_id)
    for (sender, url, days), ids in alike.items():
        enqueue(JOB, study=study, by=sender, readers=ids, site_url=url, days=days, automatic=True)


def _open_studies() -> QuerySet[Study]:
    return Study.objects.filter(state=RUNNING, paused_at=None)
