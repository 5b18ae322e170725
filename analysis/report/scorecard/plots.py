"""Every case at a glance: box plots of one measure, and dose-volume curves."""

from typing import TypeVar

import numpy as np

from analysis.report.charts.small_multiples import (
    Box,
    BoxPanel,
    CurvePanel,
    Dot,
    box_panels,
    curve_panels,
    panels_across,
    source_colours,
)
from analysis.report.document import Figure
from analysis.report.scorecard.heat_maps import continued, in_parts
from analysis.report.scorecard.wording import amount
from analysis.report.wording import plural, selection, sentences
from analysis.scorecard.results import Scorecard
from analysis.scorecard.summaries import known
from analysis.statistics.jackknife import Ints
from analysis.statistics.quartiles import quartiles

T = TypeVar("T")

LINES = 5  # of panels on a page
MOST_DOTS = 8000  # past this, each box keeps only its extremes


def box_plots(card: Scorecard, name: str) -> list[Figure]:
    grid, info = card.grid, card.data.measures[name]
    if len(grid.cases) == 1:
        return []
    people = {
        y.structure: y.people.median for y in card.yardsticks if y.measure == name and y.sources
    }
    each = max(4, MOST_DOTS // (len(grid.structures) * len(card.data.sources)))
    panels = [
        BoxPanel(
            structure,
            {
                source: _box(card, name, rows, column, each)
                for column, source in enumerate(card.data.sources)
            },
            0 if info.better == "zero" else people.get(structure),
        )
        for structure, rows in grid.structures.items()
    ]
    thinned = any(len(rows) > each for rows in grid.structures.values())
    caption = sentences(
        f"{info.title} in every case. Boxes span the quartiles, and each panel has its own axis.",
        f"Dots are the {each} most extreme cases." if thinned else "Each dot is a case.",
        grid.missing.any() and "A hollow dot at the edge is a missing outline.",
        people and info.better != "zero" and "The dashed line is the median between people.",
    )
    colours, worst_low = source_colours(card.data.sources), info.better == "higher"
    pages = _pages(panels, panels_across(len(colours)))
    return continued(
        [Figure("cases", caption, box_panels(page, colours, worst_low=worst_low)) for page in pages]
    )


def _box(card: Scorecard, name: str, rows: Ints, column: int, most: int) -> Box:
    grid, info, source = card.grid, card.data.measures[name], card.data.sources[column]
    values, loss = grid.measures[name].values[:, column], grid.measures[name].loss[:, column]
    structure = grid.rows[rows[0]].reference.structure
    shown = rows[~np.isnan(values[rows]) | ~np.isnan(loss[rows])]
    if len(shown) > most:
        ordered = shown[np.argsort(values[shown], kind="stable")]
        shown = np.sort([*ordered[: most // 2], *ordered[-most // 2 :]])
    dots = []
    for row in shown:
        case, value = grid.rows[row].case.name, None if grid.missing[row, column] else values[row]
        tip = f"{case}, {source}: {'missing' if value is None else amount(value, info)}"
        to = selection(case=case, structure=structure, source=source, measure=name)
        dots.append(Dot(value, tip, to))
    to = selection(structure=structure, source=source, measure=name)
    return Box(quartiles(known(values[rows])), dots, to)


def dose_volume_curves(card: Scorecard) -> list[Figure]:
    if not card.curves:
        return []
    data, single = card.data, len(card.grid.cases) == 1
    panels = [
        CurvePanel(
            one.structure if single else f"{one.structure} ({plural(len(one.cases), 'case')})",
            {
                source: (
                    doses,
                    selection(
                        case=one.cases if single else None,
                        structure=one.structure,
                        source=None if source == data.reference else source,
                        measure="mean_dose_change_gy",
                    ),
                )
                for source, doses in one.doses_gy.items()
            },
        )
        for one in card.curves
    ]
    caption = sentences(
        "Dose-volume curves. Each shows the share of an outline that receives at least a dose.",
        not single
        and "A curve is the median dose at each share, over the cases in which every source in "
        "its panel has an outline.",
    )
    colours = {data.reference: "#000000"} | source_colours(data.sources)
    return continued(
        [Figure("dose-volume", caption, curve_panels(part, colours)) for part in _pages(panels, 3)]
    )


def _pages(panels: list[T], across: int) -> list[list[T]]:
    """Whole lines of panels, spread evenly."""
    starts = in_parts(range(0, len(panels), across), LINES)
    return [panels[lines[0] : lines[-1] + across] for lines in starts]
