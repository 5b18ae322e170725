"""A forest plot: a name, a point with its interval, and the same in figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis.report.charts.colours import SERIES
from analysis.report.charts.drawing import (
    MUTED,
    WIDTH,
    Axis,
    Drawing,
    Selection,
    shortened_apart,
    text_width,
)
from analysis.report.wording import Format, cell
from analysis.statistics.jackknife import Estimate

STEP = 16
_NAME_ROOM = 280


@dataclass(frozen=True)
class ForestRow:
    label: str
    estimate: Estimate
    selection: Selection | None = None
    part: bool = False  # of the row above that is not one, such as a structure of a source
    with_failures: bool = False
    verdict: str = ""


def forest_plot(
    rows: Sequence[ForestRow],
    title: str,
    form: Format,
    lines: Mapping[float, str],
    headings: tuple[str, str] = ("Estimate (95% CI)", ""),
    *,
    scale: float = 1,
) -> Drawing:
    """`lines` are values to mark, with their names. The axis shows values times `scale`."""
    top = 20
    bottom = top + STEP * len(rows)
    sheet = Drawing(WIDTH, bottom + 38)
    indents = [10 * row.part for row in rows]
    names = shortened_apart([row.label for row in rows], _NAME_ROOM - 70 * bool(headings[1]))
    figures = [cell(row.estimate, form).text for row in rows]
    left = 22 + max(1.05 * text_width(name) + i for name, i in zip(names, indents, strict=True))
    last = WIDTH - max(text_width(text) for text in [headings[1], *(r.verdict for r in rows)])
    right = last - 18 - 0.9 * max(map(text_width, [headings[0], *figures]))
    ends = [v for r in rows for v in (r.estimate.value, r.estimate.low, r.estimate.high)]
    axis = Axis.around([scale * v for v in [*ends, *lines] if v is not None], left, right)
    grouped = any(indents)
    for index, row in enumerate(rows):
        if grouped and not row.part:
            sheet.add("rect", x=0, y=top + index * STEP, width=WIDTH, height=STEP, fill="#eef2f6")
    axis.draw_across(sheet, top, bottom, title)
    for order, (value, name) in enumerate(lines.items()):
        x = axis.at(scale * value)
        sheet.line([(x, top - 2), (x, bottom)], MUTED, dash="4 3" if order else "none")
        sheet.text(x, top - 10, name, "middle", size=10, colour=MUTED)
    sheet.text(last - 10, top - 10, headings[0], "end", size=10, colour=MUTED)
    sheet.text(last, top - 10, headings[1], size=10, colour=MUTED)
    for index, row in enumerate(rows):
        y, bold = top + (index + 0.5) * STEP, grouped and not row.part
        sheet.text(2 + indents[index], y, names[index] + " †" * row.with_failures, bold=bold)
        sheet.text(last - 10, y, figures[index], "end")
        sheet.text(last, y, row.verdict, bold=bold)
        found, colour = row.estimate, SERIES[row.with_failures]
        if found.value is None:
            continue
        fill = "#fff"
        if found.low is not None and found.high is not None:
            sheet.line([(axis.at(scale * v), y) for v in (found.low, found.high)], colour, 1.5)
            fill = colour
        tip, x = f"{row.label}: {figures[index]}", axis.at(scale * found.value)
        radius = 4.2 if bold else 3
        sheet.add("circle", tip, row.selection, cx=x, cy=y, r=radius, fill=fill, stroke=colour)
    return sheet
