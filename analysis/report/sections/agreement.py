"""Agreement of the whole panel, in each part of the study, and of readers with themselves."""

from collections.abc import Mapping

from analysis.report.charts.rows import stacked_bars
from analysis.report.document import Block, Cell, Figure, Row, Section, table
from analysis.report.sections import disagreement, pairs, thresholds
from analysis.report.wording import (
    cell,
    count,
    decimal,
    linked,
    number,
    optional_cell,
    percent,
    plural,
    sentences,
    some_of,
    stated,
    structure_name,
)
from analysis.statistics.coefficients import Agreement
from analysis.statistics.conduct import Conduct
from analysis.statistics.inputs import Dataset
from analysis.statistics.jackknife import FEW_PATIENTS, Estimate
from analysis.statistics.repeats import Repeats
from analysis.statistics.results import RatingResults
from analysis.statistics.scale import Scale
from analysis.statistics.summaries import FACTORS, Stratum, Summary

PARADOX_GAP = 0.3
MOST_STRUCTURES = 20  # in the main part
MOST_READERS = 10
COEFFICIENTS = (
    "Alpha, AC2 and kappa are 1 for perfect agreement, and allow for chance in different ways. "
    "They and their intervals hold for these readers."
)


def _structures(found: RatingResults) -> dict[str, Summary]:
    """Those with an item that was rated twice, lowest alpha first."""
    parts = [one for one in found.strata if one.factor == "structure" and one.summary.ac2.n]
    parts.sort(key=lambda one: 2 if one.summary.alpha.value is None else one.summary.alpha.value)
    return {one.label: one.summary for one in parts}


def in_a_line(found: RatingResults) -> str:
    overall, parts = found.paper.overall, _structures(found)
    if overall.ac2.value is None:
        return "No item was rated by two readers, so agreement between readers is undefined."
    if parts:
        alpha = _range({name: one.alpha for name, one in parts.items()})
        ac2 = _range({name: one.ac2 for name, one in parts.items()})
        text = f"By structure, Krippendorff's alpha {alpha} and Gwet's AC2 {ac2}"
    else:
        text = (
            f"Krippendorff's ordinal alpha was {stated(overall.alpha)} and Gwet's linear AC2 was "
            f"{stated(overall.ac2)}"
        )
    few = f", on the {plural(overall.ac2.n, 'item')} rated at least twice"
    same = percent(overall.exact_agreement.value or 0)
    accepting = overall.acceptance and percent(overall.acceptance.exact.value or 0)
    return sentences(
        f"Agreement, for these readers{few * (overall.ac2.n < overall.items)}: "
        f"{text[0].lower() + text[1:] if parts else text}.",
        f"Two readers gave the same grade {same} of the time"
        f"{f', and agreed on accept or reject {accepting} of the time' * bool(accepting)}.",
        not parts and _paradox(overall),
    )


def _range(estimates: Mapping[str, Estimate]) -> str:
    known = sorted((one.value, name) for name, one in estimates.items() if one.value is not None)
    ends = [
        f"{decimal(value)} ({structure_name(name)})" for value, name in known[:1] + known[1:][-1:]
    ]
    if len(ends) > 1 and decimal(known[0][0]) == decimal(known[-1][0]):
        return f"was {decimal(known[0][0])} wherever it was defined"
    if len(ends) < 2:
        return f"was {ends[0] if ends else 'undefined'}"
    return f"ran from {ends[0]} to {ends[1]}"


def _paradox(overall: Summary) -> str:
    distribution = overall.level.distribution
    grade = max(distribution, key=lambda grade: distribution[grade])
    share = distribution[grade] / sum(distribution.values())
    if share <= 0.5 or (overall.ac2.value or 0) - (overall.alpha.value or 0) <= PARADOX_GAP:
        return ""
    return (
        f"{percent(share)} of ratings were {grade}. When one grade dominates, AC2 is high even for "
        "readers who do not tell items apart, so read it beside alpha."
    )


def main_section(found: RatingResults, data: Dataset, scale: Scale) -> Section:
    overall, parts = found.paper.overall, _structures(found)
    blocks: list[Block] = [*within_readers(found.paper.repeats)]
    if overall.ac2.n:
        text = sentences(
            found.paper.pairs and not parts and pairs.summary(found.paper.pairs),
            *thresholds.findings(found),
            *disagreement.findings(found.paper.disagreement, data),
        )
        blocks = [text, *blocks, *(_by_structure(parts) if parts else _overall(overall))]
        if _bars_in_main_part(found):
            blocks.append(_bars(found, scale))
    further = ["parts", "pairs", "repeats", "thresholds", "disagreement"]
    return Section("agreement", "Agreement", blocks, further)


def _bars_in_main_part(found: RatingResults) -> bool:
    few = len(found.readers) + len(_structures(found)) <= MOST_READERS
    return few and bool(found.paper.overall.ac2.n)


def _overall(overall: Summary, remark: str = "") -> list[Block]:
    accepting = overall.acceptance
    measures = {
        "Krippendorff's alpha, ordinal": cell(overall.alpha),
        "Gwet's AC2, linear weights": cell(overall.ac2),
        "Kappa, linear weights": cell(overall.kappa),
        "Observed agreement, same grade": cell(overall.exact_agreement, percent),
        "Observed agreement, linear weights": cell(overall.weighted_agreement, percent),
    }
    if accepting:
        measures["Accept or reject: observed agreement"] = cell(accepting.exact, percent)
        measures["Accept or reject: kappa"] = cell(accepting.kappa)
        measures["Accept or reject: Gwet's AC1"] = cell(accepting.ac1)
    caption = sentences(
        f"Agreement of all readers, on the {plural(overall.ac2.n, 'item')} rated at least twice.",
        COEFFICIENTS,
        overall.ac2.n < overall.items and "Items rated once count only towards chance agreement.",
        remark,
    )
    rows: list[Row] = [
        {"Measure": name, "Estimate (95% CI)": one} for name, one in measures.items()
    ]
    return table("Agreement", caption, rows)


def _by_structure(parts: Mapping[str, Summary]) -> list[Block]:
    shown = list(parts)[:MOST_STRUCTURES]
    caption = sentences(
        "Agreement on each structure, lowest alpha first.",
        len(shown) < len(parts) and f"These are {len(shown)} of {len(parts)}.",
        COEFFICIENTS,
    )
    rows = [{"Structure": linked(n, structure=n), **_coefficients(parts[n])} for n in shown]
    return table("Agreement by structure", caption, rows)


def _coefficients(summary: Summary) -> Row:
    accepting = summary.acceptance
    return {
        "Alpha": cell(summary.alpha),
        "AC2": cell(summary.ac2),
        "Weighted kappa": cell(summary.kappa),
        "Same grade": number(summary.exact_agreement.value, percent),
        "Accept or reject alike": number(accepting.exact.value, percent) if accepting else None,
    }


def _bars(found: RatingResults, scale: Scale) -> Figure:
    by_mean = sorted(found.readers.items(), key=lambda pair: pair[1].mean_rating.value or 0)
    bars = [(name, list(one.distribution.values()), {"reader": [name]}) for name, one in by_mean]
    everyone = list(found.paper.overall.level.distribution.values())
    grades = [scale.describe(grade) for grade in scale.worst_first]
    return Figure(
        "ratings-by-reader",
        "How each reader used the scale, in order of mean rating.",
        stacked_bars([("All", everyone, {}), *bars], grades, step=19),
    )


def supplement(found: RatingResults, scale: Scale) -> Section:
    overall = found.paper.overall
    total = sum(overall.level.distribution.values())
    blocks: list[Block] = []
    if _structures(found):
        blocks += _overall(
            overall,
            "Structures are pooled here, so readers get credit for telling an easy structure from "
            "a hard one. Quote the figures by structure.",
        )
    blocks += _by_part(found.strata) if overall.ac2.n else []
    blocks += table(
        "Distribution",
        "First reads by grade, from worst to best.",
        [
            {
                "Grade": scale.describe(grade),
                "Ratings": count(n),
                "Share": number(n / total, percent),
            }
            for grade, n in overall.level.distribution.items()
        ],
    )
    if len(found.readers) > 1 and not _bars_in_main_part(found):
        blocks.append(_bars(found, scale))
    blocks += table(
        "Ratings by part",
        "Graded first reads within each part of the study.",
        [
            {
                "Part": part_cell(one),
                "Ratings": count(one.summary.level.mean_rating.n),
                "Mean rating": cell(one.summary.level.mean_rating),
                "Acceptable": optional_cell(one.summary.level.acceptable, percent),
            }
            for one in found.strata
            if one.factor != "source"
        ],
        detail=True,
    )
    return Section("parts", "Agreement and grades in each part", blocks)


def _by_part(strata: list[Stratum]) -> list[Block]:
    rows: list[Row] = [
        {
            "Part": part_cell(one),
            "Readers": count(one.summary.readers),
            "Items rated twice": count(one.summary.ac2.n),
            **_coefficients(one.summary),
            "Kappa of accept or reject": cell(one.summary.acceptance.kappa)
            if one.summary.acceptance
            else None,
        }
        for one in strata
        if one.summary.ac2.n
    ]
    caption = f"Agreement within each part of the study. {COEFFICIENTS}"
    blocks = table("Agreement by part", caption, rows)
    for factor in FACTORS:
        if lone := [
            o.label or "(none)" for o in strata if o.factor == factor and not o.summary.ac2.n
        ]:
            blocks.append(
                f"By {factor.replace('_', ' ')}, agreement is undefined for {some_of(lone, 8)}: no "
                "item was rated twice there."
            )
    return blocks


def part_cell(stratum: Stratum) -> Cell:
    name = stratum.factor.replace("_", " ").capitalize()
    return linked(f"{name}: {stratum.label or '(none)'}", **{stratum.factor: stratum.label})


def within_readers(repeats: Repeats | None) -> list[str]:
    if repeats is None:
        return []
    few = f"from {FEW_PATIENTS}" * (repeats.kappa.note == FEW_PATIENTS)
    return [
        f"Within readers, over {plural(repeats.pooled.ac2.n, 'double read')}, the pooled weighted "
        f"kappa was {stated(repeats.kappa, basis=few)} for these readers, and the grade was the "
        f"same {percent(repeats.pooled.exact.value or 0)} of the time."
    ]


def double_reads(repeats: Repeats | None, conduct: Conduct) -> Section:
    def row(name: Cell | str, found: Agreement) -> Row:
        return {
            "Reader": name,
            "Double reads": count(found.ac2.n),
            "AC2 (95% CI)": cell(found.ac2),
            "Same grade": number(found.exact.value, percent),
        }

    blocks: list[Block] = []
    if repeats:
        rows = [row(linked(n, reader=n, kind="repeat"), a) for n, a in repeats.by_reader.items()]
        text = sentences(
            f"The median of the readers' own AC2 was {decimal(repeats.median_ac2)}. On a few "
            "double reads that is high even for random repeats, so quote the pooled kappa, "
            f"{stated(repeats.kappa)}.",
            conduct.washout
            and f"Repeats came a median of {conduct.washout.median:.1f} days after the first read.",
        )
        caption = "Each reader's repeats against their own first reads."
        blocks = [text, *table("Double reads", caption, [*rows, row("All", repeats.pooled)])]
    return Section("repeats", "Agreement within readers", blocks)
