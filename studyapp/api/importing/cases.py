import math
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.inputs import Input
from studyapp.api.jobs import JobSerializer
from studyapp.api.views import StudyView
from studyapp.models import Case, Segmentation, Source, Structure, Study
from studyapp.queries.importing import cases, scores
from studyapp.services.importing import renames, sources
from studyapp.services.importing.removals import remove_case, remove_source, remove_structure
from studyapp.services.importing.sources import CONSENSUS_METHODS
from studyapp.services.importing.structures import SETTINGS, update_structure

_VALUE = {
    "oneOf": [{"type": "number", "nullable": True}, {"type": "string", "enum": ["inf", "-inf"]}]
}


class CaseSerializer(serializers.ModelSerializer[Case]):
    patient = serializers.CharField(source="patient.name")
    split = serializers.CharField(source="patient.split", allow_blank=True)
    sequences = serializers.SlugRelatedField[Any](
        "sequence", source="images", many=True, read_only=True
    )

    class Meta:
        model = Case
        fields = [
            *("id", "name", "patient", "split", "attributes", "shape", "affine"),
            *("from_dicom", "sequences", "segmentations"),
        ]


class SegmentationSerializer(serializers.ModelSerializer[Segmentation]):
    metrics = serializers.SerializerMethodField(help_text="Null where undefined; see `notes`.")
    notes = serializers.SerializerMethodField()

    class Meta:
        model = Segmentation
        fields = ["id", "case", "source", "structure", "metrics", "notes"]

    @extend_schema_field({"type": "object", "additionalProperties": _VALUE})
    def get_metrics(self, segmentation: Segmentation) -> dict[str, float | str | None]:
        values = {metric.name: metric.value for metric in segmentation.metrics.all()}
        return {name: str(v) if v and math.isinf(v) else v for name, v in values.items()}

    def get_notes(self, segmentation: Segmentation) -> dict[str, str]:
        return {metric.name: metric.note for metric in segmentation.metrics.all() if metric.note}


class SegmentationFilter(serializers.Serializer[None]):
    def get_fields(self) -> dict[str, Any]:
        return {
            name: serializers.IntegerField(required=False, min_value=1, max_value=2**63 - 1)
            for name in ("case", "source", "structure")
        }


class SourceSerializer(Input, serializers.ModelSerializer[Source]):
    class Meta:
        model = Source
        fields = ["id", "name", "kind", "provenance"]
        read_only_fields = ["provenance"]
        extra_kwargs = {"name": {"required": False}}


class StructureSerializer(Input, serializers.ModelSerializer[Structure]):
    class Meta:
        model = Structure
        fields = ["id", "name", *SETTINGS]
        extra_kwargs = {"name": {"required": False}}


class ConsensusSerializer(Input):
    sources = serializers.ListField(child=serializers.IntegerField(), max_length=1000)
    method = serializers.ChoiceField(list(CONSENSUS_METHODS))
    name = serializers.CharField(required=False, allow_blank=True)
    as_reference = serializers.BooleanField(default=False)


class ReferenceSerializer(serializers.Serializer[Any]):
    reference = serializers.IntegerField(allow_null=True, help_text="A source's id.")
    job = JobSerializer(read_only=True, allow_null=True, help_text="Null when metrics are current.")


def sources_by_id(study: Study, ids: Sequence[int]) -> list[Source]:
    return [get_object_or_404(study.sources, pk=pk) for pk in ids]


@extend_schema(tags=["cases"])
class CasesView(StudyView):
    pass


class Cases(CasesView, ListAPIView[Any]):
    """A study's cases."""

    serializer_class = CaseSerializer
    queryset = Case.objects.none()

    def get_queryset(self) -> QuerySet[Case]:
        return cases.cases_of(self.study)


class CaseDetail(CasesView):
    serializer_class = CaseSerializer

    def get(self, request: Request, study_id: int, case_id: int) -> Response:
        return Response(CaseSerializer(get_object_or_404(self.study.cases, pk=case_id)).data)

    def delete(self, request: Request, study_id: int, case_id: int) -> Response:
        """Remove a case that is in no reader's schedule, with its files."""
        remove_case(get_object_or_404(self.study.cases, pk=case_id), by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(parameters=[SegmentationFilter])
class Segmentations(CasesView, ListAPIView[Any]):
    """A study's segmentations, with their metrics against its reference."""

    serializer_class = SegmentationSerializer
    queryset = Segmentation.objects.none()

    def get_queryset(self) -> QuerySet[Segmentation]:
        wanted = SegmentationFilter(data=self.request.query_params)
        wanted.is_valid(raise_exception=True)
        rows = cases.segmentations_of(self.study).filter(**wanted.validated_data)
        return rows.prefetch_related("metrics")


class Sources(CasesView, ListAPIView[Any]):
    """The people, models and consensuses that made a study's segmentations."""

    serializer_class = SourceSerializer
    queryset = Source.objects.none()

    def get_queryset(self) -> QuerySet[Source]:
        return self.study.sources.all()


class SourceDetail(CasesView):
    serializer_class = SourceSerializer

    def patch(self, request: Request, study_id: int, source_id: int) -> Response:
        """Rename a source, or say whether it is a person or a model."""
        source, given = get_object_or_404(self.study.sources, pk=source_id), self.validated()
        with transaction.atomic():
            sources.set_kind(source, given.get("kind", source.kind), by=self.user)
            renames.rename_source(source, given.get("name", source.name), by=self.user)
        return Response(SourceSerializer(source).data)

    def delete(self, request: Request, study_id: int, source_id: int) -> Response:
        """Remove a source that is in no reader's schedule, with its segmentations."""
        remove_source(get_object_or_404(self.study.sources, pk=source_id), by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Consensus(CasesView):
    serializer_class = ConsensusSerializer

    @extend_schema(responses={201: SourceSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Add a consensus of several sources. `reference/` shows the job that makes its masks."""
        given = self.validated()
        given["sources"] = sources_by_id(self.study, given["sources"])
        source = sources.add_consensus(self.study, **given, by=self.user)
        return Response(SourceSerializer(source).data, status.HTTP_201_CREATED)


class Reference(CasesView):
    serializer_class = ReferenceSerializer

    def get(self, request: Request, study_id: int) -> Response:
        """The source against which the others are measured, and the job that is doing so."""
        job = scores.unfinished_measuring(self.study)
        return Response(
            ReferenceSerializer({"reference": self.study.reference_id, "job": job}).data
        )

    def put(self, request: Request, study_id: int) -> Response:
        """Choose the reference. Metrics against the old one are deleted at once."""
        pk = self.validated()["reference"]
        source = None if pk is None else get_object_or_404(self.study.sources, pk=pk)
        sources.set_reference(self.study, source, by=self.user)
        return self.get(request, study_id)


class Structures(CasesView, ListAPIView[Any]):
    """What a study's segmentations outline."""

    serializer_class = StructureSerializer
    queryset = Structure.objects.none()

    def get_queryset(self) -> QuerySet[Structure]:
        return self.study.structures.all()


class StructureDetail(CasesView):
    serializer_class = StructureSerializer

    def patch(self, request: Request, study_id: int, structure_id: int) -> Response:
        """Rename it, or change its settings. `reference/` shows the job that measures again."""
        structure, given = (
            get_object_or_404(self.study.structures, pk=structure_id),
            self.validated(),
        )
        with transaction.atomic():
            renames.rename_structure(structure, given.get("name", structure.name), by=self.user)
            settings = {key: given[key] for key in SETTINGS if key in given}
            update_structure(structure, settings, by=self.user)
        return Response(StructureSerializer(structure).data)

    def delete(self, request: Request, study_id: int, structure_id: int) -> Response:
        """Remove a structure that is in no reader's schedule, with its segmentations."""
        remove_structure(get_object_or_404(self.study.structures, pk=structure_id), by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)
