"""Undoing a wrong import. What a reader's schedule holds stays."""

from django.db import transaction
from django.db.models import Q, QuerySet

from studyapp import audit, storage
from studyapp.errors import Refused
from studyapp.models import (
    Case,
    Correction,
    Reading,
    Segmentation,
    Source,
    Stimulus,
    Structure,
    Study,
    User,
)
from studyapp.models.audit import Action
from studyapp.queries.importing.scores import fused_sources, unfused
from studyapp.queries.reports.pseudonyms import case_pseudonym, patient_pseudonym
from studyapp.services.changes import lock
from studyapp.services.importing import exports


@transaction.atomic
def remove_case(case: Case, *, by: User | None) -> None:
    """The case leaves any case set that no schedule has been made from."""
    study = case.study
    lock(study)
    if is_scheduled(case):
        raise Refused(
            f'Case "{case.name}" is in a reader\'s schedule, so it cannot be removed. '
            "Withdraw its patient instead."
        )
    names = {"pseudonym": case_pseudonym(case.pk), "patient": patient_pseudonym(case.patient_id)}
    audit.record(study, by, Action.CASE_REMOVED, case=case.name, **names)
    storage.remove_volumes_on_commit([*case.images.values_list("key", flat=True), case.dose_key])
    for export in study.exports.filter(with_images=True):
        exports.remove_export(export)
    storage.remove_volumes_on_commit(case.corrections.values_list("key", flat=True))
    case.corrections.all().delete()
    _remove_segmentations(study, case.segmentations.all(), by)
    case.delete()
    # A withdrawal outlives the cases, so that importing them again does not undo it.
    study.patients.filter(pk=case.patient_id, cases=None, withdrawn_at=None).delete()


@transaction.atomic
def remove_source(source: Source, *, by: User | None) -> None:
    """With all of its segmentations."""
    study = source.study
    lock(study)
    _require_unscheduled(source)
    _require_uncorrected(source, Correction.objects.filter(original__source=source))
    for consensus in fused_sources(study):
        if source.name in consensus.provenance["fused_from"]:
            raise Refused(f'"{consensus}" was made from "{source}". Remove that first.')
    if study.reference == source:
        raise Refused(f'"{source}" is the reference. Choose another, or none, first.')
    audit.record(study, by, Action.SOURCE_REMOVED, source=source.name)
    _remove_segmentations(study, source.segmentations.all(), by)
    study.sources.filter(pk=source.pk).delete()


@transaction.atomic
def remove_structure(structure: Structure, *, by: User | None) -> None:
    """With every source's segmentations of it."""
    study = structure.study
    lock(study)
    _require_unscheduled(structure)
    _require_uncorrected(structure, structure.corrections.all())
    for model in study.trained_models.all():
        if structure.name in (*model.structures, model.training.get("brain_mask")):
            raise Refused(f'The model "{model}" rests on "{structure}". Remove that first.')
    audit.record(study, by, Action.STRUCTURE_REMOVED, structure=structure.name)
    _remove_segmentations(study, structure.segmentations.all(), by)


def remove_empty(study: Study, *, by: User | None) -> None:
    """The structures and sources that have no segmentation left, and none on its way."""
    study.structures.filter(segmentations=None, corrections=None).delete()
    to_come = [source.pk for source in fused_sources(study) if unfused(source)]
    empty = study.sources.filter(segmentations=None).exclude(pk__in=to_come)
    if study.reference_id and empty.filter(pk=study.reference_id).exists():
        study.reference = None
        audit.record(study, by, Action.REFERENCE_CHOSEN, source=None)
    empty.delete()


def is_scheduled(case: Case) -> bool:
    return Reading.objects.filter(stimulus__segmentation__case=case).exists()


def _require_unscheduled(owner: Source | Structure) -> None:
    if Reading.objects.filter(
        stimulus__in=_showing(owner.study, owner.segmentations.all())
    ).exists():
        raise Refused(f'"{owner}" is in a reader\'s schedule, so it cannot be removed.')


def _require_uncorrected(owner: Source | Structure, corrections: QuerySet[Correction]) -> None:
    if corrections.exists():
        raise Refused(f'"{owner}" has imported corrections. Remove those first.')


def _showing(study: Study, segmentations: QuerySet[Segmentation]) -> QuerySet[Stimulus]:
    return study.stimuli.filter(Q(segmentation__in=segmentations) | Q(other__in=segmentations))


def _remove_segmentations(
    study: Study, segmentations: QuerySet[Segmentation], by: User | None
) -> None:
    sources = set(segmentations.values_list("source__name", flat=True))
    for export in study.exports.all():
        if sources.intersection(export.sources or sources):
            exports.remove_export(export)
    files = segmentations.values_list("key", "uncertainty_key")
    storage.remove_volumes_on_commit(key for keys in files for key in keys)
    _showing(study, segmentations).delete()
    segmentations.delete()
    remove_empty(study, by=by)
