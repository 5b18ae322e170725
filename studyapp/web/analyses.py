"""Upload a table of ratings, and read its report."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from studyapp.models import Report
from studyapp.queries import reports
from studyapp.services import analyses, downloads
from studyapp.web.form_pages import posted
from studyapp.web.views import SignedInRequest, page_of, refusals_on

ROLES = ("reader", "rating", "case", "patient", "structure", "source")
TABLE_FILES = forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"})


class AnalysisForm(forms.Form):
    ratings = forms.FileField(
        widget=TABLE_FILES,
        help_text="CSV, TSV or xlsx. One row for each rating, or one row for each case "
        "with a column for each reader.",
    )
    scale = forms.CharField(
        help_text="Every grade, used or not, from worst to best: 1,2,3,4 or poor,fair,good. "
        "If 1 is best, write 4,3,2,1."
    )
    acceptable_from = forms.CharField(required=False, label="Worst acceptable grade (optional)")
    metrics = forms.FileField(
        required=False,
        widget=TABLE_FILES,
        label="Metrics (optional)",
        help_text="One row for each case, with a column for each metric.",
    )
    title = forms.CharField(required=False, max_length=200, label="Title (optional)")
    cannot_assess = forms.CharField(required=False, label="Value that means “cannot assess”")
    readers = forms.CharField(
        required=False, label="Readers’ columns in a wide table", help_text="Separated by commas."
    )
    reference = forms.CharField(required=False, label="Source that is the reference")
    margin = forms.FloatField(
        required=False,
        label="Non-inferiority margin",
        help_text="A share of acceptable ratings, such as 0.1.",
    )

    USUAL = ("ratings", "scale", "acceptable_from", "metrics", "title")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for role in ROLES:
            self.fields[role] = forms.CharField(required=False, label=f"Column of the {role}")

    def arguments(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        columns = {role: heading for role in ROLES if (heading := given.pop(role))}
        return given | {
            "columns": columns,
            "readers": [name.strip() for name in given["readers"].split(",") if name.strip()],
            "cannot_assess": list(filter(None, [given["cannot_assess"]])),
        }


def _own(request: SignedInRequest, report_id: int) -> Report:
    return get_object_or_404(reports.analyses_of(request.user), pk=report_id)


def upload(request: SignedInRequest) -> HttpResponse:
    form = AnalysisForm(posted(request), request.FILES or None)
    if form.is_valid():
        with refusals_on(form):
            job, notes = analyses.request_analysis(by=request.user, **form.arguments())
            messages.info(request, "\n".join(notes))
            if request.headers.get("HX-Request"):
                return HttpResponse(headers={"HX-Redirect": reverse("job", args=[job.pk])})
            return redirect("job", job.pk)
    page = page_of(request, reports.analyses_of(request.user))
    return render(request, "reports/upload.html", {"form": form, "page": page})


@never_cache
def analysis(request: SignedInRequest, report_id: int) -> HttpResponse:
    report = _own(request, report_id)
    body = reports.file_of(report, reports.PAGE).decode()
    return render(request, "reports/analysis.html", {"report": report, "body": body})


@require_POST
def download(request: SignedInRequest, report_id: int, name: str) -> FileResponse:
    return downloads.export_report(_own(request, report_id), name, by=request.user).response()


@require_POST
def remove(request: SignedInRequest, report_id: int) -> HttpResponse:
    analyses.remove_analysis(_own(request, report_id), by=request.user)
    messages.success(request, "The report was deleted.")
    return redirect("agreement")


urlpatterns = [
    path("analyses/", upload, name="agreement"),
    path("analyses/<int:report_id>/", analysis, name="analysis"),
    path("analyses/<int:report_id>/files/<name>", download, name="analysis-file"),
    path("analyses/<int:report_id>/delete/", remove, name="analysis-delete"),
]
