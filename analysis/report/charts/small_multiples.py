"""A small panel for each structure, with a colour for each source: box plots, and curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, isfinite

from analysis.report.charts.colours import SERIES, grade_colours, legend
from analysis.report.charts.drawing import INK, MUTED, WIDTH, Axis, Drawing, Selection, shortened
from analysis.report.charts.plots import DASHES, GOLDEN
from analysis.statistics.quartiles import Quartiles

PANEL_HEIGHT = 140
_BAND = 12  # beyond the worst end of the axis, for missing outlines


@dataclass(frozen=True)
class Dot:
    value: float | None  # None for a missing outline
    tip: str
    selection: Selection


@dataclass(frozen=True)
class Box:
    quartiles: Quartiles | None
    dots: Sequence[Dot]
    selection: Selection


@dataclass(frozen=True)
class BoxPanel:
    title: str
    boxes: Mapping[str, Box]  # by source
    line: float | None = None


@dataclass(frozen=True)
class CurvePanel:
    title: str
    # By source: the x at each y from 0 to 100%, and where the curve leads.
    curves: Mapping[str, tuple[Sequence[float], Selection]]


def source_colours(sources: Sequence[str]) -> dict[str, str]:
    """Black is kept for the reference."""
    few = len(sources) < len(SERIES)
    return dict(zip(sources, SERIES if few else grade_colours(len(sources) + 1), strict=False))


def panels_across(sources: int) -> int:
    return 4 if sources <= 6 else 3 if sources <= 9 else 2 if sources <= 14 else 1


def box_panels(
    panels: Sequence[BoxPanel], colours: Mapping[str, str], *, worst_low: bool
) -> Drawing:
    sheet, frames = _frames([panel.title for panel in panels], panels_across(len(colours)), 10)
    for panel, (left, top, right, bottom) in zip(panels, frames, strict=True):
        dots = [dot.value for box in panel.boxes.values() for dot in box.dots]
        values = [value for value in (*dots, panel.line) if value is not None]
        band = _BAND * (None in dots)
        axis = Axis.around(values, bottom - band * worst_low, top + band * (not worst_low))
        axis.draw_up(sheet, left, right)
        edge = bottom - 3 if worst_low else top + 3
        if panel.line is not None:
            y = axis.at(panel.line)
            sheet.line([(left, y), (right, y)], INK, 1, "4 3")
        step = (right - left) / len(colours)
        for place, (source, colour) in enumerate(colours.items()):
            if box := panel.boxes.get(source):
                x = left + (place + 0.5) * step
                _draw_box(sheet, box, x, min(16, 0.38 * step), axis, edge, colour)
    legend(sheet, 40, list(colours.items()))
    return sheet


def _draw_box(
    sheet: Drawing, box: Box, x: float, half: float, axis: Axis, edge: float, colour: str
) -> None:
    def at(value: float | None) -> float:
        within = value is not None and axis.low <= value <= axis.high
        return axis.at(value) if value is not None and within else edge

    drawn = [at(dot.value) for dot in box.dots if dot.value is not None and isfinite(dot.value)]
    if (found := box.quartiles) and drawn:
        sheet.line([(x, min(drawn)), (x, max(drawn))], colour)
        y, height = at(found.high), at(found.low) - at(found.high)
        look = {"width": 2 * half, "height": height, "fill": "#fff", "stroke": colour}
        sheet.add("rect", "", box.selection, x=x - half, y=y, **look)
    for index, dot in enumerate(box.dots):
        place = {"cx": x + 1.6 * half * ((index * GOLDEN + 0.5) % 1 - 0.5), "cy": at(dot.value)}
        if dot.value is None:
            sheet.add("circle", dot.tip, dot.selection, r=2.4, fill="#fff", stroke=colour, **place)
        else:
            sheet.add(
                "circle", dot.tip, dot.selection, r=2.2, fill=colour, fill_opacity=0.65, **place
            )
    if found and drawn:
        y = at(found.median)
        look = {"stroke": INK, "stroke_width": 1.6, "pointer_events": "none"}
        sheet.add("line", "", None, x1=x - half, x2=x + half, y1=y, y2=y, **look)


def curve_panels(panels: Sequence[CurvePanel], colours: Mapping[str, str]) -> Drawing:
    """The first of `colours` is the reference, whose line is the widest."""
    sheet, frames = _frames([panel.title for panel in panels], 3, 22)
    dashes = {source: DASHES[n % len(DASHES)] for n, source in enumerate(list(colours)[1:])}
    for panel, (left, top, right, bottom) in zip(panels, frames, strict=True):
        highest = max(xs[0] for xs, _ in panel.curves.values())
        across = Axis(0, 1.04 * highest or 1, left, right)
        up = Axis(0, 1, bottom, top, percent=True)
        up.draw_up(sheet, left, right)
        for x, label in across.ticks():
            sheet.text(x, bottom + 10, label, "middle", colour=MUTED)
        for source, (xs, selection) in panel.curves.items():
            points = [(across.at(x), up.at(share / 100)) for share, x in enumerate(xs)]
            sheet.add(
                "polyline",
                f"{source}, {panel.title}",
                selection,
                points=" ".join(f"{x:.1f},{y:.1f}" for x, y in [*points, (left, top)]),
                fill="none",
                stroke=colours[source],
                stroke_width=1.3 if source in dashes else 2.2,
                stroke_dasharray=dashes.get(source, "none"),
            )
    sheet.text(sheet.width / 2, sheet.height + 2, "Dose (Gy)", "middle")
    sheet.height += 10
    legend(sheet, 40, list(colours.items()))
    return sheet


def _frames(
    titles: Sequence[str], across: int, below: float
) -> tuple[Drawing, list[tuple[float, float, float, float]]]:
    """The sheet with its titles, and each plot's left, top, right and bottom."""
    across = min(across, max(2, len(titles)))
    width = WIDTH / across
    sheet = Drawing(WIDTH, PANEL_HEIGHT * ceil(len(titles) / across))
    frames: list[tuple[float, float, float, float]] = []
    for index, title in enumerate(titles):
        x, y = index % across * width, index // across * PANEL_HEIGHT
        sheet.text(x + width / 2 + 16, y + 10, shortened(title, width - 34), "middle", bold=True)
        frames.append((x + 42, y + 24, x + width - 8, y + PANEL_HEIGHT - below))
    return sheet, frames
