"""Who did what."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from studyapp.models import AuditEvent, Study
from studyapp.queries.access import Need
from studyapp.web.views import StudyRequest, page_of, study_view
from studyapp.wording import listed

_RATINGS = Q(action__startswith="rating.")
# Ratings would drown everything else, so they have a list of their own.
FILTERS = {
    "": ("All but ratings", ~_RATINGS),
    "amendments": ("Amendments", Q(action__startswith="amendment.")),
    "exports": ("Exports", Q(action__startswith="export.")),
    "invitations": ("Invitations", Q(action__startswith="invitation.")),
    "ratings": ("Ratings", _RATINGS),
}


@study_view(Need.CURATE)
def audit(request: StudyRequest, study: Study) -> HttpResponse:
    shown = request.GET.get("show", "")
    shown = shown if shown in FILTERS else ""
    page = page_of(request, study.events.filter(FILTERS[shown][1]).select_related("user"))
    context = {
        "page": page,
        "rows": [(event, _deed(event), _details(event)) for event in page],
        "filters": {key: title for key, (title, _) in FILTERS.items()},
        "shown": shown,
    }
    return render(request, "studies/audit.html", context)


def _deed(event: AuditEvent) -> str:
    topic, _, deed = event.action.replace("_", " ").partition(".")
    return f"{topic}{':' if topic in ('amendment', 'export') else ''} {deed}".capitalize()


def _details(event: AuditEvent) -> list[str]:
    return [
        value if name == "summary" else f"{name.replace('_', ' ').capitalize()}: {_text(value)}"
        for name, value in event.details.items()
        if value not in ("", [], None)
    ]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        sentences = all(str(each).endswith(".") for each in value)
        return " ".join(value) if sentences else listed(value, 50)
    return str(value)


urlpatterns = [path("studies/<int:study_id>/audit/", audit, name="audit")]
