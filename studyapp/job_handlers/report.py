from django.urls import reverse

from studyapp.jobs.context import JobContext
from studyapp.services.reports import reports


def run(context: JobContext) -> None:
    job = context.job
    assert job.study is not None
    report = reports.stage_study_report(
        job.study, by=job.created_by, bundle=job.parameters["bundle"], progress=context.progress
    )
    with context.finishing() as result:
        reports.publish(report)
        result["url"] = reverse("report", args=[job.study_id])
