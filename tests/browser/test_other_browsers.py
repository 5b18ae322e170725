"""The reader's main path in Firefox, and in WebKit, which is Safari's engine."""

import shutil

import pytest

from tests.browser.programs import need
from tests.browser.reader import OUTLINE, by_link, coloured, ratings, reader_with_cases, rgb
from tests.browser.webdriver import ENTER, eventually, firefox, webkit

pytestmark = pytest.mark.slow

BROWSERS = {
    "firefox": (firefox, "firefox-esr", "Debian's firefox-esr"),
    "webkit": (webkit, "WebKitWebDriver", "Debian's webkit2gtk-driver, xvfb and xauth"),
}


@pytest.fixture(params=BROWSERS)
def page(request, tmp_path, live_server, transactional_db):
    start, program, packages = BROWSERS[request.param]
    with start(need(shutil.which(program), f"this test needs {packages}"), tmp_path) as page:
        yield page


def ready(page, place):
    page.wait_for("#place", place)
    page.wait_for("#answers[data-ready=true]")


def test_from_the_link_to_the_last_rating(page, live_server):
    reader = reader_with_cases(3, planes=["axial", "coronal"], require_all_slices=True)
    first = reader.readings.get(position=1)

    def look_through(place):
        ready(page, place)
        for seen in range(2, 9):
            page.type("n")
            page.wait_for("#coverage", f"Seen {seen} of 8")

    page.goto(live_server.url + by_link(reader))
    page.click("button", "Open my cases")
    page.click("#instructions button", "Start")
    look_through("Case 1")
    picture = rgb(page.run("return document.querySelector('.picture').toDataURL()"))
    assert coloured(picture, OUTLINE).any()
    assert (picture.min(axis=2) > 150).any()  # The bright box inside the outline.
    page.click("button", "Mark error")
    page.click(".picture")
    page.type(f"ctoo wide{ENTER}2")
    ready(page, "Case 2")
    page.wait_for("#save-state", "All ratings saved")

    # The network fails, and the page is opened again before it is back.
    look_through("Case 2")
    page.run("window.fetch = () => Promise.reject(new TypeError('Offline'))")
    page.click("[data-rating='3']")
    page.wait_for("#save-state", "Not saved yet")
    assert ratings(reader) == [2]
    page.reload()
    eventually(lambda: ratings(reader) == [2, 3], "the waiting rating")

    look_through("Case 3")
    page.type("1")
    page.wait_for("#interval", "You have finished")
    page.reload()
    page.click("#back")
    ready(page, "Case 3")
    page.wait_for("[data-rating='1'][aria-pressed=true]")
    page.type("4")
    page.wait_for("#interval", "You have finished")
    assert ratings(reader) == [2, 3, 1, 4]
    submission = first.submissions.get()
    assert (submission.comment, len(submission.marks)) == ("too wide", 1)
    assert submission.slices_seen == list(range(6, 14))
    assert submission.active_seconds > 0.5
