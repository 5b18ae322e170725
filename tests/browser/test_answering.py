"""What is stored is what the reader meant, saw and spent."""

from datetime import timedelta

import numpy as np
import pytest
from django.db.models import F
from playwright.sync_api import expect

from segmentation.volume import Volume
from studyapp import models as m
from tests import factories as f
from tests.browser.reader import (
    add_questions,
    coloured,
    loaded,
    pictures,
    rate,
    ratings,
    reader_with_cases,
    ready,
    refocus,
    saved,
    start_reading,
)

pytestmark = pytest.mark.browser


def test_a_long_scale_takes_numbers_of_two_digits(open_page):
    reader = reader_with_cases(5)
    for value in range(5, 13):
        reader.study.questions.get().options.create(value=value, label=f"Grade {value}")
    page = start_reading(open_page(reader.user), reader)
    for number, keys in enumerate(["1 0", "1 Enter", "7", "1 2", "1 5"], 1):
        ready(page, f"Case {number}")
        for key in keys.split():
            page.keyboard.press(key)
    # There is no grade 15, so the reader may have meant anything.
    expect(page.locator("#hint")).to_have_text("Press Enter to save 5.")
    saved(page)
    assert ratings(reader) == [10, 1, 7, 12]


def test_mark_error_ends_with_its_case(open_page):
    reader = reader_with_cases(2)
    page = start_reading(open_page(reader.user), reader)
    page.get_by_role("button", name="Mark error").click()
    for place in ["Case 1", "Case 2"]:
        ready(page, place)
        page.mouse.click(500, 300)
        rate(page, 2)
    expect(page.locator("#interval")).to_contain_text("You have finished")
    assert [len(each.marks) for each in m.Submission.objects.order_by("pk")] == [1, 0]


@pytest.mark.parametrize(("key", "place"), [("g", "Case 3"), ("b", "Case 1")])
def test_a_comment_and_a_mark_added_after_back_are_saved_on_leaving(open_page, key, place):
    reader = reader_with_cases(3)
    first, second, _ = reader.readings.order_by("position")
    f.make_rating(first, 1)
    f.make_rating(second, 2)
    page = start_reading(open_page(reader.user), reader)
    rate(page, "b")
    ready(page, "Case 2")
    page.keyboard.type("mcMisses the cyst\n")
    rate(page, key)
    ready(page, place)
    saved(page)
    latest = second.submissions.get(revision=2)
    assert (ratings(reader), latest.comment, len(latest.marks)) == ([1, 2, 2], "Misses the cyst", 1)


def test_a_changed_rating_is_dropped_only_after_a_warning(open_page):
    reader = reader_with_cases(2)
    add_questions(reader.study)
    f.make_rating(reader.readings.get(position=1), 1)
    page = start_reading(open_page(reader.user), reader)
    rate(page, "b")
    rate(page, 4, "Case 1")
    page.keyboard.press("g")
    expect(page.locator("#hint")).to_contain_text("You have changed the rating")
    page.keyboard.press("g")
    rate(page, "b", "Case 2")
    ready(page, "Case 1")
    expect(page.locator(".grades [aria-pressed=true]")).to_have_attribute("data-rating", "1")
    assert ratings(reader) == [1]


def test_the_clock_runs_from_the_instructions_end_and_stops_behind_a_dialog(open_page):
    reader = reader_with_cases(1)
    page = open_page(reader.user)
    # The test moves the page's clock, so that the speed of the machine does not count.
    page.add_init_script(
        "window.skip = 0; performance.now = () => window.skip",
    )
    page.goto(f"/studies/{reader.study_id}/read/")
    ready(page)
    for seconds, key in [(20, "Enter"), (6, "?"), (20, "Escape"), (3, "2")]:
        page.evaluate("(ms) => (window.skip += ms)", seconds * 1000)
        page.keyboard.press(key)
    expect(page.locator("#interval")).to_contain_text("You have finished")
    assert m.Submission.objects.get().active_seconds == 6 + 3


@pytest.mark.parametrize("plane", ["axial", "coronal"])
def test_a_slice_is_seen_only_with_its_whole_outline_and_n_brings_that_in(open_page, plane):
    reader = reader_with_cases(0, planes=[plane])
    array = np.zeros((200, 200, 200), bool)
    array[98:102, 98:102, 98:102] = True
    # One slice on, beside the middle part, lies an island far from it.
    array[99, 102, 99] = array[99, 99, 102] = array[5, 102, 5] = array[5, 5, 102] = True
    case = f.make_case(reader.study, image=Volume(array.astype(np.int16), np.eye(4)))
    segmentation = f.make_segmentation(case, mask=Volume(array, np.eye(4)))
    f.make_reading(reader, f.make_stimulus(segmentation))
    page = start_reading(open_page(reader.user), reader)
    coverage = page.locator("#coverage")
    expect(coverage).to_have_text("Seen 1 of 6 outlined slices")
    for key in ["+"] * 8 + ["ArrowUp"] * 4 + ["ArrowDown"] * 8:
        page.keyboard.press(key)
        loaded(page)
        pictures(page)
    expect(coverage).to_have_text("Seen 4 of 6 outlined slices")
    for seen in (5, 6):
        page.keyboard.press("n")
        expect(coverage).to_have_text(f"Seen {seen} of 6 outlined slices")
        assert coloured(pictures(page)[0]).any()


@pytest.mark.parametrize("following", ["end", "washout", "next sitting"])
def test_back_outlasts_a_reload_after_a_sitting_for_as_long_as_it_is_allowed(open_page, following):
    reader = reader_with_cases(1, washout_hours=24 * (following == "washout"))
    first = reader.readings.get()
    if following != "end":
        f.make_reading(reader, first.stimulus, sitting=2, repeat=True)
    f.make_rating(first, 1)
    page = open_page(reader.user)
    page.goto(f"/studies/{reader.study_id}/read/")
    page.get_by_role("button", name="Back").click()
    rate(page, 3, "Case 1 of 1")
    expect(page.locator("#interval")).to_contain_text("ratings are saved")
    assert ratings(reader) == [1, 3]
    reader.readings.update(answered_at=F("answered_at") - timedelta(minutes=16))
    refocus(page)
    expect(page.locator("#back")).to_be_hidden()
