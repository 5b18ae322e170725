"""What goes with disagreement: items on which readers are close, against the others."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from analysis.statistics.concordance import Concordance, against
from analysis.statistics.jackknife import Bools, Estimate, Floats
from analysis.statistics.panel import Panel
from analysis.statistics.quartiles import Quartiles, quartiles
from analysis.statistics.significance import (
    Significance,
    adjust,
    kendall_normal,
    rank_sum_permutation,
)


@dataclass(frozen=True)
class Contrast:
    metric: str
    agreed: Quartiles | None
    disputed: Quartiles | None
    h: float | None  # Kruskal-Wallis
    note: str  # why H is undefined
    area: Estimate  # the chance that a disputed item has the higher value
    p: Significance


@dataclass(frozen=True)
class Disagreement:
    span: int  # ratings this far apart make an item disputed
    agreed: int
    disputed: int
    contrasts: list[Contrast]


def agreed_and_disputed(panel: Panel) -> tuple[Bools, Bools]:
    judged, apart = panel.readers_per_item >= 2, panel.span >= panel.scale.disputed_span
    return judged & ~apart, judged & apart


def disagreement(panel: Panel, metrics: Mapping[str, Floats]) -> Disagreement:
    agreed, disputed = agreed_and_disputed(panel)
    target = np.where(agreed | disputed, disputed, np.nan)
    counted = against(panel, target, metrics.values())
    contrasts = []
    for (name, values), pairs in zip(metrics.items(), counted, strict=True):
        known = ~np.isnan(values)
        close, apart = values[agreed & known], values[disputed & known]
        note = _obstacle(close, apart, pairs)
        area, h, p = pairs.area(note), None, Significance()
        if not note:
            h, classical, permutation = _rank_test(close, apart, pairs)
            repeat = panel.patients_repeat(known & (agreed | disputed))
            p = Significance.among_patients(
                classical, permutation, area.p_value_against_half, repeat
            )
        contrasts.append(Contrast(name, quartiles(close), quartiles(apart), h, note, area, p))
    adjust(contrast.p for contrast in contrasts)
    return Disagreement(
        panel.scale.disputed_span, int(agreed.sum()), int(disputed.sum()), contrasts
    )


def _rank_test(
    agreed: Floats, disputed: Floats, pairs: Concordance
) -> tuple[float, float, float | None]:
    """H, its chi-squared P and, if a group is small, a permutation P."""
    if pairs.stratified:
        # For two groups H is the square of this ratio, whose parts add up over structures.
        score, spread = float(pairs.score[0]), pairs.chance_spread
        return (score / spread) ** 2, kendall_normal(score, spread), None
    found = stats.kruskal(agreed, disputed)
    return float(found.statistic), float(found.pvalue), rank_sum_permutation(agreed, disputed)


def _obstacle(agreed: Floats, disputed: Floats, pairs: Concordance) -> str:
    if not len(disputed):
        return "no item is in the low-agreement group"
    if not len(agreed):
        return "no item is in the high-agreement group"
    if min(agreed.min(), disputed.min()) == max(agreed.max(), disputed.max()):
        return "the metric never varies"
    if not pairs.chance_spread:
        return "no structure has items of both groups that differ in the metric"
    return ""
