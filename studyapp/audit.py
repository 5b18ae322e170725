from studyapp.models import AuditEvent, Study, User
from studyapp.models.audit import Action


def record(study: Study | None, by: User | None, action: Action, **details: object) -> AuditEvent:
    """Details show on the audit page, so they hold no token and no rating."""
    return AuditEvent.objects.create(study=study, user=by, action=action, details=details)


def record_amendment(
    study: Study, by: User | None, action: Action, **details: object
) -> AuditEvent:
    return AuditEvent.objects.create(
        study=study, user=by, action=action.as_amendment, details=details
    )
