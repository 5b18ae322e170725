"""The map of who gave what to which item."""

from math import ceil

import numpy as np

from analysis.report.charts.colours import GRADES, grade_colours, shade
from analysis.report.charts.heatmaps import Tile, rating_grid
from analysis.report.document import Block, Figure
from analysis.report.sections.pairs import MOST_SETS, in_set
from analysis.report.wording import (
    decimal,
    plural,
)
from analysis.statistics.panel import Panel

MOST_COLUMNS = 300
MOST_CELLS = 6000
MOST_LINKED = 40


def readers_by_items(panel: Panel) -> list[Block]:
    sets = dict(panel.split("case_set"))
    if not 0 < len(sets) <= MOST_SETS:
        return [_rating_map(panel, None)]
    return [_rating_map(part, label) for label, part in sets.items()]


def _rating_map(panel: Panel, case_set: str | None) -> Figure:
    """With many items, a column is a run of neighbours, and a cell their mean."""
    shared = panel.readers_per_item[panel.item] >= 2
    # An item with one rating tells nothing of strictness, and many would drown the rest.
    thinned = bool(shared.any() and not shared.all())
    panel = panel.select(shared) if thinned else panel
    items, readers, scale = (
        np.flatnonzero(panel.readers_per_item),
        panel.active_readers,
        panel.scale,
    )
    items = items[np.lexsort([panel.readers_per_item[items], panel.mean_level[items]])]
    length = ceil(len(items) / min(MOST_COLUMNS, max(60, MOST_CELLS // len(readers))))
    runs = np.split(items, range(length, len(items), length))
    column = np.zeros(len(panel.item_ids), np.int64)
    column[items] = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    cells = readers.searchsorted(panel.reader) * len(runs) + column[panel.item]
    counts, sums = (
        np.bincount(cells, weights, len(readers) * len(runs)).reshape(len(readers), -1)
        for weights in (None, panel.level)
    )
    order = (sums.sum(axis=1) / counts.sum(axis=1)).round(9).argsort(kind="stable")
    names = [panel.reader_ids[reader] for reader in readers[order]]
    ids = [[panel.item_ids[item] for item in run[:MOST_LINKED]] for run in runs]
    tiles = []
    for row, at in np.argwhere(counts[order]).tolist():
        n = counts[order[row], at]
        level = sums[order[row], at] / n
        what = f"{ids[at][0]}: {scale.worst_first[round(level)]}"
        if len(runs[at]) > 1:
            what = f"{plural(n, 'item')}: mean {decimal(float(panel.in_points(level)))}"
        colour = shade(GRADES, level / (scale.size - 1))
        tiles.append(Tile(row, at, colour, f"{names[row]}, {what}", {"item": ids[at]}))
    caption = (
        f"Readers by items{in_set(case_set)[0]}, both from the worst mean rating to the best. "
        "A row that is dark throughout is a strict reader."
    )
    caption += " White is not rated." * (not counts.all())
    caption += " Items rated once are left out." * thinned
    if len(runs) < len(items):
        caption += f" Each column averages {length:,} neighbouring items."
    grades = list(
        zip(map(scale.describe, scale.worst_first), grade_colours(scale.size), strict=True)
    )
    title = f"{plural(len(items), 'item')}, worst to best"
    return Figure("readers-by-items", caption, rating_grid(names, len(runs), tiles, title, grades))
