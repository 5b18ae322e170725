from django.urls import reverse

from studyapp.jobs.context import JobContext
from studyapp.services.reports import analyses


def run(context: JobContext) -> None:
    job = context.job
    report = analyses.stage_analysis(**job.parameters, by=job.created_by, progress=context.progress)
    with context.finishing() as result:
        analyses.publish(report)
        result.update(analysis=report.pk, url=reverse("analysis", args=[report.pk]))
