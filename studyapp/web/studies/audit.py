"""Who did what."""

from django.db.models import Q
from django.http import FileResponse, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST

from studyapp.models import Study
from studyapp.models.audit import AMENDMENT, Action
from studyapp.queries.access import Permission
from studyapp.queries.studies.audit import detail_lines, name_cases, title_of
from studyapp.services.studies.audit_export import export_audit_log
from studyapp.web.views import StudyRequest, page_of, study_view

_MOST_LISTED = 50
_RATINGS = Q(action__startswith="rating.") | Q(action=Action.CORRECTION_SUBMITTED)
# Ratings would drown everything else, so they have a list of their own.
FILTERS = {
    "": ("All but ratings", ~_RATINGS),
    "amendments": ("Amendments", Q(action__startswith=AMENDMENT)),
    "exports": ("Exports", Q(action__startswith="export.")),
    "invitations": ("Invitations", Q(action__startswith="invitation.")),
    "ratings": ("Ratings", _RATINGS),
}


@study_view(Permission.CURATE)
def audit(request: StudyRequest, study: Study) -> HttpResponse:
    shown = request.GET.get("show", "")
    shown = shown if shown in FILTERS else ""
    page = page_of(request, study.events.filter(FILTERS[shown][1]).select_related("user"))
    context = {
        "page": page,
        "rows": [(e, title_of(e), detail_lines(e, _MOST_LISTED)) for e in name_cases(study, page)],
        "filters": {key: title for key, (title, _) in FILTERS.items()},
        "shown": shown,
    }
    return render(request, "studies/audit.html", context)


@study_view(Permission.CURATE)
@require_POST
def download(request: StudyRequest, study: Study) -> FileResponse:
    return export_audit_log(study, by=request.user).response()


urlpatterns = [
    path("studies/<int:study_id>/audit/", audit, name="audit"),
    path("studies/<int:study_id>/audit/download/", download, name="audit-download"),
]
