"""Whether a source is good enough: acceptability, and paired comparisons."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from math import sqrt

import numpy as np

from analysis.statistics.inputs import Facts
from analysis.statistics.intervals import UNBOUNDED, within
from analysis.statistics.jackknife import (
    Estimate,
    Floats,
    Ints,
    group_sums,
    mean,
    undefined,
    widened,
)
from analysis.statistics.panel import Panel
from analysis.statistics.significance import Significance, adjust, paired_test
from analysis.statistics.summaries import Level, level_of


@dataclass(frozen=True)
class SourceLevel:
    source: str
    structure: str | None  # None for all structures together
    level: Level


@dataclass(frozen=True)
class SourceDifference:
    """`source` minus `baseline`, over the cases, structures and readers that both have."""

    source: str
    baseline: str
    structure: str | None
    mean_rating: Estimate
    acceptable: Estimate | None
    p: Significance  # of the difference in acceptable share, or else in mean rating
    non_inferior: bool | None = None  # needs a margin, the reference as baseline and an interval


def source_levels(panel: Panel) -> list[SourceLevel]:
    return [
        SourceLevel(source, structure, level_of(part.where("source", source)))
        for structure, part in panel.whole_and_parts("structure")
        for source in part.labels("source")
    ]


def source_differences(panel: Panel, facts: Facts) -> list[SourceDifference]:
    """Rows for all structures together are one family of tests, and single structures another."""
    differences = [
        difference
        for structure, part in panel.whole_and_parts("structure")
        for difference in _differences(part, structure, facts)
    ]
    for pooled in (True, False):
        adjust(one.p for one in differences if (one.structure is None) == pooled)
    return differences


@dataclass(frozen=True, eq=False)
class _Subjects:
    """Each case and structure that one source was rated on."""

    keys: Ints
    groups: Ints
    means: Floats  # of its items' mean ratings and, if the scale draws a line, acceptable shares


def _subjects(panel: Panel, key_of_item: Ints) -> _Subjects:
    items = np.flatnonzero(panel.readers_per_item)
    columns = [panel.in_points(panel.mean_level)]
    if panel.accepted is not None:
        columns.append(panel.item_means(panel.accepted))
    keys, first, subject = np.unique(key_of_item[items], return_index=True, return_inverse=True)
    sums = group_sums(subject, np.column_stack(columns)[items])
    return _Subjects(keys, panel.groups[items[first]], sums / np.bincount(subject)[:, None])


def _differences(panel: Panel, structure: str | None, facts: Facts) -> Iterator[SourceDifference]:
    names = sorted(panel.labels("source"), key=lambda name: name != facts.reference)
    if len(names) < 2:
        return
    structures = panel.item_codes("structure")
    keys = panel.cases * (structures.max() + 1) + structures
    parts = {name: panel.where("source", name) for name in names}

    @cache
    def subjects(name: str, readers: tuple[int, ...]) -> _Subjects:
        return _subjects(parts[name].select(np.isin(parts[name].reader, readers)), keys)

    for baseline, source in combinations(names, 2):
        # A reader who saw only one of the two would lend it their own strictness.
        readers = tuple(
            np.intersect1d(parts[source].active_readers, parts[baseline].active_readers)
        )
        if not readers:
            unknown = undefined("no reader rated both sources")
            share = None if panel.accepted is None else unknown
            yield SourceDifference(source, baseline, structure, unknown, share, Significance())
            continue
        ours, theirs = subjects(source, readers), subjects(baseline, readers)
        _, here, there = np.intersect1d(ours.keys, theirs.keys, return_indices=True)
        if len(here):
            gaps = ours.means[here] - theirs.means[there]
            found = SourceDifference(source, baseline, structure, *_paired(gaps, ours.groups[here]))
            yield _judged(found, facts)


def _paired(gaps: Floats, groups: Ints) -> tuple[Estimate, Estimate | None, Significance]:
    """`gaps` has a column for the mean rating and, perhaps, one for the acceptable share."""
    rating, share = mean(gaps[:, 0], groups, limits=UNBOUNDED), None
    if gaps.shape[1] > 1:
        # Where nearly all is acceptable, a sample may hold no failure that sets two sources apart.
        # So the interval allows for one more pair that goes wholly each way.
        limits = within(-1, 1)
        share = widened(mean(gaps[:, 1], groups, limits=limits), sqrt(2) / len(gaps), limits)
    return rating, share, paired_test(gaps[:, -1], groups, (share or rating).p_value)


def _judged(found: SourceDifference, facts: Facts) -> SourceDifference:
    low = found.acceptable.low if found.acceptable else None
    if low is None or found.baseline != facts.reference or not facts.margin:
        return found
    return replace(found, non_inferior=low > -facts.margin)
