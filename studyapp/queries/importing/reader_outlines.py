"""Each reader's version of an outline: their correction, or the original if they accepted it."""

from collections.abc import Collection
from typing import NamedTuple

from studyapp.models import Answer, Reading, Study
from studyapp.queries.reading.corrections import grades_to_correct
from studyapp.queries.reports.corrections import counted_corrections
from studyapp.queries.reports.ratings import counted_readings, latest_submissions


class ReaderOutline(NamedTuple):
    case_id: int
    structure: str
    reader: str  # a pseudonym, or the name in an imported table
    source_id: int | None  # of the original; None if it was outlined from scratch
    key: str
    how: str = "accepted"  # or "corrected" on this site, or "imported"


def reader_outlines(
    study: Study, readers: Collection[str] = (), source_id: int | None = None
) -> list[ReaderOutline]:
    """Those that count in the results, by case and structure. No choice means all."""
    corrected = [
        ReaderOutline(
            one.case_id,
            one.structure.name,
            one.submission.reading.reader.pseudonym if one.submission else one.reader_name,
            one.original.source_id if one.original else None,
            one.key,
            "corrected" if one.submission else "imported",
        )
        for one in counted_corrections(study)
    ]
    found = [
        one
        for one in (*corrected, *_accepted(study))
        if (not readers or one.reader in readers) and source_id in (None, one.source_id)
    ]
    return sorted(found, key=lambda one: (one.case_id, one.structure))


def _accepted(study: Study) -> list[ReaderOutline]:
    """First reads whose grade asked for no correction, in a study where others do."""
    if not (asking := grades_to_correct(study.protocol)):
        return []
    readings = counted_readings(study).filter(phase=Reading.Phase.MAIN, repeat=False)
    grades = Answer.objects.filter(
        submission__in=latest_submissions().filter(reading__in=readings, cannot_assess=False),
        question__position=0,
        option__isnull=False,
    ).exclude(option__value__in=asking)
    outline = "submission__reading__stimulus__segmentation__"
    rows = grades.order_by("pk").values_list(
        f"{outline}case",
        f"{outline}structure__name",
        "submission__reading__reader__pseudonym",
        f"{outline}source",
        f"{outline}key",
    )
    return [ReaderOutline(*row) for row in rows]
