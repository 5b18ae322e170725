"""Train a model in a study, and segment the study's cases with it."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from django.db import transaction

from segmentation.models.cases import split_patients
from segmentation.models.description import Description
from segmentation.models.evaluation import (
    PICTURES,
    Evaluation,
    evaluations_from_json,
    evaluations_to_json,
    validation_evaluations,
)
from segmentation.models.recipes import DEVICES
from segmentation.models.result import Prediction
from studyapp import audit, storage
from studyapp.errors import Conflict, Refused
from studyapp.jobs import queue
from studyapp.models import Job, Patient, Source, Study, TrainedModel, User
from studyapp.models.audit import Action
from studyapp.models.studies import MAX_SEED
from studyapp.queries.importing.cases import kept_cases
from studyapp.queries.learning.learning import Training, labelled_cases, pending_cases, sequences_in
from studyapp.services.changes import lock
from studyapp.services.importing.cases import add_staged
from studyapp.services.importing.sources import ensure_source, free_name
from studyapp.services.importing.staging import NewSegmentation, StagedCase
from studyapp.services.learning.model_files import zipped_folder
from studyapp.wording import listed

QUEUE = Job.Queue.GPU
MAX_MINUTES = 14 * 24 * 60
MAX_STEPS = 10**8


@transaction.atomic
def start_training(study: Study, name: str, training: Training, *, by: User | None) -> TrainedModel:
    """Patients who have no split get one here, for good, so that all models share a test split."""
    lock(study)
    name = free_name(study, name)
    _check(study, training)
    training = replace(training, structure=training.targets[0], structures=training.targets)
    outlines = study.sources.get(name=training.source).segmentations.filter(
        case__in=kept_cases(study)
    )
    for structure in training.targets:
        if not outlines.filter(structure__name=structure).exists():
            raise Refused(f'"{training.source}" has outlined "{structure}" in no case.')
    cases = labelled_cases(study, training)
    _fill_in_splits(study, split_patients(cases, study.seed), by)
    model = study.trained_models.create(name=name, training=asdict(training))
    _enqueue("train", model, by)
    audit.record(study, by, Action.MODEL_STARTED, model=name, **model.training)
    return model


@transaction.atomic
def start_segmenting(model: TrainedModel, *, include_seen: bool = False, by: User | None) -> Job:
    """Cases that it has segmented before stay as they are."""
    model = locked(model)
    _require_weights(model)
    if model.job and model.job.active:
        raise Conflict(f'"{model.name}" is already segmenting.')
    pending = pending_cases(model)
    if not pending.unseen and not (include_seen and pending.seen):
        if pending.unsuitable:
            raise Refused(f"The cases that are left lack the sequences {listed(model.sequences)}.")
        kind = "case" if include_seen else "case of a new patient"
        raise Refused(f'There is no {kind} that "{model.name}" has not segmented.')
    _require_free_name(model)
    audit.record(
        model.study, by, Action.MODEL_SEGMENTING, model=model.name, include_seen=include_seen
    )
    return _enqueue("predict", model, by, include_seen=include_seen)


@transaction.atomic
def remove_model(model: TrainedModel, *, by: User | None) -> None:
    """Its segmentations stay in the study, since readers may have rated them."""
    # The job first: a job that publishes locks its own row, and then the study.
    active = model.study.jobs.filter(state__in=Job.ACTIVE, parent=None, parameters__model=model.pk)
    for job in active.select_for_update():
        queue.cancel(job, by=by)
    model = locked(model)
    storage.remove_on_commit(list(model.checkpoints.values()))
    if model.key:
        storage.remove_on_commit([storage.model_file(model.key)])
    if source := model.source:
        source.provenance.pop("model", None)  # now it can be removed like any other source
        source.save(update_fields=["provenance"])
    audit.record(model.study, by, Action.MODEL_REMOVED, model=model.name)
    model.delete()


def export_model(model: TrainedModel, *, by: User | None) -> bytes:
    """A zip of the folder that `segpanel predict` takes."""
    _require_weights(model)
    archive = zipped_folder(model).getvalue()
    audit.record(model.study, by, Action.EXPORT_MODEL, model=model.name)
    return archive


def model_of(job: Job) -> TrainedModel:
    models = TrainedModel.objects.select_related("study")
    if model := models.filter(study=job.study_id, pk=job.parameters["model"]).first():
        return model
    raise Refused("The model has been removed.")


@transaction.atomic
def finish_training(
    model: TrainedModel, key: str, description: Description, *, by: User | None
) -> None:
    model = locked(model)
    storage.remove_on_commit(list(model.checkpoints.values()))
    model.key, model.checkpoints = key, {}
    model.sequences, model.splits = list(description.plan.sequences), description.splits
    model.evaluation = evaluations_to_json(validation_evaluations(model.name, description))
    model.save()
    audit.record(model.study, by, Action.MODEL_TRAINED, model=model.name)
    if model.training["then_segment"] and pending_cases(model).unseen:
        _enqueue("predict", model, by, include_seen=False)


@transaction.atomic
def finish_segmenting(
    model: TrainedModel,
    staged: list[StagedCase],
    parts: Sequence[Sequence[Evaluation]],
    *,
    by: User | None,
) -> None:
    """Each of the `parts` has an evaluation for each structure."""
    model = locked(model)
    _require_free_name(model)
    evaluations = list(
        map(_merged, zip(evaluations_from_json(model.evaluation), *parts, strict=True))
    )
    provenance = {
        "model": model.name,
        **evaluations[0].facts,
        "Structure": listed(model.structures),
    }
    del provenance["Predicted Dice"]  # that is the first structure's alone
    model.source = ensure_source(model.study, model.name, Source.Kind.MODEL, provenance)
    model.evaluation = evaluations_to_json(evaluations)
    model.save()
    add_staged(model.study, staged, by=by)


def as_new(model: TrainedModel, structure: str, found: Prediction) -> NewSegmentation:
    """`structure` is the study's present name for it."""
    parts = found.mask, found.uncertainty, found.measures, found.notes
    return NewSegmentation(model.name, structure, *parts)


def require_known(kind: str, wanted: Sequence[str], present: Sequence[str]) -> None:
    if unknown := [name for name in wanted if name not in present]:
        raise Refused(
            f'The study has no {kind} "{unknown[0]}" (it has {listed(present) or "none"}).'
        )


def _require_weights(model: TrainedModel) -> None:
    if model.outside:
        raise Conflict(f'"{model.name}" was trained elsewhere, so the study has only its results.')
    if not model.trained:
        raise Conflict(f'"{model.name}" has not finished training.')


def _check(study: Study, training: Training) -> None:
    training.settings()
    for name, most in (("minutes", MAX_MINUTES), ("steps", MAX_STEPS), ("seed", MAX_SEED)):
        if not 0 <= (getattr(training, name) or 0) <= most:
            raise Refused(f"The {name} must be from 0 to {most:,}.")
    if bool(training.structure) == bool(training.structures):
        raise Refused("Give either a structure or a list of structures.")
    if training.device not in DEVICES:
        raise Refused(f"The device must be {' or '.join(DEVICES)}.")
    structures = list(study.structures.values_list("name", flat=True))
    require_known("source", [training.source], list(study.sources.values_list("name", flat=True)))
    require_known(
        "structure", [*training.targets, *filter(None, [training.brain_mask])], structures
    )
    require_known("sequence", training.sequences, sequences_in(study))
    if training.brain_mask in training.targets:
        raise Refused("The brain mask cannot be a structure that the model is to find.")
    for kind, names in (("sequence", training.sequences), ("structure", training.targets)):
        if len(set(names)) < len(names):
            raise Refused(f"Name each {kind} only once.")


def _fill_in_splits(study: Study, splits: dict[str, str], by: User | None) -> None:
    patients = [patient for patient in study.patients.filter(split="") if patient.name in splits]
    for patient in patients:
        patient.split = splits[patient.name]
    if Patient.objects.bulk_update(patients, ["split"], batch_size=200):
        audit.record(study, by, Action.PATIENTS_SPLIT, patients=len(patients))


def _merged(evaluations: Sequence[Evaluation]) -> Evaluation:
    rows = {row["case"]: row for part in evaluations for row in part.rows}
    pictures = {case: png for part in evaluations for case, png in part.pictures.items()}
    merged = replace(evaluations[-1], rows=list(rows.values()))
    worst = [row["case"] for row in merged.reported if row["case"] in pictures][:PICTURES]
    return replace(merged, pictures={case: pictures[case] for case in worst})


def _require_free_name(model: TrainedModel) -> None:
    """An import may have taken it since, and one source must never mix two origins."""
    if model.source is None and model.study.sources.filter(name=model.name).exists():
        raise Conflict(
            f'A source named "{model.name}" has been added since this model was made. '
            "Train the model again under another name."
        )


def locked(model: TrainedModel) -> TrainedModel:
    lock(model.study)
    if current := TrainedModel.objects.select_for_update().filter(pk=model.pk).first():
        return current
    raise Conflict("The model has been removed.")


def _enqueue(kind: str, model: TrainedModel, by: User | None, **parameters: object) -> Job:
    job = queue.enqueue(kind, study=model.study, by=by, queue=QUEUE, model=model.pk, **parameters)
    model.job = job
    model.save(update_fields=["job"])
    return job
