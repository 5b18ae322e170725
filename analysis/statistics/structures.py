"""Rankings, tolerances and cut-offs for each structure by itself."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from analysis.statistics.jackknife import Floats
from analysis.statistics.panel import Panel
from analysis.statistics.ranking import Ranking, rank_metrics


@dataclass(frozen=True)
class StructureMetrics:
    structure: str
    ranking: Ranking
    tolerance_sweep: Ranking


def structure_metrics(
    panel: Panel, ranked: Mapping[str, Floats], sweep: Mapping[str, Floats]
) -> list[StructureMetrics]:
    """Empty unless there are several structures, and metrics."""
    return [
        StructureMetrics(
            name,
            rank_metrics(part, {n: v for n, v in metrics.items() if n in ranked}),
            rank_metrics(part, {n: v for n, v in metrics.items() if n in sweep}),
        )
        for name, part, metrics in each_structure(panel, {**ranked, **sweep})
        if name is not None and metrics
    ]


def each_structure(
    panel: Panel, metrics: Mapping[str, Floats]
) -> Iterator[tuple[str | None, Panel, dict[str, Floats]]]:
    """With the metrics that it has. The name is None if the ratings are all of one structure."""
    for name, part in list(panel.split("structure")) or [(None, panel)]:
        own, items = part.compact()
        values = {metric: column[items] for metric, column in metrics.items()}
        yield name, own, {n: v for n, v in values.items() if not np.isnan(v).all()}
