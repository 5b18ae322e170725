from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.importing.cases import CasesView
from studyapp.api.importing.uploads import FilesSerializer, files_given
from studyapp.api.inputs import Input
from studyapp.api.jobs import JobSerializer
from studyapp.services.importing import corrections


class CorrectedSourceSerializer(Input):
    name = serializers.CharField()
    readers = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        max_length=1000,
        help_text="Pseudonyms, or names from an imported table. Empty for all.",
    )
    original = serializers.IntegerField(
        allow_null=True, default=None, help_text="Only corrections of the source with this id."
    )
    as_reference = serializers.BooleanField(default=False)


class ImportedReaderSerializer(Input):
    reader = serializers.CharField()


class CorrectionImports(CasesView):
    serializer_class = FilesSerializer

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Import outlines that were edited elsewhere, from a folder or zip file with a table."""
        job = corrections.start_import(files_given(self.study, self.validated()), by=self.user)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class CorrectionRemoval(CasesView):
    serializer_class = ImportedReaderSerializer

    @extend_schema(responses={204: None})
    def post(self, request: Request, study_id: int) -> Response:
        """Remove the corrections that were imported under a reader's name."""
        corrections.remove_imported(self.study, self.validated()["reader"], by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class CorrectedSource(CasesView):
    serializer_class = CorrectedSourceSerializer

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Make a source of corrections, by STAPLE where there are several. 409 while it runs."""
        given = self.validated()
        if given["original"] is not None:
            given["original"] = get_object_or_404(self.study.sources, pk=given["original"])
        job = corrections.start_source(self.study, **given, by=self.user)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)
