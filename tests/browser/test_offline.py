"""Reading without the network, and what becomes of the answers afterwards."""

import json

import pytest
from playwright.sync_api import expect

from studyapp import models as m
from studyapp.queries.reading.blinded import owner_of
from studyapp.services.running.withdrawals import withdraw_patient
from tests import factories as f
from tests.browser.reader import (
    SUBMISSIONS,
    by_link,
    coloured,
    pictures,
    rate,
    ratings,
    reader_with_cases,
    ready,
    saved,
    start_reading,
    unsaved,
)

pytestmark = pytest.mark.browser


@pytest.fixture
def reader(transactional_db):
    return reader_with_cases(3)


def open_loaded(page, reader, last):
    """Returns once the browser has the slices of `last`, the last case that it loads ahead."""
    with page.expect_response(f"**/{last.token}/slices/*") as slices:
        start_reading(page, reader)
    slices.value.finished()
    return page


def leave_unsent(page, reader, answers):
    """Entries as the first release wrote them, for (position, revision, rating)."""
    page.goto("/healthz")
    for number, (position, revision, rating) in enumerate(answers):
        body = {"rating": rating, "cannot_assess": False, "answers": [], "comment": "", "marks": []}
        body |= {"active_seconds": 5, "slices_seen": {}, "key": f"k{number}", "revision": revision}
        token = reader.readings.get(position=position).token
        entry = {"token": token, "name": f"Case {position}", "written": number, "body": body}
        name = f"segpanel.1.{owner_of(reader)}.outbox.k{number}"
        page.evaluate("(entry) => localStorage.setItem(...entry)", [name, json.dumps(entry)])


def test_several_cases_and_back_work_offline_even_after_a_reload(open_page):
    reader = reader_with_cases(5)
    readings = list(reader.readings.order_by("position"))
    f.make_rating(readings[0], 1)
    page = open_loaded(open_page(reader.user), reader, readings[-1])
    page.context.set_offline(True)
    rate(page, "b", "Case 2")
    for key, place in [(4, "Case 1"), (2, "Case 2"), (3, "Case 3"), (4, "Case 4")]:
        rate(page, key, place)
    ready(page, "Case 5")
    for seen in range(2, 9):
        page.keyboard.press("n")
        expect(page.locator("#coverage")).to_have_text(f"Seen {seen} of 8 outlined slices")
    assert coloured(pictures(page)[0]).any()
    rate(page, 1)
    expect(page.locator("#interval")).to_contain_text("Keep this page open")
    page.keyboard.press("b")
    rate(page, "b", "Case 5")
    rate(page, 3, "Case 4")
    page.context.set_offline(False)
    expect(page.locator("#interval")).to_contain_text("You have finished")
    assert ratings(reader) == [1, 4, 2, 3, 4, 3, 1]


def test_a_patient_withdrawn_after_their_case_was_loaded_is_not_shown(open_page, reader):
    first, _, third = reader.readings.order_by("position")
    page = open_loaded(open_page(reader.user), reader, third)
    withdraw_patient(third.stimulus.segmentation.case.patient, by=None)
    rate(page, 2)
    ready(page, "Case 2 of 2")
    withdraw_patient(first.stimulus.segmentation.case.patient, by=None)
    rate(page, 3)
    expect(page.locator("#interval")).to_contain_text("You have finished")
    page.keyboard.press("b")
    ready(page, "Case 2")
    expect(page.locator("#back")).to_be_hidden()


def test_an_offline_correction_does_not_overwrite_another_computers_rating(open_page, reader):
    here = start_reading(open_page(reader.user), reader)
    here.context.route(SUBMISSIONS, lambda route: route.abort())
    for key, place in [(1, "Case 1"), ("b", "Case 2"), (2, "Case 1")]:
        rate(here, key, place)
    unsaved(here)
    context = here.context
    here.close()
    there = start_reading(open_page(reader.user), reader)
    rate(there, 4)
    ready(there, "Case 2")
    saved(there)

    context.unroute(SUBMISSIONS)
    here = start_reading(context.new_page(), reader)
    for _ in ("at once", "and after a reload"):
        expect(here.locator("#notice")).to_contain_text("Case 1: this answer was not stored")
        expect(here.locator("#notice")).to_contain_text("that rating stands")
        expect(here.locator("#save-state")).to_have_text("1 rating not stored")
        here.reload()
    assert ratings(reader) == [4]
    rate(here, "b", "Case 2")
    expect(here.locator(".grades [aria-pressed=true]")).to_have_attribute("data-rating", "4")
    here.get_by_role("button", name="Dismiss").click()
    saved(here)


def test_nor_does_a_correction_that_was_begun_before_the_refusal_came(open_page, reader):
    page = start_reading(open_page(reader.user), reader)
    page.route(SUBMISSIONS, lambda route: route.abort())
    rate(page, 1)
    rate(page, "b", "Case 2")
    ready(page, "Case 1")
    f.make_rating(reader.readings.get(position=1), 4)
    page.unroute(SUBMISSIONS)
    expect(page.locator("#notice")).to_contain_text("that rating stands")
    with page.expect_response(SUBMISSIONS) as response:
        rate(page, 2, "Case 1")
    assert (response.value.status, ratings(reader)) == (409, [4])


def test_the_end_does_not_call_all_ratings_saved_beside_one_that_was_not(open_page):
    reader = reader_with_cases(1)
    page = start_reading(open_page(reader.user), reader)
    f.make_rating(reader.readings.get(), 4)
    rate(page, 2)
    expect(page.locator("#interval")).to_contain_text("Your other ratings are saved")
    expect(page.locator("#save-state")).to_have_text("1 rating not stored")


def test_ratings_that_the_first_release_left_unsent_are_sent(open_page, reader):
    page = open_page(reader.user)
    f.make_rating(reader.readings.get(position=2), 4)
    leave_unsent(page, reader, [(1, 0, 1), (1, 1, 2), (2, 0, 1), (2, 1, 2)])
    start_reading(page, reader)
    expect(page.locator("#save-state")).to_have_text("1 rating not stored")
    expect(page.locator("#notice")).to_contain_text("Case 2: this answer was not stored")
    assert ratings(reader) == [1, 2, 4]


def test_the_pages_before_the_cases_name_a_readers_own_unsent_ratings(open_page, reader):
    colleague = f.make_reader(reader.study)
    link, colleagues_link = by_link(reader), by_link(colleague)
    page = open_page()
    page.goto(link)
    page.get_by_role("button", name="Open my cases").click()
    ready(page)
    leave_unsent(page, reader, [(1, 0, 1), (1, 1, 2), (2, 0, 2)])
    m.Study.objects.update(state="closed")
    for address in (link, "/"):
        page.goto(address)
        expect(page.get_by_role("alert")).to_contain_text("Case 1, Case 2. The study closed")
    page.goto(colleagues_link)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_ratings_that_a_closed_study_missed_are_named_and_sent_if_it_reopens(open_page, reader):
    page = open_page(reader.user)
    leave_unsent(page, reader, [(1, 0, 1), (2, 0, 2)])
    m.Study.objects.update(state="closed")
    for _ in ("at once", "and on the next visit"):
        page.goto(f"/studies/{reader.study_id}/read/")
        expect(page.locator("#notice")).to_contain_text("Case 1, Case 2: these answers were not")
        expect(page.locator("#interval")).to_contain_text("It has closed")
    assert ratings(reader) == []
    m.Study.objects.update(state="running")
    page.reload()
    ready(page, "Case 3")
    saved(page)
    expect(page.locator("#notice")).to_be_hidden()
    assert ratings(reader) == [1, 2]
