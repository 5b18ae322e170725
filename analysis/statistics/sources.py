"""Whether a source is good enough: acceptability, and paired comparisons, with failures counted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TypeVar

import numpy as np

from analysis.statistics.failures import ABSENT, CANNOT_ASSESS, Expected, units
from analysis.statistics.inputs import Facts
from analysis.statistics.intervals import UNBOUNDED
from analysis.statistics.jackknife import Bools, Estimate, Floats, Ints, undefined
from analysis.statistics.panel import Panel
from analysis.statistics.random_readers import Design
from analysis.statistics.share_differences import ShareDifference
from analysis.statistics.significance import Significance, adjust, paired_test
from analysis.statistics.summaries import Level, level_of

NO_PAIRS = "no reader rated both sources on the same case"


@dataclass(frozen=True)
class SourceLevel:
    """`expected` is the sum of `rated`, `cannot_assess` and `absent`. All four count ratings."""

    source: str
    structure: str | None  # None for all structures together
    level: Level
    accepted: int | None
    expected: int
    rated: int
    cannot_assess: int
    absent: int
    absent_segmentations: int
    absent_by_design: int  # segmentations, which are in no other count
    with_failures: Estimate | None  # the acceptable share of the expected ratings
    worst_structure: str | None = None  # on the row for all structures


@dataclass(frozen=True)
class SourceDifference:
    """`source` minus `baseline`, over pairs of ratings of one case and structure by one reader.

    A verdict needs a margin, the reference as baseline and an interval.
    """

    source: str
    baseline: str
    structure: str | None
    mean_rating: Estimate
    acceptable: Estimate | None
    p: Significance  # of the difference in acceptable share, or else in mean rating
    pairs: int
    unpaired: int  # ratings of either source that have no partner
    source_share: float | None = None  # among the pairs
    baseline_share: float | None = None
    with_failures: Estimate | None = None  # `acceptable`, with every failure unacceptable
    non_inferior_as_rated: bool | None = None
    non_inferior_with_failures: bool | None = None
    non_inferior: bool | None = None  # True only if both are
    inferior: bool | None = None  # either interval lies wholly beyond the margin
    worst_structure: str | None = None  # on the row for all structures


Row = TypeVar("Row", SourceLevel, SourceDifference)


def source_levels(expected: Expected, *, by_source: bool = True) -> list[SourceLevel]:
    """Unless `by_source`, all sources are taken together under the name ""."""
    rows = []
    for structure, part in expected.panel.whole_and_parts("structure"):
        for source, own in part.parts("source") if by_source else [("", part)]:
            by_design = sum(
                count
                for (whose, what), count in expected.by_design.items()
                if structure in (None, what) and (whose == source or not by_source)
            )
            rows.append(_source_level(source, structure, own, by_design))
    worst, best = expected.panel.scale.points

    def score(one: SourceLevel) -> tuple[float, ...] | None:
        share, mean = one.with_failures, one.level.mean_rating.value
        rating = -np.inf if mean is None else mean * (best - worst)
        return (share.value or 0, rating) if share else (rating,)

    return _naming_the_worst(rows, lambda one: (one.source,), score)


def _source_level(source: str, structure: str | None, own: Panel, by_design: int) -> SourceLevel:
    graded, absent = own.level >= 0, own.level == ABSENT
    level = level_of(own.select(graded))
    with_failures = level.acceptable
    if own.accepted is not None and not graded.all():
        with_failures = own.design.mean(own.accepted).share()
    return SourceLevel(
        source,
        structure,
        level,
        None if own.accepted is None else int(own.accepted.sum()),
        len(graded),
        int(graded.sum()),
        int((own.level == CANNOT_ASSESS).sum()),
        int(absent.sum()),
        len(np.unique(own.item[absent])),
        by_design,
        with_failures,
    )


def _naming_the_worst(
    rows: Sequence[Row],
    subject: Callable[[Row], tuple[str, ...]],
    score: Callable[[Row], tuple[float, ...] | None],
) -> list[Row]:
    scored = [(found, one) for one in rows if one.structure is not None and (found := score(one))]
    worst: dict[tuple[str, ...], str | None] = {}
    for _, one in sorted(scored, key=lambda pair: pair[0]):
        worst.setdefault(subject(one), one.structure)
    return [
        replace(one, worst_structure=worst.get(subject(one))) if one.structure is None else one
        for one in rows
    ]


def source_differences(expected: Expected, facts: Facts) -> list[SourceDifference]:
    """Rows for all structures together are one family of tests, and single structures another."""
    rows = [
        _judged(difference, facts)
        for structure, part in expected.panel.whole_and_parts("structure")
        for difference in _differences(part, structure, facts.reference)
    ]
    for pooled in (True, False):
        adjust(one.p for one in rows if (one.structure is None) == pooled)
    worst, best = expected.panel.scale.points

    def score(one: SourceDifference) -> tuple[float, ...] | None:
        rating = (one.mean_rating.value or 0) * (best - worst)
        if one.acceptable is None:
            return (rating,) if one.pairs else None
        gaps = [e.value for e in (one.acceptable, one.with_failures) if e and e.value is not None]
        return (round(min(gaps), 9), rating) if gaps else None

    return _naming_the_worst(rows, lambda one: (one.source, one.baseline), score)


@dataclass(frozen=True, eq=False)
class _Cells:
    """One source's ratings for each case, structure and reader. Several in one are averaged."""

    keys: Ints
    units: Ints
    readers: Ints
    patients: Ints
    ratings: Ints  # how many
    points: Floats
    accepted: Floats
    absent: Bools

    @classmethod
    def of(cls, panel: Panel) -> "_Cells":
        unit = units(panel)
        keys, first, cell, sizes = np.unique(
            unit * len(panel.reader_ids) + panel.reader, True, True, True
        )
        accepted = np.zeros(len(cell)) if panel.accepted is None else panel.accepted
        return cls(
            keys,
            unit[first],
            panel.reader[first],
            panel.patients[panel.item[first]],
            sizes,
            np.bincount(cell, panel.in_points(panel.level)) / sizes,
            np.bincount(cell, accepted) / sizes,
            panel.level[first] == ABSENT,
        )

    def partners(self, other: "_Cells") -> tuple[Ints, Ints]:
        return np.intersect1d(self.keys, other.keys, assume_unique=True, return_indices=True)[1:]


def _differences(
    panel: Panel, structure: str | None, reference: str | None
) -> Iterator[SourceDifference]:
    parts = dict(panel.parts("source"))
    graded = {name: _Cells.of(part.select(part.level >= 0)) for name, part in parts.items()}
    failed = {name: _Cells.of(part) for name, part in parts.items() if part.level.min() < 0}
    for baseline, source in combinations(sorted(parts, key=lambda name: name != reference), 2):
        found = _as_rated(source, baseline, structure, graded, panel.accepted is not None)
        if found.acceptable and failed.keys() & {source, baseline}:
            ours, theirs = (failed.get(name, graded[name]) for name in (source, baseline))
            found = replace(found, with_failures=_with_failures(ours, theirs))
        yield found


def _as_rated(
    source: str, baseline: str, structure: str | None, cells: dict[str, _Cells], has_line: bool
) -> SourceDifference:
    ours, theirs = cells[source], cells[baseline]
    here, there = ours.partners(theirs)
    unpaired = int(np.delete(ours.ratings, here).sum() + np.delete(theirs.ratings, there).sum())
    rating = undefined(NO_PAIRS)
    share = rating if has_line else None
    found = SourceDifference(
        source, baseline, structure, rating, share, Significance(), len(here), unpaired
    )
    if not len(here):
        return replace(found, with_failures=share)
    design, gaps = Design(ours.readers[here], ours.patients[here]), ours.points[here]
    gaps = gaps - theirs.points[there]
    tested = design.mean(gaps)
    found = replace(found, mean_rating=tested.estimate(UNBOUNDED))
    if has_line:
        shares = ShareDifference.of(design, ours.accepted[here], theirs.accepted[there])
        gaps, tested = ours.accepted[here] - theirs.accepted[there], shares.gap
        share = shares.estimate()
        found = replace(
            found,
            acceptable=share,
            with_failures=share,
            source_share=shares.first.value,
            baseline_share=shares.second.value,
        )
    return replace(found, p=paired_test(gaps, ours.patients[here], tested.p_value(tested.value)))


def _with_failures(ours: _Cells, theirs: _Cells) -> Estimate:
    here, there = ours.partners(theirs)
    absent = ours.absent[here] | theirs.absent[there]
    # An absence always finds a partner. Where real ratings often do not, it must weigh less.
    could = np.isin(theirs.units, ours.units[~ours.absent]) & np.isin(theirs.readers, ours.readers)
    could &= ~theirs.absent
    weights = np.where(absent, (~absent).sum() / could.sum() if could.any() else 1, 1.0)
    here, there, weights = here[weights > 0], there[weights > 0], weights[weights > 0]
    if not len(here):
        return undefined(NO_PAIRS)
    design = Design(ours.readers[here], ours.patients[here], weights)
    return ShareDifference.of(design, ours.accepted[here], theirs.accepted[there]).estimate()


def _judged(found: SourceDifference, facts: Facts) -> SourceDifference:
    margin = facts.margin
    if not (margin and found.acceptable and found.with_failures):
        return found
    if found.baseline != facts.reference:
        return found
    both = (found.acceptable, found.with_failures)
    verdicts = [None if one.low is None else one.low > -margin for one in both]
    beyond = [one.high < -margin for one in both if one.high is not None]
    return replace(
        found,
        non_inferior_as_rated=verdicts[0],
        non_inferior_with_failures=verdicts[1],
        non_inferior=False if False in verdicts else None if None in verdicts else True,
        inferior=any(beyond) if beyond else None,
    )
