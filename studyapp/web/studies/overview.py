"""A study's front page: the checklist before launch, the dashboard after it."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from studyapp.models import Job, Study
from studyapp.models.audit import AMENDMENT
from studyapp.queries.access import Permission
from studyapp.queries.design.case_sets import reader_shortages
from studyapp.queries.running.progress import QUICK_SECONDS, progress_shown
from studyapp.web.studies.checklist import steps_of
from studyapp.web.views import StudyRequest, page_of, study_view
from studyapp.wording import listed

_AMENDMENTS_SHOWN = 10


@study_view(Permission.OVERVIEW)
def overview(request: StudyRequest, study: Study) -> HttpResponse:
    if study.state != Study.State.DRAFT:
        return _dashboard(request, study)
    steps = list(steps_of(study).values())
    copying = study.jobs.filter(kind="copy").exclude(state=Job.State.DONE).first()
    context = {
        "study": study,
        "steps": steps,
        "next_step": next(step for step in steps if not step.done),
        "job": copying if request.access.curate and not steps[0].done else None,
    }
    return render(request, "studies/checklist.html", context)


def _dashboard(request: StudyRequest, study: Study) -> HttpResponse:
    progress = progress_shown(request.access)
    active = [each for each in progress if not each.reader.withdrawn_at]
    amendments = study.events.filter(action__startswith=AMENDMENT)
    context = {
        "study": study,
        "running": study.state == Study.State.RUNNING,
        "page": page_of(request, progress),
        "done": sum(each.done for each in progress),
        "total": sum(each.total for each in progress),
        "readers": len(active),
        "finished": sum(each.total > 0 and each.sitting is None for each in active),
        "repeats_due": sum(each.repeats_due for each in active),
        "uninvited": sum(each.needs_link for each in active),
        "shortages": reader_shortages(study),
        "unsent": listed(each.reader.name for each in active if each.email_failure),
        "quick_seconds": QUICK_SECONDS,
        "amendments": amendments[:_AMENDMENTS_SHOWN] if request.access.results else [],
    }
    return render(request, "running/dashboard.html", context)


urlpatterns = [path("studies/<int:study_id>/", overview, name="study")]
