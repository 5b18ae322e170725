"""What every change to a study's design shares: the lock, validation and the log."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model

from studyapp import audit
from studyapp.errors import Conflict, Refused
from studyapp.models import Job, Study, User
from studyapp.models.audit import Action

DRAFT, RUNNING, CLOSED = Study.State.DRAFT, Study.State.RUNNING, Study.State.CLOSED
MAX_REASON = 1000

_WHY_NOT: dict[str, str] = {
    DRAFT: "This study has not been launched yet.",
    RUNNING: "This study has been launched, so its design is frozen.",
    CLOSED: "This study is closed.",
}


def lock(study: Study, *states: str) -> None:
    """Hold the study's row until the transaction ends, and bring `study` up to date."""
    study.refresh_from_db(from_queryset=Study.objects.select_for_update())
    if states and study.state not in states:
        raise Conflict(_WHY_NOT[study.state])


def require_idle(study: Study) -> None:
    if study.jobs.filter(state__in=Job.ACTIVE).exists():
        raise Refused("A job is at work on this study. Wait for it, or cancel it.")


def validate(row: Model, *skip: str) -> None:
    try:
        row.clean_fields(exclude=skip)
    except ValidationError as error:
        lines = (
            " ".join(texts) if field == NON_FIELD_ERRORS else f"{_label(field)}: {' '.join(texts)}"
            for field, texts in error.message_dict.items()
        )
        raise Refused("\n".join(lines)) from error


def _label(field: str) -> str:
    return field.replace("_", " ").capitalize()


def log(
    study: Study, by: User | None, action: Action, summary: str, reason: str = "", **details: object
) -> None:
    """After launch a change is an amendment. The report prints its summary, so it has no names.

    `details` are for the audit log alone. It shows `case_ids` by name while those cases exist.
    """
    if len(reason) > MAX_REASON:
        raise Refused(f"Keep the reason within {MAX_REASON:,} characters.")
    if reason:
        details["reason"] = reason
    record = audit.record if study.state == DRAFT else audit.record_amendment
    record(study, by, action, summary=summary, **details)
