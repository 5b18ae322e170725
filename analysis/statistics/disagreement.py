"""What goes with disagreement: items on which readers are close, against the others."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.statistics.concordance import against
from analysis.statistics.jackknife import Bools, Estimate, Floats
from analysis.statistics.panel import Panel
from analysis.statistics.quartiles import Quartiles, quartiles
from analysis.statistics.significance import (
    Significance,
    adjust,
    kruskal_wallis,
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
    counted = against(target, list(metrics.values()), panel.groups)
    contrasts = []
    for (name, values), pairs in zip(metrics.items(), counted, strict=True):
        known = ~np.isnan(values)
        close, apart = values[agreed & known], values[disputed & known]
        note = _obstacle(close, apart)
        area, h, p = pairs.area(note), None, Significance()
        if not note:
            h, classical = kruskal_wallis([close, apart])
            repeat = panel.patients_repeat(known & (agreed | disputed))
            permutation, jackknife = rank_sum_permutation(close, apart), area.p_value_against_half
            p = Significance.among_patients(classical, permutation, jackknife, repeat)
        contrasts.append(Contrast(name, quartiles(close), quartiles(apart), h, note, area, p))
    adjust(contrast.p for contrast in contrasts)
    return Disagreement(
        panel.scale.disputed_span, int(agreed.sum()), int(disputed.sum()), contrasts
    )


def _obstacle(agreed: Floats, disputed: Floats) -> str:
    if not len(disputed):
        return "no item is in the low-agreement group"
    if not len(agreed):
        return "no item is in the high-agreement group"
    if min(agreed.min(), disputed.min()) == max(agreed.max(), disputed.max()):
        return "the metric never varies"
    return ""
