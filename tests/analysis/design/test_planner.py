from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from analysis.design.chart import plan_chart
from analysis.design.planner import FAVOUR, Plan, alternatives, forecast, simulate
from analysis.errors import AnalysisError


@pytest.mark.parametrize(("alpha", "grades"), [(0, 4), (0.34, 4), (0.6, 2), (0.95, 5)])
def test_simulated_studies_have_the_alpha_that_was_asked_for(alpha, grades):
    found = simulate(Plan(cases=3000, alpha=alpha, grades=grades), 5)
    assert np.mean([estimate.value for estimate in found]) == pytest.approx(alpha, abs=0.015)


def test_the_forecast_width_matches_the_spread_of_alpha_between_studies():
    plan = Plan(cases=120, cases_per_patient=2)
    low, high = np.quantile([estimate.value for estimate in simulate(plan, 600)], [0.025, 0.975])
    assert forecast(plan).width == pytest.approx(high - low, rel=0.12)


def test_four_times_the_cases_halve_the_width_and_more_readers_narrow_it():
    plan = Plan(cases=100)
    width = forecast(plan).width
    assert forecast(replace(plan, cases=400)).width == pytest.approx(width / 2, rel=0.08)
    assert forecast(replace(plan, readers=16)).width < 0.9 * width


def test_hours_count_every_reading():
    plan = Plan(cases=60, sets=2, outlines_per_case=2, further_readings=20, seconds_per_reading=90)
    assert plan.hours_per_reader == 2


def test_too_few_patients_get_no_width_and_no_point_on_the_chart():
    plan = Plan(readers=2, sets=1, cases=6, cases_per_patient=2)
    curves = alternatives(plan)
    assert [each.width is None for each in curves[2]] == [True] * 5 + [False]
    assert plan_chart(plan, curves).count("<circle") == 2


def test_anchors_cost_hours_and_narrow_the_interval_as_far_as_one_set_would():
    plan = Plan(cases=60, sets=2)
    assert replace(plan, anchors=20).hours_per_reader == pytest.approx((20 + 20) / 60)
    assert forecast(replace(plan, anchors=60)).width == forecast(replace(plan, sets=1)).width
    assert forecast(replace(plan, anchors=40)).width < forecast(plan).width
    assert min(each.plan.cases for each in alternatives(replace(plan, anchors=40))[8]) == 40


def test_the_power_of_one_set_of_independent_ratings_is_that_of_the_textbook():
    plan = Plan(readers=2, sets=1, cases=200, alpha=0, acceptable=0.5, margin=0.1)
    # Two readers count as fixed, so their own preferences add to the spread between studies.
    error, readers = np.sqrt(2 * 0.25 / 400), stats.norm.pdf(0) * FAVOUR
    expected = stats.norm.cdf((0.1 - 1.96 * error) / np.hypot(error, readers))
    assert forecast(plan).power == pytest.approx(expected, abs=0.05)


def test_power_grows_with_anchors_and_is_small_for_a_model_at_the_margin():
    plan = Plan(readers=6, sets=2, cases=40, margin=0.1)
    assert forecast(replace(plan, anchors=30)).power > forecast(plan).power + 0.05
    assert forecast(replace(plan, shortfall=0.1)).power < 0.045
    assert forecast(replace(plan, margin=None)).power is None


@pytest.mark.parametrize(
    "wrong",
    [
        {"readers": 3},
        {"cases": 10**9},
        {"alpha": float("nan")},
        {"anchors": 61},
        {"margin": 10},
        {"acceptable": 1},
        {"shortfall": 0.95},
        {"structures": 0},
    ],
)
def test_impossible_plans_are_refused(wrong):
    with pytest.raises(AnalysisError):
        Plan(**wrong)
