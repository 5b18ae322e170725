from playwright.sync_api import expect

from tests import imports
from tests.factories import make_member, make_study


def test_a_cell_opens_its_worst_case(open_page, tmp_path):
    rows = [
        row
        for case, shift in (("good", 1), ("poor", 5), ("fair", 2))
        for row in imports.write_case(
            tmp_path, case, reference=imports.cube(), model=imports.cube(shift)
        )
    ]
    study = make_study()
    page = open_page(make_member(study, "coordinator"))
    imports.imported(study, imports.write_manifest(tmp_path, rows))
    page.goto(f"/studies/{study.pk}/")
    page.get_by_role("navigation", name="Study").get_by_role("link", name="Scorecard").click()
    page.get_by_role("navigation", name="Measure").get_by_role("link", name="HD95").click()
    expect(page.locator("#grid svg")).to_contain_text("1.5 to 3.5")

    page.locator("#grid svg a").click()

    page.wait_for_url("**case=poor**")
    expect(page.get_by_role("button", name="tumour 5.0")).to_be_visible()
