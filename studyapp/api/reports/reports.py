"""A study's report and its data."""

from typing import Any

from django.http import FileResponse, Http404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.inputs import Input
from studyapp.api.jobs import JobSerializer
from studyapp.api.views import StudyView
from studyapp.models import Report
from studyapp.queries.access import Permission
from studyapp.queries.reports import reports
from studyapp.services.reports import downloads
from studyapp.services.reports.reports import request_report

FILE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


class ReportSerializer(serializers.ModelSerializer[Report]):
    current = serializers.SerializerMethodField(help_text="False if the study has changed since.")

    class Meta:
        model = Report
        fields = ["id", "title", "created_at", "has_bundle", "current"]

    def get_current(self, report: Report) -> bool:
        return reports.is_current(report)


class ReportOptions(Input):
    bundle = serializers.BooleanField(default=True, help_text="Also the PDF, workbook and figures.")


def file_named(*names: str) -> dict[str, Any]:
    name = OpenApiParameter("name", location=OpenApiParameter.PATH, enum=names)
    return {"parameters": [name], "responses": FILE}


@extend_schema(tags=["results"])
class ResultsView(StudyView):
    serializer_class = ReportSerializer
    to_read = to_write = Permission.RESULTS


class StudyReport(ResultsView):
    def get(self, request: Request, study_id: int) -> Response:
        """The stored report. Its figures are in the file `results.json`."""
        report = self.study.reports.first()
        if report is None:
            raise Http404("This study has no report yet. POST here to ask for one.")
        return Response(ReportSerializer(report).data)

    @extend_schema(request=ReportOptions, responses={202: JobSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Analyse the study as it is now."""
        job = request_report(self.study, by=self.user, **self.validated(ReportOptions))
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class StudyFile(ResultsView):
    @extend_schema(**file_named(*downloads.TABLES, *downloads.REPORT_FILES, reports.KEY))
    def get(self, request: Request, study_id: int, name: str) -> FileResponse:
        """CSV files show the study as it is now; the others are the stored report's."""
        return downloads.export(self.access, name).response()


urlpatterns = [
    path("studies/<int:study_id>/report/", StudyReport.as_view()),
    path("studies/<int:study_id>/files/<name>", StudyFile.as_view()),
]
