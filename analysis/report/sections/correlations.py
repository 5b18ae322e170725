"""Metrics against ratings, and dependence within patients."""

import numpy as np

from analysis.report.charts.drawing import Drawing
from analysis.report.charts.heatmaps import coefficient_grid, coefficient_tile
from analysis.report.document import Block, Cell, Figure, Row, table
from analysis.report.sections.agreement import part_cell
from analysis.report.wording import (
    P_VALUES,
    cell,
    count,
    linked,
    p_cells,
    plural,
)
from analysis.statistics.inputs import Dataset
from analysis.statistics.jackknife import Estimate
from analysis.statistics.paper import PaperResults
from analysis.statistics.results import ItemValues, RatingResults
from analysis.statistics.summaries import Stratum

MOST_ROWS = 40


def metrics_and_ratings(found: RatingResults, items: ItemValues, data: Dataset) -> list[Block]:
    paper = found.paper
    if not paper.correlations:
        return []
    names = [data.describe(one.metric).label for one in paper.correlations]
    readers = [linked(name, reader=name) for name in paper.correlations[0].by_reader]
    taus = [[c.tau for c in (*one.by_reader.values(), one.with_mean)] for one in paper.correlations]
    return [
        *_coverage(items, data),
        Figure(
            "metrics-by-reader",
            "Kendall's tau between each metric and each reader's ratings, and the mean rating. "
            "Positive means that higher values go with better ratings."
            + " Items are compared within structures."
            * bool(found.structures),
            _tau_grid(names, [*readers, linked("Mean", kind="main")], taus),
        ),
        *table(
            "Metrics and mean rating",
            "The metrics of Hoebel et al. (2024), and any of your own, against the mean rating. "
            + P_VALUES,
            [
                {
                    "Metric": name,
                    "Items": count(one.with_mean.tau.n),
                    "Tau (95% CI)": cell(one.with_mean.tau),
                    **p_cells(one.with_mean.p),
                }
                for name, one in zip(names, paper.correlations, strict=True)
            ],
        ),
        *table(
            "Metrics and readers",
            f"Each metric against each reader's ratings. {P_VALUES}",
            [
                {
                    "Metric": name,
                    "Reader": linked(reader, reader=reader),
                    "Items": count(found.tau.n),
                    "Tau (95% CI)": cell(found.tau),
                    **p_cells(found.p),
                }
                for name, one in zip(names, paper.correlations, strict=True)
                for reader, found in one.by_reader.items()
            ],
            detail=True,
        ),
        *_by_part(found.strata, data),
    ]


def _coverage(items: ItemValues, data: Dataset) -> list[str]:
    values = np.array(list(items.metrics.values()))
    rated = int(np.count_nonzero(items.panel.readers_per_item))
    measured, endless = (~np.isnan(values)).any(axis=0).sum(), np.isinf(values).any(axis=0).sum()
    sentences = []
    if measured < rated:
        sentences.append(f"{measured:,} of {plural(rated, 'rated item')} have metrics.")
        if data.facts.reference in items.panel.labels("source"):
            sentences.append("The reference's own segmentations are left out.")
    if endless:
        sentences.append(
            f"Infinite values, as of a miss, rank worst and stay in ({plural(endless, 'item')})."
        )
    return [" ".join(sentences)] if sentences else []


def _tau_grid(metrics: list[str], columns: list[Cell], taus: list[list[Estimate]]) -> Drawing:
    tiles = [
        coefficient_tile(row, place, tau, f"{metric}, {column.text}: tau", column.selection or {})
        for row, metric in enumerate(metrics[:MOST_ROWS])
        for place, (column, tau) in enumerate(zip(columns, taus[row], strict=True))
    ]
    return coefficient_grid(metrics[:MOST_ROWS], [c.text for c in columns], tiles, "Kendall's tau")


def _by_part(strata: list[Stratum], data: Dataset) -> list[Block]:
    parts = [one for one in strata if any(tau.n for tau in one.taus.values())]
    if not parts:
        return []
    labels = {name: data.describe(name).label for name in parts[0].taus}
    taus = [[one.taus[name] for one in parts] for name in labels]
    caption = (
        "Kendall's tau between each metric and the mean rating, within each part of the study."
    )
    drawing = _tau_grid(list(labels.values()), [part_cell(one) for one in parts], taus)
    rows: list[Row] = [
        {
            "Part": part_cell(one),
            "Metric": labels[name],
            "Items": count(tau.n),
            "Tau (95% CI)": cell(tau),
        }
        for one in parts
        for name, tau in one.taus.items()
    ]
    return [
        Figure("metrics-by-part", caption, drawing),
        *table("Metrics by part", caption, rows, detail=True),
    ]


def dependence(paper: PaperResults, data: Dataset) -> list[Block]:
    if not data.facts.patients_known:
        return []
    return table(
        "Dependence",
        "How alike one patient's cases are: the one-way intraclass correlation. Near 1, a "
        "further case from the same patient adds little.",
        [
            {
                "Value": "Mean rating" if name == "mean_rating" else data.describe(name).label,
                "Cases": count(found.n),
                "ICC (95% CI)": cell(found),
            }
            for name, found in paper.icc.items()
        ],
    )
