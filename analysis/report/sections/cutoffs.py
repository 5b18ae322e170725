"""The metric value at which items become acceptable."""

from dataclasses import replace

import numpy as np

from analysis.report.charts.plots import Points, scatter
from analysis.report.document import Block, Cell, Figure, Row, table
from analysis.report.wording import cell, count, number, percent, ranged, stated_share
from analysis.statistics.cutoffs import MIN_ITEMS, Cutoff
from analysis.statistics.inputs import Dataset
from analysis.statistics.results import ItemValues, RatingResults

MOST_POINTS = 3000
TOO_FEW = f"a cut-off needs {MIN_ITEMS} acceptable and {MIN_ITEMS} unacceptable items"


def _value_cell(cutoff: Cutoff) -> Cell:
    if cutoff.low is None or cutoff.high is None:
        return replace(number(cutoff.value), note=f"No interval: {cutoff.note}.")
    return ranged(cutoff.value, (cutoff.low, cutoff.high))


def rule_cell(cutoff: Cutoff | None) -> Cell:
    if cutoff is None:
        return Cell("–", style="General", note=f"None: {TOO_FEW}.")
    if (cutoff.area.low or 0) <= 0.5:
        return Cell("–", style="General", note="None: the metric was not shown to tell them apart.")
    found = _value_cell(cutoff)
    return replace(found, text=f"{'≥' if cutoff.at_least else '≤'} {found.text}")


def why_none(data: Dataset, label: str) -> str:
    if data.scale is None or data.scale.acceptable_from is None:
        return ""
    if data.facts.metrics_would_unblind:
        return "Cut-offs are hidden until the study is unblinded."
    return f"{label} has no cut-off: it must be better in one direction, and {TOO_FEW}."


def one_structure(found: RatingResults, items: ItemValues, data: Dataset) -> list[Block]:
    """The cut-off of the first metric in the ranking, and that metric against the mean rating."""
    name = found.ranking.metrics[0].metric
    info, panel = data.describe(name), items.panel
    cut = next((one for one in found.cutoffs if one.metric == name), None)
    text, line = why_none(data, info.label), None
    if cut and (cut.area.low or 0) <= 0.5:
        text = f"{info.label} was not shown to tell acceptable items from the others."
    elif cut:
        line, rule = cut.value, rule_cell(cut).text.replace(" (", " (95% CI ")
        text = (
            f"For these readers, items were acceptable at {info.title} {rule}. On patients who had "
            f"no part in choosing it, such a cut-off passed {stated_share(cut.sensitivity)} of "
            f"acceptable items and stopped {stated_share(cut.specificity)} of the others."
        )
    blocks: list[Block] = [text] if text else []
    known = np.flatnonzero(~np.isnan(items.metrics[name]))
    if len(known) > MOST_POINTS or data.facts.metrics_would_unblind:
        return blocks
    points = Points(
        [panel.item_ids[item] for item in known],
        items.metrics[name][known],
        panel.in_points(panel.mean_level[known]),
    )
    caption = f"{info.label} and the mean rating of each item."
    caption += " The dashed line is the cut-off." * (line is not None)
    drawing = scatter({"": points}, (info.title, "Mean rating"), x_line=line)
    return [*blocks, Figure("metric-and-rating", caption, drawing)]


def all_cutoffs(cutoffs: list[Cutoff], data: Dataset) -> list[Block]:
    rows: list[Row] = [
        {
            "Structure": one.structure,
            "Metric": data.describe(one.metric).title,
            "Rule": "at least" if one.at_least else "at most",
            "Cut-off (95% CI)": _value_cell(one),
            "Acceptable items": count(one.acceptable),
            "Others": count(one.unacceptable),
            "AUC (95% CI)": cell(one.area),
            "Passed (95% CI)": cell(one.sensitivity, percent),
            "Stopped (95% CI)": cell(one.specificity, percent),
        }
        for one in cutoffs
    ]
    caption = (
        "Where items become acceptable, that is, accepted by more than half of their readers. The "
        "cut-off maximises Youden's index, and its interval is a bootstrap over patients. The "
        "shares of acceptable items passed and of the others stopped are from cross-validation by "
        "patient."
    )
    return table("Cut-offs", caption, rows, detail=any(one.structure for one in cutoffs))
