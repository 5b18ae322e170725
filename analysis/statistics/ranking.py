"""Which metric follows the ratings best, and which cannot be told apart from it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from analysis.statistics.concordance import Concordance, Correlation, against
from analysis.statistics.inputs import Dataset
from analysis.statistics.intervals import within
from analysis.statistics.jackknife import MIN_PATIENTS, Estimate, Floats, estimate
from analysis.statistics.panel import Panel
from analysis.statistics.significance import Significance, adjust

SWEEP = re.compile(r"surface_dice_(\d+(?:\.\d+)?)mm")
FEW_METRICS = 8  # so many are all ranked, usual or not


@dataclass(frozen=True)
class Ranked:
    metric: str
    correlation: Correlation
    shortfall: Estimate | None  # the first metric's |tau| minus this one's, on items with both
    shortfall_p: Significance


@dataclass(frozen=True)
class Ranking:
    """With neither `best` nor `tied`, no metric could be shown to follow the ratings."""

    metrics: list[Ranked]  # strongest first; those of few patients come after the rest
    best: str | None  # the first, if it beats every rival
    tied: list[str]  # otherwise the first and those that cannot be told apart from it
    others: list[Ranked] = field(default_factory=list)  # unusual metrics, which do not compete


def usual_metrics(data: Dataset, metrics: Mapping[str, Floats]) -> dict[str, Floats]:
    """Many metrics say the same, as Jaccard does with Dice, and then none could ever win."""
    usual = {name: values for name, values in metrics.items() if data.describe(name).usual}
    return usual if usual and len(metrics) > FEW_METRICS else dict(metrics)


def rank_metrics(
    panel: Panel, metrics: Mapping[str, Floats], others: Mapping[str, Floats] | None = None
) -> Ranking:
    counted, order, eligible = _ordered(panel, metrics)
    ranked = []
    for name in order:
        correlation = _correlation(panel, counted[name], metrics[name])
        gap = None
        if name != order[0] and correlation.tau.value is not None:
            gap = shortfall(panel, panel.mean_level, metrics, counted, (order[0], name))
        ranked.append(
            Ranked(name, correlation, gap, Significance(by_patient=gap.p_value if gap else None))
        )
    adjust(one.correlation.p for one in ranked)
    adjust(one.shortfall_p for one in ranked)
    best, tied = winner(
        [(one.metric, one.correlation.p, one.shortfall_p) for one in ranked[: len(eligible)]]
    )
    counted, order, _ = _ordered(panel, others := others or {})
    rest = [
        Ranked(name, _correlation(panel, counted[name], others[name]), None, Significance())
        for name in order
    ]
    adjust(one.correlation.p for one in rest)
    return Ranking(ranked, best, tied, rest)


def winner(
    candidates: Sequence[tuple[str, Significance, Significance]],
) -> tuple[str | None, list[str]]:
    """The best, or else those that are tied.

    Candidates come strongest first, with adjusted tests against chance and against the first.
    """
    if not any(against_chance.significant for _, against_chance, _ in candidates):
        return None, []
    leader, close = candidates[0][0], [n for n, _, gap in candidates[1:] if not gap.significant]
    return (None, [leader, *close]) if close else (leader, [])


def _correlation(panel: Panel, counted: Concordance, values: Floats) -> Correlation:
    return counted.correlation(panel.patients_repeat(~np.isnan(values)))


def _ordered(
    panel: Panel, metrics: Mapping[str, Floats]
) -> tuple[dict[str, Concordance], list[str], set[str]]:
    """The counts, the order, and those that may win: one of a few patients would by chance."""
    counted = dict(zip(metrics, against(panel, panel.mean_level, metrics.values()), strict=True))
    patients = {n: int(c.present.sum()) for n, c in counted.items() if not np.isnan(c.taus[0])}
    enough = min(MIN_PATIENTS, max(patients.values(), default=0) / 2)
    eligible = {name for name, count in patients.items() if count >= enough}
    order = sorted(metrics, key=lambda name: -np.nan_to_num(abs(counted[name].taus[0]), nan=-1))
    return counted, sorted(order, key=lambda name: name not in eligible), eligible


def shortfall(
    panel: Panel,
    target: Floats,
    values: Mapping[str, Floats],
    counted: Mapping[str, Concordance],
    names: tuple[str, str],
    *,
    of_areas: bool = False,
) -> Estimate:
    """The first's absolute tau, or its AUC, minus the second's, on the items that have both."""
    pair = [counted[name] for name in names]
    missing = [np.isnan(values[name]) for name in names]
    if not np.array_equal(missing[0], missing[1]):
        target = np.where(missing[0] | missing[1], np.nan, target)
        pair = against(panel, target, [values[name] for name in names])
    first, second = (
        one.areas if of_areas else one.taus * np.copysign(1, one.taus[0]) for one in pair
    )
    reason = "the two share too few items"
    return estimate(
        first - second, pair[0].present, len(pair[0].x), limits=within(-2, 2), reason=reason
    )


def tolerance_mm(metric: str) -> float | None:
    """Of a metric that belongs to the surface Dice sweep."""
    match = SWEEP.fullmatch(metric)
    return float(match[1]) if match else None
