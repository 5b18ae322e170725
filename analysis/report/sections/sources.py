"""Sources against the reference, and what each source was expected to give."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf

from analysis.report.charts.forest import ForestRow, forest_plot
from analysis.report.charts.rows import interval_key
from analysis.report.charts.shares import MOST_STRUCTURES
from analysis.report.document import Block, Figure, Row, Section, table
from analysis.report.sections import overview
from analysis.report.sections.verdicts import Source, failures, lowest, sources_of
from analysis.report.wording import (
    cell,
    count,
    decimal,
    for_whom,
    linked,
    optional_cell,
    p_cells,
    percent,
    plural,
    points,
    selection,
    sentences,
    structure_name,
)
from analysis.statistics.inputs import Facts
from analysis.statistics.jackknife import Estimate
from analysis.statistics.results import RatingResults
from analysis.statistics.scale import Scale
from analysis.statistics.sources import SourceDifference, SourceLevel

MOST_ROWS = 30  # of the forest plot in the main part
PAGE_ROWS = 52
MOST_SOURCES = 12  # that get a forest plot of their own in the supplement
Comparison = dict[str | None, SourceDifference]  # by structure, with None for all together


def main_section(found: RatingResults, scale: Scale, facts: Facts) -> Section:
    sources, comparisons = sources_of(found, facts), _comparisons(found, facts)
    title = "The ratings"
    blocks = [] if len(sources) > 1 else _one_source(sources[0])
    if comparisons:
        referenced = comparisons[0][None].baseline == facts.reference
        title = "Sources against the reference" if referenced else "Sources compared"
        blocks = [_pairing(comparisons), *_forest(comparisons, scale, facts, MOST_ROWS)]
    blocks += table(
        "Sources",
        "First reads of each source. Expected ratings are those given, those answered “cannot "
        "assess” and those lost to an absent segmentation."
        + " With failures, the last two count as unacceptable."
        * (bool(scale.acceptable_from) and any(failures(source.whole) for source in sources)),
        _level_rows([(source.name, source.whole) for source in sources]),
    )
    return Section("sources", title, blocks, ["by-structure"])


def supplement(found: RatingResults, scale: Scale, facts: Facts) -> Section:
    sources, comparisons = sources_of(found, facts), _comparisons(found, facts)
    names, most = overview.structures_worst_first(sources), MOST_STRUCTURES
    blocks: list[Block] = []
    if names and scale.acceptable_from:
        blocks.append(overview.grade_bars(sources, scale))
        blocks += (
            overview.structures_by_sources(sources, names[start : start + most], len(names))
            for start in range(most, len(names), most)
        )
    if names and sum(map(len, comparisons)) > MOST_ROWS and len(comparisons) <= MOST_SOURCES:
        blocks += (b for one in comparisons for b in _forest([one], scale, facts, PAGE_ROWS))
    parts = [
        (s.name, level) for s in sources for name, level in s.levels.items() if name is not None
    ]
    pooled = [one for one in found.source_differences if one.structure is None]
    apart = [one for one in found.source_differences if one.structure is not None]
    caption = (
        "Sources compared within case, structure and reader. P tests the difference in "
        f"{'acceptable share' if scale.acceptable_from else 'mean rating'}, and Holm P adjusts it "
        "for this table's comparisons."
    )
    blocks += [
        *table("Source differences", caption, _difference_rows(pooled)),
        *table(
            "Sources by structure",
            "Each source on each structure.",
            _level_rows(parts),
            detail=True,
        ),
        *table("Source differences by structure", caption, _difference_rows(apart), detail=True),
    ]
    return Section("by-structure", "Sources in detail", blocks)


def _comparisons(found: RatingResults, facts: Facts) -> list[Comparison]:
    """Those against the reference; all of them if it was not rated."""
    rows = [one for one in found.source_differences if one.baseline == facts.reference]
    grouped: dict[tuple[str, str], Comparison] = {}
    for one in rows or found.source_differences:
        grouped.setdefault((one.source, one.baseline), {})[one.structure] = one
    return list(grouped.values())


def _pairing(comparisons: Sequence[Comparison]) -> str:
    wholes = [comparison[None] for comparison in comparisons]
    unpaired = [one.unpaired for one in wholes]
    left = (
        plural(max(unpaired), "rating")
        if len(set(unpaired)) == 1
        else f"{min(unpaired):,} to {max(unpaired):,} ratings"
    )
    return sentences(
        "Each rating is paired with the same reader's rating of the other source, on the same case "
        "and structure.",
        f"That left {left} without a partner{' in each comparison' * (len(wholes) > 1)}."
        if any(unpaired)
        else "Every rating had a partner.",
    )


def _forest(
    comparisons: Sequence[Comparison], scale: Scale, facts: Facts, most: int
) -> list[Block]:
    shown, shares = comparisons[:PAGE_ROWS], scale.acceptable_from is not None
    referenced = shown[0][None].baseline == facts.reference
    sign = 1 if shares or scale.points[0] < scale.points[1] else -1
    room = max(0, most // len(shown) - 1 - any(_failed(one[None]) for one in shown))
    rows = [row for one in shown for row in _forest_rows(one, room, referenced, sign)]
    rows = rows[:PAGE_ROWS]
    if all(row.estimate.value is None for row in rows):
        return []
    judged = any(row.verdict for row in rows)
    whom = next(filter(None, (for_whom(row.estimate) for row in rows if not row.part)), "")
    caption = sentences(
        f"Each source minus {facts.reference}{whom}." if referenced else f"Differences{whom}.",
        any(len(one) > 1 for one in shown)
        and room
        and f"Bold rows are all structures together; below each are its "
        f"{'worst ' * any(len(one) - 1 > room for one in shown)}structures.",
        any(row.with_failures for row in rows) and "† Failures count as unacceptable.",
        interval_key(row.estimate for row in rows),
        judged
        and "Non-inferiority is shown if the interval lies wholly to the right of the margin, both "
        "with failures and without; it is not adjusted for the number of rows.",
        len(rows) == PAGE_ROWS and "The workbook has every comparison.",
    )
    drawing = forest_plot(
        rows,
        "Difference in acceptable share (points)" if shares else "Difference in mean rating",
        points if shares else decimal,
        {0.0: ""} | ({-facts.margin: "Margin"} if judged and facts.margin else {}),
        ("Difference (95% CI)", "Non-inferiority" * judged),
        scale=100 if shares else 1,
    )
    return [Figure("source-differences", caption, drawing)]


def _failed(one: SourceDifference) -> Estimate | None:
    """The difference with failures counted, if there were any."""
    found = one.with_failures
    return found if found and found.value is not None and found != one.acceptable else None


def _forest_rows(
    comparison: Comparison, room: int, referenced: bool, sign: int
) -> Iterator[ForestRow]:
    def rows(one: SourceDifference, label: str) -> list[ForestRow]:
        """The difference that decides the verdict and then, if there were failures, the other."""
        to = selection(source=[one.source, one.baseline], structure=one.structure)
        found, part = one.acceptable or one.mean_rating, one.structure is not None
        rated = ForestRow(label, found, to, part, verdict=_judged(one) or "")
        if not (failed := _failed(one)):
            return [rated]
        counted = replace(rated, estimate=failed, with_failures=True)
        if _lower_limit(failed) < _lower_limit(found):
            return [counted, replace(rated, label="Without failures", part=True, verdict="")]
        return [rated, replace(counted, label="With failures", part=True, verdict="")]

    whole = comparison[None]
    yield from rows(whole, whole.source if referenced else f"{whole.source} − {whole.baseline}")
    parts = [one for one in comparison.values() if one.structure is not None]
    for one in sorted(parts, key=lambda one: sign * lowest(one))[:room]:
        yield rows(one, structure_name(one.structure))[0]


def _lower_limit(found: Estimate) -> float:
    return next((end for end in (found.low, found.value) if end is not None), inf)


def _judged(one: SourceDifference) -> str | None:
    if one.non_inferior is None:
        return None
    return "Shown" if one.non_inferior else "Inferior" if one.inferior else "Not shown"


def _one_source(source: Source) -> list[Block]:
    names = overview.structures_worst_first([source])
    rows = [
        ForestRow(structure_name(name), share, selection(structure=name), name is not None)
        for name in [None, *names[:MOST_ROWS]]
        if (share := source.levels[name].with_failures)
    ]
    if len(rows) < 2:
        return []
    which = "the worst structures" if names[MOST_ROWS:] else "each structure"
    caption = sentences(
        f"The acceptable share of {which}{for_whom(rows[0].estimate)}.",
        failures(source.whole) and "Failures count as unacceptable.",
        interval_key(row.estimate for row in rows),
    )
    drawing = forest_plot(rows, "Acceptable ratings (%)", percent, {}, scale=100)
    return [Figure("structures", caption, drawing)]


def _level_rows(levels: Sequence[tuple[str, SourceLevel]]) -> list[Row]:
    failed = any(failures(one) for _, one in levels)
    by_design = any(one.absent_by_design for _, one in levels)
    return [
        {
            "Source": linked(name, source=one.source or None, structure=one.structure),
            "Structure": one.structure,
            "Expected": count(one.expected),
            "Rated": count(one.rated),
            "Cannot assess": count(one.cannot_assess),
            "Absent": count(one.absent),
            "Not drawn by design": count(one.absent_by_design) if by_design else None,
            "Acceptable": optional_cell(one.level.acceptable, percent),
            "With failures": optional_cell(one.with_failures if failed else None, percent),
            "Mean rating": cell(one.level.mean_rating),
        }
        for name, one in levels
    ]


def _difference_rows(differences: Sequence[SourceDifference]) -> list[Row]:
    failed = any(map(_failed, differences))
    return [
        {
            "Comparison": linked(
                f"{one.source} − {one.baseline}",
                source=[one.source, one.baseline],
                structure=one.structure,
            ),
            "Structure": one.structure,
            "Pairs": count(one.pairs),
            "No partner": count(one.unpaired),
            "Mean rating": cell(one.mean_rating),
            "Acceptable (points)": optional_cell(one.acceptable, points),
            "With failures (points)": optional_cell(one.with_failures if failed else None, points),
            **p_cells(one.p),
            "Non-inferiority": _judged(one),
        }
        for one in differences
    ]
