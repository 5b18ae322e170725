"""A reader at work on screens that hold a whole structure set."""

import numpy as np
import pytest
from playwright.sync_api import expect

from studyapp import models as m
from studyapp.services.design.launch import launch_study
from tests import factories as f
from tests.browser.reader import (
    SUBMISSIONS,
    coloured,
    loaded,
    on_structure,
    pictures,
    rate_structure,
    ratings,
    saved,
    start_reading,
    unsaved,
)
from tests.structure_sets import ORGANS, draft_of_sets, study_of_sets

pytestmark = pytest.mark.browser

GREEN, RED, BLUE = (0, 255, 0), (255, 0, 0), (0, 0, 255)


def reading_page(open_page, study):
    reader = study.readers.get()
    page = open_page(reader.user)
    page.on("dialog", lambda dialog: dialog.accept())
    return start_reading(page, reader), reader


def launched(study):
    launch_study(study, by=None)
    return study


def submissions(reader):
    stored = m.Submission.objects.filter(reading__reader=reader)
    return list(stored.order_by("reading__position", "revision"))


def ask(study, kind, prompt, labels=(), **fields):
    position = study.questions.count()
    question = study.questions.create(position=position, kind=kind, prompt=prompt, **fields)
    for value, label in enumerate(labels):
        question.options.create(value=value, label=label)


def said(submission):
    """Its further answers."""
    further = submission.answers.filter(question__position__gt=0).order_by("question__position")
    return [each.option.label if each.option else each.number for each in further]


def test_a_key_saves_a_structure_and_brings_the_next_in_its_colour_and_window(open_page):
    study = study_of_sets(1)
    reader = study.readers.get()
    page, asked = open_page(reader.user), []
    page.on("request", lambda request: asked.append(request.url))
    with page.expect_response("**/slices/*") as slices:
        start_reading(page, reader)
    slices.value.finished()
    first = reader.readings.get(position=1).token
    expect(page.locator("#structures .name")).to_have_text(list(ORGANS))
    windows = []
    for name, colour, grade in zip(ORGANS, [GREEN, RED, BLUE], [1, 4, 2], strict=True):
        on_structure(page, name)
        shown = [each for each in (GREEN, RED, BLUE) if coloured(pictures(page)[0], each).any()]
        assert shown == [colour]
        windows.append(page.locator(".window").inner_text())
        if name == "Lung":
            expect(page.locator("#structures .grade")).to_have_text(["1", "4", ""])
            saved(page)
            assert ratings(reader) == [1, 4]
        page.keyboard.press(str(grade))
    on_structure(page, "Cord", "Case 2 of 2")
    saved(page)
    assert ratings(reader) == [1, 4, 2]
    assert (windows[0], windows[2]) == ("W 1800 L 400", "W 1500 L -600")
    assert windows[1] not in (windows[0], windows[2])
    fetched = [url.split("/")[6] for url in asked if f"/{first}/" in url]
    assert sorted(fetched) == ["opening", "outlines", "slices", "submissions"]


def test_neighbours_are_dimmed_and_can_be_hidden_from_case_to_case(open_page):
    page, _ = reading_page(open_page, study_of_sets(1))

    def dim_heart_shows():
        on_structure(page, "Cord")
        page.keyboard.press("PageDown")
        for _ in range(8):
            page.keyboard.press("ArrowUp")
        loaded(page)
        (picture,) = pictures(page)
        assert not coloured(picture, RED).any()
        return (picture[..., 0] - picture[..., 1] > 100).any()

    rate_structure(page, ".", "Cord")
    rate_structure(page, ",", "heart")
    assert dim_heart_shows()
    page.keyboard.press("y")
    assert not dim_heart_shows()
    page.keyboard.press("y")
    page.get_by_role("button", name="Show heart").click()
    assert not dim_heart_shows()
    page.keyboard.type("q4")
    on_structure(page, "Cord", "Case 2")
    assert not dim_heart_shows()
    rate_structure(page, 4, "Cord")
    on_structure(page, "heart")
    assert coloured(pictures(page)[0], RED).any()


def test_each_structure_keeps_its_own_notes_time_and_slices_through_jumps_and_a_reload(open_page):
    reader = study_of_sets(1).readers.get()
    page = open_page(reader.user)
    page.add_init_script("window.skip = 0; performance.now = () => window.skip")
    start_reading(page, reader)

    def spend(seconds):
        page.evaluate("(ms) => (window.skip += ms)", seconds * 1000)

    page.keyboard.type("mcToo short\n")
    spend(5)
    page.get_by_role("button", name="Lung", exact=True).click()
    on_structure(page, "Lung")
    expect(page.locator("#comment")).to_be_empty()
    page.keyboard.press("n")
    expect(page.locator("#coverage")).to_have_text("Seen 2 of 4 outlined slices")
    spend(7)
    page.keyboard.press("3")
    on_structure(page, "Cord")
    # Back leads to the structure just rated, though it lies further down.
    page.keyboard.press("b")
    rate_structure(page, "g", "Lung")
    saved(page)
    page.reload()
    on_structure(page, "Cord")
    expect(page.locator("#structures .grade")).to_have_text(["", "", "3"])
    spend(1)
    page.keyboard.press("2")
    on_structure(page, "heart")
    saved(page)
    assert [
        (each.comment, len(each.marks), each.active_seconds, len(each.slices_seen))
        for each in submissions(reader)
    ] == [("Too short", 1, 6, 1), ("", 0, 7, 2)]


def test_the_rest_get_one_grade_recorded_as_such_and_keep_their_notes(open_page):
    study = draft_of_sets(1)
    ask(study, "choice", "Why?", ["Too large", "Too small"], required=True)
    page, reader = reading_page(open_page, launched(study))
    rate_structure(page, 2, "Cord")
    page.get_by_label("Too small").check()
    page.keyboard.press("Enter")
    on_structure(page, "heart")
    page.keyboard.type("cCalcified\n.")
    rate_structure(page, "q", "Lung")
    expect(page.locator("#hint")).to_contain_text("the 2 structures that have none")
    page.keyboard.press("Escape")
    expect(page.locator("#hint")).to_be_empty()
    page.get_by_role("button", name="Rate the rest").click()
    page.locator("[data-rating='4']").click()
    on_structure(page, "Cord", "Case 2")
    expect(page.locator("#last")).to_contain_text("Case 1 (2 structures)")
    # A comment added later does not turn the grade into one given with care.
    page.keyboard.press("b")
    on_structure(page, "Lung", "Case 1")
    page.keyboard.type("cFine\ng")
    on_structure(page, "Cord", "Case 2")
    saved(page)
    assert ratings(reader) == [2, 4, 4, 4]
    assert [(each.rest, each.comment, said(each)) for each in submissions(reader)] == [
        (False, "", ["Too small"]),
        (True, "Calcified", []),
        (True, "", []),
        (True, "Fine", []),
    ]


def test_questions_about_the_screen_come_once_at_its_end_and_a_number_is_checked(open_page):
    study = draft_of_sets(1)
    ask(study, "tags", "What is wrong?", ["Too large"], required=False)
    ask(study, "origin", "Who drew it?", ["A person", "A model"], required=True, per_screen=True)
    ask(study, "number", "Minutes?", required=False, per_screen=True, minimum=0, maximum=1200)
    page, reader = reading_page(open_page, launched(study))
    page.get_by_label("Too large").check()
    for name in ORGANS:
        on_structure(page, name)
        expect(page.get_by_label("A model")).to_be_visible(visible=name == "Lung")
        page.keyboard.press("3")
    page.keyboard.press("Enter")
    expect(page.locator("#hint")).to_have_text("Please answer: Who drew it?")
    page.get_by_label("A model").check()
    for mistyped in ["1201", "-1", "1,000", "2 min", "1e2"]:
        page.get_by_label("Minutes?").fill(mistyped)
        page.keyboard.press("Enter")
        expect(page.locator("#hint")).to_contain_text("a number from 0 up to 1200")
    page.get_by_label("Minutes?").clear()
    page.keyboard.type("2,5\n")
    rate_structure(page, "b", "Cord", "Case 2")
    on_structure(page, "Lung", "Case 1")
    expect(page.get_by_label("Minutes?")).to_have_value("2.5")
    page.get_by_label("A person").check()
    page.keyboard.press("g")
    rate_structure(page, "q", "Cord", "Case 2")
    expect(page.get_by_label("A person")).not_to_be_checked()
    page.keyboard.press("1")
    page.get_by_label("A model").check()
    page.keyboard.press("Enter")
    expect(page.locator("#interval")).to_contain_text("All your ratings are saved")
    assert ratings(reader) == [3, 3, 3, 3, 1, 1, 1]
    stored = [said(each) for each in submissions(reader)]
    assert stored[:4] == [["Too large"], [], ["A model", 2.5], ["A person", 2.5]]
    assert stored[-1] == ["A model"]


def test_a_missing_structure_is_kept_through_a_reload_and_an_outage(open_page):
    study = study_of_sets(2, without=[("vendor", "heart")])
    reader = study.readers.get()
    reader.readings.filter(stimulus__segmentation__source__name="clinical").update(cancelled=True)
    page, _ = reading_page(open_page, study)
    page.locator("#missing summary").click()
    page.get_by_label("heart").check()
    page.route(SUBMISSIONS, lambda route: route.abort())
    start_reading(page, reader)
    rate_structure(page, 3, "Cord")
    unsaved(page)
    start_reading(page, reader)
    on_structure(page, "Lung")
    expect(page.locator("#missing summary")).to_contain_text("(1)")
    page.unroute(SUBMISSIONS)
    page.keyboard.press("4")
    rate_structure(page, 2, "Cord", "Case 2")
    on_structure(page, "Lung")
    saved(page)
    assert [each.missing for each in submissions(reader)] == [["heart"], ["heart"], []]


def test_without_corrections_a_rated_structure_can_only_be_looked_at(open_page):
    study = study_of_sets(1, allow_revision=False, require_all_slices=True)
    page, reader = reading_page(open_page, study)
    expect(page.locator("#rest")).to_be_hidden()
    page.keyboard.type("q2")
    expect(page.locator("#hint")).to_contain_text("3 outlined slices still to look at")
    for seen in range(2, 5):
        page.keyboard.press("n")
        expect(page.locator("#coverage")).to_contain_text(f"Seen {seen} of 4")
    page.keyboard.press("2")
    rate_structure(page, ",", "heart")
    rate_structure(page, 4, "Cord")
    expect(page.locator("#comment")).to_be_disabled()
    page.keyboard.press("Enter")
    on_structure(page, "heart")
    saved(page)
    assert ratings(reader) == [2]


def test_a_structure_rated_elsewhere_stands_and_the_others_are_saved(open_page):
    page, reader = reading_page(open_page, study_of_sets(1))
    f.make_rating(reader.readings.get(position=2), 1)
    page.keyboard.type("q4")
    expect(page.locator("#notice")).to_contain_text("Case 1 (heart): this answer was not stored")
    expect(page.locator("#save-state")).to_have_text("1 rating not stored")
    assert ratings(reader) == [4, 1, 4]


def test_no_key_rates_a_structure_whose_outline_has_not_arrived(open_page):
    reader = study_of_sets(1).readers.get()
    page, held = open_page(reader.user), []
    first = reader.readings.get(position=1).token
    page.route(f"**/{first}/outlines/", lambda route: held.append(route))
    start_reading(page, reader)
    page.keyboard.press("2")
    saved(page)
    page.wait_for_timeout(400)
    page.keyboard.press("4")
    expect(page.locator(".stage")).to_have_css("opacity", "0")
    held[0].continue_()
    on_structure(page, "heart")
    page.evaluate("for (const _ of '12') dispatchEvent(new KeyboardEvent('keydown', {key: '3'}))")
    on_structure(page, "Lung")
    saved(page)
    assert ratings(reader) == [2, 3]


def test_sets_side_by_side_are_compared_structure_by_structure(open_page):
    page, reader = reading_page(open_page, study_of_sets(1, kind="comparison"))
    expect(page.locator("#missing")).to_be_hidden()
    vendor_is_left = []
    for name, colour, key in zip(ORGANS, [GREEN, RED, BLUE], [1, 2, 3], strict=True):
        on_structure(page, name)
        left, right = (np.nonzero(coloured(each, colour))[1].mean() for each in pictures(page))
        # The vendor draws further to the patient's right, which is the screen's left.
        vendor_is_left.append(left < right)
        page.keyboard.press(str(key))
    expect(page.locator("#interval")).to_contain_text("You have finished")
    assert len(set(vendor_is_left)) == 1
    winners = []
    for reading, rating in zip(reader.readings.order_by("position"), ratings(reader), strict=True):
        first = (rating < 0) != reading.swapped
        winner = reading.stimulus.segmentation if first else reading.stimulus.other
        winners.append(winner.source.name if rating else "tie")
    assert winners == ["vendor", "tie", "clinical"][:: 1 if vendor_is_left[0] else -1]


@pytest.mark.parametrize("corrections", [True, False])
def test_practice_stays_on_a_structure_to_show_the_coordinators_grade(open_page, corrections):
    study = study_of_sets(1, practice_count=1, practice_feedback=True, allow_revision=corrections)
    graded = study.stimuli.exclude(segmentation__structure__name="heart")
    graded.update(practice_grade=2, practice_note="It stops <b>short</b>.")
    page, reader = reading_page(open_page, study)
    feedback = page.locator("#feedback")
    expect(feedback).to_be_empty()
    page.keyboard.press("2")
    expect(feedback).to_have_text("The coordinator gave the same grade. It stops <b>short</b>.")
    rate_structure(page, "Enter", "Cord")
    rate_structure(page, 3, "heart")
    on_structure(page, "Lung")
    with page.expect_response("**/sitting/"):
        page.keyboard.press("4")
    expect(feedback).to_contain_text("a different grade: Acceptable with moderate changes")
    expect(page.locator("#structures .expected")).to_have_text(["(2)", "", "(2)"])
    rate_structure(page, 1, "Lung")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Start the sitting").click()
    rate_structure(page, 1, "Cord", "Case 1 of 2")
    on_structure(page, "heart")
    saved(page)
    expect(feedback).to_be_empty()
    assert ratings(reader) == [2, 3, 4, 1]
