from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.importing.uploads import FilesSerializer, files_given
from studyapp.api.inputs import Input
from studyapp.api.jobs import JobSerializer
from studyapp.api.views import StudyView
from studyapp.errors import Refused
from studyapp.models import Import
from studyapp.queries.importing.manifests import NAMED
from studyapp.queries.importing.structure_grid import mapped_studies, structure_grid
from studyapp.services.importing import imports
from studyapp.services.importing.chosen_names import Renaming, rows_as_suggested
from studyapp.services.importing.replacements import replace_file


class FindingSerializer(serializers.Serializer[None]):
    row = serializers.IntegerField()
    text = serializers.CharField()


class CheckSerializer(serializers.Serializer[None]):
    counts = serializers.DictField(child=serializers.IntegerField(), required=False)
    problems = FindingSerializer(many=True, required=False)
    notes = FindingSerializer(many=True, required=False)


class ImportSerializer(serializers.ModelSerializer[Import]):
    job = JobSerializer(allow_null=True)
    report = CheckSerializer(help_text="Empty until the manifest as it stands has been checked.")

    class Meta:
        model = Import
        fields = [
            *("id", "name", "stage", "job", "manifest_name", "layout", "remarks"),
            *("splits", "reference", "report", "created_at"),
        ]


class RevisionSerializer(Input):
    splits = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        allow_null=True,
        help_text='Of `train`, `validation`, `test` and `""` (no split). Null for all.',
    )
    reference = serializers.CharField(required=False, allow_blank=True)

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            f"{column}s": serializers.DictField(
                child=serializers.CharField(allow_blank=True),
                required=False,
                help_text="New names by old name. An empty one leaves those rows out.",
            )
            for column in NAMED
        }


class CellSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        return {
            "source": serializers.CharField(),
            "names": serializers.ListField(child=serializers.CharField()),
            "cases": serializers.IntegerField(help_text="In which this source outlines it."),
            "missing": serializers.IntegerField(help_text="Cases in which only others do."),
            "wrong_side": serializers.IntegerField(help_text="Outlines, by the last check."),
        }


class GridRowSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    standard = serializers.CharField(help_text="Its name in TG-263, or empty.")
    included = serializers.BooleanField()
    cells = CellSerializer(many=True)


class GridSerializer(serializers.Serializer[Any]):
    sources = serializers.ListField(child=serializers.CharField())
    cases = serializers.IntegerField()
    structures = GridRowSerializer(many=True)


class MatchingSerializer(Input):
    standard = serializers.BooleanField(
        default=True, help_text="TG-263's names or, if false, the reference's."
    )
    names_from = serializers.IntegerField(
        required=False, help_text="Another study of yours, whose mapping and settings come first."
    )


class ManifestRowSerializer(serializers.Serializer[None]):
    row = serializers.IntegerField()
    cells = serializers.DictField(child=serializers.CharField(allow_blank=True))


class TableSerializer(serializers.Serializer[None]):
    file = serializers.FileField(help_text="CSV, TSV or xlsx.")


class NewFileSerializer(Input):
    row = serializers.IntegerField(help_text="Any row of the manifest that names the old file.")
    file = serializers.FileField()


@extend_schema(tags=["import"])
class ImportView(StudyView):
    serializer_class: Any = ImportSerializer
    queryset = Import.objects.none()

    def get_queryset(self) -> QuerySet[Import]:
        return self.study.imports.select_related("job").defer("rows")

    def import_(self) -> Import:
        return get_object_or_404(self.study.imports, pk=self.kwargs["import_id"])


class Imports(ImportView, ListAPIView[Any]):
    """A study's imports, newest first."""

    @extend_schema(request=FilesSerializer, responses={202: ImportSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Open files to import. When `job` is done, the manifest can be read and revised."""
        files = files_given(self.study, self.validated(FilesSerializer))
        import_ = imports.start_import(files, by=self.user)
        return Response(ImportSerializer(import_).data, status.HTTP_202_ACCEPTED)


class ImportDetail(ImportView):
    serializer_class = RevisionSerializer

    @extend_schema(responses=ImportSerializer)
    def get(self, request: Request, study_id: int, import_id: int) -> Response:
        return Response(ImportSerializer(self.import_()).data)

    @extend_schema(responses=ImportSerializer)
    def patch(self, request: Request, study_id: int, import_id: int) -> Response:
        """Choose the splits and the reference, and rename structures, sources and sequences."""
        import_, given = self.import_(), self.validated()
        imports.revise(
            import_,
            splits=given.get("splits", import_.splits),
            reference=given.get("reference", import_.reference),
            renaming=Renaming({column: given.get(f"{column}s", {}) for column in NAMED}),
        )
        return Response(ImportSerializer(import_).data)

    def delete(self, request: Request, study_id: int, import_id: int) -> Response:
        """Stop an unfinished import, and delete its upload."""
        imports.discard(self.import_(), by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Manifest(ImportView):
    serializer_class = TableSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(responses=ManifestRowSerializer(many=True))
    def get(self, request: Request, study_id: int, import_id: int) -> Response:
        """The manifest's rows, as found or proposed."""
        rows: Any = rows_as_suggested(self.import_())
        page = self.paginate_queryset(rows) or []
        return self.get_paginated_response([{"row": row, "cells": cells} for row, cells in page])

    @extend_schema(responses=ImportSerializer)
    def put(self, request: Request, study_id: int, import_id: int) -> Response:
        """Replace the manifest. Its paths start at the imported folder."""
        import_, file = self.import_(), self.validated()["file"]
        imports.replace_manifest(import_, file.name, file)
        return Response(ImportSerializer(import_).data)


class StructureGrid(ImportView):
    serializer_class = MatchingSerializer

    @extend_schema(responses=GridSerializer)
    def get(self, request: Request, study_id: int, import_id: int) -> Response:
        """Structures by sources: what each calls them, and the gaps."""
        return Response(GridSerializer(structure_grid(self.import_())).data)

    @extend_schema(responses=GridSerializer)
    def post(self, request: Request, study_id: int, import_id: int) -> Response:
        """Match the structures again. To change single names, `PATCH` the import."""
        import_, given = self.import_(), self.validated()
        others = {study.pk: study for study in mapped_studies(self.user, self.study)}
        if "names_from" in given and given["names_from"] not in others:
            raise Refused(f"You run no other study {given['names_from']} that has structures.")
        like = others.get(given.get("names_from", 0))
        imports.match_again(import_, standard=given["standard"], like=like)
        return Response(GridSerializer(structure_grid(import_)).data)


class File(ImportView):
    serializer_class = NewFileSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(responses=ImportSerializer)
    def put(self, request: Request, study_id: int, import_id: int) -> Response:
        """Replace one uploaded file. A DICOM slice joins its series under its own name."""
        import_, given = self.import_(), self.validated()
        replace_file(import_, given["row"], given["file"].name, given["file"])
        return Response(ImportSerializer(import_).data)


class LeaveOut(ImportView):
    @extend_schema(request=None, responses=ImportSerializer)
    def post(self, request: Request, study_id: int, import_id: int) -> Response:
        """Drop the cases in which the last check found problems. `remarks` names them."""
        imports.leave_out_problems(import_ := self.import_())
        return Response(ImportSerializer(import_).data)


class Check(ImportView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, study_id: int, import_id: int) -> Response:
        """Read every file and store nothing. The import's `report` then lists every problem."""
        job = imports.check(self.import_(), by=self.user)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class Store(ImportView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, study_id: int, import_id: int) -> Response:
        """Check and import. On any problem the job fails, and `report` lists them all."""
        job = imports.store(self.import_(), by=self.user)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)
