import re

import pytest
from playwright.sync_api import expect

from studyapp.models import Study
from tests import designs as d
from tests.browser.journey import press
from tests.browser.test_reader_accessibility import violations
from tests.factories import make_user

pytestmark = pytest.mark.browser


def test_the_checklist_leads_to_launch_and_to_links_that_can_be_copied(open_page):
    page = open_page(make_user(), permissions=["clipboard-read", "clipboard-write"])
    page.goto("/")
    press(page, "New study")
    page.get_by_label("Name", exact=True).fill("Gliomas")
    press(page, "Create the study")
    expect(page.locator("[aria-current=step]")).to_contain_text("Import cases")
    study = Study.objects.get()
    d.add_cases(study, 12)
    page.reload()

    for name in ("Check the protocol", "Change the scale", "Five grades, as in radiotherapy"):
        press(page, name)
    for name in ("Save", "Next: make case sets"):
        press(page, name)
    expect(page.get_by_role("status")).to_contain_text("12 cases of 12 patients")
    page.get_by_label("Only cases with").select_option("site: B")
    expect(page.get_by_role("status")).to_contain_text("8 cases of 8 patients")
    page.get_by_label("Sets", exact=True).fill("2")
    page.get_by_label("Cases per set").fill("4")
    press(page, "Draw")
    press(page, "Next: add readers")
    page.get_by_label("Name", exact=True).focus()
    for number in range(4):
        expect(page.get_by_label("Name", exact=True)).to_be_focused()
        page.keyboard.type(f"Reader {number}\n")
        expect(page.get_by_role("link", name=f"Reader {number}")).to_be_visible()
    for name in ("Next: assign the sets", "Next: review and launch"):
        press(page, name)

    expect(page.get_by_text("15 practice cases, but the case sets leave 4")).to_be_visible()
    for name in ("Put this right", "Save", "Launch the study"):
        press(page, name)
    press(page, "Make links to copy")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert re.search("/invitation/.{43}/$", page.evaluate("navigator.clipboard.readText()"))
    assert study.questions.get().options.count() == 5
    assert d.readings(study).count() == 4 * (4 + 4 + 4)


@pytest.mark.slow
def test_the_pages_fit_a_phone_and_axe_finds_nothing(open_page):
    design = ["", "protocol/", "protocol/edit/", "protocol/scale/", "protocol/planner/", "launch/"]
    design += ["case-sets/", "case-sets/draw/", "case-sets/new/", "readers/", "readers/assignment/"]
    design += ["readers/table/"]
    running = ["", "readers/invitations/", "route/", "audit/", "settings/", "pause/"]
    found = {}
    for study, paths in [(d.designed(), design), (d.launched(), running)]:
        page = open_page(d.coordinator(study), viewport={"width": 390, "height": 800})
        for path in paths:
            assert page.goto(f"/studies/{study.pk}/{path}").ok
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
            found[study.state, path] = violations(page)
    assert {where: faults for where, faults in found.items() if faults} == {}
