"""Box plots, a scatter plot and curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from textwrap import wrap

import numpy as np

from analysis.report.charts.colours import SERIES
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


def _dot(sheet: Drawing, x: float, y: float, item: str, value: float, colour: str) -> None:
    tip, to = f"{item}: {measure(value)}", {"item": [item]}
    sheet.add("circle", tip, to, cx=x, cy=y, r=2.6, fill=colour, fill_opacity=0.6)


def box_plots(panels: Sequence[Boxes]) -> Drawing:
    across = min(4, len(panels))
    width, height = WIDTH / 4, 218
    sheet = Drawing(width * across, height * ceil(len(panels) / across))
    for index, panel in enumerate(panels):
        left, top = index % across * width + 50, index // across * height + 53
        right, bottom = left + width - 56, top + 128
        lines = wrap(panel.title, 26, max_lines=2, placeholder="…")
        for line, words in enumerate(reversed(lines)):
            sheet.text(left + 34, top - 30 - 13 * line, words, "middle")
        sheet.text(left + 34, top - 16, panel.subtitle, "middle", colour=MUTED)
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
            _box(sheet, dots, x, axis, top, SERIES[place])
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
    items: Sequence[str], x: Floats, y: Floats, titles: tuple[str, str], cut: float | None
) -> Drawing:
    sheet = Drawing(WIDTH, 270)
    endless = bool(np.isposinf(x).any())
    across = Axis.around(x.tolist(), 60, WIDTH - 16 - 30 * endless)
    up = Axis.around(y.tolist(), 230, 8)
    across.draw_across(sheet, 8, 230, titles[0])
    up.draw_up(sheet, 60, WIDTH - 16, titles[1])
    if endless:
        sheet.text(WIDTH - 20, 240, "∞", "middle", colour=MUTED)
    if cut is not None:
        sheet.line([(across.at(cut), 8), (across.at(cut), 230)], SERIES[1], 1.5, "5 3")
    for item, value, rating in zip(items, x, y, strict=True):
        place = WIDTH - 20 if value == np.inf else across.at(value)
        _dot(sheet, place, up.at(rating), item, value, SERIES[0])
    return sheet


def share_curves(curves: Mapping[str, Sequence[float]], titles: tuple[str, str]) -> Drawing:
    """Each curve is sampled evenly from 0 to 100%. The diagonal is drawn too."""
    sheet = Drawing(WIDTH, 320)
    across, up = Axis(0, 1, 60, 380, percent=True), Axis(0, 1, 280, 8, percent=True)
    across.draw_across(sheet, 8, 280, titles[0])
    up.draw_up(sheet, 60, 380, titles[1])
    sheet.line([(60, 280), (380, 8)], MUTED, dash="1 3")
    for index, (name, curve) in enumerate(curves.items()):
        look = SERIES[index % len(SERIES)], 1.8, DASHES[index % len(DASHES)]
        shares = np.linspace(0, 1, len(curve))
        sheet.line([(across.at(x), up.at(y)) for x, y in zip(shares, curve, strict=True)], *look)
        sheet.line([(400, 16 + 20 * index), (432, 16 + 20 * index)], *look)
        sheet.text(438, 16 + 20 * index, shortened(name, WIDTH - 440))
    return sheet
