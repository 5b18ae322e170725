"""The reading screen on small laptops and tablets."""

import pytest
from playwright.sync_api import expect

from segmentation.volume import Scan, Volume
from studyapp import storage
from tests import factories as f
from tests.browser.reader import add_questions, pictures, reader_with_cases, start_reading
from tests.structure_sets import study_of_sets

pytestmark = pytest.mark.browser

TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True}


@pytest.mark.parametrize("touch", [False, True])
def test_further_questions_and_the_comment_are_in_sight_and_two_tabs_away(open_page, touch):
    reader = reader_with_cases(1)
    add_questions(reader.study)
    page = start_reading(open_page(reader.user, has_touch=touch), reader)
    for width, height in [(1024, 768), (1366, 625), (768, 1024)]:
        page.set_viewport_size({"width": width, "height": height})
        for field in page.locator("#answers :is(input, textarea, button):visible").all():
            expect(field).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    expect(page.locator(".grades [aria-pressed=true]")).to_have_attribute("data-rating", "2")
    page.keyboard.press("Tab")
    expect(page.get_by_label("A person")).to_be_focused()


def test_a_comparison_on_a_tablet_opens_as_one_panel_for_each_side(open_page):
    sequences = ["FLAIR", "T1", "T2"]
    planes = ["axial", "coronal", "sagittal"]
    study = f.make_study(kind="comparison", planes=planes, sequences=sequences)
    case = f.make_case(study)
    for sequence in sequences[1:]:
        case.images.create(sequence=sequence, key=case.images.first().key)
    reader = f.make_reader(study)
    f.make_reading(reader, f.make_stimulus(*(f.make_segmentation(case, each) for each in "ab")))
    page = start_reading(open_page(reader.user, **TABLET), reader)
    titles = page.locator(".title:visible")
    expect(titles).to_have_text(["FLAIR · axial 11/16"] * 2)
    expect(page.locator(".side-name")).to_have_text(["Left outline", "Right outline"])
    left, right = (side.bounding_box() for side in page.locator(".side").all())
    assert right["x"] - (left["x"] + left["width"]) >= 8
    page.get_by_role("button", name="T2").tap()
    page.get_by_role("button", name="coronal").tap()
    expect(titles).to_contain_text(["T2 · coronal"] * 2)
    page.get_by_role("button", name="Enlarge").tap()
    expect(titles).to_have_count(18)
    page.get_by_role("button", name="Reset").tap()
    expect(titles).to_have_count(2)
    page.set_viewport_size({"width": 2560, "height": 1440})
    expect(titles).to_have_count(18)


@pytest.mark.parametrize(("width", "height"), [(1366, 768), (820, 1180)])
def test_three_planes_fill_the_screen_and_any_can_be_the_large_one(open_page, width, height):
    reader = reader_with_cases(1, planes=["axial", "coronal", "sagittal"])
    page = open_page(reader.user, viewport={"width": width, "height": height})
    start_reading(page, reader)

    def large_plane():
        pictures(page)
        boxes = [each.bounding_box() for each in page.locator(".stage, .panel").all()]
        stage, *areas = (box["width"] * box["height"] for box in boxes)
        assert sum(areas) == pytest.approx(stage, rel=0.01)
        assert max(areas) > stage / 2
        return areas.index(max(areas))

    assert large_plane() == 0
    page.locator("[data-plane=sagittal]").click()
    assert large_plane() == 0
    page.locator("[data-plane=sagittal]").dblclick()
    assert large_plane() == 2
    page.get_by_role("button", name="coronal").click()
    assert large_plane() == 1
    page.keyboard.press("v")
    assert large_plane() == 2


def test_a_structure_set_leaves_its_list_grades_and_image_in_sight(open_page):
    reader = study_of_sets(1, planes=["axial", "coronal", "sagittal"]).readers.get()
    page = start_reading(open_page(reader.user, has_touch=True), reader)
    for width, height in [(1024, 768), (1366, 625), (768, 1024)]:
        page.set_viewport_size({"width": width, "height": height})
        for part in page.locator(".grades button, .choose, #rest, summary").all():
            expect(part).to_be_in_viewport(ratio=0.99)
        assert min(pictures(page)[0].shape[:2]) > 300


def test_an_image_with_no_orientation_has_no_side_letters(open_page):
    reader = reader_with_cases(2)
    image = reader.readings.get(position=1).stimulus.segmentation.case.images.get()
    plain = Volume(f.box().array.astype("int16"), f.box().affine, Scan(oriented=False))
    image.key = storage.put_image(reader.study_id, plain, plain.grid)
    image.save()
    page = start_reading(open_page(reader.user), reader)
    expect(page.locator(".edge:visible")).to_have_count(0)
    page.keyboard.press("2")
    expect(page.locator(".edge:visible")).to_have_text(list("RLAP"))
