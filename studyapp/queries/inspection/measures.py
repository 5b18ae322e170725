"""Which measures a study's outlines can be ranked on, and their values in words."""

import math
from collections.abc import Sequence

from django.db.models import Min, Q

from analysis.scorecard.inputs import USUAL_MEASURES
from segmentation.metrics.catalogue import USUAL_METRICS
from studyapp.models import Case, MetricValue, Segmentation, Study
from studyapp.queries.inspection.ranking import VOLUME, Scope
from studyapp.standalone.descriptions import describe

# The last two need no reference.
_OFFERED = tuple(dict.fromkeys([*USUAL_MEASURES, *USUAL_METRICS, "predicted_dice", VOLUME]))


def measures_of(study: Study) -> list[str]:
    """Those of the usual ones that the study has, the foremost first.

    A source's outlines are measured alike, given a reference and a dose, so a few tell for all.
    """
    compared = ~Q(scored_against="")
    kinds = [Q(), compared, compared & ~Q(scored_with_dose="")]
    firsts = {f"first_{n}": Min("pk", filter=kind) for n, kind in enumerate(kinds)}
    others = Segmentation.objects.filter(source__in=Scope(study).sources()).values("source")
    sample = {pk for row in others.annotate(**firsts).values_list(*firsts) for pk in row if pk}
    found = set(MetricValue.objects.filter(segmentation__in=sample).values_list("name", flat=True))
    return [name for name in _OFFERED if name in found]


def values_in(case: Case, measures: Sequence[str]) -> dict[tuple[int, int, str], float | None]:
    """By structure, source and measure."""
    rows = MetricValue.objects.filter(segmentation__case=case, name__in=measures)
    columns = ("segmentation__structure", "segmentation__source", "name", "value")
    return {(of, by, name): value for of, by, name, value in rows.values_list(*columns)}


def heading(measure: str) -> str:
    info = describe(measure)
    label = "Volume" if measure == VOLUME else info.label
    return f"{label} ({info.unit})" if info.unit else label


def written(measure: str, value: float | None) -> str:
    if value is None:
        return ""
    if math.isinf(value):
        return "infinite"
    info = describe(measure)
    digits = 0 if abs(value) >= 100 else 1 if info.unit in ("mm", "mL") else 2
    return f"{value:{'+' * (info.better == 'zero')}z,.{digits}f}"
