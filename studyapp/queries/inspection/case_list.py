"""The list of cases with their measures. A case has the value of its worst outline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Max, QuerySet

from studyapp.models import Case
from studyapp.queries.inspection.ranking import (
    Ranked,
    Scope,
    loss,
    measured_worst_first,
    missing_outlines,
    values_of,
)

MISSING = "missing"
BY_NAME = {"case": "name", "patient": "patient__name", "split": "patient__split"}


@dataclass(frozen=True)
class CaseScores:
    # For each measure, the worst outline that has a value.
    worst: dict[str, Ranked]
    missing: list[Ranked]


def sorted_ids(cases: QuerySet[Case], scope: Scope, sort: str, *, reverse: bool) -> list[int]:
    """By name from A, or by a measure from the worst. Cases with no value come last either way."""
    if sort in BY_NAME:
        ordered = cases.order_by(BY_NAME[sort], "pk")
        return list((ordered.reverse() if reverse else ordered).values_list("pk", flat=True))
    ids = list(cases.values_list("pk", flat=True))
    if not sort:
        return ids
    if sort == MISSING:
        counts = Counter(row.case_id for row in missing_outlines(scope))
        losses: dict[int, float] = {pk: counts[pk] for pk in ids}
    else:
        by_case = values_of(scope, sort).values_list("segmentation__case")
        losses = dict(by_case.annotate(worst=Max(loss(sort))))
    measured = sorted(filter(losses.__contains__, ids), key=losses.__getitem__, reverse=not reverse)
    return measured + [pk for pk in ids if pk not in losses]


def scores_of(ids: Sequence[int], scope: Scope, measures: Sequence[str]) -> dict[int, CaseScores]:
    scope = replace(scope, case_ids=ids)
    scores = {pk: CaseScores({}, []) for pk in ids}
    for measure in measures:
        for row in measured_worst_first(scope, measure):
            scores[row.case_id].worst.setdefault(measure, row)
    for row in missing_outlines(scope):
        scores[row.case_id].missing.append(row)
    return scores
