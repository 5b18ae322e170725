"""The reader's endpoints. All that they send comes from `queries.blinded`."""

import math
from typing import Any

from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.urls import path
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.views import SignedInView
from studyapp.models.readings import MOST_ON_SCREEN
from studyapp.queries.reading import blinded
from studyapp.queries.reading.blinded_sitting import feedback_on
from studyapp.services.reading.answers import AnswerInput
from studyapp.services.reading.submissions import Mark, ScreenInput, SubmissionInput, submit

# static/viewer/ and templates/reading/ keep a reader within these.
MOST_MARKS = 100
LONGEST_TEXT = 5000
PIXELS = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


class SecondsField(serializers.FloatField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=10**6, **options)

    def to_internal_value(self, data: Any) -> float:
        if math.isnan(seconds := super().to_internal_value(data)):
            self.fail("invalid")
        return seconds


@extend_schema_serializer(component_name="Reply")
class AnswerSerializer(serializers.Serializer[Any]):
    question = serializers.IntegerField(help_text="The question's position, from 1.")
    options = serializers.ListField(child=serializers.IntegerField(), required=False)
    text = serializers.CharField(max_length=LONGEST_TEXT, allow_blank=True, required=False)
    number = serializers.FloatField(allow_null=True, required=False)


class ScreenAnswerSerializer(serializers.Serializer[Any]):
    """What is said once, of a whole structure set."""

    answers = serializers.ListField(child=AnswerSerializer(), max_length=100, required=False)
    missing = serializers.ListField(
        child=serializers.CharField(max_length=200),
        max_length=MOST_ON_SCREEN,
        required=False,
        help_text="The names of structures that should have been drawn.",
    )


class FeedbackSerializer(serializers.Serializer[Any]):
    """The coordinator's own rating of a practice case."""

    rating = serializers.IntegerField()
    note = serializers.CharField()


class MarkSerializer(serializers.Serializer[Any]):
    voxel = serializers.ListField(child=serializers.IntegerField(), min_length=3, max_length=3)
    side = serializers.IntegerField(required=False)


class ReadingAnswerSerializer(serializers.Serializer[Any]):
    rating = serializers.IntegerField(allow_null=True, required=False)
    cannot_assess = serializers.BooleanField(required=False)
    rest = serializers.BooleanField(
        required=False, help_text="Given to all remaining structures of the screen at once."
    )
    answers = serializers.ListField(child=AnswerSerializer(), max_length=100, required=False)
    comment = serializers.CharField(max_length=LONGEST_TEXT, allow_blank=True, required=False)
    marks = serializers.ListField(child=MarkSerializer(), max_length=MOST_MARKS, required=False)
    active_seconds = SecondsField(required=False)
    slices_seen = serializers.DictField(
        child=serializers.ListField(child=serializers.IntegerField()),
        required=False,
        help_text="By plane, the outlined slices that were on screen.",
    )


@extend_schema_serializer(component_name="Verdict")
class SubmissionSerializer(ReadingAnswerSerializer):
    key = serializers.CharField(max_length=64, help_text="Random, and the same on every retry.")
    revision = serializers.IntegerField(min_value=0, help_text="The one that this builds on.")
    previous_key = serializers.CharField(
        max_length=64,
        required=False,
        help_text="The key of the answer that this corrects. 409 if another was stored instead.",
    )
    screen = ScreenAnswerSerializer(required=False)


class ReceiptSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    revision = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    feedback = FeedbackSerializer(allow_null=True)


class OpenReadingSerializer(serializers.Serializer[Any]):
    token = serializers.CharField()
    screen = serializers.CharField(help_text="The token under which its pixels are served.")
    number = serializers.IntegerField(help_text="Its screen's place in the sitting.")
    structure = serializers.IntegerField(help_text="Its place in the screen's list, from 0.")
    revision = serializers.IntegerField()
    from_scratch = serializers.BooleanField(help_text="It takes an outline, and no rating.")
    correction_due = serializers.BooleanField(help_text="Its rating asks for a correction.")
    corrected = serializers.BooleanField()
    answer = ReadingAnswerSerializer(allow_null=True)
    feedback = FeedbackSerializer(allow_null=True)


class SittingProgressSerializer(serializers.Serializer[Any]):
    started = serializers.BooleanField()
    practice = serializers.BooleanField()
    sitting = serializers.IntegerField()
    sittings = serializers.IntegerField()
    total = serializers.IntegerField()
    left = serializers.IntegerField()
    typical_seconds = serializers.FloatField(allow_null=True)
    readings = OpenReadingSerializer(many=True)
    screen_answers = serializers.DictField(child=ScreenAnswerSerializer())


class SittingSerializer(SittingProgressSerializer):
    owner = serializers.CharField()
    csrf = serializers.CharField()
    status = serializers.CharField(help_text="open, waiting, finished or closed")
    reason = serializers.CharField(
        allow_null=True,
        help_text="If closed: draft, paused, closed or withdrawn. "
        "If finished: unassigned, for a reader who has been given no case.",
    )
    note = serializers.CharField(help_text="More about a pause or a withdrawal, for the reader.")
    opens_at = serializers.DateTimeField(allow_null=True)
    previous = SittingProgressSerializer(
        allow_null=True, help_text="The sitting that has just ended, while it can be corrected."
    )


# Not even the browser's cache may know that a repeat's pixels have been here before.
@method_decorator(never_cache, name="dispatch")
class ReaderView(SignedInView):
    parser_classes = [JSONParser]


class SittingView(ReaderView):
    """Where the signed-in reader stands, and the readings that are open to them now."""

    serializer_class = SittingSerializer

    def get(self, request: Request, study_id: int) -> Response:
        state = blinded.state_of(blinded.reader_in(study_id, self.user))
        return Response(SittingSerializer({**state, "csrf": get_token(request)}).data)


class OpeningView(ReaderView):
    """What the first frame of an open screen needs: geometry, one structure and one slice."""

    @extend_schema(responses=PIXELS)
    def get(self, request: Request, token: str) -> HttpResponse:
        pixels = blinded.open_screen(token, self.user, afresh=True).opening()
        return HttpResponse(pixels, content_type="application/octet-stream")


class OutlinesView(ReaderView):
    """The outlines of all structures on an open screen."""

    @extend_schema(responses=PIXELS)
    def get(self, request: Request, token: str) -> HttpResponse:
        pixels = blinded.open_screen(token, self.user).outlines()
        return HttpResponse(pixels, content_type="application/octet-stream")


class SlicesView(ReaderView):
    """Further axial slices of an open screen."""

    @extend_schema(
        responses=PIXELS, parameters=[OpenApiParameter("at", int, many=True, required=True)]
    )
    def get(self, request: Request, token: str) -> HttpResponse:
        pixels = blinded.open_screen(token, self.user).slices(request.query_params.getlist("at"))
        return HttpResponse(pixels, content_type="application/octet-stream")


class SubmissionsView(ReaderView):
    """Store an answer. The same key again gives the first receipt; a stale revision gives 409."""

    serializer_class = SubmissionSerializer

    @extend_schema(responses={201: ReceiptSerializer})
    def post(self, request: Request, token: str) -> Response:
        fields = self.validated()
        fields["answers"] = _answers(fields)
        if (screen := fields.get("screen")) is not None:
            fields["screen"] = ScreenInput(_answers(screen), screen.get("missing", ()))
        fields["marks"] = [Mark(**mark) for mark in fields.get("marks", [])]
        submission = submit(token, SubmissionInput(**fields), by=self.user)
        receipt = {name: getattr(submission, name) for name in ("key", "revision", "created_at")}
        receipt["feedback"] = feedback_on(submission.reading)
        return Response(ReceiptSerializer(receipt).data, status.HTTP_201_CREATED)


def _answers(fields: dict[str, Any]) -> list[AnswerInput]:
    return [AnswerInput(**answer) for answer in fields.get("answers", [])]


urlpatterns = [
    path("studies/<int:study_id>/sitting/", SittingView.as_view(), name="api-sitting"),
    path("readings/<slug:token>/opening/", OpeningView.as_view(), name="api-opening"),
    path("readings/<slug:token>/outlines/", OutlinesView.as_view(), name="api-outlines"),
    path("readings/<slug:token>/slices/", SlicesView.as_view(), name="api-slices"),
    path("readings/<slug:token>/submissions/", SubmissionsView.as_view(), name="api-submissions"),
]
