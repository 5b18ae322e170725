"""The Scorecard tab. Its analysis loads pandas, so it is imported when it is asked for."""

from typing import Any

from django.http import FileResponse, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from studyapp.errors import USER_ERRORS
from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.importing import scores
from studyapp.web.views import StudyRequest, study_view


@require_safe
@study_view(Permission.INSPECT)
def scorecard(request: StudyRequest, study: Study) -> HttpResponse:
    from studyapp.web.reports.scorecard_page import page_context

    context: dict[str, Any] = {"study": study, "measuring": scores.unfinished_measuring(study)}
    context["sources"] = study.sources.count()
    if study.reference and context["sources"] > 1 and not context["measuring"]:
        try:
            context |= page_context(
                study, request.GET.get("measure", ""), request.GET.get("cases", "")
            )
        except USER_ERRORS as error:
            context["refusal"] = str(error)
    return render(request, "reports/scorecard.html", context)


@require_POST
@study_view(Permission.INSPECT)
def download(request: StudyRequest, study: Study, name: str) -> FileResponse:
    from studyapp.services.reports.scorecards import export_scorecard

    return export_scorecard(study, name, by=request.user).response()


urlpatterns = [
    path("studies/<int:study_id>/scorecard/", scorecard, name="scorecard"),
    path("studies/<int:study_id>/scorecard/files/<name>", download, name="scorecard-file"),
]
