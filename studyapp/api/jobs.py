from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.api.views import SignedInView, StudyView
from studyapp.jobs import queue
from studyapp.models import Job
from studyapp.queries.access import Permission
from studyapp.queries.jobs import job_for, jobs_in


class JobSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = [
            *("id", "study", "kind", "queue", "state", "done", "total", "message"),
            *("result", "error", "created_at", "finished_at"),
        ]
        read_only_fields = fields


@extend_schema(tags=["jobs"])
class Jobs(StudyView, ListAPIView[Any]):
    """A study's background jobs, newest first."""

    serializer_class = JobSerializer
    queryset = Job.objects.none()
    to_read = Permission.RESULTS

    def get_queryset(self) -> QuerySet[Job]:
        return jobs_in(self.access)


@extend_schema(tags=["jobs"])
class JobView(SignedInView):
    serializer_class = JobSerializer


class JobDetail(JobView):
    def get(self, request: Request, job_id: int) -> Response:
        """Poll this until `state` is `done`, `failed` or `cancelled`."""
        job, _ = job_for(job_id, self.user)
        return Response(JobSerializer(job).data)


class Cancel(JobView):
    @extend_schema(request=None)
    def post(self, request: Request, job_id: int) -> Response:
        """Stop a job. 409 if it has already ended."""
        job, _ = job_for(job_id, self.user)
        queue.cancel(job, by=self.user)
        return Response(JobSerializer(job).data)


class Retry(JobView):
    @extend_schema(request=None)
    def post(self, request: Request, job_id: int) -> Response:
        """Queue a failed or cancelled job again. 409 for any other."""
        job, _ = job_for(job_id, self.user)
        queue.retry(job, by=self.user)
        return Response(JobSerializer(job).data)


urlpatterns = [
    path("studies/<int:study_id>/jobs/", Jobs.as_view(), name="api-jobs"),
    path("jobs/<int:job_id>/", JobDetail.as_view(), name="api-job"),
    path("jobs/<int:job_id>/cancel/", Cancel.as_view(), name="api-job-cancel"),
    path("jobs/<int:job_id>/retry/", Retry.as_view(), name="api-job-retry"),
]
