"""Which metric follows the readers?"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from analysis.report.charts.forest import ForestRow, forest_plot
from analysis.report.charts.rows import interval_key
from analysis.report.document import Block, Figure, Row, Section, table
from analysis.report.sections import cutoffs, triage
from analysis.report.wording import (
    cell,
    count,
    decimal,
    linked,
    listing,
    number,
    optional_cell,
    plural,
    probability,
    sentences,
    some_of,
    stated,
    structure_name,
)
from analysis.statistics.inputs import Dataset
from analysis.statistics.ranking import Ranked, Ranking, tolerance_mm
from analysis.statistics.results import ItemValues, RatingResults

MOST_METRICS = 10  # in the main part
MOST_STRUCTURES = 20
RANKING = (
    "Shortfall is the first one's absolute tau minus this one's, on the same items; since the "
    "first was picked in this sample, it leans high. Both P values are Holm-adjusted."
)


def findings(found: RatingResults, data: Dataset) -> list[str]:
    ranking = found.ranking
    if not ranking.metrics or ranking.metrics[0].correlation.tau.value is None:
        return []
    first, total = ranking.metrics[0], len(ranking.metrics)
    label, tau = data.describe(first.metric).label, stated(first.correlation.tau)
    if first.correlation.tau.n < found.paper.overall.items:
        tau += f", on the {plural(first.correlation.tau.n, 'item')} with this metric"
    opening = f"For these readers{', within structures' * bool(found.structures)},"
    if total == 1:
        text = f"{opening} {label} had a Kendall's tau of {tau} with the mean rating."
    elif ranking.best:
        text = (
            f"{opening} {label} followed the mean rating more closely than "
            f"{'the other metric' if total == 2 else f'each of the other {total - 1} metrics'}: "
            f"Kendall's tau was {tau}."
        )
    elif ranking.tied:
        names = some_of([data.describe(name).label for name in ranking.tied], 8)
        text = (
            f"{opening} none of {total} metrics was shown to be best: {names} could not be told "
            f"apart. For {label}, Kendall's tau with the mean rating was {tau}."
        )
    else:
        text = (
            f"None of {total} metrics could be shown to follow the mean rating, after adjusting "
            "for their number."
        )
    dice = next((one for one in ranking.metrics[1:] if one.metric == "dice"), None)
    wrong = "lower" if (first.correlation.tau.value or 0) > 0 else "higher"
    backwards = data.describe(first.metric).better == wrong and first.correlation.p.significant
    return [
        sentences(
            text,
            dice and f"Dice had a tau of {stated(dice.correlation.tau)}.",
            _weakest(found, first, label) if ranking.best or ranking.tied else "",
            backwards
            and f"By {label}, worse segmentations had better ratings: check the scale's direction.",
        )
    ]


def _of(ranking: Ranking, metric: str) -> Ranked | None:
    return next((one for one in [*ranking.metrics, *ranking.others] if one.metric == metric), None)


def _weakest(found: RatingResults, first: Ranked, label: str) -> str:
    sign = 1 if (first.correlation.tau.value or 0) > 0 else -1
    taus = {
        part.structure: ranked.correlation.tau
        for part in found.structures
        if (ranked := _of(part.ranking, first.metric)) and ranked.correlation.tau.value is not None
    }
    if len(taus) < 2:
        return ""
    name = min(taus, key=lambda name: sign * (taus[name].value or 0))
    return f"{label} did worst on {structure_name(name)}, with a tau of {stated(taus[name])}."


def main_section(found: RatingResults, items: ItemValues, data: Dataset) -> Section:
    blocks: list[Block] = [*findings(found, data)]
    if blocks:
        blocks += _ranking_figure(found, data)
        if found.structures:
            blocks += _by_structure(found, data, "Metrics by structure", MOST_STRUCTURES)
        else:
            blocks += _tolerance(found.tolerance_sweep)
            blocks += cutoffs.one_structure(found, items, data)
    blocks += triage.findings(found.triage, data)
    further = ["ranking", "correlations", "triage"]
    return Section("metrics", "Which metric follows the readers?", blocks, further)


def _ranking_figure(found: RatingResults, data: Dataset) -> list[Block]:
    ranking, rows = found.ranking, []
    for one in ranking.metrics[:MOST_METRICS]:
        tau, label = one.correlation.tau, data.describe(one.metric).label
        if (tau.value or 0) < 0:
            value, low, high = (None if v is None else -v for v in (tau.value, tau.high, tau.low))
            tau, label = replace(tau, value=value, low=low, high=high), f"{label} (−)"
        standing = "Best" if one.metric == ranking.best else "Tied" * (one.metric in ranking.tied)
        rows.append(ForestRow(label, tau, verdict=standing))
    if len(rows) < 2:
        return []
    within = " within structures" * bool(found.structures)
    caption = sentences(
        f"How closely each metric follows the mean rating{within}.",
        any(row.label.endswith("(−)") for row in rows)
        and "(−) marks one whose lower values go with better ratings.",
        ranking.tied and "Tied metrics cannot be told apart from the first.",
        interval_key(row.estimate for row in rows),
    )
    drawing = forest_plot(rows, "Absolute Kendall's tau", decimal, {0: ""}, ("Tau (95% CI)", ""))
    return [Figure("metric-ranking", caption, drawing)]


def _standing(ranking: Ranking, label: Callable[[str], str], most: int) -> str:
    if ranking.best:
        return label(ranking.best)
    if len(ranking.tied) > most:
        return f"{len(ranking.tied)} of {len(ranking.metrics)} tied"
    return f"Tied: {', '.join(map(label, ranking.tied))}" if ranking.tied else "None shown"


def _millimetres(metric: str) -> str:
    return f"{tolerance_mm(metric):g} mm"


def _by_structure(found: RatingResults, data: Dataset, name: str, most: int | None) -> list[Block]:
    metric = found.ranking.metrics[0].metric
    label = data.describe(metric).label
    cuts = {one.structure: one for one in found.cutoffs if one.metric == metric}
    parts = [(part, one) for part in found.structures if (one := _of(part.ranking, metric))]
    parts.sort(key=lambda pair: (pair[0].structure not in cuts, pair[0].structure))
    named = 3 if most else 200
    rows: list[Row] = [
        {
            "Structure": linked(part.structure, structure=part.structure),
            "Tau (95% CI)": cell(one.correlation.tau),
            "Cut-off (95% CI)": cutoffs.rule_cell(cuts.get(part.structure)) if cuts else None,
            "Best metric": _standing(part.ranking, lambda m: data.describe(m).label, named)
            if len(found.ranking.metrics) > 1
            else None,
            "Best tolerance": _standing(part.tolerance_sweep, _millimetres, named)
            if len(part.tolerance_sweep.metrics) > 1
            else None,
        }
        for part, one in parts[:most]
    ]
    caption = sentences(
        f"{data.describe(metric).title} on each structure: its tau with the mean rating"
        f"{', and where items become acceptable' * bool(cuts)}.",
        len(rows) < len(parts) and f"These are {len(rows)} of {len(parts)} structures.",
        not cuts and cutoffs.why_none(data, label),
        "A best metric is named only if it beat every rival there."
        * (len(found.ranking.metrics) > 1),
        any(row["Best tolerance"] for row in rows) and "The tolerance is that of surface Dice.",
    )
    return table(name, caption, rows)


def _tolerance(sweep: Ranking) -> list[str]:
    if sweep.best and len(sweep.metrics) > 1:
        return [f"Surface Dice followed them best at a tolerance of {_millimetres(sweep.best)}."]
    tied = [_millimetres(name) for name in sorted(sweep.tied, key=lambda n: tolerance_mm(n) or 0)]
    text = f"Of the tolerances for surface Dice, {listing(tied)} could not be told apart."
    return [text] if tied else []


def supplement(found: RatingResults, data: Dataset) -> Section:
    def rows(ranked: Sequence[Ranked], structure: str | None = None) -> list[Row]:
        return [
            {
                "Structure": structure,
                "Metric": data.describe(one.metric).label,
                "Items": count(one.correlation.tau.n),
                "Tau (95% CI)": cell(one.correlation.tau),
                "Holm P": number(one.correlation.p.holm, probability),
                "Shortfall": optional_cell(one.shortfall),
                "Shortfall P": number(one.shortfall_p.holm, probability) if one.shortfall else None,
            }
            for one in ranked
        ]

    ranking, parts = found.ranking, found.structures
    within = " within structures" * bool(parts)
    sweeps: list[tuple[Ranking, str | None]] = [(p.tolerance_sweep, p.structure) for p in parts]
    sweeps = sweeps or [(found.tolerance_sweep, None)]
    blocks = [
        *table(
            "Metric ranking",
            f"Metrics by their absolute tau with the mean rating{within}; one that few patients "
            f"have comes last. {RANKING}",
            rows(ranking.metrics),
        ),
        *table(
            "Other metrics",
            f"The less usual metrics, which are not ranked, against the mean rating{within}.",
            rows(ranking.others),
            detail=True,
        ),
        *(
            _by_structure(found, data, "Metrics for all structures", None)
            if len(parts) > MOST_STRUCTURES and ranking.metrics
            else []
        ),
        *table(
            "Metric ranking by structure",
            f"The ranking within each structure. {RANKING}",
            [row for part in parts for row in rows(part.ranking.metrics, part.structure)],
            detail=True,
        ),
        *table(
            "Tolerance sweep",
            f"Surface Dice at each tolerance. {RANKING}",
            [row for sweep, structure in sweeps for row in rows(sweep.metrics, structure)],
            detail=bool(parts),
        ),
        *cutoffs.all_cutoffs(found.cutoffs, data),
    ]
    return Section("ranking", "All metrics, tolerances and cut-offs", blocks)
