import re
from datetime import timedelta
from smtplib import SMTPRecipientsRefused

import pytest
from django.core import serializers
from django.core.mail import EmailMessage
from django.test import Client
from django.utils import timezone

from studyapp.errors import Conflict, Refused
from studyapp.jobs.queue import retry
from studyapp.jobs.runner import run_now
from studyapp.models import AuditEvent, Invitation, Job
from studyapp.services.design.readers import NewReader
from studyapp.services.running.invitations import invite, revoke_invitations
from studyapp.services.running.mail import email_readers, remind_after_washouts
from studyapp.services.running.withdrawals import replace_reader, withdraw_reader
from studyapp.services.studies.members import add_member
from tests import designs as d
from tests.factories import make_member, make_study

pytestmark = pytest.mark.django_db


@pytest.fixture
def link():
    return invite(d.launched(), by=None)[0]


def signed_in(client):
    return client.get("/").status_code == 200


def opens(path):
    client = Client()
    client.post(path)
    return signed_in(client)


def test_a_mail_scanner_neither_signs_in_nor_uses_up_the_link(link, client):
    assert client.head(link.path).status_code == client.get(link.path).status_code == 200
    assert not signed_in(client)
    assert client.post(link.path).url == f"/studies/{link.reader.study_id}/read/"
    assert client.session["_auth_user_id"] == str(link.reader.user_id)


def test_a_link_works_again_on_another_computer_and_after_a_newer_one(link, client):
    client.post(link.path)
    invite(link.reader.study, by=None)
    assert opens(link.path) and signed_in(client)


def test_another_site_cannot_press_the_button(link):
    assert Client(enforce_csrf_checks=True).post(link.path).status_code == 403


def test_an_expired_or_cut_link_says_so(link, client):
    assert client.post(link.path[:-2] + "/").status_code == 404
    link.reader.invitations.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert b"has expired" in client.post(link.path).content
    assert not signed_in(client)


@pytest.mark.parametrize("end", [revoke_invitations, withdraw_reader])
def test_revoking_ends_that_readers_links_and_sessions(link, client, end):
    other, colleague = invite(link.reader.study, by=None)[1], Client()
    client.post(link.path)
    colleague.post(other.path)
    end(link.reader, by=None)
    assert not signed_in(client) and not opens(link.path)
    assert signed_in(colleague)


def test_a_new_link_works_after_a_revocation(link):
    revoke_invitations(link.reader, by=None)
    assert opens(invite(link.reader.study, [link.reader], by=None)[0].path)


@pytest.mark.parametrize(
    "promote",
    [
        lambda user: user.set_password("a password of their own"),
        lambda user: setattr(user, "is_staff", True),
        lambda user: setattr(user, "can_create_studies", True),
        lambda user: make_member(user.readers.get().study, "analyst", user),
        lambda user: make_member(make_study(), "reader", user),
    ],
)
def test_a_link_never_opens_an_account_that_has_become_more_than_a_reader(link, promote):
    promote(link.reader.user)
    link.reader.user.save()
    assert not opens(link.path)


def test_a_links_account_cannot_be_made_a_member(link):
    with pytest.raises(Refused, match="no account"):
        add_member(link.reader.study, link.reader.user.username, "analyst", by=None)


def test_a_member_who_reads_gets_no_secret_and_keeps_their_password(link):
    study, member = link.reader.study, d.coordinator(link.reader.study)
    reader = replace_reader(link.reader, NewReader("Member", account=member.username), by=None)
    assert invite(study, [reader], by=None)[0].path == f"/studies/{study.pk}/read/"
    withdraw_reader(reader, by=None)
    member.refresh_from_db()
    assert member.has_usable_password()


def test_nobody_is_invited_before_launch():
    with pytest.raises(Conflict, match="not been launched"):
        invite(d.designed(), by=None)


def send(study):
    return run_now(email_readers(study, by=d.coordinator(study), site_url="https://site.example"))


def test_mail_invites_then_reminds_only_those_who_can_read_now(settings, mailoutbox):
    study = d.launched(repeat_count=1)
    with pytest.raises(Refused, match="no mail server"):
        send(study)
    settings.MAIL_ENABLED = True
    send(study)
    assert [mail.subject for mail in mailoutbox] == ["Invitation: Study"] * 4
    path = re.search(r"https://site\.example(\S+)", mailoutbox[0].body)[1]
    assert opens(path)
    stored = [*Invitation.objects.all(), *AuditEvent.objects.all(), *Job.objects.all()]
    assert path.split("/")[2] not in serializers.serialize("json", stored)

    finished, in_washout, *_ = study.readers.all()
    d.rate_all(finished)
    d.rate_all(in_washout, sitting=1)
    send(study)
    assert [(mail.subject, mail.to) for mail in mailoutbox[4:]] == [
        ("Reminder: Study", [f"reader{n}@example.org"]) for n in (3, 4)
    ]


def test_a_refused_address_is_named_and_a_retry_writes_to_nobody_twice(settings, mailoutbox):
    settings.MAIL_ENABLED, deliver = True, EmailMessage.send

    def refuse_one(message):
        if message.to == ["reader2@example.org"]:
            raise SMTPRecipientsRefused({})
        deliver(message)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(EmailMessage, "send", refuse_one)
        job = send(d.launched())
    assert "email to Reader 2 was not sent" in job.error
    assert not Invitation.objects.filter(reader__name="Reader 2").exists()
    retry(job, by=None)
    assert run_now(job).state == "done"
    assert [mail.to[0][6] for mail in mailoutbox] == ["1", "3", "4", "2"]


def test_the_end_of_a_washout_brings_one_reminder(settings, mailoutbox):
    settings.MAIL_ENABLED, settings.PUBLIC_URL = True, "https://site.example"
    study = d.launched(repeat_count=1, washout_hours=24)
    send(study)
    due, revoked, back_already, still_waiting = study.readers.all()
    for reader in study.readers.all():
        d.rate_all(reader, sitting=1)
    two_days_ago = timezone.now() - timedelta(days=2)
    study.readers.update(emailed_at=two_days_ago)
    d.readings(study).filter(sitting=1).exclude(reader=still_waiting).update(
        answered_at=two_days_ago
    )
    revoke_invitations(revoked, by=None)
    d.rate_all(back_already, repeat=False)

    remind_after_washouts()
    remind_after_washouts()
    run_now(Job.objects.get(state="queued"))
    assert [(mail.subject, mail.to) for mail in mailoutbox[4:]] == [
        ("Reminder: Study", [due.email])
    ]
