"""Agreement of the whole panel, in each part of the study, and of readers with themselves."""

from analysis.report.charts.rows import stacked_bars
from analysis.report.document import Block, Cell, Figure, table
from analysis.report.wording import (
    cell,
    count,
    decimal,
    linked,
    listing,
    number,
    percent,
    plural,
    stated,
)
from analysis.statistics.coefficients import Agreement
from analysis.statistics.conduct import Conduct
from analysis.statistics.repeats import Repeats
from analysis.statistics.results import RatingResults
from analysis.statistics.scale import Scale
from analysis.statistics.summaries import FACTORS, Stratum, Summary

PARADOX_GAP = 0.3
MOST_PARTS = 30
MOST_NAMED = 8


def findings(found: RatingResults) -> list[str]:
    overall = found.paper.overall
    if overall.ac2.value is None:
        return ["No item was rated by two readers, so agreement between readers is undefined."]
    few = f"On the {plural(overall.ac2.n, 'item')} rated at least twice, "
    text = (
        f"{few * (overall.ac2.n < overall.items)}Krippendorff's ordinal alpha was "
        f"{stated(overall.alpha)} and Gwet's linear AC2 was {stated(overall.ac2)}. Two readers "
        f"gave an item the same grade {percent(overall.exact_agreement.value or 0)} of the time."
    )
    distribution = overall.level.distribution
    grade = max(distribution, key=lambda grade: distribution[grade])
    share = distribution[grade] / sum(distribution.values())
    if share > 0.5 and overall.ac2.value - (overall.alpha.value or 0) > PARADOX_GAP:
        text += (
            f" {percent(share)} of ratings were {grade}. When one grade dominates, AC2 is high "
            "even for readers who do not tell items apart, so read it beside alpha."
        )
    if repeats := found.paper.repeats:
        text += (
            f" Readers' agreement with themselves had a median AC2 of {decimal(repeats.median_ac2)}"
            f" ({plural(repeats.pooled.ac2.n, 'double read')})."
        )
    return [text]


def between_readers(found: RatingResults, scale: Scale) -> list[Block]:
    overall = found.paper.overall
    measures = {
        "Krippendorff's alpha, ordinal": cell(overall.alpha),
        "Gwet's AC2, linear weights": cell(overall.ac2),
        "Observed agreement, same grade": cell(overall.exact_agreement, percent),
        "Observed agreement, linear weights": cell(overall.weighted_agreement, percent),
    }
    once = overall.ac2.n < overall.items
    total = sum(overall.level.distribution.values())
    grades = [scale.describe(grade) for grade in scale.worst_first]
    by_mean = sorted(found.readers.items(), key=lambda pair: pair[1].mean_rating.value or 0)
    bars = [(name, list(one.distribution.values()), {"reader": [name]}) for name, one in by_mean]
    return [
        *table(
            "Agreement",
            f"Agreement of all readers, on the {plural(overall.ac2.n, 'item')} rated at least "
            "twice. Alpha and AC2 are 1 for perfect agreement, and correct for chance in different "
            "ways." + " Items rated once count only towards AC2's chance agreement." * once,
            [{"Measure": name, "Estimate (95% CI)": value} for name, value in measures.items()],
        ),
        *table(
            "Distribution",
            "First reads by grade, from worst to best.",
            [
                {"Grade": grade, "Ratings": count(n), "Share": number(n / total, percent)}
                for grade, n in zip(grades, overall.level.distribution.values(), strict=True)
            ],
        ),
        Figure(
            "ratings-by-reader",
            "How each reader used the scale, in order of mean rating.",
            stacked_bars([("All", list(overall.level.distribution.values()), {}), *bars], grades),
        ),
        *_by_part(found.strata),
        *table(
            "Ratings by part",
            "Ratings within each part of the study.",
            [
                {
                    "Part": part_cell(one),
                    "Ratings": count(one.summary.level.mean_rating.n),
                    "Mean rating": cell(one.summary.level.mean_rating),
                    "Acceptable": cell(one.summary.level.acceptable, percent),
                }
                for one in found.strata
                if one.factor != "source"
            ],
            detail=len(found.strata) > MOST_PARTS,
        ),
    ]


def _by_part(strata: list[Stratum]) -> list[Block]:
    rows = [{"Part": part_cell(o), **_agreement(o.summary)} for o in strata if o.summary.ac2.n]
    caption = (
        "Agreement within each part of the study. The same grade is the share of pairs of ratings "
        "that were equal."
    )
    blocks = table("Agreement by part", caption, rows, detail=len(rows) > MOST_PARTS)
    for factor in FACTORS:
        lone = [o.label or "(none)" for o in strata if o.factor == factor and not o.summary.ac2.n]
        if lone:
            named = listing(lone) if len(lone) <= MOST_NAMED else f"{len(lone)} of them"
            blocks.append(
                f"By {factor.replace('_', ' ')}, agreement is undefined for {named}: no item was "
                "rated twice there."
            )
    return blocks


def part_cell(stratum: Stratum) -> Cell:
    name = stratum.factor.replace("_", " ").capitalize()
    return linked(f"{name}: {stratum.label or '(none)'}", **{stratum.factor: stratum.label})


def _agreement(summary: Summary) -> dict[str, Cell | None]:
    return {
        "Readers": count(summary.readers),
        "Items rated twice": count(summary.ac2.n),
        "Alpha": cell(summary.alpha),
        "AC2": cell(summary.ac2),
        "Same grade": cell(summary.exact_agreement, percent),
    }


def within_readers(repeats: Repeats | None, conduct: Conduct) -> list[Block]:
    if repeats is None:
        return []

    def row(name: Cell | str, found: Agreement) -> dict[str, Cell | str | None]:
        return {
            "Reader": name,
            "Double reads": count(found.ac2.n),
            "AC2 (95% CI)": cell(found.ac2),
            "Same grade": number(found.exact.value, percent),
        }

    rows = [row(linked(n, reader=n, kind="repeat"), a) for n, a in repeats.by_reader.items()]
    text = f"The median of the readers' AC2 was {decimal(repeats.median_ac2)}."
    if conduct.washout:
        text += f" Repeats came a median of {conduct.washout.median:.1f} days after the first read."
    caption = "Each reader's repeats against their own first reads."
    return [text, *table("Double reads", caption, [*rows, row("All, pooled", repeats.pooled)])]
