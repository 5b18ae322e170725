"""Reports on uploaded tables. Each is its uploader's alone."""

from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.intake.corrections import LAYOUTS
from studyapp.api.inputs import Input, names
from studyapp.api.jobs import JobSerializer
from studyapp.api.reports.reports import ReportSerializer, file_named
from studyapp.api.views import SignedInView
from studyapp.models import Report
from studyapp.queries.reports import reports
from studyapp.services.reports import analyses, downloads


class NewAnalysis(Input):
    """The fields are those of `segpanel agreement`."""

    ratings = serializers.FileField()
    metrics = serializers.FileField(required=False)
    scale = serializers.CharField(help_text='Every grade, from worst to best, as in "1,2,3,4".')
    title = serializers.CharField(required=False, max_length=200)
    best = serializers.CharField(required=False)
    acceptable_from = serializers.CharField(required=False)
    reference = serializers.CharField(required=False)
    margin = serializers.FloatField(required=False)
    absent_by_design = serializers.BooleanField(required=False)
    layout = serializers.ChoiceField(list(LAYOUTS), required=False)
    columns = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text="Send as columns.ROLE=HEADING.",
    )
    readers = names()
    cases = names()
    ignore = names()
    cannot_assess = names()
    dry_run = serializers.BooleanField(
        required=False, help_text="Only say how the tables would be read."
    )


class ColumnPreviewSerializer(serializers.Serializer[Any]):
    place = serializers.CharField()
    heading = serializers.CharField()
    use = serializers.CharField(
        help_text="A role, ratings, metric, unused or ignored. Empty if it is in doubt."
    )
    remark = serializers.CharField()
    cells = names(required=True)


class TablePreviewSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    rows = serializers.IntegerField()
    first_rows = names(required=True)
    columns = ColumnPreviewSerializer(many=True)


class PreviewSerializer(serializers.Serializer[Any]):
    layout = serializers.CharField(help_text="Empty if the table does not say.")
    ratings = TablePreviewSerializer()
    metrics = TablePreviewSerializer(allow_null=True)
    notes = names(required=True)
    problem = serializers.CharField(help_text="Why the analysis would be refused, if it would.")


@extend_schema(tags=["results"])
class AnalysisView(SignedInView):
    serializer_class = ReportSerializer

    @property
    def report(self) -> Report:
        return get_object_or_404(reports.analyses_of(self.user), pk=self.kwargs["report_id"])


class Analyses(AnalysisView, ListAPIView[Any]):
    parser_classes = [MultiPartParser]
    queryset = Report.objects.none()

    def get_queryset(self) -> QuerySet[Report]:
        return reports.analyses_of(self.user)

    @extend_schema(request=NewAnalysis, responses={200: PreviewSerializer, 202: JobSerializer})
    def post(self, request: Request) -> Response:
        """When the job is done, its `result.analysis` is the report's id."""
        given = self.validated(NewAnalysis)
        if given.pop("dry_run", False):
            preview = analyses.preview_analysis(by=self.user, **given)
            return Response(PreviewSerializer(preview).data)
        job = analyses.request_analysis(by=self.user, **given)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class Analysis(AnalysisView):
    def delete(self, request: Request, report_id: int) -> Response:
        analyses.remove_analysis(self.report, by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class AnalysisFile(AnalysisView):
    @extend_schema(**file_named(*downloads.REPORT_FILES, reports.KEY))
    def get(self, request: Request, report_id: int, name: str) -> FileResponse:
        return downloads.export_report(self.report, name, by=self.user).response()


urlpatterns = [
    path("analyses/", Analyses.as_view()),
    path("analyses/<int:report_id>/", Analysis.as_view()),
    path("analyses/<int:report_id>/files/<name>", AnalysisFile.as_view()),
]
