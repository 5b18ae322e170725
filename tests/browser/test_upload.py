import pytest
from playwright.sync_api import expect

from studyapp import storage
from studyapp.jobs.runner import run_now
from studyapp.models import Job
from studyapp.services.importing import uploads
from tests.browser.journey import press
from tests.browser.test_reader_accessibility import AXE, violations
from tests.factories import make_member, make_study, make_user
from tests.imports import files_of, kept_files, metrics, write_cases, zipped

pytestmark = pytest.mark.browser


@pytest.fixture
def study(transactional_db, monkeypatch):
    monkeypatch.setattr(uploads, "PIECE_BYTES", 16_000)
    study = make_study()
    storage.remove_folder(storage.study_folder(study.pk))  # an earlier test's, of the same number
    return study


@pytest.fixture
def page(open_page, study):
    page = open_page(make_member(study, "coordinator"))
    page.goto(f"/studies/{study.pk}/cases/")
    page.get_by_role("button", name="Import cases").click()
    page.wait_for_load_state()
    return page


def work(page, study, then):
    """Be the worker, once the page shows the job; the page then moves on by itself."""
    page.locator(".job").or_(page.get_by_text(then)).first.wait_for()
    run_now(study.jobs.filter(parent=None).first())
    page.get_by_text(then).wait_for()
    page.wait_for_load_state()
    if AXE.exists():
        assert violations(page) == []


def test_a_folder_is_uploaded_over_a_bad_connection_corrected_and_imported(page, study, tmp_path):
    folder = write_cases(tmp_path / "Gliomas é")
    (folder / "c1/model.nii.gz").rename(folder / "c1/moved.nii.gz")
    # The second piece arrives, but its reply is lost.
    page.evaluate("""() => {
        const real = fetch, shown = [];
        window.fetch = async (url, options) => {
            const response = await real(url, options);
            shown.push(document.querySelector(".drop progress").value);
            sessionStorage.shown = JSON.stringify(shown);
            if (shown.length === 3) throw new TypeError("lost");
            return response;
        };
    }""")
    page.set_input_files("#folder", folder)
    work(page, study, "manifest.csv has 2 cases")
    shown = page.evaluate("JSON.parse(sessionStorage.shown)")
    assert shown == sorted(shown) and 0 < shown[2] == shown[3] < shown[-1]

    page.get_by_label("New name of structure tumour").fill("whole tumour")
    page.get_by_role("button", name="Check the files").click()
    work(page, study, "c1/model.nii.gz does not exist.")
    page.get_by_role("link", name="7", exact=True).click()
    page.get_by_label("file in row 7").fill("c1/moved.nii.gz")
    page.get_by_role("button", name="Save these rows").click()
    page.get_by_role("button", name="Check the files").click()
    work(page, study, "The check found no problem.")
    assert not study.cases.exists()
    page.get_by_role("button", name="Import", exact=True).click()
    work(page, study, "The import is done.")

    page.get_by_text("Look at the outlines").click()
    pictures = page.locator(".sheet img")
    expect(pictures).to_have_count(4)
    expect(pictures.last).to_have_js_property("naturalWidth", 420)
    assert study.structures.get().name == "whole tumour"
    assert metrics(study, "c1", "model")["dice"] == 0.8
    assert kept_files(study, "temporary") == []
    if AXE.exists():
        for tab in ("", "sheet/", "sources/", "export/", f"{study.cases.first().pk}/", "import/"):
            page.goto(f"/studies/{study.pk}/cases/{tab}")
            assert violations(page) == [], tab


def test_a_file_is_replaced_a_case_left_out_and_a_late_name_kept(page, study, tmp_path):
    folder = write_cases(tmp_path / "cases", 3)
    for case in ("c1", "c2"):
        (folder / case / "model.nii.gz").write_bytes(b"damaged")
    page.set_input_files("#folder", folder)
    work(page, study, "manifest.csv has 3 cases")
    page.get_by_label("New name of source model").press("Enter")
    work(page, study, "The check found 2 problems")
    page.get_by_text("Replace one file").click()
    page.get_by_label("New file").set_input_files(folder / "c0/model.nii.gz")
    page.get_by_role("button", name="Replace it and check again").click()
    work(page, study, "The check found 1 problem,")
    page.get_by_role("button", name="Leave out the cases with problems").click()
    work(page, study, "The check found no problem.")
    page.get_by_text("Change the manifest").click()
    page.get_by_label("New name of structure tumour").fill("GTV")
    page.get_by_role("button", name="Import", exact=True).click()
    work(page, study, "The import is done.")
    assert [case.name for case in study.cases.all()] == ["c0", "c1"]

    page.goto(f"/studies/{study.pk}/cases/sources/")
    page.get_by_label("Name of structure GTV").fill("core")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Name of structure core")).to_have_value("core")


def test_a_refused_upload_says_why_and_a_zip_can_be_discarded(page, study, tmp_path):
    archive = {"name": "cases.zip", "mimeType": "application/zip", "buffer": b""}
    page.set_input_files("#files", archive)
    expect(page.get_by_role("alert")).to_have_text("The file is empty.")
    page.set_input_files("#files", archive | {"buffer": zipped(files_of(write_cases(tmp_path)))})
    work(page, study, "manifest.csv has 2 cases")
    page.get_by_role("button", name="Discard").click()
    page.get_by_text("The import was discarded.").wait_for()
    assert kept_files(study, "temporary") == []


def test_a_refused_table_stays_chosen_while_its_scale_is_corrected(open_page, tmp_path):
    table = tmp_path / "ratings.csv"
    table.write_text("case,reader,rating\na,one,3\na,two,4\nb,one,1\nb,two,1\n")
    page = open_page(make_user())
    page.goto("/")
    press(page, "Analyse a table")
    page.get_by_label("Ratings", exact=True).set_input_files(table)
    page.get_by_label("Scale").fill("1,2,3")
    press(page, "Read the table")
    expect(page.get_by_role("alert")).to_contain_text("not on the scale")
    page.get_by_label("Scale").fill("1,2,3,4")
    press(page, "Read the table")
    expect(page.get_by_role("status")).to_contain_text("The worst grade is 1")
    press(page, "Analyse")
    page.wait_for_url("**/jobs/*/")
    run_now(Job.objects.get())
    expect(page.get_by_role("heading", name="What was found")).to_be_visible()
    expect(page.locator(".report")).to_contain_text("The worst grade is 1")
