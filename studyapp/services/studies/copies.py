"""A new draft from a study. Ratings, corrections, members and trained models stay behind."""

from collections.abc import Mapping
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import Model, QuerySet

from segmentation.progress import Progress
from studyapp import audit, storage
from studyapp.batches import each_file
from studyapp.errors import Refused
from studyapp.jobs.queue import enqueue
from studyapp.models import (
    Image,
    Job,
    MetricValue,
    Option,
    Protocol,
    Segmentation,
    Study,
    User,
)
from studyapp.models.audit import Action
from studyapp.queries.design.case_sets import CaseSetStimulus, studied_stimuli
from studyapp.queries.design.readers import active_readers, unblinded_users
from studyapp.queries.importing.cases import kept_cases
from studyapp.queries.importing.files import imported_keys
from studyapp.services.changes import DRAFT, lock
from studyapp.services.design.readers import NewReader, add_readers
from studyapp.services.studies.studies import create_study

Row = TypeVar("Row", bound=Model)


@transaction.atomic
def copy_study(
    study: Study, name: str, *, by: User | None, cases: bool = True, readers: bool = False
) -> tuple[Study, Job | None]:
    """The protocol at once; the cases and case sets by the job returned. The seed is new."""
    copy = create_study(name, by=by, kind=study.kind, synthetic=study.synthetic and cases)
    copy.protocol.delete()
    copy.questions.all().delete()
    into = {study.pk: copy.pk}
    _clone(Protocol.objects.filter(study=study), study=into)
    questions = _clone(study.questions.all(), study=into)
    _clone(Option.objects.filter(question__study=study), question=questions)
    unblinded = list(unblinded_users(study)) if cases else []
    for user in unblinded:
        summary = "Had opened these outlines in the original study, and so cannot become a reader."
        audit.record(copy, user, Action.MEMBER_UNBLINDED, summary=summary)
    people = [
        NewReader(
            r.name,
            r.email,
            r.specialty,
            r.years,
            r.site,
            double_reads=r.double_reads or r.double_reads_undrawn,
            account="" if r.by_link else r.user.username,
        )
        for r in active_readers(study).exclude(user__in=unblinded).select_related("user")
    ]
    if readers and people:
        add_readers(copy, people, by=by)
    audit.record(study, by, Action.EXPORT_COPY, copy=copy.name, cases=cases)
    copy.refresh_from_db()
    if not (cases and study.cases.exists()):
        return copy, None
    return copy, enqueue("copy", study=copy, by=by, original=study.pk)


def copy_files(original: Study, copy: Study, progress: Progress) -> dict[str, str]:
    """The slow half, outside any transaction: each stored volume's key, and its copy's."""
    kept = imported_keys(kept_cases(original))
    keys = {key: storage.new_key(copy.pk, storage.kind_of(key)) for key in kept}
    names = {
        old: new
        for pair in keys.items()
        for old, new in zip(*map(storage.volume_files, pair), strict=True)
    }
    stored = {file.name: file.size for file in storage.files_in(storage.study_folder(original.pk))}
    sizes = {name: stored.get(name, 0) for name in names}
    copied = each_file(lambda name: storage.put(names[name], storage.get(name)), sizes)
    for done, _ in enumerate(copied, 1):
        progress(done, len(names), "Copying images")
    return keys | {"": ""}


@transaction.atomic
def copy_cases(original: Study, copy: Study, keys: Mapping[str, str], *, by: User | None) -> None:
    lock(original)
    lock(copy, DRAFT)
    if copy.patients.exists() or copy.sources.exists():
        raise Refused("Cases have been imported into the copy in the meantime.")
    into = {original.pk: copy.pk}
    try:
        patients = _clone(original.patients.filter(withdrawn_at=None), study=into)
        cases = _clone(kept_cases(original), study=into, patient=patients, dose_key=keys)
        sources = _clone(original.sources.all(), study=into)
        _clone(_images(original), case=cases, key=keys)
        segmentations = _clone(
            _segmentations(original),
            case=cases,
            source=sources,
            structure=_clone(original.structures.all(), study=into),
            key=keys,
            uncertainty_key=keys,
        )
    except KeyError as error:
        raise Refused("The original changed while it was being copied. Try again.") from error
    _clone(original.chosen_names.all(), study=into)
    _copy_metrics(segmentations)
    _copy_case_sets(original, into, segmentations)
    copy.reference_id = sources.get(original.reference_id)
    copy.save(update_fields=["reference"])
    audit.record(copy, by, Action.CASES_COPIED, original=original.name, cases=len(cases))


def _copy_case_sets(
    original: Study, into: Mapping[int, int], segmentations: Mapping[int | None, int]
) -> None:
    shown = studied_stimuli(original)
    stimuli = _clone(
        shown, study=into, segmentation=segmentations, other={**segmentations, None: None}
    )
    sets = _clone(original.case_sets.all(), study=into)
    _clone(CaseSetStimulus.objects.filter(stimulus__in=shown), caseset=sets, stimulus=stimuli)


def _copy_metrics(segmentations: Mapping[int | None, int]) -> None:
    """Within the database: there are some fifty for each segmentation."""
    table = MetricValue._meta.db_table
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {table} (segmentation_id, origin, name, value, note) "
            f"SELECT %s, origin, name, value, note FROM {table} WHERE segmentation_id = %s",
            [(new, old) for old, new in segmentations.items()],
        )


def _clone(rows: QuerySet[Row], **changes: Mapping[Any, Any]) -> dict[int | None, int]:
    """Insert the rows again, with each named field mapped. Returns the new id for each old one."""
    model, copies = rows.model, {row.pk: row for row in rows}
    for name, mapping in changes.items():
        column = model._meta.get_field(name).attname  # type: ignore[union-attr]
        for row in copies.values():
            setattr(row, column, mapping[getattr(row, column)])
    for row in copies.values():
        row.pk = None
    model._default_manager.bulk_create(copies.values())
    return {old: row.pk for old, row in copies.items()}


def _images(study: Study) -> QuerySet[Image]:
    return Image.objects.filter(case__in=kept_cases(study))


def _segmentations(study: Study) -> QuerySet[Segmentation]:
    return Segmentation.objects.filter(case__in=kept_cases(study))
