import re

import krippendorff
import pandas as pd
import pytest
from playwright.sync_api import expect

from studyapp.server.worker import Worker
from tests.browser import journey as j
from tests.factories import make_user
from tests.samples import case_folder

pytestmark = pytest.mark.browser

GRADES = [[1, 2, 3, 4, 4], [4, 4, 3, 2, 2]]


def test_a_study_goes_from_creation_to_report(open_page, tmp_path):
    page = open_page()
    with Worker(["cpu"]).polling():
        j.sign_in(page, make_user())
        j.create_study(page, "Pilot")
        j.import_folder(page, case_folder(tmp_path / "cases", 6))
        j.set_protocol(page, {"Practice cases": 1, "Double reads per reader": 0})
        j.draw_sets(page, 1, 5)
        for link, grades in zip(j.launch(page, ["First", "Second"]), GRADES, strict=True):
            reader = open_page()
            j.open_link(reader, link)
            j.press(reader, "Start")
            j.rate(reader, [3])
            j.press(reader, "Start the sitting")
            j.rate(reader, grades)
            expect(reader.get_by_role("heading", name="You have finished")).to_be_visible()
        j.close_study(page)
        j.open_report(page)

    ratings = pd.read_csv(j.download(page, "Ratings (CSV)")).query("kind == 'main'")
    assert ratings.groupby("reader")["rating"].agg(sorted).tolist() == [sorted(g) for g in GRADES]
    matrix = ratings.pivot(index="reader", columns="item", values="rating")
    alpha = krippendorff.alpha(matrix, value_domain=[1, 2, 3, 4], level_of_measurement="ordinal")
    expect(page.locator("main")).to_contain_text(f"alpha was {alpha:.2f}".replace("-", "−"))
    # The model's cube of 8 voxels a side is moved by 0 to 2 along each axis.
    dice = pd.read_csv(j.download(page, "Metrics (CSV)"))["dice"]
    assert len(dice) == 6
    assert set(dice.round(9)) == {round(((8 - shift) / 8) ** 3, 9) for shift in range(3)}

    j.press(page, "Browse the rated cases")
    page.get_by_role("link", name=re.compile(r"^I\d+$")).first.click()
    expect(page.locator("canvas").first).to_be_visible()


def test_the_api_reference_is_served_by_the_site(open_page):
    page = open_page()
    page.goto("/api/docs/")
    page.get_by_role("link", name="studies", exact=True).click(timeout=j.PATIENCE)
    expect(page.get_by_text("/api/studies/{study_id}/copy/").first).to_be_visible()
