"""Sending one invitation or reminder, and keeping the record of how it went."""

from dataclasses import dataclass
from datetime import timedelta

from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from studyapp import audit
from studyapp.models import EmailFailure, Reader, User
from studyapp.models.audit import Action
from studyapp.queries.design.readers import active_readers
from studyapp.services.changes import RUNNING, lock
from studyapp.services.running.invitations import Link, make_link
from studyapp.services.running.mail_errors import EmailNotSent, explain

# The wait after the first failure, the second, and so on. Then it is left to the coordinator.
RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (5, 30, 120, 480, 1440)]


@dataclass(frozen=True)
class Mailing:
    """What the emails of one job share."""

    by: User | None
    site_url: str
    days: int
    # Sent by the site, after a washout or a failure, and not because someone pressed Send.
    automatic: bool = False


def send_invitation(reader: Reader, mailing: Mailing) -> None:
    """Unless it is no longer wanted. The link is made here, so that no job's record holds one."""
    link = _new_link(reader, mailing)
    if link is None:
        return
    reminder = reader.emailed_at is not None or reader.readings.filter(revision__gt=0).exists()
    try:
        _message(link, mailing, reminder).send()
    except (OSError, ValueError) as error:
        if link.invitation:
            link.invitation.delete()
        raise explain(error) from error
    with transaction.atomic():
        lock(reader.study)
        EmailFailure.objects.filter(reader=reader).delete()
        # A link that was revoked meanwhile must not be followed by reminders.
        if not (link.invitation and reader.invitations.get(pk=link.invitation.pk).revoked_at):
            _as_addressed(reader).update(emailed_at=timezone.now())
        details = {"reader": reader.pseudonym, "reminder": reminder, "days": mailing.days}
        audit.record(reader.study, mailing.by, Action.INVITATION_EMAILED, **details)


@transaction.atomic
def _new_link(reader: Reader, mailing: Mailing) -> Link | None:
    """Brings `reader` up to date: much may have changed since the email was asked for."""
    study = reader.study
    lock(study, RUNNING)
    reader.refresh_from_db(fields=["name", "email", "emailed_at", "withdrawn_at"])
    # Revoking a reader's links, or correcting their address, clears both.
    expected = reader.emailed_at or EmailFailure.objects.filter(reader=reader).exists()
    if reader.withdrawn_at or not reader.email or (mailing.automatic and not expected):
        return None
    if study.paused_at:
        raise EmailNotSent("The study had been paused.")
    return make_link(reader, mailing.days, mailed=True)


def _message(link: Link, mailing: Mailing, reminder: bool) -> EmailMessage:
    reader, sender = link.reader, mailing.by
    url = mailing.site_url + link.path
    context = {"link": link, "url": url, "reminder": reminder, "sender": sender}
    return EmailMessage(
        f"{'Reminder' if reminder else 'Invitation'}: {reader.study.name}",
        render_to_string("running/invitation.txt", context),
        to=[reader.email],
        reply_to=[sender.email] if sender and sender.email else None,
    )


@transaction.atomic
def record_failure(reader: Reader, mailing: Mailing, error: EmailNotSent) -> None:
    lock(reader.study)
    reason, now = str(error), timezone.now()
    audit.record(
        reader.study,
        mailing.by,
        Action.INVITATION_EMAIL_FAILED,
        reader=reader.pseudonym,
        reason=reason,
    )
    earlier = EmailFailure.objects.filter(reader=reader).first()
    current = _as_addressed(reader).first()
    if current is None or (mailing.automatic and not (earlier or current.emailed_at)):
        return
    attempts = earlier.attempts + 1 if earlier and mailing.automatic else 1
    again = error.temporary and attempts <= len(RETRY_AFTER)
    EmailFailure.objects.update_or_create(
        reader=reader,
        defaults={
            "sender": mailing.by,
            "site_url": mailing.site_url,
            "days": mailing.days,
            "reason": reason,
            "attempts": attempts,
            "failed_at": now,
            "retry_at": now + RETRY_AFTER[attempts - 1] if again else None,
        },
    )


def _as_addressed(reader: Reader) -> QuerySet[Reader]:
    """Empty if the reader has been withdrawn, or their address corrected, in the meantime."""
    return active_readers(reader.study).filter(pk=reader.pk, email=reader.email)
