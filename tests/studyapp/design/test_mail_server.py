"""Mail through a real SMTP server on loopback, which insists on TLS and a password."""

import email
import email.policy
import re
import socket
import ssl
from datetime import timedelta
from urllib.parse import quote

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.test import Client
from django.utils import timezone

from studyapp.config import environment
from studyapp.jobs.runner import run_now
from studyapp.models import EmailFailure, Invitation, Job
from studyapp.services.design.readers import update_reader
from studyapp.services.running.mail import remind_after_washouts, retry_failed_emails
from tests import designs as d
from tests.factories import make_member
from tests.pages import Visitor, words

pytestmark = [
    pytest.mark.django_db,
    # aiosmtpd cannot tell that a connection which began with TLS is encrypted.
    pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS"),
    pytest.mark.filterwarnings("ignore:Session.login_data is deprecated"),
]

HOST, USER, PASSWORD = "127.0.0.1", "panel@example.org", "p@ss/w:rd#1%"


class Mailbox:
    """The server's side: what it received, and the replies with which it refuses addresses."""

    def __init__(self):
        self.messages, self.refusals, self.sign_ins = [], {}, 0
        self.accepting = True

    def authenticate(self, server, session, envelope, mechanism, given):
        self.sign_ins += mechanism == "PLAIN"
        right = (given.login.decode(), given.password.decode()) == (USER, PASSWORD)
        return AuthResult(success=right and self.accepting, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        assert session.authenticated and server.transport.get_extra_info("ssl_object")
        content = envelope.content.replace(b"\r\n", b"\n")
        self.messages.append(email.message_from_bytes(content, policy=email.policy.default))
        return "250 OK"

    def recipients(self):
        return [message["To"] for message in self.messages]


@pytest.fixture
def start_server(settings, monkeypatch, tmp_path):
    authority, running = trustme.CA(), []
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def start(scheme="smtp+tls", *, signer=authority, name=HOST, tls=True):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        signer.issue_cert(name).configure_cert(context)
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        if scheme == "smtp+ssl":
            options = {"ssl_context": context, "auth_require_tls": False}
        else:
            options = {"tls_context": context, "require_starttls": True} if tls else {}
        box = Mailbox()
        server = Controller(
            box, HOST, port, authenticator=box.authenticate, auth_required=True, **options
        )
        server.ready_timeout = 60
        server.start()
        running.append(server)
        url = f"{scheme}://{quote(USER, safe='')}:{quote(PASSWORD, safe='')}@{HOST}:{port}"
        for setting, value in environment.mail(url).items():
            setattr(settings, setting, value)
        settings.PUBLIC_URL = "https://site.example"
        return box

    yield start
    for server in running:
        server.stop()


def work():
    for job in Job.objects.filter(state="queued").order_by("id"):
        run_now(job)


def send(user):
    """Press Send by email with the readers whom the page proposes."""
    ticked = sorted(user.get("invitations").context["ticked"])
    reply = user.send("invitations", readers=ticked, days=30, email="")
    work()
    return reply


def later(monkeypatch, **wait):
    """Let time pass, and the site do what it does by itself."""
    moment = timezone.now() + timedelta(**wait)
    monkeypatch.setattr(timezone, "now", lambda: moment)
    remind_after_washouts()
    retry_failed_emails()
    retry_failed_emails()
    work()


def link_in(message):
    return re.search(r"https://site\.example(\S+)", message.get_content())[1]


def opens(path):
    return Client().post(path).status_code == 302


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_an_invitation_arrives_and_its_link_signs_in(start_server, scheme):
    box, study = start_server(scheme), d.launched()
    study.name = "Glioblastome précoce"
    study.save()
    update_reader(study.readers.first(), name="Zoë Müller", by=None)
    user = Visitor(study)
    send(user)
    assert box.recipients() == [f"reader{n}@example.org" for n in (1, 2, 3, 4)]
    assert box.messages[0]["Subject"] == "Invitation: Glioblastome précoce"
    assert box.messages[0].get_content().startswith("Dear Zoë Müller,")
    assert opens(link_in(box.messages[0]))
    assert user.read("audit").count("Invitation emailed") == 4


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"signer": trustme.CA()}, "does not trust the mail server's certificate"),
        ({"name": "other.example"}, "does not trust the mail server's certificate"),
        ({"tls": False}, "does not offer the encryption"),
    ],
)
def test_no_password_or_link_goes_to_a_server_that_cannot_prove_itself(start_server, options, told):
    box, user = start_server(**options), Visitor(d.launched())
    send(user)
    assert told in user.read("invitations")
    assert (box.sign_ins, box.messages, Invitation.objects.count()) == (0, [], 0)


def test_a_refused_password_is_tried_once_explained_and_tried_again_later(
    start_server, monkeypatch
):
    box, user = start_server(), Visitor(d.launched())
    box.accepting = False
    send(user)
    assert box.sign_ins == 1
    told = "Reader 3 and Reader 4 was not sent. The mail server did not accept the site's name"
    assert told in user.read("invitations") and told in user.read(f"/jobs/{Job.objects.get().pk}/")
    assert "Invitation email failed" in user.read("audit")
    assert "Invitation made" not in user.read("audit")

    box.accepting = True
    later(monkeypatch, minutes=1)
    assert box.messages == []
    later(monkeypatch, minutes=5)
    assert len(box.messages) == 4 and "was not sent" not in user.read("study")


def test_a_coordinator_who_still_reads_sees_a_refused_address_and_mends_it(start_server):
    box, study = start_server(), d.launched()
    box.refusals["reader2@example.org"] = "550 5.1.1 No such user"
    user = Visitor(study, make_member(study, "coordinator", study.readers.first().user))
    assert "The emails are being sent" in words(send(user))
    assert user.get("invitations-sending")["HX-Refresh"]
    assert "The last email to Reader 2 was not sent" in user.read("study")
    page = user.read("invitations")
    assert "refused this address (code 550)" in page and "will not try again" in page
    failures = [row["email_failure"] for row in user.api("get", "readers/").json()["results"]]
    assert [bool(failure) for failure in failures] == [False, True, False, False]

    reader = study.readers.get(name="Reader 2")
    user.send("reader", reader.pk, name=reader.name, email="two@example.org")
    user.send("invitations", readers=reader.pk, days=30, email="")
    work()
    assert box.recipients()[-1] == "two@example.org" and "not sent" not in user.read("study")


def test_a_corrected_address_ends_the_link_that_went_to_the_old_one(start_server):
    box, user = start_server(), Visitor(d.launched())
    send(user)
    reader = user.study.readers.first()
    page = words(user.send("reader", reader.pk, name=reader.name, email="right@example.org"))
    assert "Invite Reader 1 again" in page
    assert [opens(link_in(message)) for message in box.messages] == [False, True, True, True]


def test_a_failed_reminder_is_shown_and_sent_again_but_not_during_a_pause(
    start_server, monkeypatch
):
    box, study = start_server(), d.launched(repeat_count=1, washout_hours=24)
    send(Visitor(study))
    d.rate_all(study.readers.first(), sitting=1)
    box.refusals["reader1@example.org"] = "451 Try again later"
    later(monkeypatch, hours=25)
    user = Visitor(study)
    assert "Reader 1 was not sent. The mail server cannot take" in user.read("invitations")

    box.refusals.clear()
    user.send("pause")
    later(monkeypatch, minutes=6)
    assert len(box.messages) == 4
    user.send("resume")
    later(monkeypatch, minutes=1)
    later(monkeypatch, days=2)
    assert [(m["To"], m["Subject"]) for m in box.messages[4:]] == [
        ("reader1@example.org", "Reminder: Study")
    ]


def test_the_site_gives_up_after_six_attempts(start_server, monkeypatch):
    box = start_server()
    box.accepting = False
    send(Visitor(d.launched()))
    for _ in range(8):
        later(monkeypatch, days=1)
    assert box.sign_ins == 6
    assert set(EmailFailure.objects.values_list("retry_at", flat=True)) == {None}


def test_a_retry_that_is_queued_when_links_are_revoked_sends_none(start_server):
    box, user = start_server(), Visitor(d.launched())
    box.accepting = False
    send(user)
    box.accepting = True
    EmailFailure.objects.update(retry_at=timezone.now())
    retry_failed_emails()
    user.send("revoke", user.study.readers.first().pk)
    work()
    assert box.recipients() == [f"reader{n}@example.org" for n in (2, 3, 4)]


def test_a_server_that_is_down_is_reported_in_plain_words(start_server, settings):
    start_server()
    user = Visitor(d.launched())
    # Bound and not listening, so that connections are refused.
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        settings.EMAIL_PORT = closed.getsockname()[1]
        send(user)
    page = user.read("invitations")
    assert "The mail server cannot be reached" in page and "Errno" not in page
