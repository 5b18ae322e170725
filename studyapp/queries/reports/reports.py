"""Stored reports, and whether they still tell the truth."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from studyapp import __version__, storage
from studyapp.models import AuditEvent, Job, Report, Study, User
from studyapp.models.audit import Action

PAGE, RESULTS, BUNDLE, KEY = "page.html", "results.json", "bundle.zip", "key.csv"

# While ratings keep arriving, the page refreshes itself no more often than this.
_SETTLING = timedelta(minutes=5)


def _changes(study: Study) -> QuerySet[AuditEvent]:
    idle = [action for action in Action if not action.changes_results]
    return study.events.exclude(action__in=idle)


def changes_to(study: Study) -> int:
    """Metrics need no count of their own: no report is made while any is waited for."""
    return _changes(study).count()


def is_current(report: Report) -> bool:
    return report.study is None or (
        report.version == __version__ and report.changes == changes_to(report.study)
    )


def is_superseded(report: Report) -> bool:
    """Whether it misses more than fresh ratings: a withdrawal, say, or the study's close."""
    if report.study is None:
        return False
    # By count and not by time, since a change may land while the report is being computed.
    missed = _changes(report.study).order_by("id").values_list("action", flat=True)
    return any(not action.startswith("rating.") for action in missed[report.changes :])


def is_overdue(report: Report) -> bool:
    """For a report that is not current: whether more than a few fresh ratings are missing."""
    return report.created_at < timezone.now() - _SETTLING or is_superseded(report)


def unfinished_job(study: Study) -> Job | None:
    """The last report job, if it is still at work or has failed."""
    job = study.jobs.filter(kind="report").first()
    return job if job and job.state != Job.State.DONE else None


def analyses_of(user: User) -> QuerySet[Report]:
    return user.reports.filter(study=None)


def file_of(report: Report, name: str) -> bytes:
    return storage.get(f"{report.key}/{name}")
