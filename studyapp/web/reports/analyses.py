"""Upload a table of ratings, and read its report."""

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from studyapp.models import Report
from studyapp.queries.reports import reports
from studyapp.services.reports import analyses, downloads
from studyapp.web.form_pages import confirmation_page, posted
from studyapp.web.reports.analysis_forms import AnalysisForm, shown
from studyapp.web.views import SignedInRequest, page_of, refusals_on


def _own(request: SignedInRequest, report_id: int) -> Report:
    return get_object_or_404(reports.analyses_of(request.user), pk=report_id)


def upload(request: SignedInRequest) -> HttpResponse:
    """The browser keeps the files, and sends them again with each correction."""
    form = AnalysisForm(posted(request), request.FILES or None)
    context = {"form": form, "page": page_of(request, reports.analyses_of(request.user))}
    if form.is_valid():
        with refusals_on(form):
            arguments, undecided = form.arguments()
            if form.wants_preview or undecided:
                preview = analyses.preview_analysis(
                    by=request.user, undecided=undecided, **arguments
                )
                return render(request, "reports/upload.html", context | shown(form, preview))
            job = analyses.request_analysis(by=request.user, **arguments)
            if request.headers.get("HX-Request"):
                return HttpResponse(headers={"HX-Redirect": reverse("job", args=[job.pk])})
            return redirect("job", job.pk)
    return render(request, "reports/upload.html", context)


@never_cache
def analysis(request: SignedInRequest, report_id: int) -> HttpResponse:
    report = _own(request, report_id)
    body = reports.file_of(report, reports.PAGE).decode()
    return render(request, "reports/analysis.html", {"report": report, "body": body})


@require_POST
def download(request: SignedInRequest, report_id: int, name: str) -> FileResponse:
    return downloads.export_report(_own(request, report_id), name, by=request.user).response()


def remove(request: SignedInRequest, report_id: int) -> HttpResponse:
    report = _own(request, report_id)
    if request.method != "POST":
        return confirmation_page(
            request,
            title="Delete this report",
            intro=f"This removes “{report}” and its files for good.",
            button="Delete",
            back=reverse("analysis", args=[report.pk]),
        )
    analyses.remove_analysis(report, by=request.user)
    messages.success(request, "The report was deleted.")
    return redirect("agreement")


urlpatterns = [
    path("analyses/", upload, name="agreement"),
    path("analyses/<int:report_id>/", analysis, name="analysis"),
    path("analyses/<int:report_id>/files/<name>", download, name="analysis-file"),
    path("analyses/<int:report_id>/delete/", remove, name="analysis-delete"),
]
