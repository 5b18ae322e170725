"""From launch to unblinding."""

from collections.abc import Callable
from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.inputs import Input, Reason, whole
from studyapp.api.studies.studies import StudySerializer
from studyapp.api.views import StudyView
from studyapp.queries.access import Permission
from studyapp.queries.design.readiness import Readiness, check_readiness
from studyapp.queries.running.progress import progress_shown
from studyapp.services.design.launch import launch_study
from studyapp.services.importing.erasure import erase_patient
from studyapp.services.running import routing
from studyapp.services.running.withdrawals import withdraw_patient
from studyapp.services.studies import studies


class RemarkSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()


class ReadinessSerializer(serializers.Serializer[Readiness]):
    problems = RemarkSerializer(many=True)
    warnings = RemarkSerializer(many=True)
    ratings = serializers.IntegerField(help_text="First and double reads, without practice.")


class ProgressSerializer(serializers.Serializer[Any]):
    reader = serializers.IntegerField(source="reader.pk")
    pseudonym = serializers.CharField(source="reader.pseudonym")
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    repeats_left = serializers.IntegerField()
    repeats_due = serializers.BooleanField()
    last_active = serializers.DateTimeField(allow_null=True)
    quick = serializers.IntegerField(help_text="Reads too short to have scrolled through a stack.")
    cannot_assess = serializers.IntegerField(source="unassessed")
    invited_until = serializers.DateTimeField(allow_null=True)


class Routing(Input):
    rule = serializers.ChoiceField(list(routing.RULES))
    readers = whole(default=2, help_text="Extra readers for each case.")


class Routed(serializers.Serializer[Any]):
    readings = serializers.IntegerField(help_text="Of routed cases, without the fillers.")
    cases_short = serializers.IntegerField(help_text="Cases with fewer readers than asked for.")
    readings_short = serializers.IntegerField(help_text="The readings that those cases lack.")


class Pausing(Reason):
    note = serializers.CharField(required=False, allow_blank=True, help_text="Readers see it.")


class PatientWithdrawal(Reason):
    patient = serializers.CharField(help_text="The patient's name in the manifest.")


@extend_schema(tags=["running"])
class RunningView(StudyView):
    serializer_class = StudySerializer

    def state(self) -> Response:
        return Response(StudySerializer(self.study).data)


class Launch(RunningView):
    @extend_schema(responses=ReadinessSerializer)
    def get(self, request: Request, study_id: int) -> Response:
        """What forbids a launch, and what to know before one."""
        return Response(ReadinessSerializer(check_readiness(self.study)).data)

    @extend_schema(request=None)
    def post(self, request: Request, study_id: int) -> Response:
        """Freeze the protocol and store every reader's order."""
        launch_study(self.study, by=self.user)
        return self.state()


class Progress(RunningView):
    to_read = Permission.OVERVIEW
    pagination_class = None

    @extend_schema(responses=ProgressSerializer(many=True))
    def get(self, request: Request, study_id: int) -> Response:
        return Response(ProgressSerializer(progress_shown(self.access), many=True).data)


class Route(RunningView):
    @extend_schema(request=Routing, responses=Routed)
    def post(self, request: Request, study_id: int) -> Response:
        """Give flagged or disputed cases to more readers, mixed with as many other cases."""
        result = routing.route_cases(self.study, by=self.user, **self.validated(Routing))
        return Response(Routed(result).data)


class PatientView(RunningView):
    def apply(self, service: Callable[..., None]) -> Response:
        given = self.validated(PatientWithdrawal)
        patient = get_object_or_404(self.study.patients, name=given.pop("patient"))
        service(patient, by=self.user, **given)
        return Response(status=status.HTTP_204_NO_CONTENT)


class WithdrawPatient(PatientView):
    @extend_schema(request=PatientWithdrawal, responses={204: None})
    def post(self, request: Request, study_id: int) -> Response:
        """No reader sees the patient again, and their ratings enter no result."""
        return self.apply(withdraw_patient)


class ErasePatient(PatientView):
    @extend_schema(request=PatientWithdrawal, responses={204: None})
    def post(self, request: Request, study_id: int) -> Response:
        """Withdraw the patient, and erase their images, masks and ratings for good."""
        return self.apply(erase_patient)


class Pause(RunningView):
    to_read = to_write = Permission.MANAGE

    @extend_schema(request=Pausing)
    def post(self, request: Request, study_id: int) -> Response:
        """Give readers no further case until it is resumed. Answers under way are still stored."""
        studies.pause_study(self.study, by=self.user, **self.validated(Pausing))
        return self.state()


class Resume(RunningView):
    to_read = to_write = Permission.MANAGE

    @extend_schema(request=Reason)
    def post(self, request: Request, study_id: int) -> Response:
        studies.resume_study(self.study, by=self.user, **self.validated(Reason))
        return self.state()


class Close(RunningView):
    to_read = to_write = Permission.MANAGE

    @extend_schema(request=None)
    def post(self, request: Request, study_id: int) -> Response:
        studies.close_study(self.study, by=self.user)
        return self.state()


class Reopen(RunningView):
    to_read = to_write = Permission.MANAGE

    @extend_schema(request=Reason)
    def post(self, request: Request, study_id: int) -> Response:
        studies.reopen_study(self.study, by=self.user, **self.validated(Reason))
        return self.state()


class Unblind(RunningView):
    @extend_schema(request=Reason)
    def post(self, request: Request, study_id: int) -> Response:
        """Show results by source from now on. This is logged, and cannot be undone."""
        studies.unblind_study(self.study, by=self.user, **self.validated(Reason))
        return self.state()


urlpatterns = [
    path("studies/<int:study_id>/launch/", Launch.as_view()),
    path("studies/<int:study_id>/progress/", Progress.as_view()),
    path("studies/<int:study_id>/route/", Route.as_view()),
    path("studies/<int:study_id>/withdraw-patient/", WithdrawPatient.as_view()),
    path("studies/<int:study_id>/erase-patient/", ErasePatient.as_view()),
    path("studies/<int:study_id>/pause/", Pause.as_view()),
    path("studies/<int:study_id>/resume/", Resume.as_view()),
    path("studies/<int:study_id>/close/", Close.as_view()),
    path("studies/<int:study_id>/reopen/", Reopen.as_view()),
    path("studies/<int:study_id>/unblind/", Unblind.as_view()),
]
