"""One case in the viewer, with every structure and source, and the way to the next worst."""

from typing import TypeVar

from django.db.models import Manager, Model
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from segmentation.outlines import PLANE_AXES
from studyapp.models import Case, Source, Study
from studyapp.queries.access import Permission
from studyapp.queries.inspection import measures
from studyapp.queries.inspection.outlines import CaseOutlines, outlines_of
from studyapp.queries.inspection.ranking import VOLUME, Ranked, Scope, worst_first
from studyapp.queries.reading.screens import Screen
from studyapp.standalone.descriptions import describe
from studyapp.web.reading.screens import pixel_paths, render_screen
from studyapp.web.views import StudyRequest, page_of, study_view

Row = TypeVar("Row", bound=Model)
COLUMNS = ("dice", "hd95_mm")


@study_view(Permission.INSPECT)
def case_viewer(request: StudyRequest, study: Study) -> HttpResponse:
    """`structure`, `source` and `measure` say what is ranked; `case` or `page` where to begin."""
    case = _named(study.cases, request, "case")
    structure = _named(study.structures, request, "structure")
    source = _named(study.sources, request, "source")
    is_reference = source is not None and source.pk == study.reference_id
    scope = Scope(study, structure, None if is_reference else source)
    offered = measures.measures_of(study)
    measure = request.GET.get("measure") or next(iter(offered), VOLUME)
    ranked = worst_first(scope, measure)
    place = _place(request, ranked, case)
    at = None if place is None else ranked[place]
    case = case or (study.cases.get(pk=at.case_id) if at else _first_case(scope, source))
    outlines = outlines_of(case)
    if not outlines.structures:
        return redirect("case", study.pk, case.pk)
    current = _among(outlines.structures, structure, at.structure_id if at else None)
    shown = _among(outlines.sources, source, at.source_id if at else None)
    columns = list(dict.fromkeys([measure, *(name for name in COLUMNS if name in offered)]))
    url = f"{reverse('case', args=[study.pk, case.pk])}viewer/{current.pk}/"
    settings = {
        "url": url,
        "planes": _planes(case),
        "study": study.pk,
        "case": case.name,
        "stamp": "Synthetic images" if study.synthetic else "",
        "sources": [each.name for each in outlines.sources],
        "source": outlines.sources.index(shown),
        "reference": _reference_side(outlines),
        "measure": measures.heading(measure),
        "values": _values(outlines, columns),
    }
    context = {
        "study": study,
        "case": case,
        "scope": scope,
        "measure": measure,
        "measures": {name: measures.heading(name) for name in dict.fromkeys([*offered, measure])},
        "worst": "worst" if describe(measure).better else "largest",
        "place": None if place is None else place + 1,
        "ranked": len(ranked),
        "outlines": outlines,
        "headings": [measures.heading(name) for name in columns],
        "has_reference": settings["reference"] is not None,
        "extra_keys": "inspection/keys.html",
        "settings": settings,
        "opening_url": f"{url}opening/",
    }
    return render_screen(request, "inspection/case_viewer.html", context)


def _named(rows: Manager[Row], request: StudyRequest, parameter: str) -> Row | None:
    name = request.GET.get(parameter)
    return get_object_or_404(rows, name=name) if name else None


def _place(request: StudyRequest, ranked: list[Ranked], case: Case | None) -> int | None:
    if case:
        return next((at for at, row in enumerate(ranked) if row.case_id == case.pk), None)
    return page_of(request, ranked, 1).number - 1 if ranked else None


def _first_case(scope: Scope, source: Source | None) -> Case:
    """Where nothing can be ranked, as before the outlines have been measured."""
    rows = scope.segmentations()
    first = (source and rows.filter(source=source).first()) or rows.first()
    if first is None:
        raise Http404
    return first.case


def _among(rows: list[Row], asked: Row | None, ranked_id: int | None) -> Row:
    pk = asked.pk if asked else ranked_id
    return next((row for row in rows if row.pk == pk), rows[0])


def _planes(case: Case) -> list[str]:
    """All three, or the plane of an image that is one slice."""
    if min(case.shape) > 1:
        return list(reversed(PLANE_AXES))
    across = abs(case.grid.affine[:3, case.shape.index(1)]).argmax()
    return [plane for plane, axis in PLANE_AXES.items() if axis == across]


def _reference_side(outlines: CaseOutlines) -> int | None:
    ids, reference = [source.pk for source in outlines.sources], outlines.case.study.reference_id
    return ids.index(reference) if reference in ids else None


def _values(outlines: CaseOutlines, columns: list[str]) -> list[list[list[str] | None]]:
    """By structure, source and column; None where the source has no outline."""
    values = measures.values_in(outlines.case, columns)
    return [
        [
            [measures.written(name, values.get((of.pk, by.pk, name))) for name in columns]
            if (of.pk, by.pk) in outlines.keys
            else None
            for by in outlines.sources
        ]
        for of in outlines.structures
    ]


def _screen(study: Study, case_id: int, structure_id: int) -> Screen:
    outlines = outlines_of(get_object_or_404(study.cases, pk=case_id))
    current = next((each for each in outlines.structures if each.pk == structure_id), None)
    if current is None:
        raise Http404
    return outlines.screen(current)


ROOT = "studies/<int:study_id>/cases/"
urlpatterns = [
    path(f"{ROOT}viewer/", case_viewer, name="case-viewer"),
    *pixel_paths(f"{ROOT}<int:case_id>/viewer/<int:structure_id>/", Permission.INSPECT, _screen),
]
