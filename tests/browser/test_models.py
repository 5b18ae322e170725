import pytest
from playwright.sync_api import expect

from studyapp.jobs.runner import run_now
from studyapp.models import Job
from tests.factories import make_case, make_member, make_segmentation, make_study

pytestmark = pytest.mark.browser


def test_a_coordinator_trains_a_model_and_reads_its_report(open_page, monkeypatch):
    monkeypatch.setattr("studyapp.services.learning.learning.QUEUE", "tests")  # no other worker's
    study = make_study()
    for _ in range(4):
        make_segmentation(make_case(study), "expert")
    page = open_page(make_member(study, "coordinator"))
    page.goto(f"/studies/{study.pk}/models/")
    page.get_by_role("button", name="Train a model").click()
    page.get_by_label("Name", exact=True).fill("expert")
    page.get_by_text("More settings").click()
    page.get_by_label("Stop early after this many steps").fill("3")
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose another name")
    page.get_by_label("Name", exact=True).fill("First try")
    page.get_by_role("button", name="Start training").click()

    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("Training", exact=True)).to_be_visible()
    for kind in ("train", "predict"):
        assert run_now(Job.objects.get(kind=kind)).state == "done"
    expect(page.get_by_text("Mean Dice on 1 test case")).to_be_visible()

    page.get_by_role("button", name="Segment all remaining cases").click()
    expect(page.get_by_text("Segmenting", exact=True)).to_be_visible()
    run_now(Job.objects.get(kind="predict", state="queued"))
    expect(page.locator(".stats")).to_contain_text("4Cases segmented")
    page.get_by_role("button", name="Model report").click()
    expect(page.get_by_role("img", name="The worst cases")).to_be_visible()
    assert page.evaluate("document.querySelector('svg image').decode().then(() => true)")
