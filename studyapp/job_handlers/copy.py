"""Brings a study's cases and case sets into its copy."""

from django.urls import reverse

from studyapp.errors import Refused
from studyapp.jobs.context import JobContext
from studyapp.models import Study
from studyapp.services.studies.copies import copy_cases, copy_files


def run(context: JobContext) -> None:
    job = context.job
    original = Study.objects.filter(pk=job.parameters["original"]).first()
    if original is None or job.study is None:
        raise Refused("The original study has been deleted.")
    keys = copy_files(original, job.study, context.progress)
    with context.finishing() as result:
        copy_cases(original, job.study, keys, by=job.created_by)
        result["url"] = reverse("study", args=[job.study_id])
