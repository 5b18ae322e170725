"""A study's report, the cases behind its figures, and its downloads."""

from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.reports import ratings, reports
from studyapp.queries.reports.items import item_rows
from studyapp.services.reports import downloads
from studyapp.services.reports.reports import request_report
from studyapp.web.views import StudyRequest, page_of, study_view


@require_safe
@study_view(Permission.RESULTS)
def report(request: StudyRequest, study: Study) -> HttpResponse:
    # The job is read first: if it ends in between, the page still shows its report.
    job, stored = reports.unfinished_job(study), study.reports.first()
    current = stored is not None and reports.is_current(stored)
    context = {
        "study": study,
        "report": stored,
        "body": stored and reports.file_of(stored, reports.PAGE).decode(),
        "job": job,
        "current": current,
        "refresh": not (current or job) and (stored is None or reports.is_overdue(stored)),
    }
    return render(request, "reports/study.html", context)


@require_POST
@study_view(Permission.RESULTS)
def update(request: StudyRequest, study: Study) -> HttpResponse:
    request_report(study, by=request.user, bundle="bundle" in request.POST)
    return redirect("report", study.pk)


@require_safe
@study_view(Permission.RESULTS)
def items(request: StudyRequest, study: Study) -> HttpResponse:
    stimuli = ratings.rated_stimuli(study, dict(request.GET.lists()))
    page = page_of(request, stimuli)
    if request.GET and page.paginator.count == 1:
        return redirect("review", study.pk, page[0].pk)
    chosen = {
        column.replace("_", " "): names for column, names in request.GET.lists() if column != "page"
    }
    context = {
        "study": study,
        "page": page,
        "rows": item_rows(study, [each.pk for each in page]),
        "chosen": chosen,
    }
    return render(request, "reports/items.html", context)


@require_POST
@study_view(Permission.RESULTS)
def download(request: StudyRequest, study: Study, name: str) -> FileResponse:
    return downloads.export(request.access, name).response()


urlpatterns = [
    path("studies/<int:study_id>/report/", report, name="report"),
    path("studies/<int:study_id>/report/update/", update, name="report-update"),
    path("studies/<int:study_id>/report/items/", items, name="report-items"),
    path("studies/<int:study_id>/report/files/<name>", download, name="report-file"),
]
