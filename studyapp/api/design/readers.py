"""Readers, their case sets and their invitations."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.addresses import site_url
from studyapp.api.inputs import Input, Reason, whole
from studyapp.api.jobs import JobSerializer
from studyapp.api.views import StudyView
from studyapp.errors import Refused
from studyapp.models import BlindingException, EmailFailure, Reader
from studyapp.queries.access import Permission
from studyapp.queries.design.balance import reader_groups
from studyapp.services.design import assignments, readers
from studyapp.services.design.exceptions import make_exception
from studyapp.services.design.reader_tables import add_readers_from_table, reader_table
from studyapp.services.running import invitations, withdrawals
from studyapp.services.running.mail import email_readers


class EmailFailureSerializer(serializers.ModelSerializer[EmailFailure]):
    class Meta:
        model = EmailFailure
        fields = ["reason", "failed_at", "retry_at"]


class ExceptionSerializer(serializers.ModelSerializer[BlindingException]):
    class Meta:
        model = BlindingException
        fields = ["reason", "created_at"]


class ReaderSerializer(serializers.ModelSerializer[Reader]):
    email_failure = EmailFailureSerializer(
        read_only=True, allow_null=True, help_text="If the last email was not sent."
    )
    exceptions = ExceptionSerializer(
        many=True, read_only=True, help_text="By which they read though they are not blind."
    )

    class Meta:
        model = Reader
        fields = [
            "id",
            "pseudonym",
            *readers.EDITABLE,
            "case_sets",
            "withdrawn_at",
            "ratings_excluded",
            "replaced_by",
            "emailed_at",
            "email_failure",
            "exceptions",
        ]
        read_only_fields = fields


class ReaderChanges(Input):
    name = serializers.CharField()
    email = serializers.CharField(required=False, allow_blank=True)
    specialty = serializers.CharField(required=False, allow_blank=True)
    years = whole(allow_null=True, help_text="Of experience.")
    site = serializers.CharField(required=False, allow_blank=True)
    double_reads = serializers.BooleanField(required=False)


class Person(ReaderChanges):
    account = serializers.CharField(
        required=False,
        help_text="The user name of someone who signs in as usual, and needs no link.",
    )
    exception = serializers.CharField(
        required=False,
        help_text="The reason to let someone read who has opened the outlines or the results. "
        "It is logged, and the report's methods quote it.",
    )

    def validate(self, given: dict[str, Any]) -> readers.NewReader:
        return readers.NewReader(**given)


class NewReaders(Reason):
    people = Person(many=True)


class ReaderTable(Reason):
    file = serializers.FileField(required=False, help_text="CSV, TSV or xlsx.")
    text = serializers.CharField(
        required=False, trim_whitespace=False, help_text="A pasted list, in place of a file."
    )


class Replacement(Reason):
    person = Person()


class NewException(Input):
    reason = serializers.CharField(help_text="It is logged, and the report's methods quote it.")


class ReaderWithdrawal(Reason):
    exclude_ratings = serializers.BooleanField(default=False)


class Assignment(Reason):
    case_sets = serializers.ListField(child=whole(required=True), max_length=1000)


class GroupSerializer(serializers.Serializer[Any]):
    case_set = serializers.IntegerField(source="case_set.pk")
    readers = serializers.IntegerField()
    specialties = serializers.DictField(child=serializers.IntegerField())
    sites = serializers.DictField(child=serializers.IntegerField())
    mean_years = serializers.FloatField(allow_null=True)


class Invitees(Input):
    readers = serializers.ListField(
        child=whole(required=True),
        max_length=1000,
        required=False,
        help_text="Ids. All, if left out.",
    )
    days = whole(default=invitations.DAYS)


class LinkSerializer(serializers.Serializer[Any]):
    reader = serializers.IntegerField()
    name = serializers.CharField()
    url = serializers.CharField()
    expires_at = serializers.DateTimeField(allow_null=True)


def _among(rows: Any, ids: list[int], noun: str) -> list[Any]:
    found = rows.in_bulk(ids)
    if unknown := set(ids) - found.keys():
        raise Refused(f"This study has no {noun} {min(unknown)}.")
    return list(found.values())


@extend_schema(tags=["readers"])
class ReadersView(StudyView):
    serializer_class = ReaderSerializer
    to_read = to_write = Permission.MANAGE

    @property
    def reader(self) -> Reader:
        return get_object_or_404(self.study.readers, pk=self.kwargs["reader_id"])

    def invitees(self) -> dict[str, Any]:
        given = self.validated(Invitees)
        if "readers" in given:
            given["readers"] = _among(self.study.readers, given["readers"], "reader")
        return given


class Readers(ReadersView, ListAPIView[Any]):
    queryset = Reader.objects.none()

    def get_queryset(self) -> QuerySet[Reader]:
        rows = self.study.readers.select_related("email_failure")
        return rows.prefetch_related("case_sets", "exceptions")

    @extend_schema(
        request=NewReaders,
        responses={201: {"type": "array", "items": {"$ref": "#/components/schemas/Reader"}}},
    )
    def post(self, request: Request, study_id: int) -> Response:
        """Add all of these people, or none."""
        added = readers.add_readers(self.study, by=self.user, **self.validated(NewReaders))
        return Response(ReaderSerializer(added, many=True).data, status.HTTP_201_CREATED)


class FromTable(ReadersView):
    parser_classes = [MultiPartParser, JSONParser]
    pagination_class = None

    @extend_schema(request=ReaderTable, responses={201: ReaderSerializer(many=True)})
    def post(self, request: Request, study_id: int) -> Response:
        given = self.validated(ReaderTable)
        table = reader_table(given.pop("file", None), given.pop("text", ""))
        added, _ = add_readers_from_table(self.study, table, by=self.user, **given)
        return Response(ReaderSerializer(added, many=True).data, status.HTTP_201_CREATED)


class ReaderDetail(ReadersView):
    @extend_schema(request=ReaderChanges)
    def patch(self, request: Request, study_id: int, reader_id: int) -> Response:
        changes = self.validated(ReaderChanges, partial=True)
        return Response(
            ReaderSerializer(readers.update_reader(self.reader, by=self.user, **changes)).data
        )

    def delete(self, request: Request, study_id: int, reader_id: int) -> Response:
        """Before launch. Afterwards, withdraw the reader."""
        readers.remove_reader(self.reader, by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Assign(ReadersView):
    @extend_schema(request=Assignment)
    def put(self, request: Request, study_id: int, reader_id: int) -> Response:
        """Give the reader exactly these sets. After launch, a set can only be added."""
        given = self.validated(Assignment)
        sets = _among(self.study.case_sets, given.pop("case_sets"), "case set")
        assignments.assign(self.study, {self.reader: sets}, by=self.user, **given)
        return Response(ReaderSerializer(self.reader).data)


class Balance(ReadersView):
    pagination_class = None

    @extend_schema(responses=GroupSerializer(many=True))
    def get(self, request: Request, study_id: int) -> Response:
        """How alike the case sets' groups of readers are."""
        return Response(GroupSerializer(reader_groups(self.study), many=True).data)

    @extend_schema(request=None, responses=GroupSerializer(many=True))
    def post(self, request: Request, study_id: int) -> Response:
        """Assign one set to each reader, balanced on specialty, experience and site."""
        assignments.balance_readers(self.study, by=self.user)
        return self.get(request, study_id)


class Withdraw(ReadersView):
    @extend_schema(request=ReaderWithdrawal)
    def post(self, request: Request, study_id: int, reader_id: int) -> Response:
        withdrawals.withdraw_reader(self.reader, by=self.user, **self.validated(ReaderWithdrawal))
        return Response(ReaderSerializer(self.reader).data)


class Replace(ReadersView):
    @extend_schema(request=Replacement, responses={201: ReaderSerializer})
    def post(self, request: Request, study_id: int, reader_id: int) -> Response:
        """Give a dropout's sets and routed cases to a newcomer. The dropout is withdrawn."""
        new = withdrawals.replace_reader(self.reader, by=self.user, **self.validated(Replacement))
        return Response(ReaderSerializer(new).data, status.HTTP_201_CREATED)


class MakeException(ReadersView):
    @extend_schema(request=NewException, responses={201: ReaderSerializer})
    def post(self, request: Request, study_id: int, reader_id: int) -> Response:
        """Let a reader who is no longer blind be given more cases."""
        make_exception(self.reader, by=self.user, **self.validated(NewException))
        return Response(ReaderSerializer(self.reader).data, status.HTTP_201_CREATED)


class Invite(ReadersView):
    pagination_class = None

    @extend_schema(request=Invitees, responses={201: LinkSerializer(many=True)})
    def post(self, request: Request, study_id: int) -> Response:
        """Make sign-in links. They are shown this once; earlier ones go on working."""
        links = [
            {
                "reader": link.reader.pk,
                "name": link.reader.name,
                "url": site_url(request) + link.path,
                "expires_at": link.expires_at,
            }
            for link in invitations.invite(self.study, by=self.user, **self.invitees())
        ]
        return Response(LinkSerializer(links, many=True).data, status.HTTP_201_CREATED)


class Email(ReadersView):
    @extend_schema(request=Invitees, responses={202: JobSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        """Send invitations or reminders, if the site has a mail server."""
        job = email_readers(self.study, by=self.user, site_url=site_url(request), **self.invitees())
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class Revoke(ReadersView):
    def delete(self, request: Request, study_id: int, reader_id: int) -> Response:
        """End all of the reader's links, and sign out whoever used one."""
        invitations.revoke_invitations(self.reader, by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


_ONE = "studies/<int:study_id>/readers/<int:reader_id>/"
urlpatterns = [
    path("studies/<int:study_id>/readers/", Readers.as_view()),
    path("studies/<int:study_id>/readers/table/", FromTable.as_view()),
    path("studies/<int:study_id>/balance/", Balance.as_view()),
    path("studies/<int:study_id>/invitations/", Invite.as_view()),
    path("studies/<int:study_id>/invitations/email/", Email.as_view()),
    path(_ONE, ReaderDetail.as_view()),
    path(f"{_ONE}case-sets/", Assign.as_view()),
    path(f"{_ONE}exception/", MakeException.as_view()),
    path(f"{_ONE}withdraw/", Withdraw.as_view()),
    path(f"{_ONE}replace/", Replace.as_view()),
    path(f"{_ONE}invitations/", Revoke.as_view()),
]
