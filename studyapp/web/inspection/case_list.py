"""The list of cases. Its pictures and measures are for those who have chosen to look."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse

from studyapp.models import Case, Patient, Study
from studyapp.queries.access import Permission
from studyapp.queries.design.readers import is_unblinded
from studyapp.queries.importing import cases, scores
from studyapp.queries.inspection import measures
from studyapp.queries.inspection.case_list import (
    BY_NAME,
    MISSING,
    CaseScores,
    scores_of,
    sorted_ids,
)
from studyapp.queries.inspection.ranking import Ranked, Scope
from studyapp.services.studies.members import record_unblinding
from studyapp.standalone.descriptions import describe
from studyapp.web.importing.cases import OutlineFilter, chosen_in
from studyapp.web.studies.checklist import may_still_read, next_step
from studyapp.web.views import StudyRequest, page_of, study_view

MOST_MEASURES = 3


class CaseFilter(OutlineFilter):
    search = forms.CharField(required=False, max_length=200)
    split = forms.ChoiceField(required=False, choices=[("", "All splits"), *Patient.Split.choices])


@dataclass(frozen=True)
class Column:
    heading: str
    # What `sort` becomes on a click.
    sort: str
    # For aria-sort; empty unless the list is sorted by it.
    order: str


@study_view(Permission.CURATE)
def index(request: StudyRequest, study: Study) -> HttpResponse:
    access = request.access
    looking = access.inspect and ("pictures" in request.GET or is_unblinded(study, request.user))
    if looking:
        record_unblinding(access, Permission.INSPECT)
    form = CaseFilter(request.GET, Scope(study).sources(), study)
    chosen = chosen_in(form)
    scope = Scope(study, chosen.pop("structure", None), chosen.pop("source", None))
    sort = request.GET.get("sort", "")
    by = sort.removeprefix("-")
    offered = measures.measures_of(study) if looking else []
    shown = offered[:MOST_MEASURES] + [name for name in offered[MOST_MEASURES:] if name == by]
    headings = {name: name.capitalize() for name in BY_NAME}
    headings |= {name: measures.heading(name) for name in shown}
    if looking and study.reference_id:
        headings[MISSING] = "Missing"
    found = cases.cases_of(study, **chosen)
    page = page_of(
        request, sorted_ids(found, scope, by if by in headings else "", reverse=sort != by)
    )
    listed = study.cases.select_related("patient").prefetch_related("images")
    rows = listed.annotate(outlines=Count("segmentations")).in_bulk(page.object_list)
    scored = scores_of(list(rows), scope, shown) if looking else {}
    links = _Links(scope, shown, by)
    sources = cases.source_names(list(rows))
    context = {
        "study": study,
        "form": form,
        "page": page,
        "looking": looking,
        "columns": [_column(name, heading, sort) for name, heading in headings.items()],
        "counts_missing": MISSING in headings,
        "sort": sort,
        "rows": [
            {"case": rows[pk], "sources": sources[pk]}
            | (links.of(rows[pk], scored[pk]) if looking else {})
            for pk in page
        ],
        "totals": cases.totals(study),
        "may_still_read": may_still_read(access),
        "next_step": next_step(access, "cases"),
        "open_imports": study.imports.exclude(upload=None).defer("rows", "report", "remarks"),
        "measuring": scores.unfinished_measuring(study),
    }
    return render(request, "inspection/case_list.html", context)


def _column(name: str, heading: str, sort: str) -> Column:
    first, second = "ascending", "descending"
    if name not in BY_NAME and describe(name).better != "higher":
        first, second = second, first
    order = {name: first, f"-{name}": second}.get(sort, "")
    return Column(heading, f"-{name}" if sort == name else name, order)


class _Links:
    """A row's cells, each of which opens the outline that it tells of."""

    def __init__(self, scope: Scope, shown: list[str], sorted_by: str) -> None:
        self.scope, self.shown, self.sorted_by = scope, shown, sorted_by
        self.structures = scope.study.structures.in_bulk()
        self.sources = scope.sources().in_bulk()
        self.varies = {
            "structure": not scope.structure and len(self.structures) > 1,
            "source": len(self.sources) > 1,
        }

    def of(self, case: Case, scores: CaseScores) -> dict[str, Any]:
        cells = {
            name: self._cell(case, row, name, measures.written(name, row.value))
            for name, row in scores.worst.items()
        }
        if scores.missing:
            cells[MISSING] = self._cell(case, scores.missing[0], "", str(len(scores.missing)))
            cells[MISSING]["more"] = len(scores.missing) - 1
        pictured = cells.get(self.sorted_by) or next(iter(cells.values()), None)
        return {
            "cells": [cells.get(name) for name in self.shown],
            "missing": cells.get(MISSING),
            "pictured": pictured or self._cell(case, None, "", ""),
        }

    def _cell(self, case: Case, row: Ranked | None, measure: str, text: str) -> dict[str, Any]:
        study = self.scope.study
        structure = self.structures[row.structure_id] if row else self.scope.structure
        source = self.sources[row.source_id] if row else self.scope.source
        known = {key: each for key, each in (("structure", structure), ("source", source)) if each}
        query = {"case": case.name, **{key: each.name for key, each in known.items()}}
        ids = {key: each.pk for key, each in known.items()}
        return {
            "text": text,
            "outline": [each.name for key, each in known.items() if self.varies[key]],
            "url": reverse("case-viewer", args=[study.pk], query=query | {"measure": measure}),
            "picture": reverse("case-close-up", args=[study.pk, case.pk], query=ids),
        }


class OutlineChoice(forms.Form):
    structure = forms.IntegerField(required=False)
    source = forms.IntegerField(required=False)


@study_view(Permission.INSPECT)
def close_up(request: StudyRequest, study: Study, case_id: int) -> HttpResponse:
    """One outline with its reference, either of which may be missing."""
    case = get_object_or_404(study.cases, pk=case_id)
    chosen = chosen_in(OutlineChoice(request.GET))
    outline = case.segmentations.filter(**chosen).first()
    structure = outline.structure_id if outline else chosen.get("structure")
    reference = case.segmentations.filter(structure=structure, source=study.reference_id).first()
    picture = cases.picture(case.images.all()[0], outline, reference, close_up=True)
    return HttpResponse(picture, content_type="image/png")


ROOT = "studies/<int:study_id>/cases/"
urlpatterns = [
    path(ROOT, index, name="cases"),
    path(f"{ROOT}<int:case_id>/close-up.png", close_up, name="case-close-up"),
]
