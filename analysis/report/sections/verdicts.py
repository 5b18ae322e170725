"""Is each source good enough? A verdict for each, which names its worst structure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf

from analysis.report.charts.shares import MOST_STRUCTURES
from analysis.report.document import Finding
from analysis.report.wording import (
    decimal,
    listing,
    percent,
    plural,
    points,
    sentences,
    some_of,
    stated,
    stated_share,
    structure_name,
)
from analysis.statistics.inputs import Facts
from analysis.statistics.jackknife import Estimate
from analysis.statistics.results import RatingResults
from analysis.statistics.sources import SourceDifference, SourceLevel

# Where page 1 has no room for more, each source gets its verdict and its worst structure alone.
MOST_IN_FULL, PAGE_LINES = 8, 50
SHORT_NAME = 16


@dataclass(frozen=True)
class Source:
    """One source's results. Both mappings are by structure, with None for all together."""

    name: str
    levels: dict[str | None, SourceLevel]
    differences: dict[str | None, SourceDifference]  # from its baseline, if it has one

    @property
    def whole(self) -> SourceLevel:
        return self.levels[None]


def sources_of(found: RatingResults, facts: Facts) -> list[Source]:
    """The reference comes last. Without one, the second of two sources is set against the first."""
    levels = found.sources or found.all_sources
    names = sorted({one.source: 0 for one in levels}, key=lambda name: name == facts.reference)
    differences = [
        one
        for one in found.source_differences
        if one.baseline == facts.reference or len(names) == 2
    ]
    return [
        Source(
            name or ("All sources" if facts.metrics_would_unblind else "All segmentations"),
            {one.structure: one for one in levels if one.source == name},
            {one.structure: one for one in differences if one.source == name},
        )
        for name in names
    ]


def failures(level: SourceLevel) -> int:
    return level.expected - level.rated


def verdicts(sources: Sequence[Source], facts: Facts) -> list[Finding]:
    by_name = {source.name: source for source in sources}
    structures = {name for source in sources for name in source.levels}
    lines = 3 * len(sources) + min(MOST_STRUCTURES, len(structures))
    brief = len(sources) > MOST_IN_FULL or lines > PAGE_LINES
    findings = []
    for source in sources:
        difference = source.differences.get(None)
        baseline = by_name[difference.baseline] if difference else None
        other = short_name(baseline.name, facts) if baseline else ""
        name = source.name + " (the reference)" * (source.name == facts.reference)
        claims = (source.whole.level.mean_rating, difference and difference.mean_rating)
        if any(one and one.value is not None and one.for_these_readers for one in claims):
            name += ", for these readers"
        text = sentences(
            not brief and _level(source, other),
            not brief and _failures(source, other),
            _worst(source, baseline, other),
            _not_drawn(source, structures),
        )
        findings.append(Finding(f"{name}: {_verdict(source, other, facts)}.", text))
    return findings


def short_name(source: str, facts: Facts) -> str:
    """For sentences that would repeat a long name."""
    return "the reference" if source == facts.reference and len(source) > SHORT_NAME else source


def _verdict(source: Source, other: str, facts: Facts) -> str:
    difference, level = source.differences.get(None), source.whole
    if not level.rated:
        return "none of its segmentations has a grade"
    share, overall = level.with_failures, " over all structures" * (len(source.levels) > 1)
    if share is None:
        return f"a mean rating of {decimal(level.level.mean_rating.value or 0)}{overall}"
    if facts.margin and difference and difference.baseline == facts.reference:
        return _against_reference(source, other, facts.margin)
    counted = ", counting failures" * bool(failures(level))
    return f"{percent(share.value or 0)} acceptable{overall}{counted}"


def _against_reference(source: Source, other: str, margin: float) -> str:
    whole = source.differences[None]
    parts = {name: one for name, one in source.differences.items() if name is not None}
    worst_first = sorted(parts, key=lambda name: lowest(parts[name]))
    inferior = some_of([structure_name(n) for n in worst_first if parts[n].inferior], 2)
    if whole.non_inferior is None:
        return f"non-inferiority to {other} could not be tested"
    if whole.non_inferior:
        unshown = [structure_name(n) for n in worst_first if not parts[n].non_inferior]
        if not unshown:
            return f"non-inferior to {other}{' on every structure compared' * bool(parts)}"
        if inferior:
            return f"non-inferior to {other} on average, but inferior on {inferior}"
        where = (
            listing(unshown) if len(unshown) < 3 else f"{len(unshown)} of {len(parts)} structures"
        )
        where = "any single structure" if len(unshown) == len(parts) else where
        return f"non-inferior to {other} on average, but not shown to be so on {where}"
    rated, counted = (_below(one, -margin) for one in (whole.acceptable, whole.with_failures))
    if counted:
        condition = " once failures are counted" * (not rated)
        return f"inferior to {other}{' on average' * bool(parts)}{condition}"
    condition = " once failures are counted" * bool(whole.non_inferior_as_rated)
    also = f", and inferior on {inferior}" * bool(inferior)
    return f"not shown to be non-inferior to {other}{condition}{also}"


def _below(estimate: Estimate | None, line: float) -> bool:
    return estimate is not None and estimate.high is not None and estimate.high < line


def lowest(difference: SourceDifference) -> float:
    """For putting the worst first. Without a line of acceptability, it is the mean rating's."""
    found = (difference.acceptable or difference.mean_rating, difference.with_failures)
    return min((one.value for one in found if one and one.value is not None), default=inf)


def _level(source: Source, other: str) -> str:
    level, difference = source.whole.level, source.differences.get(None)
    if not source.whole.rated:
        return ""
    if level.acceptable:
        text = f"Readers accepted {stated_share(level.acceptable)}"
    else:
        text = f"Readers gave a mean of {stated(level.mean_rating)}"
    if difference is None:
        return f"{text}."
    gap = difference.acceptable or difference.mean_rating
    if gap.value is None:
        return f"{text}. It cannot be compared with {other}: {gap.note}."
    size = stated(gap, points, unit=" points") if difference.acceptable else stated(gap)
    return f"{text}; the paired difference from {other} was {size}."


def _failures(source: Source, other: str) -> str:
    level, difference = source.whole, source.differences.get(None)
    gap = difference and difference.with_failures
    differs = difference and gap and gap.value is not None and gap != difference.acceptable
    size = differs and gap and stated(gap, points, unit=" points")
    if not failures(level):
        return f"Counting the failures of {other}, it was {size}." if size else ""
    kinds = [
        level.absent and f"{plural(level.absent_segmentations, 'absent segmentation')}",
        level.cannot_assess and f"{level.cannot_assess:,} “cannot assess”",
    ]
    text = (
        f"Of {plural(level.expected, 'expected rating')}, {failures(level):,} failed "
        f"({listing([kind for kind in kinds if isinstance(kind, str)])})"
    )
    if level.with_failures is None:
        return f"{text}."
    share = stated(level.with_failures, percent)
    return f"{text}; counting those as unacceptable gives {share}{f' and {size}' * bool(size)}."


def _worst(source: Source, baseline: Source | None, other: str) -> str:
    against = source.differences.get(None)
    if against and baseline and (name := against.worst_structure) is not None:
        gap, both = source.differences[name], (source.levels[name], baseline.levels[name])
        text = f"Its worst structure against {other} was {structure_name(name)}"
        if gap.acceptable is None:
            return f"{text}, with a difference of {stated(gap.mean_rating)}."
        shares, counted = [gap.source_share, gap.baseline_share], ""
        if any(map(failures, both)):
            shares = [one.with_failures.value if one.with_failures else None for one in both]
            counted = ", counting failures"
        ours, theirs = (percent(share or 0) for share in shares)
        return f"{text}: {ours} acceptable against {theirs}{counted}."
    if (name := source.whole.worst_structure) is None:
        return ""
    level, name = source.levels[name], structure_name(name)
    if not level.rated:
        return f"Its worst structure was {name}, where it had only failures."
    if level.with_failures is None:
        return f"Its worst structure was {name}, with a mean of {stated(level.level.mean_rating)}."
    counted = ", counting failures" * bool(failures(level))
    share = percent(level.with_failures.value or 0)
    return f"Its worst structure was {name}: {share} acceptable{counted}."


def _not_drawn(source: Source, structures: Collection[str | None]) -> str:
    """A claim about all structures must not seem to cover what the source never drew."""
    number = source.whole.absent_by_design
    if lacking := sorted(name for name in structures if name and name not in source.levels):
        return f"It was not rated on {some_of(lacking)}, which counts as no failure."
    return f"By design it lacks {plural(number, 'segmentation')}, which is no failure." * bool(
        number
    )
