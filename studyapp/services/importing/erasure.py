"""Erasing what a study holds of one patient."""

from django.db import transaction

from segmentation.models.evaluation import evaluations_from_json, evaluations_to_json
from studyapp import storage
from studyapp.models import Patient, Reading, Study, User
from studyapp.models.audit import Action
from studyapp.queries.importing.files import volume_keys
from studyapp.queries.reports.pseudonyms import patient_pseudonym
from studyapp.services.changes import lock, log, require_idle
from studyapp.services.importing import exports
from studyapp.services.importing.digests import remember_images
from studyapp.services.importing.removals import remove_empty
from studyapp.services.reports.reports import remove_reports
from studyapp.services.running.withdrawals import withdraw_patient
from studyapp.services.studies.deletion import delete_cases
from studyapp.wording import counted


def erase_patient(patient: Patient, *, by: User | None, reason: str = "") -> None:
    """Withdraw them, and remove their cases and ratings for good.

    The patient's own row stays, so that no import brings them back. The files go before the rows
    that name them: if this is interrupted, the patient is still there to be erased again.
    """
    for key in _withdrawn_volumes(patient, by, reason):
        storage.remove_volume(key)
    erase_rows(patient, by=by, reason=reason)


@transaction.atomic
def _withdrawn_volumes(patient: Patient, by: User | None, reason: str) -> set[str]:
    lock(patient.study)
    require_idle(patient.study)
    patient.refresh_from_db(fields=["withdrawn_at"])
    if not patient.withdrawn_at:
        withdraw_patient(patient, by=by, reason=reason)
    return volume_keys(patient.cases.all())


@transaction.atomic
def erase_rows(patient: Patient, *, by: User | None, reason: str = "") -> None:
    """Of a withdrawn patient. Any files that are left go once the transaction commits."""
    study = patient.study
    lock(study)
    readings = Reading.objects.filter(stimulus__segmentation__case__patient=patient)
    summary = (
        f"The {counted(patient.cases.count(), 'case')} and "
        f"{counted(readings.filter(revision__gt=0).count(), 'rating')} of the withdrawn patient "
        f"{patient_pseudonym(patient.pk)} were erased."
    )
    log(study, by, Action.PATIENT_ERASED, summary, reason, patient=patient_pseudonym(patient.pk))
    _erase_from_models(patient)
    _erase_from_jobs(study)
    storage.remove_volumes_on_commit(volume_keys(patient.cases.all()))
    remember_images(patient)
    delete_cases(patient.cases.all())
    remove_empty(study, by=by)
    # Both may hold the patient, and both can be made again.
    remove_reports(study.reports.all())
    for export in study.exports.all():
        exports.remove_export(export)


def _erase_from_jobs(study: Study) -> None:
    """Their errors and notes quote files and cases, and nothing says whose."""
    study.jobs.exclude(error="").update(error="Its message was removed when a patient was erased.")
    for job in study.jobs.filter(result__has_key="notes"):
        job.result["notes"] = []
        job.save(update_fields=["result"])


def _erase_from_models(patient: Patient) -> None:
    """A model's report keeps each case's scores, and a slice of the worst ones."""
    for model in patient.study.trained_models.exclude(evaluation=""):
        evaluations = evaluations_from_json(model.evaluation)
        for one in evaluations:
            one.rows = [row for row in one.rows if row["patient"] != patient.name]
            kept = {row["case"] for row in one.rows}
            one.pictures = {case: png for case, png in one.pictures.items() if case in kept}
        model.evaluation = evaluations_to_json(evaluations)
        model.save(update_fields=["evaluation"])
