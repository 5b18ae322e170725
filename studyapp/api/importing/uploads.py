from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.inputs import Input
from studyapp.api.views import StudyView
from studyapp.models import Study, Upload
from studyapp.services.importing import uploads


class UploadSerializer(serializers.ModelSerializer[Upload]):
    kind = serializers.RegexField(
        r"^(zip|folder)$",
        help_text="A folder is a line of JSON, `[[path, size], ...]`, and then the files' bytes.",
    )
    size = serializers.IntegerField(min_value=0, help_text="In bytes.")

    class Meta:
        model = Upload
        fields = ["id", "kind", "name", "size", "received"]
        read_only_fields = ["received"]


class PieceSerializer(serializers.Serializer[None]):
    offset = serializers.IntegerField(min_value=0)
    piece = serializers.FileField(help_text=f"{uploads.PIECE_BYTES} bytes, or the rest.")


class ZipSerializer(serializers.Serializer[None]):
    file = serializers.FileField()


class FilesSerializer(Input):
    upload = serializers.IntegerField(required=False, help_text="A complete upload's id.")
    path = serializers.CharField(
        required=False,
        max_length=4096,
        help_text="Or a folder, manifest or zip file under the server's import roots.",
    )


def files_given(study: Study, data: dict[str, Any]) -> Upload:
    upload = get_object_or_404(study.uploads, pk=data["upload"]) if "upload" in data else None
    return uploads.given_files(study, upload, data.get("path", ""))


@extend_schema(tags=["import"])
class UploadView(StudyView):
    serializer_class: Any = UploadSerializer

    def upload(self) -> Upload:
        return get_object_or_404(self.study.uploads, pk=self.kwargs["upload_id"])


class Uploads(UploadView):
    @extend_schema(responses={201: UploadSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Begin an upload of any size. Its pieces follow, in order."""
        upload = uploads.start_upload(self.study, **self.validated())
        return Response(UploadSerializer(upload).data, status.HTTP_201_CREATED)


class WholeZip(UploadView):
    serializer_class = ZipSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(responses={201: UploadSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Upload a zip file of up to 1 GB in one request."""
        file = self.validated()["file"]
        upload = uploads.upload_zip(self.study, file.name, file.size, file)
        return Response(UploadSerializer(upload).data, status.HTTP_201_CREATED)


class UploadDetail(UploadView):
    def get(self, request: Request, study_id: int, upload_id: int) -> Response:
        """`received` is where an interrupted upload goes on."""
        return Response(UploadSerializer(self.upload()).data)

    def delete(self, request: Request, study_id: int, upload_id: int) -> Response:
        """Give an upload up. One that lies unused for an hour is removed anyway."""
        uploads.cancel_upload(self.upload())
        return Response(status=status.HTTP_204_NO_CONTENT)


class Pieces(UploadView):
    serializer_class = PieceSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(responses=UploadSerializer)
    def post(self, request: Request, study_id: int, upload_id: int) -> Response:
        """Send the next piece. Sending one again changes nothing."""
        upload, given = self.upload(), self.validated()
        uploads.add_piece(upload, given["offset"], given["piece"].read(uploads.PIECE_BYTES + 1))
        return Response(UploadSerializer(upload).data)
