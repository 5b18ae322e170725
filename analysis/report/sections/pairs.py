"""Pairs of readers."""

from collections.abc import Iterator
from statistics import median

from analysis.report.charts.drawing import Selection
from analysis.report.charts.heatmaps import coefficient_grid, coefficient_tile
from analysis.report.document import Block, Figure, Row, table
from analysis.report.wording import (
    cell,
    count,
    decimal,
    linked,
    number,
    percent,
    plural,
)
from analysis.statistics.pairs import Pair
from analysis.statistics.paper import PaperResults
from analysis.statistics.significance import SMALL_SAMPLE

MOST_SETS = 12  # beyond this, one figure stands for all case sets
FEW_PAIRS = 15


def reader_pairs(paper: PaperResults, readers: list[str]) -> list[Block]:
    if not paper.pairs:
        return []
    sets = {label: pairs for label, pairs in paper.pairs_by_case_set.items() if pairs}
    shown: dict[str | None, list[Pair]] = {}
    if len(sets) > MOST_SETS or sum(map(len, sets.values())) < len(paper.pairs):
        shown[None] = paper.pairs
    if len(sets) <= MOST_SETS:
        shown.update(sets.items())
    if len(paper.pairs) > FEW_PAIRS and max(pair.ac2.n for pair in paper.pairs) < SMALL_SAMPLE:
        shown = {}
    caption = "Each pair of readers, on the items that both rated. Kappa has linear weights."
    # Without anchor cases or shared readers, the table by set would repeat the first one.
    sizes = sorted(pair.ac2.n for pairs in sets.values() for pair in pairs)
    same = sizes == sorted(pair.ac2.n for pair in paper.pairs)
    by_set = [] if same else [row for label, pairs in sets.items() for row in _rows(pairs, label)]
    return [
        summary(paper.pairs),
        *(_pair_figure(pairs, label, readers) for label, pairs in shown.items()),
        *table(
            "Pairs", caption, list(_rows(paper.pairs, None)), detail=len(paper.pairs) > FEW_PAIRS
        ),
        *table(
            "Pairs by case set",
            "Each pair of readers within each case set.",
            by_set,
            detail=True,
        ),
    ]


def summary(pairs: list[Pair]) -> str:
    """On two or three items tau is mostly 1 or -1, and such pairs would decide the median."""
    steady = [pair for pair in pairs if pair.ac2.n >= SMALL_SAMPLE]
    if not steady:
        return f"No pair of readers shares {SMALL_SAMPLE} items, so pairs are not summarised."
    ac2 = _spread([pair.ac2.value for pair in steady])
    tau = _spread([pair.correlation.tau.value for pair in steady])
    text = f"In {plural(len(steady), 'pair')} of these readers, AC2 {ac2}, and tau {tau}."
    if rest := len(pairs) - len(steady):
        text += f" That leaves out {plural(rest, 'pair')} with under {SMALL_SAMPLE} shared items."
    return text


def _spread(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return f"was {decimal(known[0]) if known else 'undefined'}"
    missing = f"; undefined in {len(values) - len(known)}" if len(known) < len(values) else ""
    extent = f"range {decimal(min(known))} to {decimal(max(known))}{missing}"
    return f"had a median of {decimal(median(known))} ({extent})"


def _rows(pairs: list[Pair], case_set: str | None) -> Iterator[Row]:
    for pair in pairs:
        readers = [pair.first, pair.second]
        yield {
            "Case set": case_set,
            "Readers": linked(", ".join(readers), reader=readers, case_set=case_set),
            "Items": count(pair.ac2.n),
            "Same grade": number(pair.exact, percent),
            "AC2": cell(pair.ac2),
            "Kappa": cell(pair.kappa),
            "Tau": cell(pair.correlation.tau),
        }


def in_set(case_set: str | None) -> tuple[str, Selection]:
    if case_set is None:
        return "", {}
    return f" (case set: {case_set or 'none'})", {"case_set": [case_set]}


def _pair_figure(pairs: list[Pair], case_set: str | None, readers: list[str]) -> Figure:
    paired = {name for pair in pairs for name in (pair.first, pair.second)}
    names = [name for name in readers if name in paired]
    place = {name: index for index, name in enumerate(names)}
    words, within = in_set(case_set)
    tiles = []
    for pair in pairs:
        a, b = place[pair.first], place[pair.second]
        to = {"reader": [pair.first, pair.second], **within}
        who = f"{pair.first} and {pair.second}"
        tiles.append(coefficient_tile(b, a, pair.ac2, f"{who}: AC2", to))
        tiles.append(coefficient_tile(a, b, pair.correlation.tau, f"{who}: tau", to))
    return Figure(
        "reader-pairs",
        f"Each pair of readers{words}: Gwet's AC2 below the diagonal, Kendall's tau above it.",
        coefficient_grid(names, names, tiles, "Below: AC2. Above: tau"),
    )
