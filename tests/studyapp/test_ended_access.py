"""Access that has ended stays ended. Each is ended and tried through the pages."""

import html
import re
from datetime import timedelta
from importlib import import_module

import pytest
from allauth.socialaccount.models import SocialAccount
from click.testing import CliRunner
from django.apps import apps
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from studyapp.cli.main import main
from studyapp.models import Submission, User
from studyapp.queries.accounts.accounts import people
from studyapp.services.accounts import accounts
from studyapp.services.design.readers import NewReader, add_readers, remove_reader
from studyapp.services.running.invitations import invite, revoke_invitations
from studyapp.services.running.withdrawals import withdraw_reader
from studyapp.services.studies.deletion import delete_study
from tests import designs as d
from tests import factories as make
from tests.factories import PASSWORD
from tests.imports import run_jobs
from tests.studyapp.test_accounts import NEW, choose_password, sign_in, signed_in, totp

pytestmark = pytest.mark.django_db
FORM = {"name": "Ada Byron", "email": "ada@example.org", "can_create_studies": "on", "active": "on"}


def account(username, **details):
    user = accounts.add_account(username, email=f"{username}@example.org", by=None, **details)
    accounts.set_password(user, PASSWORD, by=None)
    return user


@pytest.fixture
def operator():
    account("otto", operator=True)
    return sign_in("otto@example.org")[0]


@pytest.fixture
def ada():
    return account("ada", name="Ada Byron")


def token_of(client):
    secret = client.post("/tokens/", {"name": "script"}).context["secret"]
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert signed_in(script)
    return script


def password_link(operator, user):
    return operator.post(f"/accounts/{user.pk}/", {"link": ""}).context["password_link"]


def opens(link):
    return Client().get(link, follow=True).status_code == 200


def crawl(client, *paths):
    """Every account page that these lead to by links and forms. Each must open."""
    seen, waiting = set(), list(paths)
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            page = client.get(path, follow=True)
            assert page.status_code == 200, path
            seen.add(page.request["PATH_INFO"])
            waiting += map(
                html.unescape, re.findall(r'(?:href|action)="(/accounts/[^"]*)', page.text)
            )
    return {path.partition("?")[0].removeprefix("/accounts/") for path in seen}


@pytest.mark.parametrize("verified", [True, False])
def test_every_page_of_two_factor_sign_in_opens_for_an_account_with_an_address(ada, verified):
    ada.emailaddress_set.update(verified=verified)
    client, _ = sign_in(ada.email)
    assert {"2fa/on/", "confirm/", "password/", "logout/"} <= crawl(client, "/accounts/2fa/")
    client.post("/accounts/confirm/", {"password": PASSWORD})
    secret = client.get("/accounts/2fa/on/").context["form"].secret
    page = client.post("/accounts/2fa/on/", {"code": totp(secret)}, follow=True)
    recovery_code = page.context["unused_codes"][0]
    pages = {"2fa/off/", "2fa/codes/", "2fa/codes/new/", "2fa/codes/download/"}
    assert pages <= crawl(client, "/accounts/2fa/")

    client, asked = sign_in(ada.email)
    assert "login/code/" in crawl(client, asked.url)
    client, asked = sign_in(ada.email)
    client.post(asked.url, {"code": recovery_code})
    assert {"confirm/", "2fa/confirm/"} <= crawl(client, "/accounts/2fa/")
    client.post("/accounts/2fa/confirm/", {"code": totp(secret, steps=1)})
    assert client.post("/accounts/2fa/codes/new/", follow=True).status_code == 200
    assert client.post("/accounts/2fa/off/", follow=True).status_code == 200
    assert signed_in(sign_in(ada.email)[0])


def test_enabling_an_account_gives_back_no_session_or_token(operator, ada):
    client = sign_in("ada")[0]
    script = token_of(client)
    operator.post(f"/accounts/{ada.pk}/", {**FORM, "active": ""})
    assert "Account Inactive" in Client().get(sign_in("ada")[1].url).text
    operator.post(f"/accounts/{ada.pk}/", FORM)
    assert not (signed_in(client) or signed_in(script))
    assert signed_in(sign_in("ada")[0])


def test_enabling_an_account_gives_back_no_password_link(operator, ada):
    link = password_link(operator, ada)
    assert opens(link)
    for command in ("disable", "enable"):
        CliRunner().invoke(main, ["user", command, "ada"])
    assert not opens(link)


def test_a_sign_in_that_waits_for_its_code_ends_too(operator, ada):
    client, _ = sign_in("ada")
    client.post("/accounts/confirm/", {"password": PASSWORD})
    secret = client.get("/accounts/2fa/on/").context["form"].secret
    client.post("/accounts/2fa/on/", {"code": totp(secret)})
    client, asked = sign_in("ada")
    operator.post(f"/accounts/{ada.pk}/", {**FORM, "active": ""})
    operator.post(f"/accounts/{ada.pk}/", FORM)
    client.post(asked.url, {"code": totp(secret, steps=1)})
    assert not signed_in(client)


def test_a_change_of_name_or_rights_signs_nobody_out(operator, ada):
    client, _ = sign_in("ada")
    script = token_of(client)
    operator.post(f"/accounts/{ada.pk}/", {**FORM, "name": "Ada King", "operator": "on"})
    assert signed_in(client) and signed_in(script)


def test_a_reset_ends_sessions_tokens_and_earlier_links(operator, ada):
    client, _ = sign_in("ada")
    script = token_of(client)
    first, second = password_link(operator, ada), password_link(operator, ada)
    assert not (signed_in(client) or signed_in(script) or opens(first))
    assert choose_password(second)[1].url == "/accounts/login/"
    assert signed_in(sign_in("ada", NEW)[0])


@pytest.mark.parametrize("way", ["link", "command", "page"])
def test_a_new_password_ends_tokens_and_other_sessions(operator, ada, way):
    client, other = sign_in("ada")[0], sign_in("ada")[0]
    script = token_of(client)
    if way == "link":
        choose_password(password_link(operator, ada))
    elif way == "command":
        CliRunner().invoke(main, ["user", "password", "ada", "--password-stdin"], input=NEW)
    else:
        fields = {"oldpassword": PASSWORD, "password1": NEW, "password2": NEW}
        client.post("/accounts/password/", fields)
    assert not (signed_in(script) or signed_in(other))
    assert signed_in(client) is (way == "page")
    assert signed_in(sign_in("ada", NEW)[0])


def test_an_operator_who_makes_their_own_link_stays_signed_in(operator):
    link = password_link(operator, User.objects.get(username="otto"))
    assert signed_in(operator) and opens(link)


def test_a_corrected_address_replaces_the_old_one_everywhere(operator, ada):
    link = password_link(operator, ada)
    assert 'value="ada@example.org"' in operator.get(f"/accounts/{ada.pk}/").text
    operator.post(f"/accounts/{ada.pk}/", {**FORM, "name": "Ada King", "email": "King@Example.org"})
    listing = operator.get("/accounts/").text
    assert "Ada King" in listing and "king@example.org" in listing
    assert not (opens(link) or signed_in(sign_in("ada@example.org")[0]))
    assert signed_in(sign_in("king@example.org")[0])


def test_whoever_came_in_by_single_sign_on_under_the_old_address_is_out(operator, ada):
    SocialAccount.objects.create(user=ada, provider="sso", uid="a stranger")
    client = Client()
    client.force_login(ada)
    operator.post(f"/accounts/{ada.pk}/", {**FORM, "email": "king@example.org"})
    assert not (signed_in(client) or SocialAccount.objects.exists())


def test_a_refused_correction_changes_nothing(operator, ada):
    page = operator.post(f"/accounts/{ada.pk}/", {**FORM, "email": "OTTO@example.org"})
    assert "already an account otto@example.org" in page.text
    otto = User.objects.get(username="otto")
    assert "lock yourself out" in operator.post(f"/accounts/{otto.pk}/", {"name": "Other"}).text
    assert sorted(User.objects.values_list("first_name", "email")) == [
        ("", "otto@example.org"),
        ("Ada Byron", "ada@example.org"),
    ]


def test_the_command_corrects_only_what_it_is_given(ada):
    def edit(*options):
        result = CliRunner().invoke(main, ["user", "edit", "ada", *options])
        return result.exit_code, *User.objects.values_list("first_name", "email").get()

    assert edit("--name", "Ada King") == (0, "Ada King", "ada@example.org")
    assert edit("--email", "no address") == (1, "Ada King", "ada@example.org")
    assert edit("--email", "") == (0, "Ada King", "")


@pytest.fixture
def reader():
    study = make.make_study()
    [reader] = add_readers(study, [NewReader("Rita", email="rita@example.org")], by=None)
    for _ in range(2):
        make.make_reading(reader, make.make_stimulus(make.make_segmentation(make.make_case(study))))
    return reader


def enter(reader, client=None, **options):
    client, link = client or Client(), invite(reader.study, [reader], by=None, **options)[0]
    client.post(link.path)
    return client, link


def rate(client, token):
    answer = {"key": token, "revision": 0, "rating": 3}
    return client.post(f"/api/readings/{token}/submissions/", answer, "application/json")


def expire(reader):
    reader.invitations.update(expires_at=timezone.now())


@pytest.mark.parametrize(
    ("end", "reason", "words"),
    [
        (expire, "expired", "has expired"),
        (lambda reader: revoke_invitations(reader, by=None), "revoked", "has been revoked"),
        (lambda reader: withdraw_reader(reader, by=None), "withdrawn", "have been withdrawn"),
        (lambda r: delete_study(r.study, by=None, confirmation="Study"), "deleted", "been deleted"),
    ],
)
def test_a_session_ends_with_its_link_and_every_reply_says_why(reader, end, reason, words):
    (client, link), study_id = enter(reader), reader.study_id
    first, second = reader.readings.order_by("position").values_list("token", flat=True)
    assert rate(client, first).status_code == 201
    end(reader)
    for reply in (
        rate(client, second),
        client.get(f"/api/readings/{second}/opening/"),
        client.get(f"/api/studies/{study_id}/sitting/"),
    ):
        assert (reply.status_code, reply.json()["ended"]) == (401, reason)
        assert words in reply.json()["detail"]
    assert not Submission.objects.filter(key=second).exists()
    for page in (client.get(f"/studies/{study_id}/read/", follow=True), Client().post(link.path)):
        assert words in page.text
        assert ("are kept" in page.text) is (reason in ("expired", "revoked"))


def test_a_newer_link_prolongs_only_the_sessions_that_it_opens(reader):
    (client, _), token = enter(reader, days=1), reader.readings.first().token
    invite(reader.study, by=None)
    reader.invitations.filter(expires_at__lt=timezone.now() + timedelta(days=2)).update(
        expires_at=timezone.now()
    )
    assert rate(client, token).status_code == 401
    enter(reader, client)
    assert rate(client, token).status_code == 201


def test_a_browser_whose_link_has_ended_can_sign_in_to_an_account(reader, ada):
    client, _ = enter(reader)
    expire(reader)
    client.post("/accounts/login/", {"login": "ada", "password": PASSWORD})
    assert signed_in(client)


def test_a_corrected_address_ends_the_mailed_link_and_no_other(reader, settings, mailoutbox):
    settings.MAIL_ENABLED = True
    make.make_member(reader.study, "coordinator", account("cora"))
    coordinator, stranger = sign_in("cora")[0], Client()
    copied, _ = enter(reader)
    coordinator.post(
        reverse("invitations", args=[reader.study_id]),
        {"readers": reader.pk, "days": 30, "email": ""},
    )
    run_jobs(reader.study)
    mailed = re.search(r"/invitation/\S+", mailoutbox[0].body)[0]
    stranger.post(mailed)

    def correct(email):
        page = reverse("reader", args=[reader.study_id, reader.pk])
        assert coordinator.post(page, {"name": "Rita Ray", "email": email}).status_code == 302

    correct("Rita@example.org")
    assert signed_in(stranger)
    correct("rita.ray@example.org")
    assert not (signed_in(stranger) or opens(mailed))
    assert signed_in(copied)


def test_the_upgrade_finds_the_accounts_and_links_of_the_first_release(reader):
    enter(reader)
    reader.study.readers.update(emailed_at=timezone.now())
    User.objects.create_user("reader-0123456789abcdef", is_active=False)
    User.objects.create_user("reader-of-the-board", is_active=False)
    import_module("studyapp.migrations.0006_earlier_links").mark_earlier_rows(apps, None)
    assert [user.username for user in people()] == ["reader-of-the-board"]
    assert reader.invitations.get().mailed


def test_readers_who_are_gone_never_show_among_the_accounts(operator, reader):
    remove_reader(d.designed().readers.first(), by=None)
    enter(reader)
    delete_study(reader.study, by=None, confirmation="Study")
    assert "reader-" not in operator.get("/accounts/").text
    assert "reader-" not in CliRunner().invoke(main, ["user", "list"]).stdout
    assert operator.post(f"/accounts/{reader.user_id}/", {"link": ""}).status_code == 404
