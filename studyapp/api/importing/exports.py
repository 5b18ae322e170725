from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.importing.cases import CasesView, sources_by_id
from studyapp.api.importing.uploads import FilesSerializer, files_given
from studyapp.api.jobs import JobSerializer
from studyapp.models import Export
from studyapp.queries.access import Permission
from studyapp.queries.importing.cases import segmentations_of
from studyapp.services.importing import exports


class ExportOrderSerializer(FilesSerializer):
    """`upload` or `path` gives the original DICOM files, which `seg` and `rtstruct` need."""

    format = serializers.ChoiceField(Export.Format.choices, default=Export.Format.NIFTI.value)
    sources = serializers.ListField(
        child=serializers.IntegerField(), default=list, max_length=1000, help_text="Empty for all."
    )
    with_images = serializers.BooleanField(default=False)


class SegmentationExportSerializer(serializers.ModelSerializer[Export]):
    job = JobSerializer()

    class Meta:
        model = Export
        fields = ["id", "format", "job"]


class Exports(CasesView):
    serializer_class = ExportOrderSerializer

    @extend_schema(responses={202: SegmentationExportSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Export segmentations as a zip file, which is kept for a day once `job` is done."""
        given = self.validated()
        export = exports.start_export(
            self.study,
            given["format"],
            sources=sources_by_id(self.study, given["sources"]),
            with_images=given["with_images"],
            originals=files_given(self.study, given) if given.keys() & {"upload", "path"} else None,
            by=self.user,
        )
        return Response(SegmentationExportSerializer(export).data, status.HTTP_202_ACCEPTED)


class ExportFile(CasesView):
    to_read = Permission.INSPECT

    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, study_id: int, export_id: int) -> FileResponse:
        """The download is logged. 409 until the export's job is done."""
        export = get_object_or_404(self.study.exports, pk=export_id)
        return exports.download_export(export, by=self.user)


class SegmentationFile(CasesView):
    to_read = Permission.INSPECT

    @extend_schema(responses={(200, "application/gzip"): OpenApiTypes.BINARY})
    def get(self, request: Request, study_id: int, segmentation_id: int) -> FileResponse:
        """One mask as `.nii.gz`, on its image's grid. The download is logged."""
        segmentation = get_object_or_404(segmentations_of(self.study), pk=segmentation_id)
        return exports.download_segmentation(segmentation, by=self.user)
