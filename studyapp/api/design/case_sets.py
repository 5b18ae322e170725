from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.inputs import Input, Reason, names, whole
from studyapp.api.views import StudyView
from studyapp.models import CaseSet, Patient, Stimulus
from studyapp.queries.design.case_sets import counted_case_sets
from studyapp.queries.design.selection import Selection, usual_split
from studyapp.services.design import case_sets


class SelectionSerializer(Input):
    """By name. What is left out does not narrow the choice, unless its field says so."""

    sources = names(help_text="If empty, all but the reference.")
    structures = names()
    cases = names()
    split = serializers.ChoiceField(
        Patient.Split.choices,
        required=False,
        allow_blank=True,
        help_text='`""` for all. Unless cases are named, `test` if the study has that split.',
    )
    attributes = serializers.DictField(child=serializers.CharField(), required=False)
    metric = serializers.CharField(required=False, help_text="To which the two bounds apply.")
    at_least = serializers.FloatField(required=False)
    at_most = serializers.FloatField(required=False)


class Selecting(Input):
    select = SelectionSerializer(required=False)

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        select = given.pop("select", {})
        if not select.get("cases"):
            select.setdefault("split", usual_split(self.context["view"].study))
        return {"selection": Selection(**select), **given}


class NewCaseSet(Selecting):
    name = serializers.CharField(required=False)


class NewDraw(Selecting):
    sets = whole(default=2)
    size = whole(default=30, help_text="Cases in each set, without the anchors.")
    anchors = whole(default=0, help_text="Further cases that all sets share.")
    stratify_by = serializers.CharField(required=False, help_text="An attribute or a metric.")


class MoreCases(Selecting, Reason):
    # Required, since cases that are added after launch cannot be taken back.
    select = SelectionSerializer()
    from_other_sets = serializers.BooleanField(
        required=False,
        help_text="Whether to add cases that are in another set. If left out, only named ones are.",
    )

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        given.setdefault("from_other_sets", bool(given["select"].get("cases")))
        return super().validate(given)


class CaseSetSerializer(serializers.ModelSerializer[CaseSet]):
    cases = serializers.IntegerField(source="case_count")
    patients = serializers.IntegerField(source="patient_count")
    items = serializers.IntegerField(source="screen_count")
    readers = serializers.IntegerField(source="reader_count", help_text="Without the withdrawn.")

    class Meta:
        model = CaseSet
        fields = ["id", "name", "method", "cases", "patients", "items", "readers"]


class MemberItem(serializers.Serializer[Any]):
    case = serializers.CharField(source="segmentation.case.name")
    structure = serializers.CharField(source="segmentation.structure.name")
    source = serializers.CharField(source="segmentation.source.name")  # type: ignore[assignment]
    other_source = serializers.CharField(source="other.source.name", allow_null=True)


@extend_schema(tags=["case sets"])
class CaseSetView(StudyView):
    serializer_class: type[serializers.BaseSerializer[Any]] = CaseSetSerializer

    @property
    def case_set(self) -> CaseSet:
        return get_object_or_404(counted_case_sets(self.study), pk=self.kwargs["case_set_id"])

    def described(self, made: list[CaseSet]) -> Any:
        rows = counted_case_sets(self.study).filter(pk__in=[each.pk for each in made])
        return CaseSetSerializer(rows, many=True).data


class CaseSets(CaseSetView, ListAPIView[Any]):
    queryset = CaseSet.objects.none()

    def get_queryset(self) -> QuerySet[CaseSet]:
        return counted_case_sets(self.study)

    @extend_schema(request=NewCaseSet, responses={201: CaseSetSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """A set of every case that the selection names or lets through."""
        made = case_sets.add_case_set(self.study, by=self.user, **self.validated(NewCaseSet))
        return Response(self.described([made])[0], status.HTTP_201_CREATED)


class Draw(CaseSetView):
    pagination_class = None

    @extend_schema(request=NewDraw, responses={201: CaseSetSerializer(many=True)})
    def post(self, request: Request, study_id: int) -> Response:
        """Draw sets at random, by the study's seed, from cases that are in no set yet."""
        made = case_sets.draw_case_sets(self.study, by=self.user, **self.validated(NewDraw))
        return Response(self.described(made), status.HTTP_201_CREATED)


class CaseSetDetail(CaseSetView):
    def delete(self, request: Request, study_id: int, case_set_id: int) -> Response:
        case_sets.remove_case_set(self.case_set, by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Contents(CaseSetView, ListAPIView[Any]):
    serializer_class = MemberItem
    queryset = Stimulus.objects.none()

    def get_queryset(self) -> QuerySet[Stimulus]:
        # By name: the order of ids would tell which item of a blinded report is whose.
        names = [f"segmentation__{part}" for part in ("case", "structure", "source")]
        rows = self.case_set.stimuli.select_related(*names, "other__source")
        return rows.order_by(*(f"{part}__name" for part in [*names, "other__source"]))

    @extend_schema(request=MoreCases, responses=CaseSetSerializer)
    def post(self, request: Request, study_id: int, case_set_id: int) -> Response:
        """Add cases. After launch this is an amendment, and nobody's existing order changes."""
        case_sets.add_cases(self.case_set, by=self.user, **self.validated(MoreCases))
        return Response(CaseSetSerializer(self.case_set).data)


urlpatterns = [
    path("studies/<int:study_id>/case-sets/", CaseSets.as_view()),
    path("studies/<int:study_id>/case-sets/draw/", Draw.as_view()),
    path("studies/<int:study_id>/case-sets/<int:case_set_id>/", CaseSetDetail.as_view()),
    path("studies/<int:study_id>/case-sets/<int:case_set_id>/cases/", Contents.as_view()),
]
