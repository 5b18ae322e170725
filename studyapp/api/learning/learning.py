"""Train models and segment cases with them. The work runs as jobs."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.report import html
from segmentation.manifest import MAX_NAME_LENGTH
from segmentation.models import recipes
from studyapp.api.inputs import Input
from studyapp.api.jobs import JobSerializer
from studyapp.api.views import StudyView
from studyapp.models import TrainedModel
from studyapp.queries.access import Permission
from studyapp.queries.learning import learning as queries
from studyapp.queries.learning.outside import Outside
from studyapp.services.learning import learning, outside


class TrainingSerializer(Input):
    """What is left out takes the recipe's value. With no budget, training takes 15 minutes."""

    name = serializers.CharField(max_length=MAX_NAME_LENGTH)
    source = serializers.CharField(help_text="The name of the source to learn from.")  # type: ignore[assignment]
    structure = serializers.CharField(required=False)
    structures = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Several, in place of `structure`."
    )
    sequences = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="All of them, if left out."
    )
    brain_mask = serializers.CharField(required=False, help_text="A structure's name.")
    recipe = serializers.ChoiceField(list(recipes.RECIPES), required=False)
    method = serializers.ChoiceField(list(recipes.METHODS), required=False)
    loss = serializers.ChoiceField(list(recipes.LOSSES), required=False)
    fusion = serializers.ChoiceField(list(recipes.FUSIONS), required=False)
    samples = serializers.IntegerField(required=False)
    members = serializers.IntegerField(required=False)
    acceptable_dice = serializers.FloatField(required=False)
    minutes = serializers.FloatField(required=False)
    steps = serializers.IntegerField(required=False)
    seed = serializers.IntegerField(required=False)
    device = serializers.ChoiceField(list(recipes.DEVICES), required=False)
    then_segment = serializers.BooleanField(
        default=True, help_text="Go on to segment the cases of patients that it has not seen."
    )


class OutsideSerializer(Input):
    name = serializers.CharField(max_length=MAX_NAME_LENGTH)
    samples = serializers.ListField(
        child=serializers.CharField(), help_text="The names of the sources that are its folds."
    )
    acceptable_dice = serializers.FloatField(required=False)


class SegmentingSerializer(Input):
    include_seen = serializers.BooleanField(
        default=False, help_text="Also the cases of its training and validation patients."
    )


class TrainedModelSerializer(serializers.ModelSerializer[TrainedModel]):
    job = JobSerializer(read_only=True, allow_null=True)
    trained = serializers.BooleanField(read_only=True)
    outside = serializers.BooleanField(read_only=True)
    segmented = serializers.IntegerField(read_only=True)
    scores = serializers.SerializerMethodField(
        help_text="Its first row of the comparison table, and all of them as `structures`."
    )

    class Meta:
        model = TrainedModel
        fields = [
            *("id", "name", "training", "trained", "outside", "job", "sequences"),
            *("source", "segmented", "scores", "created_at"),
        ]
        read_only_fields = fields

    @extend_schema_field(serializers.DictField(allow_null=True))
    def get_scores(self, model: TrainedModel) -> dict[str, Any] | None:
        scores: dict[str, Any] | None = self.context["scores"].get(model.pk)
        return scores


@extend_schema(tags=["models"])
class ModelView(StudyView):
    serializer_class: type[serializers.BaseSerializer[Any]] = TrainedModelSerializer
    queryset: QuerySet[TrainedModel] = TrainedModel.objects.none()

    def described(self, models: list[TrainedModel]) -> Any:
        context = {"scores": queries.scores_of(self.study, models)}
        return TrainedModelSerializer(models, many=True, context=context).data


class Models(ModelView):
    serializer_class = TrainingSerializer

    @extend_schema(operation_id="models_list", responses=TrainedModelSerializer(many=True))
    def get(self, request: Request, study_id: int) -> Response:
        page = self.paginate_queryset(queries.models_of(self.study))
        return self.get_paginated_response(self.described(list(page or [])))

    @extend_schema(responses={202: TrainedModelSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Start training. Poll the model until it is `trained` and its `job` has ended."""
        given = self.validated()
        name = given.pop("name")
        started = learning.start_training(self.study, name, queries.Training(**given), by=self.user)
        model = queries.model_in(self.study, started.pk)
        return Response(self.described([model])[0], status.HTTP_202_ACCEPTED)


class OutsideModels(ModelView):
    serializer_class = OutsideSerializer

    @extend_schema(responses={202: TrainedModelSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Make a model of sources that are its folds or samples. Poll it until it is `trained`."""
        given = self.validated()
        made = outside.combine_sources(
            self.study, given.pop("name"), Outside(**given), by=self.user
        )
        model = queries.model_in(self.study, made.pk)
        return Response(self.described([model])[0], status.HTTP_202_ACCEPTED)


class Assess(ModelView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, study_id: int, model_id: int) -> Response:
        """Assess an outside model again, for new cases or a new reference."""
        job = outside.start_assessing(queries.model_in(self.study, model_id), by=self.user)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class ModelDetail(ModelView):
    def get(self, request: Request, study_id: int, model_id: int) -> Response:
        return Response(self.described([queries.model_in(self.study, model_id)])[0])

    def delete(self, request: Request, study_id: int, model_id: int) -> Response:
        """Stop its job and remove the model. Its segmentations stay."""
        learning.remove_model(queries.model_in(self.study, model_id), by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Segment(ModelView):
    serializer_class = SegmentingSerializer

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request, study_id: int, model_id: int) -> Response:
        """Segment the cases that the model has not yet segmented."""
        model = queries.model_in(self.study, model_id)
        job = learning.start_segmenting(model, **self.validated(), by=self.user)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class Report(ModelView):
    to_read = Permission.INSPECT

    @extend_schema(responses={(200, "text/html"): OpenApiTypes.STR})
    def get(self, request: Request, study_id: int, model_id: int) -> HttpResponse:
        """The model report, as one HTML file."""
        page = html.page(queries.report_of(self.study, [queries.model_in(self.study, model_id)]))
        return _attachment(page, "text/html; charset=utf-8", f"model-{model_id}.html")


class Folder(ModelView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, study_id: int, model_id: int) -> HttpResponse:
        """The model's folder, zipped, for `segpanel predict`."""
        archive = learning.export_model(queries.model_in(self.study, model_id), by=self.user)
        return _attachment(archive, "application/zip", f"model-{model_id}.zip")


def _attachment(content: str | bytes, kind: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(True, name)
    return HttpResponse(content, kind, headers={"Content-Disposition": disposition})


_MODELS = "studies/<int:study_id>/models/"
urlpatterns = [
    path(_MODELS, Models.as_view(), name="api-models"),
    path(f"{_MODELS}outside/", OutsideModels.as_view(), name="api-model-outside"),
    path(f"{_MODELS}<int:model_id>/assess/", Assess.as_view(), name="api-model-assess"),
    path(f"{_MODELS}<int:model_id>/", ModelDetail.as_view(), name="api-model"),
    path(f"{_MODELS}<int:model_id>/segment/", Segment.as_view(), name="api-model-segment"),
    path(f"{_MODELS}<int:model_id>/report/", Report.as_view(), name="api-model-report"),
    path(f"{_MODELS}<int:model_id>/folder/", Folder.as_view(), name="api-model-folder"),
]
