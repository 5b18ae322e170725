"""Page 1: the design in a line, the verdicts, one figure, and agreement in a line."""

from collections.abc import Sequence

from analysis.report.charts.rows import stacked_bars
from analysis.report.charts.shares import MOST_STRUCTURES, Share, share_grid
from analysis.report.document import Block, Figure
from analysis.report.sections import agreement, conduct, preferences
from analysis.report.sections.verdicts import MOST_IN_FULL, Source, failures, sources_of, verdicts
from analysis.report.wording import plural, selection, sentences, structure_name
from analysis.statistics.inputs import Facts
from analysis.statistics.results import Results
from analysis.statistics.scale import Scale

PALEST = 0.7  # most shares are high, and a half is far from good enough
FAILED = "Cannot assess, or absent"


def first_page(results: Results) -> list[Block]:
    found, scale, facts = results.ratings, results.data.scale, results.data.facts
    blocks: list[Block] = [conduct.design(results)]
    if found and scale:
        sources = sources_of(found, facts)
        blocks = [sentences(conduct.design(results), _terms(sources, scale, facts))]
        findings, figure = verdicts(sources, facts), _figure(sources, scale)
        # Many verdicts would push the figure off the page.
        blocks += [*findings, figure] if len(sources) <= MOST_IN_FULL else [figure, *findings]
        blocks.append(agreement.in_a_line(found))
    if results.preferences:
        blocks += preferences.first_page(results.preferences, results.data)
    return blocks


def _terms(sources: Sequence[Source], scale: Scale, facts: Facts) -> str:
    tested = any(one.non_inferior is not None for s in sources for one in s.differences.values())
    return sentences(
        f"Acceptable means a grade of {scale.describe(scale.acceptable_from)} or better."
        if scale.acceptable_from
        else "No grade was declared acceptable, so there are mean ratings and no verdict.",
        conduct.direction(scale),
        tested
        and facts.margin
        and f"Non-inferior means shown to be within {100 * facts.margin:g} percentage points of "
        f"{facts.reference}, or better.",
        facts.metrics_would_unblind and conduct.HIDDEN,
    )


def _figure(sources: Sequence[Source], scale: Scale) -> Figure:
    names = structures_worst_first(sources)
    if not names or scale.acceptable_from is None:
        return grade_bars(sources, scale)
    return structures_by_sources(sources, names[:MOST_STRUCTURES], len(names))


def structures_worst_first(sources: Sequence[Source]) -> list[str]:
    """By the lowest acceptable share that any source has there."""
    lowest: dict[str, float] = {}
    for source in sources:
        for name, level in source.levels.items():
            if name is not None and level.expected:
                lowest[name] = min(lowest.get(name, 1), (level.accepted or 0) / level.expected)
    return sorted(lowest, key=lambda name: (lowest[name], name))


def structures_by_sources(sources: Sequence[Source], names: Sequence[str], total: int) -> Figure:
    shares = {
        (row, column): Share(
            level.accepted or 0,
            level.expected,
            selection(source=level.source or None, structure=name),
            "†" * bool(failures(level)),
        )
        for row, name in enumerate([None, *names])
        for column, source in enumerate(sources)
        if (level := source.levels.get(name)) and level.expected
    }
    caption = sentences(
        f"Acceptable ratings{' (n/N)' * (len(sources) <= MOST_IN_FULL)} by structure and source, "
        "worst first.",
        len(names) < total and f"These are {len(names)} of {plural(total, 'structure')}.",
        any(share.mark for share in shares.values())
        and "† N includes failures (“cannot assess”, or absent), which count as unacceptable.",
        len(shares) < (1 + len(names)) * len(sources) and "A dash: nothing was there to rate.",
    )
    rows, columns = [*map(structure_name, [None, *names])], [source.name for source in sources]
    drawing = share_grid(rows, columns, shares, "Acceptable", PALEST)
    return Figure("structures-by-sources", caption, drawing)


def grade_bars(sources: Sequence[Source], scale: Scale) -> Figure:
    failed = any(failures(source.whole) for source in sources)
    bars = [
        (
            source.name,
            [failures(source.whole)] * failed + list(source.whole.level.distribution.values()),
            selection(source=source.whole.source or None),
        )
        for source in sources
    ]
    line = scale.acceptable_level
    drawing = stacked_bars(
        bars,
        [scale.describe(grade) for grade in scale.worst_first],
        failures=FAILED * failed,
        line=None if line is None else (line + failed, "Acceptable"),
        step=36 if len(sources) < 7 else 18,
        title=f"Share of {'expected ' * failed}ratings",
    )
    return Figure("ratings-by-source", "The grades given, from worst to best.", drawing)
