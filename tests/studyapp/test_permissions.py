"""Every URL, by every method, as every role. A new URL counts as a coordinator's unless listed."""

import logging
import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import get_resolver

from tests import factories as f
from tests.full_study import full_study

pytestmark = pytest.mark.django_db

# Where a body is checked before its URL, a sound one shows what the role check does.
RATING = '{"key": "k", "revision": 0, "rating": 3}'
ROLES = {
    "anonymous",
    "operator",
    "stranger",
    "reader",
    "other reader",
    "analyst",
    "coordinator",
    "reading analyst",
    "reading coordinator",
}
SIGNED_IN = ROLES - {"anonymous"}
CURATE = {"coordinator"}
MANAGE = CURATE | {"reading coordinator"}
RESULTS = CURATE | {"analyst"}
OVERVIEW = MANAGE | RESULTS | {"reading analyst"}
READERS = {"reader", "other reader", "reading analyst", "reading coordinator"}

# Who gets past the check, by "METHOD route". S/ is a study's prefix; the first match counts.
POLICY = [
    (
        r"\w+ (accounts/(login|logout|inactive|setup|link)|invitation|demo|api/(schema|docs))/.*",
        ROLES,
    ),
    (r"\w+ accounts/(<user_id>/)?", {"operator"}),
    (r"\w+ studies/(new|compare)/", SIGNED_IN - READERS),
    (r"\w+ (accounts/.*|api/studies/|(api/)?analyses/|tokens/|)", SIGNED_IN),
    (r"\w+ api/readings/.*", {"reader"}),
    (r"\w+ (S/read/|api/S/sitting/)", READERS),
    (r"\w+ (S/(protocol/(planner/)?)?|api/S/(plan|progress)/)", OVERVIEW),
    (r"GET api/S/(protocol/|questions/)?", OVERVIEW),
    (r"\w+ (api/)?S/(readers/.*|balance/|invitations/.*|(pause|resume|close|reopen)/)", MANAGE),
    (r"\w+ S/settings/|GET api/S/members/", MANAGE),
    (r"\w+ (api/)?S/(report/.*|review/.*|files/.*|jobs/)", RESULTS),
    (r".*", CURATE),
]


def routes(patterns=None, prefix=""):
    for pattern in patterns or get_resolver().url_patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route


def methods(route):
    return ["GET", "POST", *(["PUT", "PATCH", "DELETE"] if route.startswith("api/") else [])]


def allowed(method, route):
    line = f"{method} {route.replace('studies/<study_id>/', 'S/')}"
    return next(roles for rule, roles in POLICY if re.fullmatch(rule, line))


def outcome(client, method, route, values):
    url = "/" + re.sub(r"<(\w+)>", lambda name: str(values[name[1]]), route)
    with transaction.atomic():
        response = client.generic(method, url, RATING, "application/json")
        transaction.set_rollback(True)
    if response.get("Location", "").startswith("/accounts/login/"):
        return 401
    return response.status_code


def client_of(user):
    client = Client()
    if user is not None:
        client.force_login(user)
    return client


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level(logging.ERROR, "django.request")


def user_in(role, study, coordinator):
    first = study.readers.first()
    if role.startswith("reading ") or role == "other reader":
        reader = f.make_reader(study)
        f.make_reading(reader, study.stimuli.get())
        return f.make_member(study, role.split()[1], reader.user)
    return {
        "anonymous": None,
        "operator": f.make_user(is_staff=True),
        "stranger": full_study()[1],
        "reader": first.user,
        "analyst": study.memberships.get(role="analyst").user,
        "coordinator": coordinator,
    }[role]


@pytest.mark.parametrize("role", sorted(ROLES))
def test_each_role_reaches_what_it_should_and_nothing_else(role):
    study, coordinator, values = full_study()
    user = user_in(role, study, coordinator)
    client = client_of(user)
    wrong = []
    for route in routes():
        # These end the session, or ask for the password again; the accounts' tests cover them.
        if re.match(r"accounts/(logout|2fa/(on|codes/new))/", route):
            continue
        for method in methods(route):
            status = outcome(client, method, route, values)
            permitted = allowed(method, route)
            if role not in permitted and status not in (401, 403, 404, 405):
                wrong.append(f"{method} {route} let {role} in: {status}")
            # Pages for all check a secret of their own, and some routes have no such method.
            elif (
                role in permitted
                and permitted != ROLES
                and method == "GET"
                and status in (401, 403)
            ):
                wrong.append(f"{method} {route} kept {role} out: {status}")
    assert not wrong, "\n".join(wrong)


def test_a_row_of_another_study_is_not_found_under_ones_own():
    _, _, theirs = full_study()
    study, coordinator, _ = full_study()
    client, values = client_of(coordinator), theirs | {"study_id": study.pk}
    nested = [route for route in routes() if re.search(r"<study_id>.*_id>", route)]
    assert len(nested) > 40
    statuses = {
        (m, route): outcome(client, m, route, values) for route in nested for m in methods(route)
    }
    # 400: the empty body was refused before the row was looked for.
    assert {key: status for key, status in statuses.items() if status not in (400, 404, 405)} == {}


def test_a_member_who_reads_sees_results_only_when_done():
    study, coordinator, _ = full_study()
    reading = f.make_reading(f.make_reader(study, coordinator), study.stimuli.get())
    client, url = client_of(coordinator), f"/studies/{study.pk}/report/"
    assert client.get(url).status_code == 403
    f.make_rating(reading, 3)
    assert client.get(url).status_code == 200
