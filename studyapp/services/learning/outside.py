"""Models that were trained elsewhere: they get the flag, routing and report of our own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from django.db import transaction

from segmentation.models.evaluation import Evaluation, evaluations_to_json
from segmentation.models.quality import Assessment
from segmentation.models.recipes import recipe_named
from studyapp import audit
from studyapp.errors import Conflict, Refused
from studyapp.jobs import queue
from studyapp.models import Job, MetricValue, Source, Study, TrainedModel, User
from studyapp.models.audit import Action
from studyapp.queries.learning.outside import Outside, uncombined, with_unassessed_masks
from studyapp.services.changes import lock
from studyapp.services.importing.cases import add_staged
from studyapp.services.importing.sources import ensure_source, free_name
from studyapp.services.importing.staging import StagedCase
from studyapp.services.learning.learning import locked, require_known


@transaction.atomic
def combine_sources(study: Study, name: str, outside: Outside, *, by: User | None) -> TrainedModel:
    """A model whose folds or samples are sources of the study."""
    lock(study)
    name = free_name(study, name)
    recipe_named(acceptable_dice=outside.acceptable_dice)
    require_known("source", outside.samples, list(study.sources.values_list("name", flat=True)))
    if len(set(outside.samples)) < max(len(outside.samples), 2):
        raise Refused("Choose two or more sources, each only once.")
    if study.reference and study.reference.name in outside.samples:
        raise Refused("The reference cannot be one of the samples that are scored against it.")
    provenance = {"model": name, "Samples": ", ".join(outside.samples)}
    source = ensure_source(study, name, Source.Kind.MODEL, provenance)
    model = study.trained_models.create(name=name, source=source, training=asdict(outside))
    if not uncombined(model):
        raise Refused("In no case do all of these sources outline the same structure.")
    audit.record(study, by, Action.MODEL_STARTED, model=name, **model.training)
    _enqueue(model, by)
    return model


@transaction.atomic
def adopt_imported(study: Study, *, by: User | None) -> None:
    """Each source that has just been imported with its samples is a model, and is assessed."""
    for source in with_unassessed_masks(study):
        model, _ = study.trained_models.get_or_create(
            name=source.name, defaults={"source": source, "training": asdict(Outside())}
        )
        if model.outside:
            study.trained_models.filter(pk=model.pk).update(source=source)
            unstated = study.sources.filter(pk=source.pk, kind=Source.Kind.UNSTATED)
            unstated.update(kind=Source.Kind.MODEL)
            _enqueue(model, by)


@transaction.atomic
def start_assessing(model: TrainedModel, *, by: User | None) -> Job:
    """Again, for new cases or a new reference."""
    model = locked(model)
    if not model.outside:
        raise Conflict(f'"{model.name}" was trained here, and was assessed in its training.')
    if model.job and model.job.active:
        raise Conflict(f'"{model.name}" is already being assessed.')
    return _enqueue(model, by)


@transaction.atomic
def finish_combining(model: TrainedModel, staged: Sequence[StagedCase], *, by: User | None) -> None:
    model = locked(model)
    add_staged(model.study, staged, by=by)
    _enqueue(model, by)


@transaction.atomic
def finish_assessing(
    model: TrainedModel,
    evaluations: Sequence[Evaluation],
    assessments: Mapping[int, Assessment],
    *,
    by: User | None,
) -> None:
    """`assessments` are by segmentation."""
    model = locked(model)
    present = model.source.segmentations.values_list("pk", flat=True) if model.source else ()
    MetricValue.objects.bulk_create(
        (
            MetricValue(
                segmentation_id=pk,
                origin=MetricValue.Origin.MODEL,
                name=name,
                value=value,
                note=assessments[pk][1].get(name, ""),
            )
            for pk in assessments.keys() & set(present)
            for name, value in assessments[pk][0].items()
        ),
        update_conflicts=True,
        update_fields=["value", "note"],
        unique_fields=["segmentation", "name"],
    )
    model.evaluation = evaluations_to_json(evaluations)
    model.save(update_fields=["evaluation"])
    audit.record(model.study, by, Action.MODEL_ASSESSED, model=model.name)


def _enqueue(model: TrainedModel, by: User | None) -> Job:
    model.job = job = queue.enqueue("assess", study=model.study, by=by, model=model.pk)
    model.save(update_fields=["job"])
    return job
