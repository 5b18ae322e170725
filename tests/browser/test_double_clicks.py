import pytest
from playwright.sync_api import expect

from studyapp.models import Study
from tests import designs as d

pytestmark = pytest.mark.browser


def test_a_double_click_shows_the_one_token_and_a_reload_makes_no_other(open_page):
    user = d.coordinator(d.draft(0))
    page = open_page(user)
    page.goto("/tokens/")
    page.get_by_label("What is it for?").fill("Script")
    page.get_by_role("button", name="Make a token").dblclick()
    expect(page.get_by_label("Your token")).to_be_visible()
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("nothing was done a second time")
    assert user.api_tokens.count() == 1


@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_click_makes_one_copy(open_page, scripts):
    study = d.draft(0)
    page = open_page(d.coordinator(study), java_script_enabled=scripts)
    page.goto(f"/studies/{study.pk}/settings/copy/")
    page.get_by_role("button", name="Copy").dblclick(delay=10)
    expect(page.get_by_role("heading", name="Study (copy)")).to_be_visible()
    assert Study.objects.count() == 2
