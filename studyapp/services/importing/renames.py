"""Renaming a stored source or structure, wherever the study refers to it by name."""

from django.db import transaction

from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import Job, Source, Structure, Study, Submission, User
from studyapp.models.audit import Action
from studyapp.queries.importing.scores import fused_sources
from studyapp.services.changes import DRAFT, lock, log
from studyapp.services.importing.sources import checked_name, free_name

# They carry masks under their names, and would store them under the old one.
_JOBS_WITH_NAMES = ("importing", "measure", "train", "predict", "assess", "export", "corrections")


@transaction.atomic
def rename_source(source: Source, name: str, *, by: User | None) -> None:
    study, old = source.study, source.name
    if (name := name.strip()) == old:
        return
    _hold(study)
    if study.trained_models.filter(source=source).exists():
        raise Refused(f'"{old}" is named after the model that made it, and keeps that name.')
    name = checked_name(name) if name.casefold() == old.casefold() else free_name(study, name)
    for consensus in fused_sources(study):
        consensus.provenance["fused_from"] = _swapped(consensus.provenance["fused_from"], old, name)
        consensus.save(update_fields=["provenance"])
    for export in study.exports.all():
        export.sources = _swapped(export.sources, old, name)
        export.save(update_fields=["sources"])
    _rename(source, "source", name, ("source", "samples"), by)


@transaction.atomic
def rename_structure(structure: Structure, name: str, *, by: User | None) -> None:
    study, old = structure.study, structure.name
    if (name := name.strip()) == old:
        return
    _hold(study)
    name = checked_name(name)
    others = study.structures.exclude(pk=structure.pk).values_list("name", flat=True)
    if name.casefold() in map(str.casefold, others):
        raise Refused(f'There is already a structure named "{name}". Choose another name.')
    _rename(structure, "structure", name, ("structure", "structures", "brain_mask"), by)
    if study.state != DRAFT:
        _rename_missing(study, old, name)
        log(study, by, Action.STRUCTURE_RENAMED, f'Readers now see "{old}" as "{name}".')


def _rename_missing(study: Study, old: str, new: str) -> None:
    """Readers name what a structure set lacks."""
    said = Submission.objects.filter(reading__reader__study=study, about_screen=True)
    changed = [each for each in said.only("missing") if old in each.missing]
    for submission in changed:
        submission.missing = _swapped(submission.missing, old, new)
    Submission.objects.bulk_update(changed, ["missing"], batch_size=500)


def _hold(study: Study) -> None:
    lock(study)
    if study.jobs.filter(kind__in=_JOBS_WITH_NAMES, state=Job.State.RUNNING).exists():
        raise Refused("A job is at work on this study's masks. Rename when it has finished.")


def _rename(
    row: Source | Structure, column: str, name: str, in_training: tuple[str, ...], by: User | None
) -> None:
    study, old = row.study, row.name
    row.name = name
    row.save(update_fields=["name"])
    for model in study.trained_models.all():
        for key in in_training:
            if (value := model.training.get(key)) == old:
                model.training[key] = name
            elif isinstance(value, list):
                model.training[key] = [name if one == old else one for one in value]
        model.save(update_fields=["training"])
    study.chosen_names.filter(column=column, name=old).update(name=name)
    study.chosen_names.get_or_create(column=column, found=old, defaults={"name": name})
    study.chosen_names.filter(column=column, found=name, name=name).delete()
    audit.record(study, by, Action(f"{column}.renamed"), **{column: name}, was=old)


def _swapped(names: list[str], old: str, new: str) -> list[str]:
    return sorted(new if name == old else name for name in names)
