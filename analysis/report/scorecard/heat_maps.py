"""The heat map of one measure, which the readers' ratings can join."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, isfinite, log10
from typing import TypeVar

import numpy as np

from analysis.report.charts.score_grid import Key, ScoreTile, row_height, score_grid
from analysis.report.document import Figure
from analysis.report.scorecard.wording import ALL, form_of, in_sentence, is_overlap, source_label
from analysis.report.wording import measure, plural, selection, sentences
from analysis.scorecard.results import Scorecard
from analysis.scorecard.summaries import Spread, Summary
from analysis.statistics.metric_info import MetricInfo

T = TypeVar("T")

TALLEST = 740  # with its caption and a heading, this fits on a page
MOST_COLUMNS = 7
# Where the colours end at the earliest, so that a trifle does not look grave.
_LEAST_RANGE = {"mm": 10.0, "Gy": 4.0}


@dataclass(frozen=True)
class Ratings:
    """A line for each structure (None for all) and source that readers rated, and its meaning."""

    lines: Mapping[tuple[str | None, str], str]
    meaning: str


def in_parts(things: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few as can be, of even size."""
    size = ceil(len(things) / ceil(len(things) / most))
    return [things[start : start + size] for start in range(0, len(things), size)]


def continued(figures: Sequence[Figure]) -> list[Figure]:
    """Only the first of a figure's parts has the whole caption."""
    opening = figures[0].caption.partition(". ")[0]
    return [figures[0], *(replace(one, caption=f"{opening}, continued.") for one in figures[1:])]


def heat_maps(card: Scorecard, name: str, ratings: Ratings | None = None) -> list[Figure]:
    info, data = card.data.measures[name], card.data
    ends = _colour_ends(card, name)
    single = len(card.grid.cases) == 1
    tiles = {(s.structure, s.source): _tile(s, name, info, ends, single) for s in card.summaries}
    sources = list(data.sources)
    for (structure, source), line in ratings.lines.items() if ratings else ():
        to = selection(structure=structure, source=source)
        bare = tiles.get((structure, source)) or ScoreTile([], None, source, to)
        tiles[structure, source] = replace(bare, lines=[*bare.lines, line])
        sources += [source] * (source not in sources)
    structures: list[str | None] = list(card.grid.structures)
    structures = [None, *structures] if len(structures) > 1 else structures
    key = ends and _key(info, ends)
    drawings = [
        score_grid(
            [structure or ALL for structure in rows],
            [source_label(card, source) for source in columns],
            {
                (row, column): tile
                for row, structure in enumerate(rows)
                for column, source in enumerate(columns)
                if (tile := tiles.get((structure, source)))
            },
            key,
            total=rows[0] is None,
        )
        for columns in in_parts(sources, MOST_COLUMNS)
        for rows in in_parts(structures, int(TALLEST // row_height(2 - single + bool(ratings))))
    ]
    caption = sentences(_caption(card, name), ratings and ratings.meaning)
    return continued([Figure("scorecard", caption, drawing) for drawing in drawings])


def _caption(card: Scorecard, name: str) -> str:
    info = card.data.measures[name]
    worst = {"higher": "counts as 0", "lower": "counts as infinite"}.get(info.better or "")
    return sentences(
        f"{info.title} of each source on each structure.",
        len(card.grid.cases) > 1 and "Cells give the median over cases, with the quartiles below.",
        info.better == "zero" and "The sign is that of the source minus the reference.",
        info.better == "zero" and "The colour shows the median size, whatever the sign.",
        card.grid.missing.any() and info.better and f"A missing outline {worst or 'ranks worst'}.",
    )


def _coloured(spread: Spread) -> float:
    return spread.median if spread.median_size is None else spread.median_size


def _colour_ends(card: Scorecard, name: str) -> tuple[float, float] | None:
    """The values of the worst colour and of the best."""
    info = card.data.measures[name]
    if is_overlap(info):
        return 0.4, 1
    medians = [_coloured(spread) for one in card.summaries if (spread := one.measures[name])]
    finite = [value for value in medians if isfinite(value)] or [0]
    if info.better == "higher":
        return (min(finite), max(finite)) if min(finite) < max(finite) else None
    high = max(float(np.quantile(finite, 0.9)), _LEAST_RANGE.get(info.unit, 0)) or 1
    step = 10.0 ** floor(log10(abs(high)))
    return (ceil(high / step) * step, min(0, *finite)) if info.better else None


def _key(info: MetricInfo, ends: tuple[float, float]) -> Key:
    worst, middle, best = (
        f"{value:g}" if abs(value) < 100 else measure(value)
        for value in (float(f"{end:.3g}") for end in (ends[0], sum(ends) / 2, ends[1]))
    )
    what = "size of the " * (info.better == "zero") + in_sentence(info)
    unit = f" ({info.unit})" if info.unit else ""
    return Key("≥≤"[ends[0] < ends[1]] + worst, middle, best, f"Median {what}{unit}")


def _tile(
    summary: Summary, name: str, info: MetricInfo, ends: tuple[float, float] | None, single: bool
) -> ScoreTile | None:
    spread, form = summary.measures[name], form_of(info)
    where = f"{summary.source}, {summary.structure or ALL.lower()}"
    to = selection(structure=summary.structure, source=summary.source, measure=name)
    if summary.missing == summary.expected > 0:
        lines = (
            ["All missing", plural(summary.missing, "outline")]
            if summary.missing > 1
            else ["Missing"]
        )
        return ScoreTile(lines, ends and 0, f"{where}: never outlined", to)
    if spread is None:
        return None
    missing = f", {summary.missing:,} missing" * bool(summary.missing)
    lines = [form(spread.median) + missing, f"{form(spread.q1)} to {form(spread.q3)}"]
    tip = f"{where}: median {form(spread.median)} of {spread.n:,}{missing}"
    tip += "" if spread.mean is None else f"; mean of those drawn {form(spread.mean)}"
    merit = ends and (_coloured(spread) - ends[0]) / (ends[1] - ends[0])
    return ScoreTile(lines[: 1 if single or spread.n == 1 else 2], merit, tip, to)
