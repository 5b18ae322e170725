"""Charts with a labelled row for each reader, metric or source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from analysis.report.charts.colours import MISSING, SERIES, grade_colours, ink_on, legend
from analysis.report.charts.drawing import MUTED, WIDTH, Axis, Drawing, Selection, text_width
from analysis.report.charts.heatmaps import TALLEST, fitting_labels
from analysis.report.wording import fraction, percent, stated
from analysis.statistics.jackknife import Estimate


@dataclass(frozen=True)
class Series:
    label: str
    estimates: Sequence[Estimate]
    selection: Selection | None = None


def _frame(
    labels: Sequence[str], step: float, above: float = 0
) -> tuple[Drawing, float, float, float]:
    """The sheet, the plot's left edge and bottom, and the height of a row."""
    step = min(step, (TALLEST + 80) / len(labels))
    shown, size, longest = fitting_labels(labels, step)
    bottom = 4 + above + step * len(labels)
    sheet = Drawing(WIDTH, bottom + 38)
    for index, label in shown:
        sheet.text(longest + 4, 4 + above + (index + 0.5) * step, label, "end", size=size)
    return sheet, longest + 16, bottom, step


def interval_plot(
    rows: Sequence[Series],
    title: str,
    *,
    marks: Sequence[float] = (0,),
    series: Sequence[str] = (),
) -> Drawing:
    """Points with their intervals, and a dashed line at each mark. A hollow point has none."""
    each = len(rows[0].estimates)
    sheet, left, bottom, step = _frame([row.label for row in rows], 14 + 5 * each)
    ends = [v for r in rows for e in r.estimates for v in (e.value, e.low, e.high) if v is not None]
    axis = Axis.around([*ends, *marks], left, WIDTH - 16)
    for index in range(0, len(rows) if each > 1 else 0, 2):
        y = 4 + index * step
        sheet.add("rect", x=left, y=y, width=WIDTH - 16 - left, height=step, fill="#f3f5f8")
    axis.draw_across(sheet, 4, bottom, title)
    for mark in marks:
        sheet.line([(axis.at(mark), 4), (axis.at(mark), bottom)], MUTED, dash="4 3")
    colours = SERIES[:each] if each <= len(SERIES) else grade_colours(each + 1)[:each]
    for index, row in enumerate(rows):
        for place, (found, colour) in enumerate(zip(row.estimates, colours, strict=True)):
            y = 4 + (index + (place + 1) / (each + 1)) * step
            if found.value is None:
                sheet.text(left + 4, y, "undefined", colour=MUTED)
                continue
            fill = "#fff"
            if found.low is not None and found.high is not None:
                sheet.line([(axis.at(found.low), y), (axis.at(found.high), y)], colour, 1.4)
                fill = colour
            tip = f"{row.label}: {stated(found)}"
            x, radius = axis.at(found.value), min(3.5, max(1.5, step / 5))
            sheet.add("circle", tip, row.selection, cx=x, cy=y, r=radius, fill=fill, stroke=colour)
    if series:
        legend(sheet, left, list(zip(series, colours, strict=True)))
    return sheet


def interval_key(estimates: Iterable[Estimate]) -> str:
    """The end of the caption of a plot of these."""
    lines = [one.low is not None for one in estimates if one.value is not None]
    if not any(lines):
        return "There are no intervals."
    return "Lines are 95% confidence intervals" + (
        "." if all(lines) else "; a hollow point has none."
    )


def stacked_bars(
    rows: Sequence[tuple[str, Sequence[int], Selection]],
    grades: Sequence[str],
    *,
    failures: str = "",
    line: tuple[int, str] | None = None,
    step: float = 22,
    title: str = "Share of ratings",
) -> Drawing:
    """Each row's counts, as shares, from the worst grade to the best.

    `failures` names a further, first count. `line` has a heading, and the place of the first count
    that is added up under it.
    """
    sheet, left, bottom, step = _frame([label for label, _, _ in rows], step, 16 * bool(line))
    sums = [fraction(sum(counts[line[0] :]), sum(counts)).text for _, counts, _ in rows if line]
    right = WIDTH - 18 - max(map(text_width, sums), default=0)
    axis, top = Axis(0, 1, left, right, percent=True), bottom - step * len(rows)
    axis.draw_across(sheet, top, bottom, title)
    parts = [(failures, MISSING)] * bool(failures)
    parts += zip(grades, grade_colours(len(grades)), strict=True)
    if line:
        sheet.text(WIDTH - 2, 10, line[1], "end", bold=True)
    for index, (label, counts, selection) in enumerate(rows):
        x, y = left, top + (index + 0.1) * step
        for (grade, colour), count in zip(parts, counts, strict=True):
            width = count / max(1, sum(counts)) * (right - left)
            tip = f"{label}, {grade}: {count:,} of {sum(counts):,}"
            sheet.add("rect", tip, selection, x=x, y=y, width=width, height=step * 0.8, fill=colour)
            if step >= 16 and width > 32:
                share = percent(count / sum(counts))
                sheet.text(x + width / 2, y + 0.4 * step, share, "middle", colour=ink_on(colour))
            x += width
        if line:
            sheet.text(WIDTH - 2, y + 0.4 * step, sums[index], "end")
    legend(sheet, left, parts)
    return sheet
