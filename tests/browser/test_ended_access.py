"""A reader who gets no case is told the true reason."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from studyapp import models as m
from studyapp.services.running.invitations import revoke_invitations
from studyapp.services.running.withdrawals import withdraw_reader
from studyapp.services.studies.deletion import delete_study
from tests import factories as f
from tests.browser.reader import (
    SUBMISSIONS,
    by_link,
    rate,
    ratings,
    reader_with_cases,
    ready,
    refocus,
    saved,
    start_reading,
    unsaved,
)

pytestmark = pytest.mark.browser

ENDINGS = {
    "expired": lambda reader: reader.invitations.update(expires_at=timezone.now()),
    "revoked": lambda reader: revoke_invitations(reader, by=None),
    "withdrawn": lambda reader: withdraw_reader(reader, by=None),
    "deleted": lambda reader: delete_study(reader.study, by=None, confirmation="Study"),
}


@pytest.fixture
def reader(transactional_db):
    return reader_with_cases(3)


def follow(page, link):
    page.goto(link)
    page.get_by_role("button", name="Open my cases").click()
    page.get_by_role("button", name="Start", exact=True).click()
    ready(page)
    return page


def told(page, words):
    expect(page.locator("main")).to_contain_text(words, use_inner_text=True)
    expect(page.locator("#case")).to_be_hidden()
    expect(page.locator("#back")).to_be_hidden()


@pytest.mark.parametrize("ending", ["expired", "revoked"])
def test_an_ended_link_shows_no_case_and_a_new_one_sends_the_rating(open_page, reader, ending):
    page = follow(open_page(), by_link(reader))
    ENDINGS[ending](reader)
    rate(page, 2)
    told(page, ending)
    unsaved(page)
    assert ratings(reader) == []
    other = page.context.new_page()
    other.goto(by_link(m.Reader.objects.get()))
    other.get_by_role("button", name="Open my cases").click()
    saved(page)
    ready(page, "Case 2")
    assert ratings(reader) == [2]


@pytest.mark.parametrize("ending", ["withdrawn", "deleted"])
def test_access_that_has_ended_for_good_promises_nothing(open_page, reader, ending):
    link = by_link(reader)
    page = follow(open_page(), link)
    ENDINGS[ending](reader)
    rate(page, 2)
    told(page, ending)
    expect(page.locator("#notice")).to_contain_text("Case 1: this answer was not stored")
    expect(page.locator("#save-state")).to_have_text("1 rating not stored")
    page.goto(link)
    expect(page.locator("main")).to_contain_text(ending)
    expect(page.locator("main")).not_to_contain_text("are kept")
    assert not m.Submission.objects.exists()


@pytest.mark.parametrize("ending", ["withdrawn", "deleted"])
def test_a_reader_with_a_password_is_told_too(open_page, reader, ending):
    page = start_reading(open_page(reader.user), reader)
    ENDINGS[ending](reader)
    refocus(page)
    told(page, ending)


def test_a_reader_with_no_cases_has_not_finished(open_page, reader):
    page = open_page(f.make_reader(reader.study).user)
    page.goto(f"/studies/{reader.study_id}/read/")
    told(page, "No cases have been assigned to you")


def test_a_pause_stores_the_ratings_in_flight_and_then_shows_no_case(open_page, reader):
    page = start_reading(open_page(reader.user), reader)
    page.route(SUBMISSIONS, lambda route: route.abort())
    rate(page, 1)
    ready(page, "Case 2")
    m.Study.objects.update(paused_at=timezone.now(), pause_note="Back on <b>Monday</b>.")
    page.unroute(SUBMISSIONS)
    for _ in ("at once", "and after a reload"):
        told(page, "This study is paused")
        told(page, "Back on <b>Monday</b>.")
        saved(page)
        page.reload()
    assert ratings(reader) == [1]
    m.Study.objects.update(paused_at=None)
    refocus(page)
    page.get_by_role("button", name="Start the sitting").click()
    ready(page, "Case 2")


@pytest.mark.parametrize(
    "lack",
    ["delete window.DecompressionStream", "delete AbortSignal.timeout", "delete Object.hasOwn"],
)
def test_a_browser_that_is_too_old_is_told_at_once(open_page, reader, lack):
    page = open_page(reader.user)
    page.add_init_script(lack)
    page.goto(f"/studies/{reader.study_id}/read/")
    expect(page.get_by_role("heading", name="This browser is too old")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_a_browser_that_can_keep_no_rating_is_told_at_once(open_page, reader):
    page = open_page(reader.user)
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('Blocked'); }")
    page.goto(f"/studies/{reader.study_id}/read/")
    expect(page.get_by_role("heading", name="cannot keep your ratings")).to_be_visible()
