"""Which metric follows the ratings best, and how well that choice holds for other patients."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.statistics.concordance import Concordance, Correlation, against
from analysis.statistics.intervals import within
from analysis.statistics.jackknife import (
    MIN_PATIENTS,
    Estimate,
    Floats,
    estimate,
    undefined,
)
from analysis.statistics.panel import Panel
from analysis.statistics.significance import Significance, adjust, midranks

SWEEP = re.compile(r"surface_dice_(\d+(?:\.\d+)?)mm")


@dataclass(frozen=True)
class Ranked:
    metric: str
    correlation: Correlation
    shortfall: Estimate | None  # the best metric's |tau| minus this one's, on items with both
    shortfall_p: Significance


@dataclass(frozen=True)
class Choice:
    """The best candidate, and the score of "take the best" on patients who had no say in it."""

    best: str
    times_chosen: int
    folds: int
    left_out: Estimate


@dataclass(frozen=True)
class Ranking:
    metrics: list[Ranked]  # strongest first; those of few patients come after the rest
    choice: Choice | None


def rank_metrics(panel: Panel, metrics: Mapping[str, Floats]) -> Ranking:
    counts = against(panel.mean_level, list(metrics.values()), panel.groups)
    counted = dict(zip(metrics, counts, strict=True))
    eligible = _eligible(counted)
    order = sorted(metrics, key=lambda name: -np.nan_to_num(abs(counted[name].taus[0]), nan=-1))
    order.sort(key=lambda name: name not in eligible)
    ranked = []
    for name in order:
        correlation = counted[name].correlation(panel.patients_repeat(~np.isnan(metrics[name])))
        shortfall = None
        if name != order[0] and correlation.tau.value is not None:
            shortfall = _shortfall(panel, metrics, counted, order[0], name)
        p = Significance(by_patient=shortfall.p_value if shortfall else None)
        ranked.append(Ranked(name, correlation, shortfall, p))
    adjust(one.correlation.p for one in ranked)
    adjust(one.shortfall_p for one in ranked)
    if len(order) < 2 or ranked[0].correlation.tau.value is None:
        return Ranking(ranked, None)
    candidates = order[: len(eligible)]
    taus = np.array([counted[name].taus for name in candidates])
    picks, predictions = left_out_predictions(panel, [metrics[name] for name in candidates], taus)
    left_out = against(panel.mean_level, [predictions], panel.groups)[0].tau()
    return Ranking(ranked, choice_among(order[0], picks, left_out))


def _eligible(counted: Mapping[str, Concordance]) -> set[str]:
    """Those that may win. One that only a handful of the patients have would win by chance."""
    patients = {n: int(c.present.sum()) for n, c in counted.items() if not np.isnan(c.taus[0])}
    enough = min(MIN_PATIENTS, max(patients.values(), default=0) / 2)
    return {name for name, count in patients.items() if count >= enough}


def _shortfall(
    panel: Panel,
    metrics: Mapping[str, Floats],
    counted: Mapping[str, Concordance],
    best: str,
    other: str,
) -> Estimate:
    pair = [counted[best], counted[other]]
    missing = np.isnan(metrics[best]), np.isnan(metrics[other])
    if not np.array_equal(*missing):
        target = np.where(missing[0] | missing[1], np.nan, panel.mean_level)
        pair = against(target, [metrics[best], metrics[other]], panel.groups)
    first, second = (one.taus * np.copysign(1, one.taus[0]) for one in pair)
    reason = "the two metrics share too few items"
    return estimate(
        first - second, pair[0].present, len(pair[0].x), limits=within(-2, 2), reason=reason
    )


def left_out_predictions(
    panel: Panel, candidates: list[Floats], strengths: Floats
) -> tuple[list[int], Floats]:
    """Each group's items, as centiles of the candidate that is strongest without that group.

    `strengths` is candidates by (all, then without each group); its sign gives the direction.
    Centiles put different candidates on one scale, and use no rating.
    """
    picks = np.nan_to_num(np.abs(strengths[:, 1:]), nan=-1).argmax(axis=0)
    signs = np.sign(strengths[picks, np.arange(len(picks)) + 1])
    predictions = np.full(len(panel.groups), np.nan)
    for pick in np.unique(picks):
        known = ~np.isnan(candidates[pick])
        centiles = np.full(len(known), np.nan)
        centiles[known] = (midranks(candidates[pick][known]) - (known.sum() + 1) / 2) / known.sum()
        chosen = picks[panel.groups] == pick
        predictions[chosen] = (centiles * signs[panel.groups])[chosen]
    return picks[np.unique(panel.groups[~np.isnan(predictions)])].tolist(), predictions


def choice_among(best: str, picks: list[int], left_out: Estimate) -> Choice:
    """`picks` number the candidates from the best."""
    if len(picks) < 3:
        left_out = undefined("too few patients to leave any out", left_out.n)
    return Choice(best, picks.count(0), len(picks), left_out)


def tolerance_mm(metric: str) -> float | None:
    """Of a metric that belongs to the surface Dice sweep."""
    match = SWEEP.fullmatch(metric)
    return float(match[1]) if match else None
