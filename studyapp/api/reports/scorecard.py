"""A study's scorecard. Its analysis loads pandas, so it is imported when it is asked for."""

from django.http import FileResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.report.scorecard import FILE_NAMES
from studyapp.api.reports.reports import file_named
from studyapp.api.views import StudyView
from studyapp.queries.access import Permission

MEASURE = OpenApiParameter(
    "measure", str, many=True, description="Instead of the usual ones, such as `assd_mm`."
)


@extend_schema(tags=["results"])
class ScorecardView(StudyView):
    to_read = to_write = Permission.INSPECT


class StudyScorecard(ScorecardView):
    @extend_schema(parameters=[MEASURE], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, study_id: int) -> Response:
        """Every source on every structure, as `segpanel scorecard --format json` gives it.

        Whoever has read it cannot become a reader. While metrics are computed, the answer is 409.
        """
        from studyapp.services.reports.scorecards import study_scorecard

        measures = request.query_params.getlist("measure")
        return Response(study_scorecard(self.study, measures).as_json())


class ScorecardFile(ScorecardView):
    @extend_schema(**file_named(*FILE_NAMES))
    def get(self, request: Request, study_id: int, name: str) -> FileResponse:
        """The scorecard as it is now. The files hold the names of cases and patients."""
        from studyapp.services.reports.scorecards import export_scorecard

        return export_scorecard(self.study, name, by=self.user).response()


urlpatterns = [
    path("studies/<int:study_id>/scorecard/", StudyScorecard.as_view()),
    path("studies/<int:study_id>/scorecard/files/<name>", ScorecardFile.as_view()),
]
