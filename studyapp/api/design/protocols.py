"""What readers see and are asked, and the planner."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp import presets
from studyapp.api.inputs import Input, names, whole
from studyapp.api.views import StudyView
from studyapp.models import Option, Protocol, Question, Stimulus
from studyapp.queries.access import Permission
from studyapp.queries.design.case_sets import practice_stimuli
from studyapp.queries.design.planning import plan_so_far
from studyapp.services.design import protocols, questions
from studyapp.services.design.practice import PracticeGrade, grade_practice


class ProtocolSerializer(Input, serializers.ModelSerializer[Protocol]):
    planes = serializers.ListField(child=serializers.ChoiceField(protocols.PLANES))
    sequences = names()

    class Meta:
        model = Protocol
        fields = protocols.EDITABLE


class OptionSerializer(serializers.ModelSerializer[Option]):
    class Meta:
        model = Option
        fields = ["value", "label"]


class QuestionSerializer(serializers.ModelSerializer[Question]):
    options = OptionSerializer(many=True)

    class Meta:
        model = Question
        fields = [
            "id",
            "position",
            "kind",
            "prompt",
            "required",
            "per_screen",
            "minimum",
            "maximum",
            "options",
            "higher_is_better",
            "acceptable_from",
        ]


class NewScale(Input):
    """Either a preset, or labels and whichever of the other fields differ from the default."""

    preset = serializers.ChoiceField(list(presets.SCALES), required=False)
    labels = names(help_text="The grades, in the order of their numbers.")
    first_value = whole(help_text="The first grade's number: 0, or 1 by default.")
    higher_is_better = serializers.BooleanField(required=False)
    acceptable_from = whole(allow_null=True, help_text="The worst grade that is acceptable.")
    prompt = serializers.CharField(required=False)

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if "preset" in given:
            return asdict(presets.SCALES[given.pop("preset")]) | given
        if "labels" not in given:
            raise serializers.ValidationError("Give a preset or the grades' labels.")
        return given


class NewQuestion(Input):
    """What is left out is taken from the usual question of that kind."""

    kind = serializers.ChoiceField([str(kind) for kind in presets.QUESTIONS])
    prompt = serializers.CharField(required=False)
    options = names()
    required = serializers.BooleanField(required=False)  # type: ignore[assignment]
    per_screen = serializers.BooleanField(
        required=False, help_text="Ask once for a structure set, rather than for each structure."
    )
    minimum = serializers.FloatField(required=False, allow_null=True, help_text="Of a number.")
    maximum = serializers.FloatField(required=False, allow_null=True)


class PracticeOutlineSerializer(serializers.Serializer[Any]):
    """In a comparison, a grade of -1 prefers `source` and 1 prefers `other`."""

    id = serializers.IntegerField()
    case = serializers.CharField(source="segmentation.case.name")
    structure = serializers.CharField(source="segmentation.structure.name")
    source = serializers.CharField(source="segmentation.source.name")  # type: ignore[assignment]
    other = serializers.CharField(source="other.source.name", allow_null=True)
    rating = serializers.IntegerField(source="practice_grade", allow_null=True)
    note = serializers.CharField(source="practice_note")


class NewPracticeGrade(Input):
    rating = serializers.IntegerField(allow_null=True)
    note = serializers.CharField(required=False, allow_blank=True)


class PlanSerializer(Input):
    """What is left out is taken from the study as designed so far."""

    readers = whole()
    cases = whole()
    sets = whole()
    anchors = whole(help_text="Those of the cases that all sets share.")
    cases_per_patient = serializers.FloatField(required=False)
    outlines_per_case = whole()
    alpha = serializers.FloatField(required=False, help_text="The agreement that you expect.")
    seconds_per_reading = serializers.FloatField(required=False)
    margin = serializers.FloatField(
        required=False, allow_null=True, help_text="Of non-inferiority, as a share such as 0.1."
    )
    acceptable = serializers.FloatField(
        required=False, help_text="The reference's expected share of acceptable ratings."
    )
    shortfall = serializers.FloatField(
        required=False, help_text="How much lower you expect the model's share to be."
    )
    structures = whole(help_text="On which the model and the reference are compared in each case.")


class ForecastSerializer(serializers.Serializer[Any]):
    plan = PlanSerializer()
    width = serializers.FloatField(allow_null=True, help_text="Of alpha's 95% interval.")
    hours_per_reader = serializers.FloatField(source="plan.hours_per_reader")
    power = serializers.FloatField(
        allow_null=True,
        help_text="The chance of showing non-inferiority, if readers rate both the model and the "
        "reference. Null without a margin.",
    )


@extend_schema(tags=["protocol"])
class ProtocolView(StudyView):
    serializer_class = ProtocolSerializer
    to_read = Permission.OVERVIEW

    def get(self, request: Request, study_id: int) -> Response:
        return Response(ProtocolSerializer(self.study.protocol).data)

    def patch(self, request: Request, study_id: int) -> Response:
        """409 after launch."""
        changed = protocols.update_protocol(
            self.study, by=self.user, **self.validated(partial=True)
        )
        return Response(ProtocolSerializer(changed).data)


@extend_schema(tags=["protocol"])
class ScaleView(StudyView):
    serializer_class = NewScale

    @extend_schema(responses=QuestionSerializer)
    def put(self, request: Request, study_id: int) -> Response:
        questions.set_scale(self.study, presets.RatingScale(**self.validated()), by=self.user)
        return Response(QuestionSerializer(self.study.questions.get(position=0)).data)


@extend_schema(tags=["protocol"])
class Questions(StudyView, ListAPIView[Any]):
    """Position 0 is the scale, or a comparison's preference."""

    serializer_class = QuestionSerializer
    queryset = Question.objects.none()
    to_read = Permission.OVERVIEW

    def get_queryset(self) -> QuerySet[Question]:
        return self.study.questions.prefetch_related("options")

    @extend_schema(request=NewQuestion, responses={201: QuestionSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        question = questions.add_question(self.study, by=self.user, **self.validated(NewQuestion))
        return Response(QuestionSerializer(question).data, status.HTTP_201_CREATED)


@extend_schema(tags=["protocol"], responses={204: None})
class QuestionDetail(StudyView):
    def delete(self, request: Request, study_id: int, question_id: int) -> Response:
        question = get_object_or_404(self.study.questions, pk=question_id)
        questions.remove_question(question, by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["protocol"])
class PracticeOutlines(StudyView, ListAPIView[Any]):
    """What launch drew for practice, with the grades that readers see after their own."""

    serializer_class = PracticeOutlineSerializer
    queryset = Stimulus.objects.none()

    def get_queryset(self) -> QuerySet[Stimulus]:
        shown = [f"segmentation__{name}" for name in ("case", "structure", "source")]
        return practice_stimuli(self.study).select_related(*shown, "other__source")


@extend_schema(tags=["protocol"], responses={204: None})
class PracticeGradeView(StudyView):
    serializer_class = NewPracticeGrade

    def put(self, request: Request, study_id: int, stimulus_id: int) -> Response:
        stimulus = get_object_or_404(self.study.stimuli, pk=stimulus_id)
        grade_practice(self.study, {stimulus.pk: PracticeGrade(**self.validated())}, by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["protocol"])
class Planner(StudyView):
    serializer_class = PlanSerializer
    to_read = to_write = Permission.OVERVIEW

    @extend_schema(responses=ForecastSerializer)
    def post(self, request: Request, study_id: int) -> Response:
        """Simulate alpha's precision and the non-inferiority test's power. Stores nothing."""
        from analysis.design.planner import Plan, forecast  # loads scipy

        designed, given = plan_so_far(self.study), self.validated()
        if "cases" in given:
            designed["anchors"] = min(designed.get("anchors", 0), given["cases"])
        plan = Plan(**designed | given)
        return Response(ForecastSerializer(forecast(plan)).data)


urlpatterns = [
    path("studies/<int:study_id>/protocol/", ProtocolView.as_view()),
    path("studies/<int:study_id>/scale/", ScaleView.as_view()),
    path("studies/<int:study_id>/questions/", Questions.as_view()),
    path("studies/<int:study_id>/questions/<int:question_id>/", QuestionDetail.as_view()),
    path("studies/<int:study_id>/practice/", PracticeOutlines.as_view()),
    path("studies/<int:study_id>/practice/<int:stimulus_id>/", PracticeGradeView.as_view()),
    path("studies/<int:study_id>/plan/", Planner.as_view()),
]
