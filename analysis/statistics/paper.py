"""The analysis of Hoebel et al. (2024), with an interval on every coefficient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.statistics.concordance import Correlation, Sample, against, concordances
from analysis.statistics.dependence import among_visits
from analysis.statistics.disagreement import Disagreement, disagreement
from analysis.statistics.inputs import Dataset
from analysis.statistics.jackknife import Estimate, Floats
from analysis.statistics.metric_info import OTHER
from analysis.statistics.pairs import Pair, reader_pairs
from analysis.statistics.panel import Panel, rows_by_code
from analysis.statistics.repeats import Repeats, self_agreement
from analysis.statistics.significance import adjust
from analysis.statistics.summaries import Summary, summarise

CORRELATED = (
    "hd95_mm",
    "surface_dice",
    "dice",
    "relative_volume_error",
    "volume_similarity",
    "sensitivity",
    "specificity",
)
CONTRASTED = (
    "prediction_volume_ml",
    "surface_area_mm2",
    "sphericity",
    "dice",
    "hd95_mm",
    "volume_similarity",
    "u_labelled",
)


@dataclass(frozen=True)
class MetricCorrelations:
    metric: str
    with_mean: Correlation
    by_reader: dict[str, Correlation]


@dataclass(frozen=True)
class PaperResults:
    overall: Summary
    pairs: list[Pair]
    pairs_by_case_set: dict[str, list[Pair]]  # empty unless there are several sets
    repeats: Repeats | None
    correlations: list[MetricCorrelations]
    disagreement: Disagreement
    icc: dict[str, Estimate]  # of "mean_rating", and of "dice" if there is one


def paper_results(
    data: Dataset, first: Panel, again: Panel, metrics: Mapping[str, Floats]
) -> PaperResults:
    icc = {"mean_rating": among_visits(first, first.mean_level)}
    if "dice" in metrics:
        icc["dice"] = among_visits(first, metrics["dice"])
    return PaperResults(
        summarise(first),
        reader_pairs(first),
        {label: reader_pairs(part) for label, part in first.split("case_set")},
        self_agreement(first, again),
        metric_correlations(first, featured(data, metrics, CORRELATED)),
        disagreement(first, featured(data, metrics, CONTRASTED)),
        icc,
    )


def featured(
    data: Dataset, metrics: Mapping[str, Floats], names: Sequence[str]
) -> dict[str, Floats]:
    """The paper's choice and the user's own metrics; all of them if that leaves none."""
    own = [name for name in metrics if data.describe(name).group == OTHER]
    return {name: metrics[name] for name in (*names, *own) if name in metrics} or dict(metrics)


def metric_correlations(panel: Panel, metrics: Mapping[str, Floats]) -> list[MetricCorrelations]:
    """Two families of tests: metrics against the mean rating, and against single readers."""
    if not metrics:
        return []
    rows = [own for _, own in rows_by_code(panel.reader)]
    rated = [(panel.item[own], panel.level[own].astype(float)) for own in rows]
    names = [panel.reader_ids[reader] for reader in panel.active_readers]
    overall = against(panel, panel.mean_level, metrics.values())
    results = []
    for (metric, values), with_mean in zip(metrics.items(), overall, strict=True):
        known = ~np.isnan(values)
        samples = [
            Sample(values[items], levels, panel.groups[items], panel.structures[items])
            for items, levels in rated
        ]
        counted = concordances(samples, len(with_mean.present))
        by_reader = {
            name: pairs.correlation(
                panel.patients_repeat(items[known[items]]), "the metric", f"{name}'s rating"
            )
            for name, pairs, (items, _) in zip(names, counted, rated, strict=True)
        }
        mean = with_mean.correlation(panel.patients_repeat(known))
        results.append(MetricCorrelations(metric, mean, by_reader))
    adjust(result.with_mean.p for result in results)
    adjust(one.p for result in results for one in result.by_reader.values())
    return results
