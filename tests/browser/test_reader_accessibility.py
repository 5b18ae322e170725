from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import factories as f
from tests.browser.programs import need
from tests.browser.reader import add_questions, rate, reader_with_cases, start_reading
from tests.structure_sets import study_of_sets

pytestmark = pytest.mark.browser

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"


def violations(page):
    need(AXE.exists(), "axe-core needs `npm install`")
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run()")["violations"]
    return [(each["id"], [node["html"] for node in each["nodes"]]) for each in found]


def test_axe_finds_nothing_on_the_readers_screens_or_the_review(open_page):
    reader = reader_with_cases(1, planes=["axial", "coronal"], window="lung")
    add_questions(reader.study)
    page = start_reading(open_page(reader.user), reader)
    rate(page, 3)
    page.keyboard.press("Enter")
    assert violations(page) == []
    for name in ["Instructions", "Keys"]:
        page.get_by_role("button", name=name).click()
        assert violations(page) == []
        page.keyboard.press("Escape")
    page.keyboard.press("m")
    page.get_by_label("A model").check()
    page.keyboard.press("Enter")
    expect(page.locator("#interval")).to_contain_text("You have finished")
    assert violations(page) == []

    page = open_page(f.make_member(reader.study, "analyst"))
    page.goto(f"/studies/{reader.study_id}/review/{reader.readings.get().stimulus_id}/")
    expect(page.locator(".panel")).to_have_count(2)
    assert violations(page) == []


def test_axe_finds_nothing_on_a_structure_set(open_page):
    study = study_of_sets(1, without=[("vendor", "heart")])
    study.questions.create(position=1, kind="number", prompt="Minutes?", per_screen=True)
    reader = study.readers.get()
    page = start_reading(open_page(reader.user), reader)
    rate(page, 3)
    page.locator("#missing summary").click()
    page.get_by_role("button", name="Show Cord").click()
    rate(page, "q")
    expect(page.get_by_label("Minutes?")).to_be_visible()
    assert violations(page) == []
