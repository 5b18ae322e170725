"""The contact sheet and one case."""

import math
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from segmentation.metrics.catalogue import METRICS, USUAL_METRICS
from segmentation.uncertainty import MEASURES
from studyapp.models import MetricValue, Segmentation, Source, Structure, Study
from studyapp.queries.access import Permission
from studyapp.queries.importing import cases, scores
from studyapp.services.importing.removals import is_scheduled, remove_case
from studyapp.web.studies.checklist import next_step
from studyapp.web.views import StudyRequest, page_of, study_view

SHEET_SIZE = 24


class OutlineFilter(forms.Form):
    source = forms.ModelChoiceField(Source.objects.none(), required=False, empty_label="All")
    structure = forms.ModelChoiceField(Structure.objects.none(), required=False, empty_label="All")

    def __init__(self, data: Any, sources: QuerySet[Source], study: Study) -> None:
        super().__init__(data)
        for name, rows in (("source", sources), ("structure", study.structures.all())):
            self.fields[name].queryset = rows  # type: ignore[attr-defined]


class SheetFilter(OutlineFilter):
    order = forms.ChoiceField(
        required=False, choices=[("", "By case"), ("dice", "Lowest Dice first")]
    )


class PictureChoice(forms.Form):
    image = forms.IntegerField(required=False)
    segmentation = forms.IntegerField(required=False)


def chosen_in(form: forms.Form) -> dict[str, Any]:
    """A filter that makes no sense, as from an old bookmark, is left out."""
    form.is_valid()
    return {name: value for name, value in form.cleaned_data.items() if value}


@study_view(Permission.INSPECT)
def sheet(request: StudyRequest, study: Study) -> HttpResponse:
    form = SheetFilter(request.GET, study.sources.all(), study)
    chosen = chosen_in(form)
    shown = cases.contact_sheet(
        study,
        source=chosen.get("source"),
        structure=chosen.get("structure"),
        worst_first="order" in chosen,
    )
    context = {
        "study": study,
        "form": form,
        "page": page_of(request, shown, SHEET_SIZE),
        "next_step": next_step(request.access, "cases"),
    }
    return render(request, "importing/sheet.html", context)


@study_view(Permission.INSPECT)
def detail(request: StudyRequest, study: Study, case_id: int) -> HttpResponse:
    case = get_object_or_404(study.cases.select_related("patient"), pk=case_id)
    images = list(case.images.all())
    wanted = chosen_in(PictureChoice(request.GET)).get("image")
    every = cases.segmentations_of(study).filter(case=case).order_by("structure", "source")
    page = page_of(request, every.prefetch_related("metrics"), SHEET_SIZE)
    main, others = _metric_tables(list(page))
    context = {
        "study": study,
        "case": case,
        "spacing_mm": [f"{mm:.3g}" for mm in case.grid.spacing_mm],
        "images": images,
        "image": next((image for image in images if image.pk == wanted), images[0]),
        "page": page,
        "main": main,
        "others": others,
        "scheduled": is_scheduled(case),
        "measuring": scores.unfinished_measuring(study),
    }
    return render(request, "importing/case.html", context)


@study_view(Permission.INSPECT)
def picture(request: StudyRequest, study: Study, case_id: int) -> HttpResponse:
    case = get_object_or_404(study.cases, pk=case_id)
    chosen = chosen_in(PictureChoice(request.GET))
    images = case.images.filter(pk=chosen["image"]) if "image" in chosen else case.images.all()
    if (image := images.first()) is None:
        raise Http404
    mask_id = chosen.get("segmentation")
    mask = get_object_or_404(case.segmentations, pk=mask_id) if mask_id else None
    return HttpResponse(cases.picture(image, mask), content_type="image/png")


@require_POST
@study_view(Permission.CURATE)
def remove(request: StudyRequest, study: Study, case_id: int) -> HttpResponse:
    case = get_object_or_404(study.cases, pk=case_id)
    remove_case(case, by=request.user)
    messages.success(request, f'Case "{case.name}" was removed.')
    return redirect("cases", study.pk)


Table = list[tuple[str, list[tuple[str, str]]]]


def _metric_tables(segmentations: list[Segmentation]) -> tuple[Table, Table]:
    """The usual metrics and the models' measures, and then the rest: a row for each."""
    columns = [{value.name: value for value in one.metrics.all()} for one in segmentations]
    labels = {name: f"{m.label} ({m.unit})" if m.unit else m.label for name, m in METRICS.items()}
    labels |= {name: measure.label for name, measure in MEASURES.items()}

    def table(names: list[str]) -> Table:
        present = [name for name in names if any(name in column for column in columns)]
        return [(labels[name], [_cell(column.get(name)) for column in columns]) for name in present]

    main = [*USUAL_METRICS, *MEASURES]
    return table(main), table([name for name in METRICS if name not in main])


def _cell(metric: MetricValue | None) -> tuple[str, str]:
    if metric is None:
        return "", ""
    if metric.value is None or math.isinf(metric.value):
        return "undefined" if metric.value is None else "infinite", metric.note
    whole = metric.value.is_integer() or abs(metric.value) >= 1000
    return f"{metric.value:,.0f}" if whole else f"{metric.value:#.4g}", metric.note
