"""Making and inspecting case sets."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils.html import escape
from django.views.decorators.http import require_POST

from studyapp.errors import Refused
from studyapp.models import CaseSet, Study
from studyapp.queries.access import Permission
from studyapp.queries.design.case_sets import (
    cases_to_add,
    counted_case_sets,
    more_like,
    reader_shortages,
    studied_cases,
    usable_cases,
)
from studyapp.queries.design.selection import Candidate
from studyapp.services.design import case_sets as service
from studyapp.web.design.case_set_forms import (
    AddCasesForm,
    AmendmentForm,
    DrawForm,
    NewSetForm,
    SelectionForm,
)
from studyapp.web.form_pages import confirmation_page, posted
from studyapp.web.studies.checklist import next_step
from studyapp.web.views import StudyRequest, page_of, refusals_on, study_view
from studyapp.wording import counted


@study_view(Permission.CURATE)
def case_sets(request: StudyRequest, study: Study) -> HttpResponse:
    sets = list(counted_case_sets(study))
    context = {
        "study": study,
        "rows": sets,
        "shortages": reader_shortages(study),
        "methods": list(dict.fromkeys(case_set.method for case_set in sets)),
        "has_outlines": study.sources.exists(),
        "next_step": next_step(request.access, "sets"),
    }
    return render(request, "design/case_sets.html", context)


@study_view(Permission.CURATE)
def draw(request: StudyRequest, study: Study) -> HttpResponse:
    if not study.sources.exists():
        return redirect("case-sets", study.pk)
    form = DrawForm(study, posted(request))
    if form.is_valid():
        with refusals_on(form):
            service.draw_case_sets(study, form.selection(), **form.draw(), by=request.user)
            return redirect("case-sets", study.pk)
    return _selection_page(request, form, "Draw cases at random", "Draw")


@study_view(Permission.CURATE)
def pick(request: StudyRequest, study: Study) -> HttpResponse:
    form = NewSetForm(study, posted(request))
    if form.is_valid():
        with refusals_on(form):
            name = form.cleaned_data["name"]
            service.add_case_set(study, form.selection(), name=name, by=request.user)
            return redirect("case-sets", study.pk)
    return _selection_page(request, form, "Choose cases by a filter or by hand", "Make the set")


@study_view(Permission.CURATE)
def add_cases(request: StudyRequest, study: Study, case_set_id: int) -> HttpResponse:
    case_set = get_object_or_404(study.case_sets, pk=case_set_id)
    form = (AddCasesForm if study.state == Study.State.DRAFT else AmendmentForm)(
        study, posted(request)
    )
    alike = more_like(case_set.stimuli.all())
    form.initial.update(sources=alike.sources, structures=alike.structures)
    if form.is_valid():
        with refusals_on(form):
            added = service.add_cases(
                case_set,
                form.selection(),
                from_other_sets=form.cleaned_data["from_other_sets"],
                reason=form.cleaned_data.get("reason", ""),
                by=request.user,
            )
            messages.success(request, f"Added {counted(added, 'case')} to {case_set}.")
            return redirect("case-sets", study.pk)
    return _selection_page(request, form, f"Add cases to {case_set}", "Add the cases", case_set)


def _selection_page(
    request: StudyRequest,
    form: SelectionForm,
    title: str,
    button: str,
    case_set: CaseSet | None = None,
) -> HttpResponse:
    context = {"study": request.access.study, "form": form, "title": title, "button": button}
    return render(request, "design/selection.html", context | {"case_set": case_set})


@study_view(Permission.CURATE)
@require_POST
def matches(request: StudyRequest, study: Study, case_set_id: int | None = None) -> HttpResponse:
    """The count beside a selection form, as it is filled in. With a set, what it would gain."""
    case_set = None if case_set_id is None else get_object_or_404(study.case_sets, pk=case_set_id)
    form = AddCasesForm(study, request.POST)
    if not form.is_valid():
        return HttpResponse("Tick a source and a structure.")
    try:
        if case_set:
            cases = cases_to_add(case_set, form.selection(), form.cleaned_data["from_other_sets"])
        else:
            cases = usable_cases(study, form.selection())
    except Refused as error:
        return HttpResponse(escape(error))
    return HttpResponse(escape(f"This selects {_tally(study, cases)}"))


def _tally(study: Study, cases: list[Candidate]) -> str:
    patients = counted(len({case.patient for case in cases}), "patient")
    noun = "rating" if study.protocol.structure_sets else "screen"
    count = counted(sum(len(case.keys) for case in cases), noun)
    text = f"{counted(len(cases), 'case')} of {patients}, {count} in all."
    taken = set(studied_cases(study).values_list("id", flat=True))
    if held := sum(case.id in taken for case in cases):
        text += f" Already in a set: {counted(held, 'case')}."
    return text


@study_view(Permission.CURATE)
def case_set(request: StudyRequest, study: Study, case_set_id: int) -> HttpResponse:
    found = get_object_or_404(study.case_sets, pk=case_set_id)
    stimuli = found.stimuli.select_related(
        "segmentation__case__patient",
        "segmentation__structure",
        "segmentation__source",
        "other__source",
    ).order_by("segmentation__case__name", "segmentation", "other")
    context = {"study": study, "case_set": found, "page": page_of(request, stimuli)}
    return render(request, "design/case_set.html", context)


@study_view(Permission.CURATE)
def remove(request: StudyRequest, study: Study, case_set_id: int) -> HttpResponse:
    found = get_object_or_404(study.case_sets, pk=case_set_id)
    if request.method == "POST":
        service.remove_case_set(found, by=request.user)
        return redirect("case-sets", study.pk)
    return confirmation_page(
        request,
        title=f"Remove {found}",
        intro="Its cases stay in the study, and can go into another set.",
        button="Remove",
        back=reverse("case-sets", args=[study.pk]),
    )


ROOT = "studies/<int:study_id>/case-sets/"
urlpatterns = [
    path(ROOT, case_sets, name="case-sets"),
    path(f"{ROOT}draw/", draw, name="case-sets-draw"),
    path(f"{ROOT}new/", pick, name="case-set-new"),
    path(f"{ROOT}matches/", matches, name="case-set-matches"),
    path(f"{ROOT}<int:case_set_id>/", case_set, name="case-set"),
    path(f"{ROOT}<int:case_set_id>/add/", add_cases, name="case-set-add"),
    path(f"{ROOT}<int:case_set_id>/matches/", matches, name="case-set-matches"),
    path(f"{ROOT}<int:case_set_id>/remove/", remove, name="case-set-remove"),
]
