"""Which metric can stand in for the experts?"""

from dataclasses import replace

from analysis.report.charts.rows import Series, interval_key, interval_plot
from analysis.report.document import Block, Figure, Row, table
from analysis.report.sections.cutoffs import best_metric, cutoff_tables
from analysis.report.wording import (
    cell,
    count,
    decimal,
    number,
    plural,
    probability,
    stated,
)
from analysis.statistics.inputs import Dataset
from analysis.statistics.ranking import Choice, Ranked, Ranking, tolerance_mm
from analysis.statistics.results import ItemValues, RatingResults

SHOWN = 15
RANKING = (
    "Shortfall is the best one's absolute tau minus this one's, paired on the same items; since "
    "the best was picked in this sample, it leans high. Both P values are Holm-adjusted."
)


def held_up(choice: Choice, score: str) -> str:
    return (
        f"Choosing again without each patient (or group of patients) gave the same choice in "
        f"{choice.times_chosen} of {plural(choice.folds, 'round')}, and {score} of "
        f"{stated(choice.left_out)} on those left out."
    )


def metric_findings(found: RatingResults, data: Dataset) -> list[str]:
    ranking = found.ranking
    if not ranking.metrics or ranking.metrics[0].correlation.tau.value is None:
        return []
    best, count = ranking.metrics[0], len(ranking.metrics)
    label, tau = data.describe(best.metric).label, stated(best.correlation.tau)
    if best.correlation.tau.n < found.paper.overall.items:
        tau += f", on the {plural(best.correlation.tau.n, 'item')} with this metric"
    if ranking.choice is None:
        text = f"{label} had a Kendall's tau of {tau} with the mean rating."
    elif (best.correlation.p.holm or 0) >= 0.05:
        text = (
            f"None of {count} metrics could be shown to follow the mean rating, after adjusting "
            "for their number."
        )
    else:
        text = (
            f"Of {count} metrics, {label} followed the mean rating most closely: Kendall's tau "
            f"was {tau}.{_rivals(ranking, ranking.choice)}"
        )
    if dice := next((one for one in ranking.metrics[1:] if one.metric == "dice"), None):
        text += f" Dice had a tau of {stated(dice.correlation.tau)}."
    wrong = "lower" if (best.correlation.tau.value or 0) > 0 else "higher"
    if data.describe(best.metric).better == wrong and (best.correlation.p.holm or 0) < 0.05:
        text += f" By {label}, worse segmentations had better ratings: check the scale's direction."
    return [text]


def _rivals(ranking: Ranking, choice: Choice) -> str:
    text = ""
    if (left_out := choice.left_out.value) is not None:
        held = f"had an absolute tau of {decimal(left_out)}" if left_out > 0 else "did not hold up"
        text += f" On patients who had no part in the choice, the best metric {held}."
    # Unadjusted: an adjustment would only make it easier to call a poor metric as good.
    lows = [one.shortfall.low for one in ranking.metrics if one.shortfall]
    if close := sum(low is not None and low <= 0 for low in lows):
        others = plural(close, "other metric")
        text += f" For {others}, the 95% CI of the difference from the best includes 0."
    return text


def stand_ins(found: RatingResults, items: ItemValues, data: Dataset) -> list[Block]:
    blocks: list[Block] = [*metric_findings(found, data)]
    ranked = found.ranking.metrics
    if found.ranking.choice:
        rows = [_strength(one, data) for one in ranked[:SHOWN] if one.correlation.tau.value]
        full = [_ranked_row(one, data.describe(one.metric).label) for one in ranked]
        caption = (
            "Metrics by their absolute tau with the mean rating; one that few patients have comes "
            f"last. {RANKING}"
        )
        blocks.append(held_up(found.ranking.choice, "a tau"))
        if rows:
            blocks.append(
                Figure(
                    "metric-ranking",
                    "The metrics that follow the mean rating most closely. (−) marks one whose "
                    f"lower values go with better ratings. {interval_key(rows)}",
                    interval_plot(rows, "Absolute Kendall's tau with the mean rating"),
                )
            )
        blocks += table("Metric ranking", caption, full, detail=len(full) > SHOWN)
    if ranked:
        blocks += best_metric(ranked[0].metric, found.cutoffs, items, data)
    return blocks + cutoff_tables(found.cutoffs, data) + _sweep(found.tolerance_sweep)


def _strength(ranked: Ranked, data: Dataset) -> Series:
    tau, label = ranked.correlation.tau, data.describe(ranked.metric).label
    if (tau.value or 0) >= 0:
        return Series(label, [tau])
    value, low, high = (None if v is None else -v for v in (tau.value, tau.high, tau.low))
    return Series(f"{label} (−)", [replace(tau, value=value, low=low, high=high)])


def _ranked_row(ranked: Ranked, label: str) -> Row:
    return {
        "Metric": label,
        "Items": count(ranked.correlation.tau.n),
        "Tau (95% CI)": cell(ranked.correlation.tau),
        "Holm P": number(ranked.correlation.p.holm, probability),
        "Shortfall": cell(ranked.shortfall) or number(None),
        "Shortfall P": number(ranked.shortfall_p.holm, probability),
    }


def _sweep(sweep: Ranking) -> list[Block]:
    if sweep.choice is None:
        return []
    ordered = sorted(sweep.metrics, key=lambda one: tolerance_mm(one.metric) or 0)
    names = [f"{tolerance_mm(one.metric):g} mm" for one in ordered]
    pairs = list(zip(names, ordered, strict=True))
    rows = [Series(name, [one.correlation.tau]) for name, one in pairs]
    return [
        f"Surface Dice followed the mean rating best at a tolerance of "
        f"{tolerance_mm(sweep.choice.best):g} mm. {held_up(sweep.choice, 'a tau')}",
        Figure(
            "tolerance-sweep",
            f"Surface Dice at each tolerance against the mean rating. {interval_key(rows)}",
            interval_plot(rows, "Kendall's tau with the mean rating"),
        ),
        *table(
            "Tolerance sweep",
            f"Surface Dice at each tolerance. {RANKING}",
            [_ranked_row(one, f"Surface Dice at {name}") for name, one in pairs],
            detail=True,
        ),
    ]
