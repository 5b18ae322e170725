"""Emails invitations and reminders."""

from collections import defaultdict

from django.urls import reverse

from studyapp.errors import Refused
from studyapp.jobs.context import JobContext
from studyapp.models import Reader
from studyapp.services.running.mail_delivery import Mailing, record_failure, send_invitation
from studyapp.services.running.mail_errors import EmailNotSent
from studyapp.wording import listed


def run(context: JobContext) -> None:
    job = context.job
    options = dict(job.parameters)
    readers = Reader.objects.filter(pk__in=options.pop("readers"), withdrawn_at=None)
    mailing = Mailing(job.created_by, **options)
    # A second attempt writes to nobody twice.
    waiting = list(readers.exclude(emailed_at__gte=job.created_at))
    failed = defaultdict(list)
    for done, reader in enumerate(waiting):
        context.progress(done, len(waiting), "Sending emails")
        try:
            send_invitation(reader, mailing)
        except EmailNotSent as error:
            # Trying a wrong password for every reader could get the site's mailbox locked.
            for each in waiting[done:] if error.hits_all else [reader]:
                record_failure(each, mailing, error)
                failed[str(error)].append(each.name)
            if error.hits_all:
                break
    if failed:
        lines = (
            f"The email to {listed(names)} was not sent. {why}" for why, names in failed.items()
        )
        raise Refused("\n".join(lines))
    with context.finishing() as result:
        sent = readers.filter(emailed_at__gte=job.created_at).count()
        result.update(sent=sent, url=reverse("invitations", args=[job.study_id]))
