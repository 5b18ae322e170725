"""The case viewer, pixel by pixel, against places worked out by hand."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from segmentation.volume import Volume
from tests import factories as f
from tests.browser.reader import extent, loaded, pictures
from tests.browser.test_reader_accessibility import violations

pytestmark = pytest.mark.browser

AFFINE = np.diag([1, 1, 3, 1])
AXIAL = ".panel[data-plane=axial] .picture"
# The difference's colours at 60%, over black.
TOO_MUCH, TOO_LITTLE = (153, 73, 16), (28, 93, 153)
LENS = (0, 191, 0)  # dimmed to 75%


def block(x, y, z):
    array = np.zeros((120, 120, 10), bool)
    array[slice(*x), slice(*y), slice(*z)] = True
    return array


def near(picture, colour):
    return (abs(picture - colour) <= 2).all(axis=2)


@pytest.fixture
def page(open_page):
    """On slice 7 alone, A reaches 10 mm too far to the right, and lacks 4 mm at the front."""
    study = f.make_study()
    cord, lens = block((40, 60), (50, 70), (2, 8)), block((20, 26), (40, 46), (2, 8))
    wrong = cord & ~block((0, 120), (66, 70), (6, 7)) | block((60, 70), (50, 66), (6, 7))
    image = Volume(block((0, 1), (0, 1), (0, 10)).astype(np.int16), AFFINE)
    for name, dice in (("first", 0.5), ("second", 0.8)):
        case = f.make_case(study, name, image=image)
        outlines = [("clinical", "cord", cord), ("A", "cord", wrong), ("B", "cord", cord)]
        for source, structure, mask in [*outlines, ("A", "lens", lens)]:
            segmentation = f.make_segmentation(case, source, structure, Volume(mask, AFFINE))
            if (source, structure) == ("A", "cord"):
                segmentation.metrics.create(name="dice", value=dice)
    study.structures.filter(name="lens").update(colour="#00ff00")
    study.reference = study.sources.get(name="clinical")
    study.save()
    page = open_page(f.make_member(study, "coordinator"))
    page.goto(f"/studies/{study.pk}/cases/viewer/?structure=cord&source=A&measure=dice")
    expect(page.locator(".title:visible").first).to_contain_text("axial 7/10")
    loaded(page)
    page.keyboard.press(".")
    expect(page.locator("#current")).to_have_text("lens")
    page.keyboard.press(",")
    expect(page.locator("#current")).to_have_text("cord")
    return page


def check_difference(picture, line_pixels):
    """The patient's right is on the left, and the front on top."""
    boxes = np.array([extent(near(picture, colour)) for colour in (TOO_MUCH, TOO_LITTLE)])
    [much, little], sizes = boxes.reshape(2, 2, 2).mean(axis=2), boxes[:, 1::2] - boxes[:, ::2]
    per_mm = (little[0] - much[0]) / 15
    assert (much[1] - little[1]) / per_mm == pytest.approx(10, abs=0.3)
    # The outlines cover half of their width on each side.
    assert (sizes + line_pixels).ravel() / per_mm == pytest.approx([10, 16, 20, 4], abs=0.3)


def test_it_opens_on_the_largest_difference_among_the_other_structures(page):
    [picture] = pictures(page, AXIAL)
    check_difference(picture, 2)
    assert near(picture, LENS).any()
    page.get_by_label("Difference from the reference").uncheck()
    page.get_by_label("Show lens").uncheck()
    [picture] = pictures(page, AXIAL)
    assert not any(near(picture, colour).any() for colour in (TOO_MUCH, TOO_LITTLE, LENS))


def test_sources_lie_side_by_side_and_stay_so_in_the_next_worst_case(page):
    page.get_by_label("B", exact=True).check()
    names = page.locator(".side-name:visible")
    expect(names).to_have_text(["A · Dice 0.50", "B"])
    assert [near(each, TOO_MUCH).any() for each in pictures(page, AXIAL)] == [True, False]
    page.get_by_role("link", name="Next worst").click()
    expect(page.locator("h1")).to_have_text("second")
    expect(names).to_have_text(["A · Dice 0.80", "B"])
    page.keyboard.press("2")
    expect(names).to_have_text(["B"])
    page.keyboard.press("3")
    expect(names).to_have_text(["B"])


def test_a_figure_names_the_case_only_when_asked(page):
    def figure():
        page.evaluate("window.written = []")
        with page.expect_download() as download:
            page.get_by_role("button", name="Save as figure").click()
        return download.value, " ".join(page.evaluate("written"))

    page.evaluate(
        """() => {
            const { fillText } = CanvasRenderingContext2D.prototype;
            CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
                written.push(text);
                fillText.call(this, text, ...place);
            };
        }"""
    )
    page.keyboard.press("e")
    expect(page.locator(".panel:visible")).to_have_count(1)
    download, text = figure()
    assert download.suggested_filename == "cord.png"
    assert "first" not in text and "A · Dice 0.50" in text and "lens" in text
    check_difference(np.asarray(Image.open(download.path()).convert("RGB")).astype(int)[:1000], 4)
    page.get_by_label("with the case’s name").check()
    download, text = figure()
    assert download.suggested_filename == "first cord.png" and "first" in text


def test_axe_finds_nothing_in_the_viewer_or_the_list(page):
    assert violations(page) == []
    page.get_by_role("link", name="Cases").click()
    expect(page.locator(".case-list img")).to_have_count(2)
    assert violations(page) == []
