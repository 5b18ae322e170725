"""Which measures a study's outlines can be ranked on, and their values in words."""

import math
from collections.abc import Sequence

from analysis.scorecard.inputs import USUAL_MEASURES

from segmentation.metrics.catalogue import USUAL_METRICS
from studyapp.models import Case, MetricValue
from studyapp.queries.inspection.ranking import VOLUME, Scope, values_of
from studyapp.standalone.descriptions import describe

# The last two need no reference.
_OFFERED = tuple(dict.fromkeys([*USUAL_MEASURES, *USUAL_METRICS, "predicted_dice", VOLUME]))


def measures_of(scope: Scope) -> list[str]:
    """Those of the usual ones that have a value, the foremost first."""
    return [name for name in _OFFERED if values_of(scope, name).exists()]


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
