from playwright.sync_api import expect

from studyapp.models import Job
from tests.analysis.test_table_layouts import RATINGS, beside, file
from tests.factories import make_user


def test_a_column_in_doubt_is_settled_before_the_analysis(open_page, tmp_path):
    (path := tmp_path / "ratings.csv").write_bytes(file(beside(list(RATINGS), "Herde")).read())
    page = open_page(make_user())
    page.goto("/analyses/")
    page.get_by_label("Ratings").set_input_files(path)
    page.get_by_label("Scale").fill("1-4")
    page.get_by_role("button", name="Read the table").click()

    expect(page.get_by_role("alert")).to_contain_text('"Herde" holds grades')
    expect(page.get_by_role("button", name="Analyse")).to_have_count(0)
    page.get_by_label("Read Herde as").select_option(label="Not used")
    expect(page.locator("#preview").get_by_role("status")).to_contain_text("Readers: 3. Cases: 10")
    page.get_by_label("Read Cy as").select_option(label="Not used")
    expect(page.locator("#preview").get_by_role("status")).to_contain_text("Readers: 2.")
    assert not Job.objects.exists()

    page.get_by_role("button", name="Analyse").click()
    page.wait_for_url("**/jobs/**")
    assert Job.objects.get().parameters["options"]["readers"] == ["Ann", "Ben"]
