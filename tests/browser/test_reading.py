"""A reader at work."""

from datetime import timedelta

import numpy as np
import pytest
from django.db.models import F
from playwright.sync_api import expect

from segmentation.volume import Volume
from studyapp import models as m
from studyapp import storage
from tests import factories as f
from tests.browser.reader import (
    add_questions,
    coloured,
    extent,
    loaded,
    pictures,
    rate,
    ratings,
    reader_with_cases,
    ready,
    saved,
    start_reading,
)

pytestmark = pytest.mark.browser

SEEN = (128, 96, 32)


def test_practice_a_sitting_the_washout_and_the_repeat_by_keyboard_alone(open_page):
    reader = reader_with_cases(3, instructions="Judge the <b>whole</b> lesion.", washout_hours=24)
    add_questions(reader.study)
    practice, first, _ = reader.readings.order_by("position")
    reader.readings.filter(pk=practice.pk).update(phase="practice")
    f.make_reading(reader, first.stimulus, sitting=2, repeat=True)
    page = open_page(reader.user)
    page.goto(f"/studies/{reader.study_id}/read/")
    keys = page.keyboard
    expect(page.get_by_role("dialog")).to_contain_text("Judge the <b>whole</b> lesion.")
    keys.press("Enter")

    rate(page, "x", "Practice case 1 of 1")
    keys.press("Enter")
    expect(page.get_by_role("heading", name="Practice complete")).to_be_visible()
    keys.press("Enter")

    rate(page, 2, "Sitting 1 of 2 · Case 1 of 2")
    keys.type("mcToo wide, 3 mm")
    keys.press("Enter")
    keys.press("Enter")
    expect(page.locator("#hint")).to_contain_text("Who drew it?")
    for key in ["ArrowDown", "Tab", "Space", "Enter"]:
        keys.press(key)

    rate(page, 4, "Case 2 of 2")
    for key in ["Enter", "Space", "Enter"]:
        keys.press(key)
    expect(page.locator("#interval")).to_contain_text("The next sitting opens on")
    submission = first.submissions.get()
    answers = [str(answer) for answer in submission.answers.order_by("pk")]
    assert answers == ["Moderate changes", "A model", "Too large"]
    assert (submission.comment, len(submission.marks)) == ("Too wide, 3 mm", 1)

    reader.readings.update(answered_at=F("answered_at") - timedelta(hours=24))
    keys = start_reading(page := open_page(reader.user), reader).keyboard
    expect(page.locator("#comment")).to_be_empty()
    rate(page, 3, "Sitting 2 of 2 · Case 1 of 1")
    for key in ["Enter", "Space", "Enter"]:
        keys.press(key)
    expect(page.get_by_role("heading", name="You have finished")).to_be_visible()
    assert ratings(reader) == [2, 4, 3]
    assert practice.submissions.get().cannot_assess


def test_going_back_adds_a_revision_even_from_the_end(open_page):
    reader = reader_with_cases(2)
    page = start_reading(open_page(reader.user), reader)
    rate(page, 1)
    ready(page, "Case 2")
    expect(page.locator("#last")).to_have_text("Case 1: Not acceptable")
    page.keyboard.press("x")
    expect(page.locator("#hint")).to_contain_text("press it again")
    page.keyboard.press("b")
    ready(page, "Case 1")
    expect(page.locator("[data-rating='1']")).to_have_attribute("aria-pressed", "true")
    rate(page, 2)
    rate(page, 3, "Case 2")
    expect(page.get_by_role("heading", name="You have finished")).to_be_visible()
    page.get_by_role("button", name="Back").click()
    rate(page, 4, "Case 2")
    expect(page.get_by_role("heading", name="You have finished")).to_be_visible()
    assert ratings(reader) == [1, 2, 3, 4]


def test_a_protocol_can_require_every_outlined_slice_and_forbid_going_back(open_page):
    reader = reader_with_cases(2, require_all_slices=True, allow_revision=False)
    page = start_reading(open_page(reader.user), reader)
    rate(page, 3)
    expect(page.locator("#hint")).to_contain_text("7 outlined slices still to look at")
    for seen in range(2, 9):
        page.keyboard.press("n")
        expect(page.locator("#coverage")).to_have_text(f"Seen {seen} of 8 outlined slices")
    page.wait_for_timeout(300)
    rate(page, 3)
    ready(page, "Case 2")
    saved(page)
    expect(page.locator("#back")).to_be_hidden()
    submission = m.Submission.objects.get()
    assert submission.slices_seen == list(range(6, 14))
    assert 0.25 < submission.active_seconds < 30


def test_wheel_drag_and_touch_scroll_and_the_right_button_sets_the_window(open_page):
    reader = reader_with_cases(1)
    page = start_reading(open_page(reader.user, has_touch=True), reader)
    title, mouse = page.locator(".title"), page.mouse
    expect(title).to_have_text("axial 11/16")
    mouse.move(500, 300)
    mouse.wheel(0, 120)
    expect(title).to_have_text("axial 10/16")
    mouse.down()
    mouse.move(500, 240)
    mouse.up()
    expect(title).to_have_text("axial 12/16")

    touch = page.context.new_cdp_session(page)

    def swipe(*moves):
        for kind, places in [("Start", moves[0]), *(("Move", to) for to in moves[1:]), ("End", [])]:
            points = [{"x": x, "y": y} for x, y in places]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    swipe([(500, 300)], [(500, 390)])
    expect(title).to_have_text("axial 9/16")
    loaded(page)
    before = pictures(page)[0]
    swipe([(450, 300), (550, 300)], [(425, 300), (575, 300)])
    widths = [np.diff(extent(coloured(each))[:2])[0] for each in (before, pictures(page)[0])]
    assert widths[1] / widths[0] == pytest.approx(1.5, abs=0.05)

    page.keyboard.press("r")
    before = pictures(page)[0]
    mouse.down(button="right")
    mouse.move(500, 300)
    mouse.up(button="right")
    assert pictures(page)[0].mean() < before.mean() - 10

    page.keyboard.down("h")
    assert not coloured(pictures(page)[0]).any()
    page.keyboard.up("h")
    assert coloured(pictures(page)[0]).any()


def test_a_click_moves_the_other_planes_and_sequences(open_page):
    reader = reader_with_cases(1, planes=["axial", "sagittal"], sequences=["T1", "FLAIR"])
    case = reader.study.cases.get()
    dark = Volume(np.zeros((24, 20, 16), np.int16), np.eye(4))
    case.images.create(sequence="T1", key=storage.put_image(case.study_id, dark, dark.grid))
    page = start_reading(open_page(reader.user), reader)
    loaded(page)
    assert [coloured(each, (0, 0, 0)).mean() > 0.9 for each in pictures(page)] == [True, False] * 2
    left, _, top, _ = map(int, extent(coloured(pictures(page)[0])))
    page.locator(".picture").first.click(position={"x": left + 4, "y": top + 4})
    page.keyboard.press("ArrowUp")
    # The box begins 10 voxels from the patient's right.
    expect(page.locator(".title")).to_have_text(
        ["T1 · axial 12/16", "FLAIR · axial 12/16", "T1 · sagittal 11/24", "FLAIR · sagittal 11/24"]
    )


def test_the_slice_bar_marks_a_stray_island(open_page):
    reader = reader_with_cases(0)
    mask = f.box(2, 6)
    mask.array[20, 3, 15] = True
    f.make_reading(
        reader, f.make_stimulus(f.make_segmentation(f.make_case(reader.study), mask=mask))
    )
    page = start_reading(open_page(reader.user), reader)
    (bar,) = pictures(page, ".slice-bar")
    from_the_bottom = ((15.3 - np.arange(16)) / 16 * len(bar)).astype(int)
    assert np.flatnonzero(coloured(bar)[from_the_bottom, 1]).tolist() == [2, 3, 5, 15]
    assert np.flatnonzero(coloured(bar, SEEN)[from_the_bottom, 1]).tolist() == [4]
    page.locator(".slice-bar").click(position={"x": 5, "y": 3})
    loaded(page)
    expect(page.locator("#coverage")).to_have_text("Seen 2 of 5 outlined slices")
    assert coloured(pictures(page)[0]).any()


def test_a_comparison_puts_the_sources_on_their_stored_sides_and_allows_a_tie(open_page):
    study = f.make_study(kind="comparison")
    reader = f.make_reader(study)
    for swapped in (False, True):
        case = f.make_case(study)
        large, small = (
            f.make_segmentation(case, "a"),
            f.make_segmentation(case, "b", mask=f.box(8, 12)),
        )
        f.make_reading(reader, f.make_stimulus(large, small), swapped=swapped)
    page = start_reading(open_page(reader.user), reader)
    for place, ratio, key in [("Case 1", 2, 1), ("Case 2", 0.5, 2)]:
        ready(page, place)
        page.keyboard.press("+")
        left, right = (coloured(picture).sum() for picture in pictures(page))
        assert left / right == pytest.approx(ratio, rel=0.03)
        rate(page, key)
    saved(page)
    assert ratings(reader) == [-1, 0]


def test_the_preview_stores_nothing(open_page):
    study = f.make_study(instructions="A long briefing.\n" * 60)
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study)))
    study.case_sets.create(name="A").stimuli.add(stimulus)
    page = open_page(f.make_member(study, "coordinator"))
    methods = set()
    page.on("request", lambda request: methods.add(request.method))
    page.goto(f"/studies/{study.pk}/preview/")
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_in_viewport()
    page.keyboard.press("Enter")
    ready(page)
    assert coloured(pictures(page)[0]).any()
    rate(page, 3)
    expect(page.locator("#interval")).to_contain_text("Nothing was stored")
    assert (methods, page.evaluate("localStorage.length")) == ({"GET"}, 0)


def test_a_review_draws_the_reference_the_map_and_a_readers_mark(open_page):
    reader = reader_with_cases(1)
    study, stimulus = reader.study, reader.readings.get().stimulus
    rated = stimulus.segmentation
    study.reference = f.make_segmentation(rated.case, "reference", mask=f.box(4, 12)).source
    study.save()
    uncertain = Volume(f.box(9, 12).array.astype(float), np.eye(4))
    rated.uncertainty_key = storage.put_uncertainty(study.pk, uncertain)
    rated.save()

    def has_pink(picture):
        return (picture[..., 2] - picture[..., 1] > 100).any()

    page = start_reading(open_page(reader.user), reader)
    assert not has_pink(pictures(page)[0])
    page.keyboard.press("ArrowUp")
    page.get_by_role("button", name="Mark error").click()
    page.mouse.click(500, 300)
    rate(page, 1)
    saved(page)

    page = open_page(f.make_member(study, "analyst"))
    page.goto(f"/studies/{study.pk}/review/{stimulus.pk}/")
    expect(page.locator(".title")).to_have_text("FLAIR · axial 10/16")
    page.get_by_role("button", name="Go to mark 1 of R1").click()
    expect(page.locator(".title")).to_have_text("FLAIR · axial 12/16")
    loaded(page)
    (picture,) = pictures(page)
    assert has_pink(picture)
    for colour in [(255, 176, 0), (0, 210, 255), (255, 84, 112)]:
        assert coloured(picture, colour).any()
    page.get_by_role("button", name="Reference").click()
    assert not coloured(pictures(page)[0], (0, 210, 255)).any()


def test_a_coronal_view_shows_its_outline_before_the_other_slices_arrive(open_page):
    reader = reader_with_cases(1, planes=["axial", "coronal"])
    page = open_page(reader.user)
    page.route("**/slices/*", lambda route: None)
    start_reading(page, reader)
    expect(page.locator("[data-plane=coronal] .remark")).to_contain_text("Loading")
    _, coronal = pictures(page)
    assert coloured(coronal).any()
