import pytest

from studyapp.queries.design.selection import Selection
from studyapp.services.design.case_sets import draw_case_sets
from tests import designs as d
from tests.pages import Visitor

pytestmark = pytest.mark.django_db


def test_anchor_cases_count_for_every_reader():
    study = d.draft(40)
    both = Selection(sources=["model", "reference"])
    draw_case_sets(study, both, sets=2, size=5, anchors=25, by=None)
    user = Visitor(study)
    # 30 cases of two outlines, at a minute each.
    page = user.read("planner")
    assert "1.0 hours per reader" in page and "holds only if" not in page
    reply = user.api("post", "plan/").json()
    assert (reply["plan"]["cases"], reply["plan"]["anchors"], reply["hours_per_reader"]) == (
        35,
        25,
        1,
    )
    assert f"{reply['power']:.0%} chance of showing non-inferiority" in page
    assert user.api("post", "plan/", cases=10, margin=None).json()["plan"]["anchors"] == 10


def test_the_power_takes_percentages_and_is_low_for_a_model_far_beyond_the_margin():
    user = Visitor(d.draft(0, noninferiority_margin=0.05))
    reply = user.get("planner", cases=12, acceptable=90, shortfall=50)
    plan = reply.context["forecast"].plan
    assert (plan.margin, plan.acceptable, plan.shortfall) == (0.05, 0.9, 0.5)
    assert reply.context["power"] == "0%" and "plan for 2 outlines per case" in reply.text
    assert "less than 100%" in user.read("planner", acceptable=120)


def test_a_comparison_has_no_power():
    user = Visitor(d.draft(0, kind="comparison"))
    page = user.read("planner", cases=12)
    assert "hours per reader" in page and "inferior" not in page
    assert user.api("post", "plan/", cases=12).json()["power"] is None
