"""When the editor opens, and that nothing drawn in it is lost or stored twice."""

import contextlib

import numpy as np
import pytest
from playwright.sync_api import Error, expect

from studyapp.models import Correction
from studyapp.queries.reading.corrections import mask_of
from tests import factories as f
from tests.browser.editor import (
    CORRECTIONS,
    Ruler,
    add_phantom,
    block,
    correcting_reader,
    editing,
    finish,
    in_ras,
    save,
    set_brush,
    start_correcting,
)
from tests.browser.reader import rate, ratings, ready, refocus, saved, start_reading, unsaved
from tests.browser.test_reader_accessibility import violations
from tests.structure_sets import ORGANS, SOURCES, organ, study_of_sets

pytestmark = pytest.mark.browser

COUNT_DRAFTS = """async () => {
    const done = (request) =>
        new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const database = await done(indexedDB.open("segpanel.1.corrections"));
    return done(database.transaction("drafts").objectStore("drafts").count());
}"""


@pytest.fixture
def reader(transactional_db):
    reader = correcting_reader()
    add_phantom(reader)
    return reader


def clear_slices(page, count):
    """Returns the block without them."""
    expected, first = block(), Ruler(page).slice
    for key in ["Delete", "ArrowUp"] * count:
        page.keyboard.press(key)
    expected[..., first : first + count] = False
    return expected


def reopen(page, reader):
    page.goto(f"/studies/{reader.study_id}/read/")
    editing(page)
    return page


def test_only_a_grade_below_the_line_opens_the_editor_and_a_slip_can_be_taken_back(
    open_page, reader
):
    add_phantom(reader)
    page = start_correcting(open_page(reader.user), reader)
    expect(page.locator("#editor-task")).to_have_text("You rated it “Moderate changes”.")
    expect(page.locator("#answers")).to_be_hidden()
    page.keyboard.press("b")
    rate(page, 3, "Case 1")
    rate(page, 1, "Case 2")
    editing(page)
    expected = clear_slices(page, 1)
    expect(page.get_by_role("button", name="Rate again")).to_be_hidden()
    page.keyboard.type("b4")
    assert (finish(page) == expected).all()
    assert (ratings(reader), Correction.objects.count()) == ([2, 3, 1], 1)


def test_an_unchanged_outline_is_saved_only_on_second_thought(open_page, reader):
    page = start_correcting(open_page(reader.user), reader)
    save(page)
    expect(page.locator("#editor-hint")).to_contain_text("You have changed nothing")
    page.wait_for_timeout(800)
    assert (finish(page) == block()).all()


@pytest.mark.parametrize("mishap", ["reload", "crash"])
def test_edits_their_undo_and_their_time_outlive_a_mishap(open_page, reader, mishap):
    page = start_correcting(open_page(reader.user), reader)
    saved(page)
    page.wait_for_timeout(1500)
    expected = clear_slices(page, 1)
    page.keyboard.press("Delete")
    if mishap == "crash":
        page.evaluate(COUNT_DRAFTS)
        with page.expect_event("crash"), contextlib.suppress(Error):
            page.goto("chrome://crash")
        page = page.context.new_page()
    reopen(page, reader)
    expect(page.locator("#editor-hint")).to_have_text("Your unsaved edits are back.")
    page.keyboard.press("Control+z")
    assert (finish(page) == expected).all()
    assert Correction.objects.get().active_seconds > 1.5
    assert page.evaluate(COUNT_DRAFTS) == 0


def test_a_rating_and_its_correction_wait_for_the_network_and_arrive_in_order(open_page, reader):
    add_phantom(reader)
    page = start_reading(open_page(reader.user), reader)
    page.on("dialog", lambda dialog: dialog.accept())
    page.route("**/submissions/", lambda route: route.abort())
    rate(page, 2)
    editing(page)
    expected = clear_slices(page, 2)
    save(page)
    ready(page, "Case 2")
    unsaved(page)
    page.reload()
    ready(page, "Case 2")
    assert not Correction.objects.exists()
    page.unroute("**/submissions/")
    saved(page)
    assert (in_ras(Correction.objects.get()) == expected).all()


def test_a_correction_whose_receipt_is_lost_is_stored_once(open_page, reader):
    page = start_correcting(open_page(reader.user), reader)

    def lose_receipt(route):
        route.fetch()
        route.abort()

    page.route(CORRECTIONS, lose_receipt, times=2)
    expected = clear_slices(page, 1)
    assert (finish(page) == expected).all()
    assert Correction.objects.count() == 1


def test_a_tab_left_open_takes_over_what_was_drawn_in_another(open_page, reader):
    first = start_correcting(open_page(reader.user), reader)
    saved(first)
    second = reopen(first.context.new_page(), reader)
    expected = clear_slices(second, 2)
    second.evaluate(COUNT_DRAFTS)
    refocus(first)
    expect(first.locator("#editor-hint")).to_have_text("Your unsaved edits are back.")
    assert (finish(first) == expected).all()
    refocus(second)
    expect(second.locator("#interval h2")).to_have_text("You have finished")


def test_from_scratch_the_editor_opens_at_once_with_nothing_outlined(open_page):
    reader = correcting_reader(correcting="never", scratch_percent=10)
    add_phantom(reader, phase="scratch")
    page = open_page(reader.user)
    page.goto(f"/studies/{reader.study_id}/read/")
    page.get_by_role("button", name="Start", exact=True).click()
    editing(page)
    expect(page.locator("#editor h2")).to_have_text("Outline: tumour")
    expect(page.locator("#volume")).to_have_text("0 mL")
    page.keyboard.type("z")
    set_brush(page, 4.5)
    ruler = Ruler(page)
    ruler.drag((20, 21))
    expected = ruler.distances((20, 21), (20, 21)) < 2.25
    assert (finish(page) == expected).all()
    assert (Correction.objects.get().original, ratings(reader)) == (None, [])


def test_a_preview_has_the_editor_and_stores_nothing(open_page, reader):
    study = reader.study
    study.case_sets.create(name="A").stimuli.add(study.stimuli.get())
    page = open_page(f.make_member(study, "coordinator"))
    page.goto(f"/studies/{study.pk}/preview/")
    page.get_by_role("button", name="Start", exact=True).click()
    rate(page, 1)
    editing(page)
    page.keyboard.press("Delete")
    save(page)
    expect(page.locator("#interval")).to_contain_text("Nothing was stored")
    assert (Correction.objects.count(), page.evaluate(COUNT_DRAFTS)) == (0, 0)


def test_axe_finds_nothing_in_the_editor(open_page, reader):
    page = start_correcting(open_page(reader.user), reader)
    page.keyboard.press("5")
    expect(page.get_by_label("Lowest intensity")).to_be_visible()
    assert violations(page) == []


def test_practice_shows_the_coordinators_grade_and_then_the_editor(open_page):
    reader = correcting_reader(practice_feedback=True)
    add_phantom(reader, phase="practice")
    add_phantom(reader)
    reader.study.stimuli.update(practice_grade=3)
    page = start_reading(open_page(reader.user), reader)
    rate(page, 2)
    expect(page.locator("#feedback")).to_contain_text("a different grade")
    rate(page, "Enter")
    editing(page)
    page.keyboard.press("Delete")
    save(page)
    expect(page.locator("#interval h2")).to_have_text("Practice complete")


def test_each_structure_of_a_set_is_corrected_after_its_own_grade(open_page):
    reader = study_of_sets(
        1, correcting="below", correct_below=3, allow_revision=False
    ).readers.get()
    page = start_reading(open_page(reader.user), reader)
    for _ in SOURCES:
        for name, grade in zip(ORGANS, [1, 4, 2], strict=True):
            expect(page.locator("#structure")).to_have_text(name)
            rate(page, grade)
            if grade < 3:
                editing(page)
                expect(page.locator("#editor h2")).to_have_text(f"Correct: {name}")
                page.keyboard.press("Delete")
                save(page)
    expect(page.locator("#interval h2")).to_have_text("You have finished")
    corrections = Correction.objects.all()
    assert [each.structure.name for each in corrections] == ["Cord", "Lung"] * 2
    for each in corrections:
        original, mask = (
            organ(each.structure.name, each.original.source.name).array,
            mask_of(each).array,
        )
        assert not (mask & ~original).any()
        assert sorted(np.count_nonzero(original & ~mask, axis=(0, 1)))[-2:] == [0, 16]


def test_a_set_from_scratch_keeps_each_structures_edits_while_the_reader_jumps_about(open_page):
    reader = study_of_sets(1, scratch_percent=100).readers.get()
    for reading in reader.readings.exclude(phase="scratch"):
        f.make_rating(reading, 3)
    page = reopen(open_page(reader.user), reader)
    for name in ["Cord", "Lung", "heart"]:
        page.locator("#structures .choose", has_text=name).click()
        expect(page.locator("#editor h2")).to_have_text(f"Outline: {name}")
        editing(page)
        expect(page.locator("#volume")).to_have_text("0 mL")
        page.locator(".picture:visible").first.click()
    for name in ["heart", "Lung", "Cord"]:
        expect(page.locator("#editor h2")).to_have_text(f"Outline: {name}")
        editing(page)
        save(page)
    expect(page.locator("#interval h2")).to_have_text("You have finished")
    assert [mask_of(each).is_empty for each in Correction.objects.all()] == [False] * 3
