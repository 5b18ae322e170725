"""Readers and patients who leave a study. What has been rated stays on record."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from studyapp.errors import Conflict
from studyapp.models import Patient, Reader, Reading, User
from studyapp.models.audit import Action
from studyapp.queries.reports.pseudonyms import patient_pseudonym
from studyapp.services.changes import CLOSED, RUNNING, lock, log
from studyapp.services.design.readers import NewReader, store_reader
from studyapp.services.design.schedules import schedule_assigned
from studyapp.services.running.invitations import end_invitations
from studyapp.services.running.routing import pass_on_routed
from studyapp.wording import counted


@transaction.atomic
def withdraw_reader(
    reader: Reader, *, by: User | None, reason: str = "", exclude_ratings: bool = False
) -> None:
    """A dropout who later withdraws consent is withdrawn again, with `exclude_ratings`."""
    lock(reader.study, RUNNING, CLOSED)
    reader.refresh_from_db(fields=["withdrawn_at", "ratings_excluded"])
    sentences = []
    if not (reader.withdrawn_at and exclude_ratings and not reader.ratings_excluded):
        cancelled = counted(_withdraw(reader), "reading")
        sentences.append(f"Reader {reader} was withdrawn, with {cancelled} not done.")
    if exclude_ratings:
        reader.ratings_excluded = True
        reader.save(update_fields=["ratings_excluded"])
        sentences.append(f"The ratings of {reader} were excluded.")
    log(reader.study, by, Action.READER_WITHDRAWN, " ".join(sentences), reason)


@transaction.atomic
def replace_reader(
    reader: Reader, person: NewReader, *, by: User | None, reason: str = ""
) -> Reader:
    """The newcomer reads the dropout's sets and routed cases afresh, in an order of their own.

    The dropout is withdrawn, unless they already have been.
    """
    study = reader.study
    lock(study, RUNNING)
    reader.refresh_from_db(fields=["withdrawn_at", "replaced_by"])
    if reader.replaced_by:
        raise Conflict(f"{reader.name} has already been replaced by {reader.replaced_by.name}.")
    if reader.withdrawn_at:
        summary = f"Reader {reader}, who had been withdrawn, was replaced"
    else:
        cancelled = counted(_withdraw(reader), "reading")
        summary = f"Reader {reader} was withdrawn, with {cancelled} not done, and replaced"
    newcomer = reader.replaced_by = store_reader(study, person, by=by)
    reader.save(update_fields=["replaced_by"])
    newcomer.double_reads = person.double_reads and reader.double_reads
    newcomer.double_reads_undrawn = person.double_reads and reader.double_reads_undrawn
    newcomer.save(update_fields=["double_reads", "double_reads_undrawn"])
    sets = list(reader.case_sets.all())
    newcomer.case_sets.set(sets)
    schedule_assigned(study, [newcomer])
    summary += f" by {newcomer}"
    if routed := pass_on_routed(reader, newcomer):
        summary += f", who also got their {counted(routed, 'routed case')}"
    log(study, by, Action.READER_REPLACED, f"{summary}.", reason, case_sets=[s.name for s in sets])
    return newcomer


def _withdraw(reader: Reader) -> int:
    reader.refresh_from_db(fields=["withdrawn_at"])
    if reader.withdrawn_at:
        raise Conflict(f"{reader} has already been withdrawn.")
    reader.withdrawn_at = timezone.now()
    reader.save(update_fields=["withdrawn_at"])
    end_invitations(reader)
    return _cancel(reader.readings.all())


@transaction.atomic
def withdraw_patient(patient: Patient, *, by: User | None, reason: str = "") -> None:
    """No reader sees the patient again, and their ratings enter no result."""
    study = patient.study
    lock(study)
    patient.refresh_from_db(fields=["withdrawn_at"])
    if patient.withdrawn_at:
        raise Conflict(f"{patient} has already been withdrawn.")
    patient.withdrawn_at = timezone.now()
    patient.save(update_fields=["withdrawn_at"])
    cancelled = _cancel(Reading.objects.filter(stimulus__segmentation__case__patient=patient))
    pseudonym = patient_pseudonym(patient.pk)
    summary = (
        f"Patient {pseudonym}, with {counted(patient.cases.count(), 'case')}, was withdrawn, "
        f"with {counted(cancelled, 'reading')} not done."
    )
    log(study, by, Action.PATIENT_WITHDRAWN, summary, reason, patient=pseudonym)


def _cancel(readings: QuerySet[Reading]) -> int:
    readings.filter(correction_due=True).update(correction_due=False)
    return readings.filter(revision=0, cancelled=False).update(cancelled=True)
