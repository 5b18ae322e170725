"""Studies and their members."""

from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.inputs import Input, whole
from studyapp.api.jobs import JobSerializer
from studyapp.api.reports.reports import FILE
from studyapp.api.views import SignedInView, StudyView
from studyapp.models import AuditEvent, Membership, Study
from studyapp.presets import PRESETS
from studyapp.queries.access import Permission, studies_of
from studyapp.queries.studies.audit import name_cases
from studyapp.services.studies import members, studies
from studyapp.services.studies.audit_export import export_audit_log
from studyapp.services.studies.copies import copy_study
from studyapp.services.studies.deletion import delete_study


class StudySerializer(serializers.ModelSerializer[Study]):
    """Without the seed, from which a reader could work out their order."""

    class Meta:
        model = Study
        fields = [
            "id",
            "name",
            "kind",
            "state",
            "synthetic",
            "created_at",
            "launched_at",
            "paused_at",
            "pause_note",
            "closed_at",
            "unblinded_at",
        ]
        read_only_fields = fields


class StudyChanges(Input):
    name = serializers.CharField()
    seed = whole(help_text="Random if not given.")


class NewStudy(StudyChanges):
    kind = serializers.ChoiceField(Study.Kind.choices, required=False)
    preset = serializers.ChoiceField(
        list(filter(None, PRESETS)), allow_blank=True, default="hoebel-2024"
    )


class StudyCopy(Input):
    name = serializers.CharField()
    cases = serializers.BooleanField(default=True)
    readers = serializers.BooleanField(default=False)


class Copied(serializers.Serializer[Any]):
    study = StudySerializer()
    job = JobSerializer(allow_null=True, help_text="Copies the cases.")


class Deletion(Input):
    confirmation = serializers.CharField(help_text="The study's name.")


class MemberRole(Input):
    role = serializers.ChoiceField(
        [Membership.Role.COORDINATOR.value, Membership.Role.ANALYST.value]
    )


class NewMember(MemberRole):
    account = serializers.CharField(help_text="A user name or an email address.")


class MemberSerializer(serializers.ModelSerializer[Membership]):
    account = serializers.CharField(source="user.username")
    role = serializers.CharField()

    class Meta:
        model = Membership
        fields = ["id", "account", "role"]


class EventSerializer(serializers.ModelSerializer[AuditEvent]):
    account = serializers.CharField(source="user.username", allow_null=True)

    class Meta:
        model = AuditEvent
        fields = ["id", "created_at", "account", "action", "details"]


@extend_schema(tags=["studies"])
class Studies(SignedInView, ListAPIView[Any]):
    serializer_class = StudySerializer
    queryset = Study.objects.none()

    def get_queryset(self) -> QuerySet[Study]:
        return studies_of(self.user)

    @extend_schema(request=NewStudy, responses={201: StudySerializer})
    def post(self, request: Request) -> Response:
        """Create a study, with you as its coordinator."""
        study = studies.create_study(**self.validated(NewStudy), by=self.user)
        return Response(StudySerializer(study).data, status.HTTP_201_CREATED)


@extend_schema(tags=["studies"])
class StudyDetail(StudyView):
    serializer_class = StudySerializer
    to_read = Permission.OVERVIEW

    def get(self, request: Request, study_id: int) -> Response:
        return Response(StudySerializer(self.study).data)

    @extend_schema(request=StudyChanges)
    def patch(self, request: Request, study_id: int) -> Response:
        studies.update_study(self.study, by=self.user, **self.validated(StudyChanges, partial=True))
        return Response(StudySerializer(self.study).data)


@extend_schema(tags=["studies"])
class Copy(StudyView):
    serializer_class = StudyCopy

    @extend_schema(responses={201: Copied})
    def post(self, request: Request, study_id: int) -> Response:
        """A new draft with this study's protocol, and no ratings."""
        study, job = copy_study(self.study, **self.validated(), by=self.user)
        return Response(Copied({"study": study, "job": job}).data, status.HTTP_201_CREATED)


@extend_schema(tags=["studies"])
class Delete(StudyView):
    serializer_class = Deletion

    @extend_schema(responses={204: None})
    def post(self, request: Request, study_id: int) -> Response:
        """Delete the study for good, with its images and ratings."""
        delete_study(self.study, by=self.user, **self.validated())
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["studies"])
class Members(StudyView, ListAPIView[Any]):
    """Coordinators and analysts."""

    serializer_class = MemberSerializer
    queryset = Membership.objects.none()
    to_read = Permission.MANAGE

    def get_queryset(self) -> QuerySet[Membership]:
        return self.study.memberships.exclude(role=Membership.Role.READER).select_related("user")

    @extend_schema(request=NewMember, responses={201: MemberSerializer})
    def post(self, request: Request, study_id: int) -> Response:
        member = members.add_member(self.study, **self.validated(NewMember), by=self.user)
        return Response(MemberSerializer(member).data, status.HTTP_201_CREATED)


@extend_schema(tags=["studies"])
class Member(StudyView):
    serializer_class = MemberRole

    @property
    def membership(self) -> Membership:
        return get_object_or_404(self.study.memberships, pk=self.kwargs["membership_id"])

    @extend_schema(responses=MemberSerializer)
    def patch(self, request: Request, study_id: int, membership_id: int) -> Response:
        """Change the member's role."""
        changed = members.change_role(self.membership, **self.validated(), by=self.user)
        return Response(MemberSerializer(changed).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, study_id: int, membership_id: int) -> Response:
        members.remove_member(self.membership, by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["studies"])
class Audit(StudyView, ListAPIView[Any]):
    """Who did what, newest first."""

    serializer_class = EventSerializer
    queryset = AuditEvent.objects.none()

    def get_queryset(self) -> QuerySet[AuditEvent]:
        return self.study.events.select_related("user")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return name_cases(self.study, super().paginate_queryset(queryset) or [])


@extend_schema(tags=["studies"], responses=FILE)
class AuditFile(StudyView):
    def get(self, request: Request, study_id: int) -> FileResponse:
        """The whole audit log as CSV, oldest first."""
        return export_audit_log(self.study, by=self.user).response()


urlpatterns = [
    path("studies/", Studies.as_view()),
    path("studies/<int:study_id>/", StudyDetail.as_view()),
    path("studies/<int:study_id>/copy/", Copy.as_view()),
    path("studies/<int:study_id>/delete/", Delete.as_view()),
    path("studies/<int:study_id>/members/", Members.as_view()),
    path("studies/<int:study_id>/members/<int:membership_id>/", Member.as_view()),
    path("studies/<int:study_id>/audit/", Audit.as_view()),
    path("studies/<int:study_id>/audit/download/", AuditFile.as_view()),
]
