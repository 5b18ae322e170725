"""Rankings, tolerances and cut-offs for each structure by itself."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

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


def common_tolerance(sweep: Ranking, structures: list[StructureMetrics]) -> Ranking:
    """A tolerance is best overall only if no structure is known to have a better one."""
    leaders = [{one.tolerance_sweep.best, *one.tolerance_sweep.tied} for one in structures]
    if sweep.best is None or all(sweep.best in own or own == {None} for own in leaders):
        return sweep
    wanted = {sweep.best}.union(*leaders)
    return replace(sweep, best=None, tied=[o.metric for o in sweep.metrics if o.metric in wanted])


def each_structure(
    panel: Panel, metrics: Mapping[str, Floats]
) -> Iterator[tuple[str | None, Panel, dict[str, Floats]]]:
    """With the metrics that it has. The name is None if the ratings are all of one structure."""
    parts: list[tuple[str | None, Panel]] = list(panel.split("structure"))
    for name, part in parts or [(None, panel)]:
        own, items = part.compact()
        values = {metric: column[items] for metric, column in metrics.items()}
        yield name, own, {n: v for n, v in values.items() if not np.isnan(v).all()}
