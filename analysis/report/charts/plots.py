"""Box plots, a scatter plot and curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from math import ceil
from textwrap import wrap

import numpy as np

from analysis.report.charts.colours import SERIES, legend
from analysis.report.charts.drawing import INK, MUTED, WIDTH, Axis, Drawing, shortened
from analysis.report.wording import measure
from analysis.statistics.jackknife import Floats
from analysis.statistics.quartiles import quartiles

DASHES = ("none", "7 3", "2 2", "9 3 2 3")
GOLDEN = 0.618034  # spreads dots evenly, and the same way each time


@dataclass(frozen=True, eq=False)
class Dots:
    values: Floats
    items: Sequence[str] | None  # None if single items are not to be shown


@dataclass(frozen=True, eq=False)
class Boxes:
    title: str
    subtitle: str
    groups: Mapping[str, Dots]


@dataclass(frozen=True, eq=False)
class Points:
    items: Sequence[str]
    x: Sequence[float] | Floats
    y: Sequence[float] | Floats


def _dot(sheet: Drawing, x: float, y: float, item: str, value: float, colour: str) -> None:
    tip, to = f"{item}: {measure(value)}", {"item": [item]}
    sheet.add("circle", tip, to, cx=x, cy=y, r=2.6, fill=colour, fill_opacity=0.6)


def box_plots(panels: Sequence[Boxes]) -> Drawing:
    """Four panels to a line, or fewer if they have over two groups."""
    fit = max(1, 8 // max(2, *(len(panel.groups) for panel in panels)))
    across, width, height = min(fit, len(panels)), WIDTH / fit, 218
    sheet = Drawing(width * across, height * ceil(len(panels) / across))
    for index, panel in enumerate(panels):
        left, top = index % across * width + 50, index // across * height + 53
        right, bottom = left + width - 56, top + 128
        middle = left + width / 2 - 51
        lines = wrap(panel.title, 104 // fit, max_lines=2, placeholder="…")
        for line, words in enumerate(reversed(lines)):
            sheet.text(middle, top - 30 - 13 * line, words, "middle")
        sheet.text(middle, top - 16, panel.subtitle, "middle", colour=MUTED)
        everything = np.concatenate([dots.values for dots in panel.groups.values()])
        endless = bool(np.isposinf(everything).any())
        axis = Axis.around(everything.tolist(), bottom, top + 12 * endless)
        axis.draw_up(sheet, left, right)
        if endless:
            sheet.text(left - 5, top, "∞", "end", colour=MUTED)
        for place, (name, dots) in enumerate(panel.groups.items()):
            x = left + (place + 0.5) * (right - left) / len(panel.groups)
            sheet.text(x, bottom + 11, name, "middle")
            sheet.text(x, bottom + 24, f"n = {len(dots.values):,}", "middle", size=10, colour=MUTED)
            _box(sheet, dots, x, axis, top, SERIES[place % len(SERIES)])
    return sheet


def _box(sheet: Drawing, dots: Dots, x: float, axis: Axis, top: float, colour: str) -> None:
    def at(value: float) -> float:
        return top if value == np.inf else axis.at(value)

    found = quartiles(dots.values)
    if found is None:
        return
    sheet.line([(x, at(dots.values.min())), (x, at(dots.values.max()))], colour)
    y, height = at(found.high), at(found.low) - at(found.high)
    sheet.add("rect", x=x - 17, y=y, width=34, height=height, fill="#fff", stroke=colour)
    if dots.items is not None:
        for index, (item, value) in enumerate(zip(dots.items, dots.values, strict=True)):
            _dot(sheet, x + 26 * (index * GOLDEN % 1 - 0.5), at(value), item, value, colour)
    sheet.line([(x - 17, at(found.median)), (x + 17, at(found.median))], INK, 2)


def scatter(
    groups: Mapping[str, Points],
    titles: tuple[str, str],
    *,
    x_line: float | None = None,
    y_line: float | None = None,
) -> Drawing:
    """A colour for each group, and dashed lines at the values given."""
    sheet, right = Drawing(WIDTH, 270), WIDTH - 16
    xs = [x for points in groups.values() for x in points.x]
    ys = [y for points in groups.values() for y in points.y]
    endless = np.inf in xs
    across = Axis.around(xs + ([] if x_line is None else [x_line]), 60, right - 30 * endless)
    up = Axis.around(ys + ([] if y_line is None else [y_line]), 230, 8)
    across.draw_across(sheet, 8, 230, titles[0])
    up.draw_up(sheet, 60, right, titles[1])
    if endless:
        sheet.text(right - 4, 240, "∞", "middle", colour=MUTED)
    if x_line is not None:
        sheet.line([(across.at(x_line), 8), (across.at(x_line), 230)], INK, 1.2, "5 3")
    if y_line is not None:
        sheet.line([(60, up.at(y_line)), (right, up.at(y_line))], INK, 1.2, "5 3")
    colours = dict(zip(groups, cycle(SERIES)))
    for name, points in groups.items():
        for item, x, y in zip(points.items, points.x, points.y, strict=True):
            _dot(
                sheet, right - 4 if x == np.inf else across.at(x), up.at(y), item, x, colours[name]
            )
    if len(groups) > 1:
        legend(sheet, 60, list(colours.items()))
    return sheet


def line_plot(
    curves: Mapping[str, tuple[Sequence[float], Sequence[float]]],
    titles: tuple[str, str],
    *,
    shares: bool = False,
) -> Drawing:
    """Each curve is its x and its y. Axes of `shares` run from 0 to 100%, with the diagonal."""
    sheet = Drawing(WIDTH, 320)
    across = Axis.around([x for xs, _ in curves.values() for x in xs], 60, 380)
    up = Axis.around([y for _, ys in curves.values() for y in ys], 280, 8)
    if shares:
        across, up = Axis(0, 1, 60, 380, percent=True), Axis(0, 1, 280, 8, percent=True)
        sheet.line([(60, 280), (380, 8)], MUTED, dash="1 3")
    across.draw_across(sheet, 8, 280, titles[0])
    up.draw_up(sheet, 60, 380, titles[1])
    for index, (name, (xs, ys)) in enumerate(curves.items()):
        look = SERIES[index % len(SERIES)], 1.8, DASHES[index % len(DASHES)]
        sheet.line([(across.at(x), up.at(y)) for x, y in zip(xs, ys, strict=True)], *look)
        sheet.line([(400, 16 + 20 * index), (432, 16 + 20 * index)], *look)
        sheet.text(438, 16 + 20 * index, shortened(name, WIDTH - 440))
    return sheet
