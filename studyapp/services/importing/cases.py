"""The quick half of adding to a study: see `staging`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from django.db import IntegrityError, transaction

from studyapp import audit, storage
from studyapp.batches import in_groups
from studyapp.errors import Conflict
from studyapp.models import (
    Case,
    Image,
    Patient,
    Segmentation,
    Study,
    User,
)
from studyapp.models.audit import Action
from studyapp.queries.reports.pseudonyms import case_pseudonym
from studyapp.services.changes import lock
from studyapp.services.importing import scores
from studyapp.services.importing.staging import StagedCase
from studyapp.services.importing.structures import create_structures
from studyapp.wording import listed

# Cases to a statement: memory stays flat, and SQLite's limit on variables is far off.
_BATCH = 100
_NAMED_IN_LOG = 100
_DOSE = ("dose_key", "dose_digest")


@dataclass
class Added:
    cases: int = 0
    images: int = 0
    segmentations: int = 0
    # Stored cases and patients that gained attributes, a dose or a split.
    details: int = 0


@transaction.atomic
def add_staged(study: Study, staged: Iterable[StagedCase], *, by: User | None) -> Added:
    """Insert all of the cases or none. Patients, sources and structures are made as needed.

    Metrics that a change since the staging has put out of date are left to a job.
    """
    added = insert_staged(study, staged, by=by)
    scores.refresh(study, by=by)
    return added


@transaction.atomic
def insert_staged(study: Study, staged: Iterable[StagedCase], *, by: User | None) -> Added:
    """For a caller that runs `scores.refresh` itself, in the same transaction."""
    lock(study)
    added = Added()
    names: list[str] = []
    try:
        for batch in in_groups(staged, _BATCH):
            ids = _insert(study, batch, added)
            gaining = (case for case in batch if case.images or case.segmentations)
            names += [case_pseudonym(ids[case.name]) for case in gaining]
    except IntegrityError as error:
        raise Conflict(
            "The study already has some of these cases or segmentations, so nothing was added."
        ) from error
    if added != Added():
        audit.record(
            study, by, Action.CASES_ADDED, **vars(added), pseudonyms=listed(names, _NAMED_IN_LOG)
        )
    return added


def discard_staged(staged: Iterable[StagedCase]) -> None:
    """Remove the files of cases that will not be added after all."""
    for case in staged:
        for key in case.keys:
            storage.remove_volume(key)


def _insert(study: Study, batch: Sequence[StagedCase], added: Added) -> dict[str, int]:
    case_ids = _case_ids(study, batch, added)
    added.images += _insert_images(batch, case_ids)
    masks = [(case_ids[case.name], one) for case in batch for one in case.segmentations]
    sources = _source_ids(study, (one.source for _, one in masks))
    structures = create_structures(study, (one.structure for _, one in masks))
    rows = Segmentation.objects.bulk_create(
        Segmentation(
            case_id=case_id,
            source_id=sources[one.source],
            structure_id=structures[one.structure],
            key=one.key,
            digest=one.digest,
            uncertainty_key=one.uncertainty_key,
            **one.scored.columns,
        )
        for case_id, one in masks
    )
    added.segmentations += len(rows)
    scores.insert_values(
        value
        for row, (_, one) in zip(rows, masks, strict=True)
        for value in scores.rows_of(row.pk, one.scored, one.measures)
    )
    return case_ids


def _insert_images(batch: Sequence[StagedCase], case_ids: Mapping[str, int]) -> int:
    for case in (case for case in batch if case.case_id is not None):
        for sequence, digests in case.uid_digests.items():
            stored = Image.objects.filter(case=case.case_id, sequence=sequence)
            stored.filter(uid_digests=[]).update(uid_digests=digests)
    images = [
        Image(
            case_id=case_ids[case.name],
            uid_digests=case.uid_digests.get(image.sequence, []),
            **vars(image),
        )
        for case in batch
        for image in case.images
    ]
    return len(Image.objects.bulk_create(images))


def _case_ids(study: Study, batch: Sequence[StagedCase], added: Added) -> dict[str, int]:
    patients = _patients(study, batch, added)
    ids = {case.name: case.case_id for case in batch if case.case_id is not None}
    stored = study.cases.in_bulk(ids.values())
    new = []
    for case in batch:
        if case.case_id is None:
            shared = ("name", "attributes", "shape", "affine", "from_dicom", *_DOSE)
            fields = {name: getattr(case, name) for name in shared}
            new.append(Case(study=study, patient=patients[case.patient], **fields))
        elif case.case_id not in stored:
            raise Conflict(f'Case "{case.name}" has just been removed, so nothing was added.')
        else:
            added.details += _add_details(stored[case.case_id], case)
    added.cases += len(new)
    return ids | {case.name: case.pk for case in Case.objects.bulk_create(new)}


def _add_details(row: Case, case: StagedCase) -> bool:
    """Whether the stored case has gained anything."""
    if case.dose_key:
        if row.dose_key:
            raise Conflict(f'Case "{case.name}" has just got a dose, so nothing was added.')
        row.dose_key, row.dose_digest = case.dose_key, case.dose_digest
    elif case.attributes.keys() <= row.attributes.keys():
        return False
    row.attributes = case.attributes | row.attributes
    row.save(update_fields=["attributes", *_DOSE])
    return True


def _patients(study: Study, batch: Sequence[StagedCase], added: Added) -> dict[str, Patient]:
    stored = study.patients.filter(name__in={case.patient for case in batch})
    patients = {patient.name: patient for patient in stored}
    for case in batch:
        new = Patient(study=study, name=case.patient, split=case.split, assumed=case.assumed)
        patient = patients.setdefault(case.patient, new)
        if patient.withdrawn_at and case.case_id is None:
            raise Conflict(f'Patient "{patient.name}" has been withdrawn, so nothing was added.')
        if patient.assumed and case.case_id is None and not case.assumed:
            patient.assumed = False
            study.patients.filter(pk=patient.pk).update(assumed=False)
        if not set(case.patient_digests) <= set(patient.digests):
            patient.digests = sorted({*patient.digests, *case.patient_digests})
            study.patients.filter(pk=patient.pk).update(digests=patient.digests)
        if case.split and patient.split not in ("", case.split):
            raise Conflict(
                f'Patient "{patient.name}" is in the {patient.split} split, not in {case.split}.'
            )
        if case.split and not patient.split:
            patient.split = case.split
            if patient.pk:
                patient.save(update_fields=["split"])
                added.details += 1
    Patient.objects.bulk_create([patient for patient in patients.values() if not patient.pk])
    return patients


def _source_ids(study: Study, names: Iterable[str]) -> dict[str, int]:
    return {name: study.sources.get_or_create(name=name)[0].pk for name in dict.fromkeys(names)}
