"""Whatever fails, no rating is lost or doubled, and none is given to an unseen case."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from studyapp import models as m
from tests import factories as f
from tests.browser.reader import (
    SUBMISSIONS,
    rate,
    ratings,
    reader_with_cases,
    ready,
    refocus,
    saved,
    sign_in,
    start_reading,
    unsaved,
)

pytestmark = pytest.mark.browser


@pytest.fixture
def reader(transactional_db):
    return reader_with_cases(3)


@pytest.fixture
def page(open_page, reader):
    page = open_page(reader.user)
    page.on("dialog", lambda dialog: dialog.accept())
    return start_reading(page, reader)


def test_with_the_network_down_a_rating_waits_and_is_then_stored_once(page, reader):
    page.context.set_offline(True)
    rate(page, 2)
    unsaved(page)
    assert ratings(reader) == []
    page.context.set_offline(False)
    saved(page)
    rate(page, 3, "Case 2")
    ready(page, "Case 3")
    saved(page)
    assert ratings(reader) == [2, 3]


def test_a_lost_reply_does_not_double_the_rating(page, reader):
    page.route(SUBMISSIONS, lambda route: (route.fetch(), route.abort()), times=1)
    rate(page, 2)
    unsaved(page)
    assert ratings(reader) == [2]
    saved(page)
    assert ratings(reader) == [2]
    expect(page.locator("#notice")).to_be_hidden()


@pytest.mark.parametrize("status", [200, 400])
def test_a_proxys_own_page_is_neither_a_receipt_nor_a_refusal(page, reader, status):
    portal = {"status": status, "body": "<h1>Hospital Wi-Fi</h1>"}
    page.route(SUBMISSIONS, lambda route: route.fulfill(**portal), times=1)
    rate(page, 2)
    unsaved(page)
    saved(page)
    assert ratings(reader) == [2]


def test_a_reload_keeps_an_unsent_rating_and_a_half_written_comment(page, reader):
    page.route(SUBMISSIONS, lambda route: route.abort())
    rate(page, 2)
    ready(page, "Case 2")
    page.keyboard.type("mcHalf writ")
    page.reload()
    ready(page, "Case 2")
    unsaved(page)
    expect(page.locator("#comment")).to_have_value("Half writ")
    expect(page.locator("#coverage")).to_contain_text("1 mark")
    page.unroute(SUBMISSIONS)
    saved(page)
    assert ratings(reader) == [2]


@pytest.mark.parametrize("cause", ["expired", "someone else signed in"])
def test_a_rating_outlasts_the_sign_in(page, reader, cause):
    Session.objects.all().delete()
    if cause != "expired":
        sign_in(page, f.make_reader(reader.study).user)
    rate(page, 2)
    expect(page.locator("#save-state")).to_contain_text("until you sign in again")
    expect(page.locator("#signed-out")).to_be_visible()
    expect(page.locator("#case")).to_be_hidden()
    # Signing in also changes the CSRF secret.
    page.context.clear_cookies()
    sign_in(page, reader.user)
    saved(page)
    assert ratings(reader) == [2]
    ready(page, "Case 2")


@contextmanager
def server_on(port):
    """The site in a process of its own, which is killed at the end."""
    listen, site = f"--listen=127.0.0.1:{port}", "studyapp.config.wsgi:application"
    command = [sys.executable, "-m", "waitress", listen, site]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("Serving on" in line for line in server.stderr)
            yield
        finally:
            server.kill()


@pytest.mark.slow
def test_a_rating_outlasts_a_killed_and_restarted_server(open_page, reader):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    page = open_page(reader.user)
    with server_on(port):
        page.goto(f"http://localhost:{port}/studies/{reader.study_id}/read/")
        page.keyboard.press("Enter")
        ready(page)
    rate(page, 2)
    unsaved(page)
    with server_on(port):
        saved(page)
        rate(page, 3, "Case 2")
        ready(page, "Case 3")
        saved(page)
    assert ratings(reader) == [2, 3]


def test_of_two_tabs_the_second_is_told_that_the_first_rating_stands(page, reader):
    other = start_reading(page.context.new_page(), reader)
    rate(page, 2)
    saved(page)
    rate(other, 4, "Case 1")
    expect(other.locator("#notice")).to_contain_text("Case 1: this answer was not stored")
    rate(other, 3, "Case 2")
    ready(other, "Case 3")
    expect(other.locator("#save-state")).to_have_text("1 rating not stored")
    refocus(page)
    ready(page, "Case 3")
    assert ratings(reader) == [2, 3]


def test_no_key_rates_a_case_that_is_not_on_screen(open_page, reader):
    page, held = open_page(reader.user), []
    second = reader.readings.get(position=2)
    page.route(f"**/{second.token}/opening/", lambda route: held.append(route))
    page.goto(f"/studies/{reader.study_id}/read/")
    rate(page, 1)  # behind the instructions
    page.keyboard.press("Enter")
    rate(page, 2)
    saved(page)
    page.wait_for_timeout(400)
    page.keyboard.press("4")
    page.locator("[data-rating='4']").click(force=True)
    expect(page.locator(".stage")).to_have_css("opacity", "0")
    held[0].continue_()
    ready(page, "Case 2")
    assert ratings(reader) == [2]


def test_a_doubled_or_held_key_rates_one_case(page, reader):
    page.evaluate(
        """async () => {
            const press = () => dispatchEvent(new KeyboardEvent("keydown", { key: "2" }));
            press();
            await new Promise(requestAnimationFrame);
            await new Promise(requestAnimationFrame);
            press();
        }"""
    )
    ready(page, "Case 2")
    page.keyboard.down("3")
    ready(page, "Case 3")
    page.keyboard.down("3")
    saved(page)
    assert ratings(reader) == [2, 3]


@pytest.mark.parametrize(("gap_ms", "count"), [(350, 1), (1500, 2)])
def test_a_double_click_rates_one_case(page, reader, gap_ms, count):
    """`count` is 2 where the reader's system takes even so slow a pair for a double click."""
    page.locator("[data-rating='2']").evaluate(
        """async (grade, [gap, detail]) => {
            grade.click();
            await new Promise((resolve) => setTimeout(resolve, gap));
            grade.dispatchEvent(new MouseEvent("click", { detail }));
        }""",
        [gap_ms, count],
    )
    ready(page, "Case 2")
    saved(page)
    assert ratings(reader) == [2]


def test_the_end_is_not_announced_until_the_last_rating_is_stored(page, reader):
    rate(page, 1)
    rate(page, 2, "Case 2")
    ready(page, "Case 3")
    page.context.set_offline(True)
    rate(page, 3)
    expect(page.locator("#interval")).to_contain_text("Keep this page open")
    page.context.set_offline(False)
    expect(page.locator("#interval")).to_contain_text("You have finished")
    assert ratings(reader) == [1, 2, 3]


def test_a_reader_is_told_when_the_study_has_closed_under_them(page, reader):
    m.Study.objects.update(state="closed")
    rate(page, 2)
    expect(page.locator("#notice")).to_contain_text("no longer open to you")
    expect(page.locator("#interval")).to_contain_text("not open for reading")
    assert ratings(reader) == []


def test_the_notice_names_every_rating_that_came_too_late(page, reader):
    page.route(SUBMISSIONS, lambda route: route.abort())
    rate(page, 1)
    rate(page, 2, "Case 2")
    m.Study.objects.update(state="closed")
    page.unroute(SUBMISSIONS)
    expect(page.locator("#notice")).to_contain_text("Case 1, Case 2: these answers were not stored")
    expect(page.locator("#save-state")).to_have_text("2 ratings not stored")


def test_a_waiting_correction_is_stored_before_the_rating_that_ends_the_sitting(page, reader):
    # The last rating shuts a member's sitting at once, since it opens the results to them.
    f.make_member(reader.study, "analyst", reader.user)
    page.route(SUBMISSIONS, lambda route: route.abort())
    rate(page, 1)
    ready(page, "Case 2")
    page.keyboard.press("b")
    for key, place in [(4, "Case 1"), (2, "Case 2"), (3, "Case 3")]:
        rate(page, key, place)
    page.unroute(SUBMISSIONS)
    saved(page)
    assert ratings(reader) == [1, 4, 2, 3]


def test_an_abandoned_correction_does_not_pass_for_the_stored_answer(page):
    rate(page, 2)
    for key, place in [("b", "Case 2"), ("x", "Case 1"), ("g", "Case 1"), ("b", "Case 2")]:
        rate(page, key, place)
    ready(page, "Case 1")
    expect(page.locator(".grades [aria-pressed=true]")).to_have_attribute("data-rating", "2")
