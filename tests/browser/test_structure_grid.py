"""A physicist's first minutes: from an export to its scorecard, without typing."""

import pytest
from playwright.sync_api import expect

from studyapp.models import Study
from tests.browser.test_upload import work
from tests.factories import make_user
from tests.rt_exports import LEFT, RIGHT, write_export

pytestmark = pytest.mark.browser


def bring(open_page, folder):
    page = open_page(make_user())
    page.goto("/")
    page.get_by_role("button", name="Compare contours").click()
    page.wait_for_load_state()
    page.set_input_files("#folder", folder)
    study = Study.objects.get()
    work(page, study, "Each row becomes one structure")
    return page, study


def test_an_export_reaches_its_scorecard_in_four_clicks(open_page, tmp_path):
    page, study = bring(open_page, write_export(tmp_path / "export"))
    expect(page.get_by_role("row", name="Parotid_R")).to_contain_text("Missing in 2 cases")
    expect(page.get_by_label("Import BODY")).not_to_be_checked()
    page.get_by_role("button", name="Import", exact=True).click()
    work(page, study, "The import is done.")
    page.get_by_role("button", name="Open the scorecard").click()
    expect(page.get_by_role("row", name="Parotid_L").first).to_contain_text("0.83")


def test_a_physicist_corrects_the_grid_and_the_settings(open_page, tmp_path):
    swapped = {"L Parotid": RIGHT, "R Parotid": LEFT, "cord": LEFT, "Gland 7": LEFT}
    page, study = bring(open_page, write_export(tmp_path / "export", ["p1", "p2"], Acme=swapped))
    page.get_by_label("Import PTV70").uncheck()
    page.get_by_label("Import BODY").check()
    page.get_by_label("Take cord by Acme out of SpinalCord").click()
    page.get_by_label("Import cord (Acme)").uncheck()
    page.get_by_label("New name of structure Gland 7").fill("SpinalCord")
    page.get_by_role("button", name="Import", exact=True).click()
    work(page, study, "Nothing has been imported yet")
    expect(page.locator(".wrong-side")).to_have_count(2)
    page.get_by_role("button", name="Import", exact=True).click()
    work(page, study, "The import is done.")
    counts = {one.name: one.segmentations.count() for one in study.structures.all()}
    assert counts == {"Parotid_L": 4, "Parotid_R": 4, "SpinalCord": 4, "BODY": 2}

    page.goto(f"/studies/{study.pk}/cases/sources/")
    page.get_by_label("Colour of SpinalCord").fill("#123456")
    page.get_by_label("CT window of SpinalCord").select_option("bone")
    page.get_by_label("Score SpinalCord on the reference's slices only").check()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved.").wait_for()
    cord = study.structures.get(name="SpinalCord")
    assert (cord.colour, cord.window, cord.reference_slices_only) == ("#123456", "bone", True)
