"""Where a reader's corrected outline is sent."""

import base64
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.reading.reading import ReaderView, SecondsField
from studyapp.queries.reading import blinded
from studyapp.services.reading.corrections import CorrectionInput, submit_correction

# static/editor/ keeps a reader within this, and within what the browser's storage holds.
LONGEST_BITS = 2_000_000


def _numbers(count: int, **options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.IntegerField(), min_length=count, max_length=count, **options
    )


class NewCorrectionSerializer(serializers.Serializer[Any]):
    key = serializers.CharField(max_length=64, help_text="Random, and the same on every retry.")
    revision = serializers.IntegerField(
        min_value=0, help_text="That of the rating which it follows; 0 from scratch."
    )
    previous_key = serializers.CharField(
        max_length=64, required=False, help_text="That rating's key. 409 if another was stored."
    )
    shape = _numbers(3, help_text="The columns, rows and slices of the screen's image.")
    box = serializers.ListField(
        child=_numbers(2), min_length=3, max_length=3, help_text="Start and stop on each axis."
    )
    bits = serializers.CharField(
        max_length=LONGEST_BITS,
        help_text="The box's voxels, with columns running fastest and the lowest bit first, "
        "compressed by zlib, in base64.",
    )
    active_seconds = SecondsField()

    def validate_bits(self, text: str) -> bytes:
        try:
            return base64.b64decode(text, validate=True)
        except ValueError as error:
            raise serializers.ValidationError("This is not base64.") from error


class CorrectionReceiptSerializer(serializers.Serializer[Any]):
    key = serializers.CharField(source="request_key")
    created_at = serializers.DateTimeField()


class CorrectionView(ReaderView):
    """Store a corrected outline. The same key again gives the first receipt; another gives 409."""

    serializer_class = NewCorrectionSerializer

    @extend_schema(responses={201: CorrectionReceiptSerializer})
    def post(self, request: Request, token: str) -> Response:
        reading = blinded.own_reading(token, self.user)
        correction = submit_correction(reading, CorrectionInput(**self.validated()))
        return Response(CorrectionReceiptSerializer(correction).data, status.HTTP_201_CREATED)


urlpatterns = [
    path("readings/<slug:token>/correction/", CorrectionView.as_view(), name="api-correction"),
]
