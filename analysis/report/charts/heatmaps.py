"""Grids of coloured cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil

from analysis.report.charts.colours import MISSING, SIGNED, ink_on, legend, shade
from analysis.report.charts.drawing import (
    FONT,
    MUTED,
    WIDTH,
    Drawing,
    Selection,
    shortened_apart,
    text_width,
)
from analysis.report.wording import decimal, stated
from analysis.statistics.jackknife import Estimate

TALLEST = 620
LABEL_ROOM = 240
SMALLEST_FONT = 8.5


@dataclass(frozen=True)
class Tile:
    row: int
    column: int
    colour: str
    tip: str
    selection: Selection
    text: str = ""


def coefficient_tile(row: int, column: int, found: Estimate, name: str, to: Selection) -> Tile:
    tip = f"{name} {stated(found)}"
    if found.value is None:
        return Tile(row, column, MISSING, tip, to)
    return Tile(row, column, shade(SIGNED, (found.value + 1) / 2), tip, to, decimal(found.value))


def fitting_labels(
    labels: Sequence[str], step: float
) -> tuple[list[tuple[int, str]], float, float]:
    """Those that there is room for, their font size, and the room that the widest takes."""
    size = min(FONT, max(SMALLEST_FONT, step - 1))
    every = ceil(SMALLEST_FONT / step)
    shown = list(enumerate(shortened_apart(labels, LABEL_ROOM, size)))[::every]
    return shown, size, max((text_width(label, size) for _, label in shown), default=0)


def coefficient_grid(
    rows: Sequence[str], columns: Sequence[str], tiles: Sequence[Tile], key: str
) -> Drawing:
    """Values from -1 to 1, which are also printed where they fit."""
    sheet = Drawing(WIDTH, 0)
    height = min(30.0, TALLEST / len(rows))
    left = _label_rows(Drawing(0, 0), rows, 0, height)
    width = min(58.0, (WIDTH - left - 24) / len(columns))
    shown, size, longest = fitting_labels(columns, width)
    upright = longest > width - 2
    top = longest + 10 if upright else 20
    for index, label in shown:
        x = left + (index + 0.5) * width
        if upright:
            sheet.text(x, top - 5, label, size=size, turn=-90)
        else:
            sheet.text(x, top - 10, label, "middle", size=size)
    _label_rows(sheet, rows, top, height)
    _draw_tiles(sheet, tiles, left, top, width, height)
    bottom = top + height * len(rows) + 12
    for step in range(41):
        colour = shade(SIGNED, step / 40)
        sheet.add("rect", x=left + 4 * step, y=bottom, width=4.5, height=9, fill=colour)
    for step, label in enumerate(("−1", "0", "1")):
        sheet.text(left + 2 + 80 * step, bottom + 18, label, "middle", colour=MUTED)
    sheet.text(left + 176, bottom + 5, key)
    sheet.width = min(WIDTH, left + max(width * len(columns), 176 + text_width(key)) + 8)
    sheet.height = bottom + 28
    if any(tile.colour == MISSING for tile in tiles):
        legend(sheet, left, [("Undefined", MISSING)])
    return sheet


def rating_grid(
    rows: Sequence[str],
    columns: int,
    tiles: Iterable[Tile],
    title: str,
    grades: Sequence[tuple[str, str]],
) -> Drawing:
    sheet = Drawing(WIDTH, 0)
    height = min(22.0, TALLEST / len(rows))
    left = _label_rows(sheet, rows, 4, height)
    width = min(40.0, (WIDTH - left - 4) / columns)
    _draw_tiles(sheet, tiles, left, 4, width, height)
    sheet.text(left, height * len(rows) + 16, title, colour=MUTED)
    sheet.height = height * len(rows) + 26
    legend(sheet, left, grades)
    return sheet


def _label_rows(sheet: Drawing, rows: Sequence[str], top: float, step: float) -> float:
    """Returns where the cells start."""
    shown, size, longest = fitting_labels(rows, step)
    for index, label in shown:
        sheet.text(longest + 4, top + (index + 0.5) * step, label, "end", size=size)
    return longest + 10


def _draw_tiles(
    sheet: Drawing, tiles: Iterable[Tile], left: float, top: float, width: float, height: float
) -> None:
    # Narrow cells overlap a little instead, or seams would show between them.
    box = {"width": width - (1 if width > 8 else -0.4), "height": height - (1 if height > 8 else 0)}
    for tile in tiles:
        x, y = left + tile.column * width, top + tile.row * height
        sheet.add("rect", tile.tip, tile.selection, x=x, y=y, fill=tile.colour, **box)
        if tile.text and height >= 13 and text_width(tile.text) < width + 4:
            sheet.text(
                x + width / 2, y + height / 2, tile.text, "middle", colour=ink_on(tile.colour)
            )
