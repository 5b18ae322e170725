from dataclasses import fields
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.design.planning import plan_so_far
from studyapp.web.views import StudyRequest, refusals_on, study_view


class PercentField(forms.FloatField):
    """Typed as a percentage, and cleaned to a share."""

    def clean(self, value: Any) -> float:
        return float(super().clean(value)) / 100


class PlanForm(forms.Form):
    readers = forms.IntegerField(min_value=2, max_value=400)
    cases = forms.IntegerField(label="Cases in all", min_value=1)
    sets = forms.IntegerField(label="Case sets", min_value=1)
    anchors = forms.IntegerField(
        label="Anchor cases", min_value=0, help_text="Those of the cases that all sets share."
    )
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


class PowerForm(forms.Form):
    margin = PercentField(label="Margin, in points", help_text="How much worse the model may be.")
    acceptable = PercentField(
        label="Acceptable, in %", help_text="Of the reference's ratings, as you expect."
    )
    shortfall = PercentField(
        label="Model, points lower", help_text="As you expect. 0 if it is just as good."
    )
    structures = forms.IntegerField(min_value=1, help_text="Compared in each case.")


@study_view(Permission.OVERVIEW)
def planner(request: StudyRequest, study: Study) -> HttpResponse:
    # Imported here because they bring in SciPy.
    from analysis.design.chart import plan_chart
    from analysis.design.planner import Plan, alternatives

    usual: dict[str, Any] = {field.name: field.default for field in fields(Plan)}
    usual |= plan_so_far(study)
    for name, field in PowerForm.base_fields.items():
        if isinstance(field, PercentField):
            usual[name] = f"{100 * (usual[name] or 0):g}"
    typed = usual | request.GET.dict()
    # A comparison has no acceptable ratings, and so no test of non-inferiority.
    form, power_form = (
        PlanForm(typed),
        (PowerForm if study.kind == Study.Kind.RATING else forms.Form)(typed),
    )
    context: dict[str, object] = {"study": study, "form": form, "power_form": power_form}
    if form.is_valid() and power_form.is_valid():
        with refusals_on(form):
            plan = Plan(**form.cleaned_data, **power_form.cleaned_data)
            curves = alternatives(plan)
            forecast = next(each for each in curves[plan.readers] if each.plan == plan)
            half = (forecast.width or 0) / 2
            context |= {
                "forecast": forecast,
                "power": None if forecast.power is None else f"{forecast.power:.0%}",
                "one_source": plan.outlines_per_case < 2 * plan.structures,
                "interval": (plan.alpha - half, min(plan.alpha + half, 1)),
                "chart": plan_chart(plan, curves),
                "panels": list(curves),
                "rows": list(zip(*curves.values(), strict=True)),
            }
    return render(request, "design/planner.html", context)


urlpatterns = [path("studies/<int:study_id>/protocol/planner/", planner, name="planner")]
