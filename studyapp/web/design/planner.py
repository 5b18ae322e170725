from dataclasses import fields

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from studyapp.models import Study
from studyapp.queries.access import Need
from studyapp.queries.planning import plan_so_far
from studyapp.web.views import StudyRequest, refusals_on, study_view


class PlanForm(forms.Form):
    readers = forms.IntegerField(min_value=2, max_value=400)
    cases = forms.IntegerField(label="Cases in all", min_value=1)
    sets = forms.IntegerField(label="Case sets", min_value=1)
    alpha = forms.FloatField(
        label="Expected alpha",
        min_value=0,
        max_value=0.95,
        help_text="Hoebel et al. (2024) found 0.34.",
    )
    cases_per_patient = forms.FloatField(min_value=1, help_text="On average.")
    outlines_per_case = forms.IntegerField(min_value=1, help_text="Sources times structures.")
    grades = forms.IntegerField(min_value=2, max_value=12, help_text="On the scale.")
    seconds_per_reading = forms.FloatField(
        label="Seconds", min_value=1, max_value=3600, help_text="To rate one outline."
    )
    further_readings = forms.IntegerField(
        label="Extra readings",
        min_value=0,
        max_value=10_000,
        help_text="Practice and double reads, per reader.",
    )


@study_view(Need.OVERVIEW)
def planner(request: StudyRequest, study: Study) -> HttpResponse:
    # Imported here because they bring in SciPy.
    from analysis.design.chart import plan_chart
    from analysis.design.planner import Plan, alternatives

    usual = {field.name: field.default for field in fields(Plan)}
    form = PlanForm(usual | plan_so_far(study) | request.GET.dict())
    context: dict[str, object] = {"study": study, "form": form}
    if form.is_valid():
        with refusals_on(form):
            plan = Plan(**form.cleaned_data)
            curves = alternatives(plan)
            forecast = next(each for each in curves[plan.readers] if each.plan == plan)
            half = (forecast.width or 0) / 2
            context |= {
                "forecast": forecast,
                "interval": (plan.alpha - half, min(plan.alpha + half, 1)),
                "chart": plan_chart(plan, curves),
                "panels": list(curves),
                "rows": list(zip(*curves.values(), strict=True)),
            }
    return render(request, "design/planner.html", context)


urlpatterns = [path("studies/<int:study_id>/protocol/planner/", planner, name="planner")]
