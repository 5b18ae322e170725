import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from studyapp.models import Job, Study
from studyapp.services.design import case_sets
from studyapp.web import form_guard
from tests import designs as d
from tests.pages import Visitor, words

pytestmark = pytest.mark.django_db

SELECTION = {"sources": "model", "structures": "tumour"}
DRAW = {**SELECTION, "sets": 1, "size": 3, "anchors": 0}
REPEATED = "nothing was done a second time"


def twice(user, page, **data):
    token = user.token()
    return [user.send(page, token=token, **data) for _ in range(2)]


@pytest.mark.parametrize(("page", "data"), [("case-sets-draw", DRAW), ("case-set-new", SELECTION)])
def test_a_form_sent_twice_acts_once_and_leads_to_the_same_page(page, data):
    study = d.draft()
    first, second = twice(Visitor(study), page, **data)
    assert study.case_sets.count() == 1
    assert second.redirect_chain == first.redirect_chain
    assert REPEATED in words(second) and REPEATED not in words(first)


def test_copy_and_send_are_not_repeated(settings):
    settings.MAIL_ENABLED = True
    study = d.launched()
    user = Visitor(study)
    twice(user, "study-copy", name="Second")
    twice(user, "invitations", email="", days=30, readers=study.readers.first().pk)
    assert (Study.objects.count(), Job.objects.count()) == (2, 1)


def test_a_reload_makes_no_second_token_or_link():
    study = d.launched()
    user, reader = Visitor(study), study.readers.first()
    first, second = twice(user, "/tokens/", name="script")
    assert "Copy your token now" in words(first) and REPEATED in words(second)
    twice(user, "invitations", days=30, readers=reader.pk)
    assert (user.user.api_tokens.count(), reader.invitations.count()) == (1, 1)


def test_the_same_values_on_a_fresh_page_or_other_values_on_the_old_one_act_again():
    study = d.draft()
    user = Visitor(study)
    token = user.token()
    user.send("case-sets-draw", token=token, **DRAW)
    user.send("case-sets-draw", **DRAW)
    user.send("case-sets-draw", token=token, **DRAW | {"size": 4})
    assert study.case_sets.count() == 3


def test_a_refused_form_can_be_sent_again_once_its_cause_is_gone():
    study = d.draft(2)
    user = Visitor(study)
    token = user.token()
    assert "needs 3 cases" in words(user.send("case-sets-draw", token=token, **DRAW))
    d.add_cases(study, 1)
    user.send("case-sets-draw", token=token, **DRAW)
    assert study.case_sets.count() == 1


def test_downloads_counts_and_the_api_can_be_repeated():
    study = d.launched()
    user = Visitor(study)
    downloads = twice(user, user.url("report-file", "key.csv"))
    assert all("attachment" in each["Content-Disposition"] for each in downloads)
    assert all("20 cases" in each.text for each in twice(user, "case-set-matches", **SELECTION))
    closed = twice(user, f"/api/studies/{study.pk}/close/")
    assert [each.status_code for each in closed] == [200, 409]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("patience", "told"), [(60, REPEATED), (0, "has not finished with it")])
def test_a_repeat_that_arrives_during_the_first_does_not_act(monkeypatch, patience, told):
    study = d.draft()
    users = [Visitor(study), Visitor(study)]
    token, draw = users[0].token(), case_sets.draw_case_sets
    users[1].client.cookies["csrftoken"] = users[0].client.cookies["csrftoken"].value
    started, may_end, get = threading.Event(), threading.Event(), form_guard.cache.get

    def slow_draw(*args, **options):
        started.set()
        assert may_end.wait(60)
        return draw(*args, **options)

    class WatchedCache:
        def __getattr__(self, name, cache=form_guard.cache):
            return getattr(cache, name)

        def get(self, key):
            found = get(key)
            if found:
                may_end.set()
            return found

    def send(user):
        try:
            return user.send("case-sets-draw", token=token, **DRAW)
        finally:
            connection.close()

    monkeypatch.setattr(case_sets, "draw_case_sets", slow_draw)
    monkeypatch.setattr(form_guard, "cache", WatchedCache())
    monkeypatch.setattr(form_guard, "WAIT_SECONDS", patience)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(send, users[0])
        assert started.wait(60)
        assert told in words(users[1].send("case-sets-draw", token=token, **DRAW))
        assert REPEATED not in words(first.result())
    assert study.case_sets.count() == 1
