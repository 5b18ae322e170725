import base64
import hmac
import re
import time
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.utils import timezone

from studyapp.cli.main import main
from studyapp.maintenance.periodic_tasks import forget_sign_in_attempts
from studyapp.models import User
from studyapp.services.accounts import accounts
from tests.factories import PASSWORD, make_reader, make_study, make_user

pytestmark = pytest.mark.django_db
NEW = "purple staple horizon"


def sign_in(login, password=PASSWORD, **options):
    client = Client(**options)
    response = client.post("/accounts/login/", {"login": login, "password": password})
    return client, response


def signed_in(client):
    return client.get("/api/jobs/0/").status_code == 404


def choose_password(link, password=NEW):
    client = Client()
    page = client.get(link, follow=True)
    fields = {"new_password1": password, "new_password2": password}
    return client, client.post(page.request["PATH_INFO"], fields)


def totp(secret, steps=0):
    """RFC 6238."""
    counter = (int(time.time()) // 30 + steps).to_bytes(8)
    digest = hmac.digest(base64.b32decode(secret), counter, "sha1")
    return f"{(int.from_bytes(digest[digest[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


def test_the_setup_link_works_once_and_takes_over_imported_studies(client):
    study, link = make_study(), accounts.setup_link()
    assert client.get("/accounts/setup/guess/").status_code == 404
    assert client.get(link).status_code == 200
    weak = client.post(link, {"username": "ada", "password": "short", "again": "short"})
    assert "too short" in weak.text
    assert "differ" in client.post(link, {"username": "ada", "password": NEW, "again": "x"}).text
    assert not User.objects.exists()
    client.post(link, {"username": "ada", "password": NEW, "again": NEW})
    assert signed_in(client)
    assert study.memberships.get().user.is_staff
    assert Client().post(link, {"username": "b", "password": NEW, "again": NEW}).status_code == 404


def test_the_setup_link_expires(client, monkeypatch):
    link, later = accounts.setup_link(), time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.get(link).status_code == 404


@pytest.mark.parametrize("page", ["signup", "password/reset", "password/set", "email", "3rdparty"])
def test_nobody_signs_up_or_changes_their_own_address(client, page):
    assert client.get(f"/accounts/{page}/").status_code == 404


def test_an_operator_adds_an_account_whose_link_works_once(client):
    client.force_login(make_user(is_staff=True))
    page = client.post("/accounts/", {"username": "Ben", "email": "Ben@Example.org"})
    link = re.search(r'http://testserver(/accounts/link/[^"]+)', page.text)[1]
    Client().get(link, follow=True)  # A mail scanner.
    assert "too common" in choose_password(link, "password1234")[1].text
    chooser, _ = choose_password(link)
    assert not signed_in(chooser)
    assert signed_in(sign_in("ben", NEW)[0])
    assert signed_in(sign_in("ben@example.org", NEW)[0])
    assert choose_password(link, "another long password")[1].status_code == 404
    assert "already an account" in client.post("/accounts/", {"username": "BEN"}).text


def test_only_operators_manage_accounts_and_never_a_readers(client):
    user, reader = make_user(), make_reader(make_study(), by_link=True).user
    client.force_login(user)
    assert client.post("/accounts/", {"username": "x"}).status_code == 403
    assert client.post(f"/accounts/{user.pk}/", {"operator": "on"}).status_code == 403
    operator = make_user(is_staff=True)
    client.force_login(operator)
    assert client.post(f"/accounts/{reader.pk}/", {"link": ""}).status_code == 404
    assert "lock yourself out" in client.post(f"/accounts/{operator.pk}/", {"active": "on"}).text


def test_a_readers_link_cannot_be_turned_into_a_password_or_a_second_factor(client):
    client.force_login(make_reader(make_study(), User.objects.create_user("r"), by_link=True).user)
    for page in ["password", "2fa", "2fa/on"]:
        assert client.post(f"/accounts/{page}/").status_code == 403


def test_guessing_is_throttled_by_account_whatever_the_address():
    user, other = make_user(), make_user()
    for number in range(5):
        sign_in(user.username, "wrong", REMOTE_ADDR=f"127.0.0.{number + 2}")
    client, response = sign_in(user.username)
    assert "Too many failed" in response.text
    assert not signed_in(client)
    assert signed_in(sign_in(other.username)[0])


def test_the_address_of_a_sign_in_attempt_is_kept_only_while_it_counts(monkeypatch):
    def kept():
        forget_sign_in_attempts()
        with connection.cursor() as cursor:
            cursor.execute("SELECT cache_key FROM cache")
            return "127.0.0.9" in str(cursor.fetchall())

    sign_in("someone", "wrong", REMOTE_ADDR="127.0.0.9")
    assert kept()
    later = timezone.now() + timedelta(minutes=10)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert not kept()


def test_a_second_factor_is_asked_for_until_an_operator_removes_it():
    user = make_user()
    client, _ = sign_in(user.username)
    confirm = client.get("/accounts/2fa/on/").url
    assert "Confirm Access" in client.get(confirm).text
    client.post(confirm, {"password": PASSWORD})
    secret = client.get("/accounts/2fa/on/").context["form"].secret
    codes = client.post("/accounts/2fa/on/", {"code": totp(secret)}, follow=True)
    assert "Recovery Codes" in codes.text
    assert client.get("/accounts/2fa/").status_code == 200
    client, response = sign_in(user.username)
    client.post(response.url, {"code": totp(secret, steps=9)})
    assert not signed_in(client)
    client.post(response.url, {"code": totp(secret, steps=1)})
    assert signed_in(client)
    CliRunner().invoke(main, ["user", "password", user.username, "--remove-2fa"])
    assert signed_in(sign_in(user.username)[0])


def test_a_user_changes_their_password():
    user = make_user()
    client, _ = sign_in(user.username)
    assert client.get("/accounts/password/").status_code == 200
    fields = {"oldpassword": PASSWORD, "password1": NEW, "password2": NEW}
    assert client.post("/accounts/password/", fields).url == "/"
    assert signed_in(sign_in(user.username, NEW)[0])


def test_activity_keeps_a_session_and_a_refreshing_page_does_not(monkeypatch):
    client, _ = sign_in(make_user().username)
    start, clock = timezone.now(), time.time()

    def after(minutes):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(minutes=minutes))
        monkeypatch.setattr(time, "time", lambda: clock + 60 * minutes)

    for minutes in (50, 100):
        after(minutes)
        assert signed_in(client)
    after(150)
    assert client.get("/jobs/0/progress/", headers={"HX-Request": "true"}).status_code == 404
    after(161)
    assert client.get("/jobs/0/progress/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    assert not signed_in(client)


def test_a_session_is_not_written_on_every_request():
    client, _ = sign_in(make_user().username)
    signed_in(client)
    expiry = Session.objects.get().expire_date
    assert signed_in(client)
    assert Session.objects.get().expire_date == expiry


def test_the_command_adds_resets_grants_and_disables():
    def run(*arguments, input=None):
        return CliRunner().invoke(main, ["user", *arguments], input=input)

    assert "too short" in run("add", "cy", "--password-stdin", input="short\n").stderr
    assert run("add", "cy", "--operator", "--password-stdin", input=f"{NEW}\r\n").exit_code == 0
    client, _ = sign_in("cy", NEW)
    assert signed_in(client)
    choose_password(run("password", "CY").stdout.strip(), PASSWORD)
    assert not signed_in(client)
    study = make_study("Glioma")
    run("grant", "cy", "Glioma")
    assert study.memberships.get().role == "coordinator"
    client, _ = sign_in("cy")
    run("disable", "cy")
    assert not signed_in(client)
    assert run("list").stdout == "cy\t\t\toperator, disabled\n"
    assert "no account nobody" in run("password", "nobody").stderr


def test_health_answers_any_host_and_other_pages_do_not(client):
    assert client.get("/healthz", headers={"Host": "balancer.invalid"}).text == "ok\n"
    assert client.get("/accounts/login/", headers={"Host": "balancer.invalid"}).status_code == 400


def test_the_content_security_policy_allows_nothing_inline_or_from_elsewhere(client):
    policy = client.get("/accounts/login/")["Content-Security-Policy"]
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert sources == {"'self'", "'none'", "data:"}
    assert "default-src 'self'" in policy
