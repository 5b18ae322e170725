"""Exceptions to the rule that whoever has looked cannot read."""

from django.db import transaction

from studyapp.errors import Refused
from studyapp.models import BlindingException, Reader, User
from studyapp.models.audit import Action
from studyapp.queries.design.readers import needs_exception
from studyapp.services.changes import lock, log


@transaction.atomic
def make_exception(reader: Reader, reason: str, *, by: User | None) -> BlindingException:
    """The reader can be given cases again, until they next open the outlines or the results."""
    lock(reader.study)
    if not (reason := " ".join(reason.split())):
        raise Refused("Give the reason for the exception. The report's methods will state it.")
    if not needs_exception(reader):
        raise Refused(f"Nothing keeps {reader.name} from reading, so no exception is needed.")
    summary = f"An exception let {reader} read, who was no longer blind."
    log(reader.study, by, Action.BLINDING_EXCEPTION, summary, reason)
    return reader.exceptions.create(reason=reason)
