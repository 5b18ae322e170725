"""Metric values. One that is out of date is deleted at once, so that no result can rest on it."""

import math
from collections.abc import Iterable, Iterator, Mapping

from django.db import connection, transaction
from django.db.models import QuerySet

from studyapp import storage
from studyapp.jobs.queue import enqueue
from studyapp.models import Job, MetricValue, Segmentation, Stimulus, Study, User
from studyapp.queries.importing import scores
from studyapp.services.changes import lock
from studyapp.services.importing.scoring import Scored

Row = tuple[int, str, str, float | None, str]


def rows_of(
    segmentation_id: int, scored: Scored, measures: Mapping[str, float | None]
) -> Iterator[Row]:
    for name, value in scored.values.items():
        yield (
            segmentation_id,
            MetricValue.Origin.MASKS.value,
            name,
            value,
            scored.notes.get(name, ""),
        )
    for name, value in measures.items():
        defined = None if value is None or math.isnan(value) else value
        yield (
            segmentation_id,
            MetricValue.Origin.MODEL.value,
            name,
            defined,
            scored.notes.get(name, ""),
        )


def insert_values(rows: Iterable[Row]) -> None:
    # Fifty rows to a segmentation: as model instances they would hold the write lock far longer.
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {MetricValue._meta.db_table} (segmentation_id, origin, name, value, note)"
            " VALUES (%s, %s, %s, %s, %s)",
            rows,  # type: ignore[arg-type]
        )


@transaction.atomic
def store_scores(study: Study, scored: Mapping[int, Scored]) -> None:
    """Keep the metrics, by segmentation, that are still needed and still rest on the present."""
    lock(study)
    needed = scores.out_of_date(study).filter(pk__in=scored)
    _drop_values(needed)
    rows: list[Row] = []
    for pk, *basis in list(needed.values_list("pk", *scores.BASIS.values())):
        new = scored[pk]
        if basis == [new.columns[column] for column in scores.BASIS]:
            Segmentation.objects.filter(pk=pk).update(**new.columns)
            rows += rows_of(pk, new, {})
    insert_values(rows)


@transaction.atomic
def refresh(study: Study, *, by: User | None) -> Job | None:
    """Drop what a change has put out of date, and start the job that computes it again."""
    lock(study)
    for consensus in scores.fused_sources(study):
        _drop_unless_shown(scores.outvoted(consensus))
    if not scores.waiting(study):
        return None
    _drop_values(scores.out_of_date(study))
    queued = study.jobs.filter(kind="measure", state=Job.State.QUEUED, attempt=0).first()
    return queued or enqueue("measure", study=study, by=by)


def _drop_values(segmentations: QuerySet[Segmentation]) -> None:
    stale = segmentations.values("pk")
    MetricValue.objects.filter(segmentation__in=stale, origin=MetricValue.Origin.MASKS).delete()
    Segmentation.objects.filter(pk__in=stale).update(
        scored_against="", scored_with_dose="", scored_at_mm=None, dose_curve=[]
    )


def _drop_unless_shown(segmentations: QuerySet[Segmentation]) -> None:
    unused = segmentations.filter(stimuli=None, corrections=None).exclude(
        pk__in=Stimulus.objects.exclude(other=None).values("other")
    )
    storage.remove_volumes_on_commit(unused.values_list("key", flat=True))
    unused.delete()
