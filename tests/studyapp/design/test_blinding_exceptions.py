"""Whoever has looked reads only by an exception, which the log and the report state."""

import pytest

from studyapp.errors import Refused
from studyapp.queries.reports.facts import facts_of
from studyapp.services.design.assignments import assign
from studyapp.services.design.exceptions import make_exception
from studyapp.services.design.readers import NewReader, add_readers, remove_reader
from studyapp.services.running.withdrawals import replace_reader, withdraw_reader
from studyapp.services.studies.copies import copy_study
from studyapp.services.studies.studies import close_study, reopen_study
from tests import designs as d

pytestmark = pytest.mark.django_db

REASON = "The department has two physicists"


def look(client, study):
    client.force_login(d.coordinator(study))
    return client.get(f"/studies/{study.pk}/cases/sheet/").status_code


def me(study, exception=REASON):
    return NewReader("Me", account=d.coordinator(study).username, exception=exception)


def join(study, exception=REASON):
    return add_readers(study, [me(study, exception)], by=d.coordinator(study))[0]


def test_the_page_refuses_whoever_looked_until_a_reason_is_given(client):
    study = d.draft()
    lead, url = d.coordinator(study), f"/studies/{study.pk}/readers/"
    client.force_login(lead)
    assert "Reason for an exception" not in client.get(url).text
    look(client, study)
    person = {"name": "Me", "account": lead.username}
    refused = client.post(url, {**person, "exception": "  "}).text
    assert "cannot rate blind" in refused and "Reason for an exception" in refused
    assert client.post(url, {**person, "exception": REASON}).status_code == 302
    event = study.events.get(action="blinding.exception")
    assert (event.user, event.details["reason"]) == (lead, REASON)
    assert "by exception" in client.get(url).text
    assert look(client, study) == 403


def test_the_methods_quote_the_reason_and_do_not_call_the_reader_blind(client):
    study = d.draft()
    look(client, study)
    join(study)
    facts = facts_of(study)
    [sentence] = facts.caveats
    assert sentence.startswith("Reader R1 had opened the outlines by source or the results")
    assert sentence.endswith(f"let them read by exception, for this reason: “{REASON}.”")
    assert "could open neither" not in facts.procedure


def test_a_reader_who_is_blind_takes_no_exception():
    study = d.draft()
    with pytest.raises(Refused, match="no exception is needed"):
        join(study)
    assert not study.readers.exists()


def test_an_exception_ends_with_its_reader(client):
    study = d.draft()
    look(client, study)
    remove_reader(join(study), by=None)
    assert facts_of(study).caveats == ()
    with pytest.raises(Refused, match="cannot rate blind"):
        join(study, "")


def test_a_copy_needs_an_exception_of_its_own(client):
    study = d.draft()
    look(client, study)
    join(study)
    copy, _ = copy_study(study, "Copy", by=d.coordinator(study), readers=True)
    assert not copy.readers.exists()
    with pytest.raises(Refused, match="cannot rate blind"):
        join(copy, "")
    join(copy, "Nobody else is left")
    assert "“Nobody else is left.”" in facts_of(copy).caveats[0]


def test_looking_again_takes_another_exception(client):
    study = d.launched()
    first, second = study.case_sets.all()
    d.rate_all(study.readers.first())
    look(client, study)
    reader = join(study)
    assign(study, {reader: [first]}, by=None)
    d.rate_all(reader)
    assert look(client, study) == 200
    with pytest.raises(Refused, match="no longer blind"):
        assign(study, {reader: [first, second]}, by=None)
    page = f"/studies/{study.pk}/readers/{reader.pk}/"
    assert "Make an exception" in client.get(page).text
    client.post(f"{page}exception/", {"reason": "A colleague fell ill."})
    assign(study, {reader: [first, second]}, by=None)
    assert reader.readings.filter(revision=0, phase="main").count() == 6
    assert "go on reading by exception" in facts_of(study).caveats[1]
    withdraw_reader(reader, by=None, exclude_ratings=True)
    assert facts_of(study).caveats == ()


def test_a_replacement_can_read_by_exception(client):
    study = d.launched()
    look(client, study)
    newcomer = replace_reader(study.readers.first(), me(study), by=None)
    assert newcomer.readings.filter(phase="main").count() == 6
    assert study.events.filter(action="amendment.blinding_exception").count() == 1


def test_an_exception_lets_a_study_reopen():
    study = d.launched()
    reader = join(study, "")
    assign(study, {reader: study.case_sets.all()}, by=None)
    close_study(study, by=None)
    with pytest.raises(Refused, match="no longer blind"):
        reopen_study(study, by=None)
    make_exception(reader, "It was closed by mistake", by=None)
    reopen_study(study, by=None)
    assert "could have opened" in facts_of(study).caveats[0]


def test_the_api_makes_exceptions(client):
    study = d.launched()
    look(client, study)
    url = f"/api/studies/{study.pk}/readers/"
    person = {"name": "Me", "account": d.coordinator(study).username}

    def post(path, **body):
        return client.post(url + path, body, "application/json")

    assert post("", people=[person]).status_code == 400
    [reader] = post("", people=[{**person, "exception": REASON}]).json()
    look(client, study)
    assert post(f"{reader['id']}/exception/", reason="").status_code == 400
    again = post(f"{reader['id']}/exception/", reason="Again").json()
    assert [each["reason"] for each in again["exceptions"]] == [REASON, "Again"]
