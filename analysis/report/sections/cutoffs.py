"""The metric value at which items become acceptable."""

import numpy as np

from analysis.report.charts.plots import scatter
from analysis.report.document import Block, Figure, Row, table
from analysis.report.wording import (
    cell,
    measure,
    percent,
    ranged,
    stated_share,
)
from analysis.statistics.cutoffs import Cutoff
from analysis.statistics.inputs import Dataset
from analysis.statistics.paper import CORRELATED
from analysis.statistics.results import ItemValues

MOST_POINTS = 3000
MOST_ROWS = 15


def _rule(cutoff: Cutoff, data: Dataset) -> str:
    sign = "≥" if cutoff.at_least else "≤"
    return f"{sign} {measure(cutoff.value)} {data.describe(cutoff.metric).unit}".rstrip()


def best_metric(name: str, cutoffs: list[Cutoff], items: ItemValues, data: Dataset) -> list[Block]:
    panel, info = items.panel, data.describe(name)
    known = np.flatnonzero(~np.isnan(items.metrics[name]))
    if len(known) > MOST_POINTS or data.facts.metrics_would_unblind:
        return []
    cut = next((cutoff for cutoff in cutoffs if cutoff.metric == name), None)
    caption = f"{info.label} and the mean rating of each item."
    if cut:
        caption += f" The line is the cut-off for acceptable items, {_rule(cut, data)}."
    drawing = scatter(
        [panel.item_ids[item] for item in known],
        items.metrics[name][known],
        panel.in_points(panel.mean_level[known]),
        (info.title, "Mean rating"),
        cut.value if cut else None,
    )
    return [Figure("best-metric", caption, drawing)]


def cutoff_tables(cutoffs: list[Cutoff], data: Dataset) -> list[Block]:
    if not cutoffs:
        return []
    best = cutoffs[0]
    text = (
        f"The cut-off for an acceptable item was {data.describe(best.metric).label} "
        f"{_rule(best, data)}. On left-out patients, this metric's cut-off passed "
        f"{stated_share(best.sensitivity)} of acceptable items and stopped "
        f"{stated_share(best.specificity)} of the others."
    )
    rows: list[Row] = [
        {
            "Metric": data.describe(one.metric).title,
            "Rule": "at least" if one.at_least else "at most",
            "Cut-off (fold range)": ranged(one.value, one.fold_range),
            "AUC (95% CI)": cell(one.area),
            "Passed (95% CI)": cell(one.sensitivity, percent),
            "Stopped (95% CI)": cell(one.specificity, percent),
        }
        for one in cutoffs
    ]
    caption = (
        "Where items become acceptable, that is, accepted by more than half of their readers. The "
        "cut-off maximises Youden's index. The shares of acceptable items passed and of the others "
        "stopped are from cross-validation by patient, as is the range of the cut-off."
    )
    if (best.area.value or 0) <= 0.5:
        text = f"{data.describe(best.metric).label} did not tell acceptable items from the others."
    if len(rows) <= MOST_ROWS:
        return [text, *table("Cut-offs", caption, rows)]
    usual = [r for r, o in zip(rows, cutoffs, strict=True) if o is best or o.metric in CORRELATED]
    return [
        text,
        *table("Cut-offs", caption, usual),
        *table("All cut-offs", caption, rows, detail=True),
    ]
