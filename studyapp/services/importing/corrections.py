"""Outlines that were edited elsewhere become corrections, and corrections become a source."""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import QuerySet

from studyapp import audit, storage
from studyapp.errors import Conflict, Refused
from studyapp.jobs.queue import enqueue
from studyapp.models import Correction, Job, Segmentation, Source, Study, Upload, User
from studyapp.models.audit import Action
from studyapp.queries.importing.reader_outlines import ReaderOutline, reader_outlines
from studyapp.services.changes import lock
from studyapp.services.importing import cases, scores, sources, uploads
from studyapp.services.importing.staging import StagedCase

_CHANGED = "The study changed in the meantime, so nothing was added. Try again."


def imported(study: Study) -> QuerySet[Correction]:
    return Correction.objects.filter(case__study=study, submission=None)


@transaction.atomic
def start_import(upload: Upload, *, by: User | None) -> Job:
    uploads.require_unused(upload)
    return enqueue("corrections", study=upload.study, by=by, upload=upload.pk)


@transaction.atomic
def add_imported(study: Study, new: Sequence[Correction], *, by: User | None) -> None:
    """All or none. Their masks are stored already."""
    lock(study)
    structures = {one.structure_id for one in new}
    kept_cases = study.cases.filter(patient__withdrawn_at=None).values_list("pk", flat=True)
    originals = Segmentation.objects.filter(case__study=study).values_list("pk", flat=True)
    present = set(imported(study).values_list("case", "structure", "original", "reader_name"))
    if not (
        structures <= set(study.structures.values_list("pk", flat=True))
        and {one.case_id for one in new} <= set(kept_cases)
        and {one.original_id for one in new} <= {None, *originals}
        and present.isdisjoint(map(identity_of, new))
    ):
        raise Conflict(_CHANGED)
    if Correction.objects.bulk_create(new):
        audit.record(study, by, Action.CORRECTIONS_IMPORTED, corrections=len(new))


def identity_of(one: Correction) -> tuple[int, int, int | None, str]:
    """A study holds one imported correction for each."""
    return one.case_id, one.structure_id, one.original_id, one.reader_name


@transaction.atomic
def remove_imported(study: Study, reader: str, *, by: User | None) -> None:
    lock(study)
    rows = imported(study).filter(reader_name=reader)
    if not (count := rows.count()):
        raise Refused(f'No correction was imported for "{reader}".')
    audit.record(study, by, Action.CORRECTIONS_REMOVED, corrections=count)
    storage.remove_volumes_on_commit(rows.values_list("key", flat=True))
    rows.delete()


@transaction.atomic
def start_source(
    study: Study,
    name: str,
    *,
    readers: Collection[str] = (),
    original: Source | None = None,
    as_reference: bool = False,
    by: User | None,
) -> Job:
    """A job makes a source of readers' outlines: their STAPLE consensus where they are several."""
    lock(study)
    _require_no_readers_at_work(study)
    name = sources.free_name(study, name)
    if unknown := set(readers).difference(one.reader for one in reader_outlines(study)):
        raise Refused(f'There is no correction by "{min(unknown)}".')
    source_id = original.pk if original else None
    if not reader_outlines(study, readers, source_id):
        raise Refused("There is no such correction to make a source of.")
    return enqueue(
        "corrections",
        study=study,
        by=by,
        name=name,
        readers=sorted(readers),
        original=source_id,
        as_reference=as_reference,
    )


@transaction.atomic
def add_source(
    study: Study,
    name: str,
    staged: Sequence[StagedCase],
    used: Collection[ReaderOutline],
    *,
    as_reference: bool,
    by: User | None,
) -> Source:
    """`staged` holds the masks that were made from the outlines `used`."""
    lock(study)
    _require_no_readers_at_work(study)
    if not set(used) <= set(reader_outlines(study)):
        raise Conflict(_CHANGED)
    readers = len({one.reader for one in used})
    kind = Source.Kind.PERSON if readers == 1 else Source.Kind.CONSENSUS
    provenance = {"reader_outlines": len(used), "readers": readers}
    source = sources.ensure_source(study, sources.free_name(study, name), kind, provenance)
    audit.record(study, by, Action.CORRECTIONS_MADE_SOURCE, source=name, **provenance)
    cases.insert_staged(study, staged, by=by)
    if as_reference:
        sources.set_reference(study, source, by=by)
    else:
        scores.refresh(study, by=by)
    return source


def _require_no_readers_at_work(study: Study) -> None:
    if study.state == Study.State.RUNNING:
        raise Conflict(
            "Close the study first. While it runs, a reader could be shown another's correction."
        )
