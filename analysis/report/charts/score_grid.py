"""Structures by sources: a heat map whose cells hold a figure and some lines about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis.report.charts.colours import EMPTY, SHARES, ink_on, shade
from analysis.report.charts.drawing import (
    FONT,
    MUTED,
    WIDTH,
    Drawing,
    Selection,
    shortened_apart,
    text_width,
)
from analysis.report.charts.shares import label_columns

_NAME_ROOM = 170
_SMALL, _LINE = 9.0, 11.0


@dataclass(frozen=True)
class ScoreTile:
    """`merit` runs from 0 for the worst colour to 1 for the best; None gives no colour."""

    lines: Sequence[str]
    merit: float | None
    tip: str
    selection: Selection


@dataclass(frozen=True)
class Key:
    worst: str
    middle: str
    best: str
    title: str


def row_height(lines: int) -> float:
    return 5 + _LINE * lines


def score_grid(
    rows: Sequence[str],
    columns: Sequence[str],
    tiles: Mapping[tuple[int, int], ScoreTile],
    key: Key | None,
    *,
    total: bool,
) -> Drawing:
    """`tiles` are by row and column. With `total`, the first row stands apart."""
    sheet = Drawing(WIDTH, 0)
    names = shortened_apart(rows, _NAME_ROOM)
    left = max(map(text_width, names)) + 12
    width = min(150.0, (WIDTH - left) / len(columns))
    height = row_height(max((len(tile.lines) for tile in tiles.values()), default=1))
    top = label_columns(sheet, columns, left, width)
    for row, name in enumerate(names):
        y = top + row * height + 5 * (total and row > 0)
        sheet.text(left - 6, y + height / 2, name, "end", bold=total and row == 0)
        for column in range(len(columns)):
            _draw_tile(sheet, tiles.get((row, column)), left + column * width, y, width, height)
    sheet.height = top + len(rows) * height + 9
    sheet.width = left + width * len(columns)
    if key:
        _draw_key(sheet, key, left)
    return sheet


def _draw_tile(
    sheet: Drawing, tile: ScoreTile | None, x: float, y: float, width: float, height: float
) -> None:
    colour = shade(SHARES, tile.merit) if tile and tile.merit is not None else EMPTY
    box = {"x": x, "y": y, "width": width - 1.5, "height": height - 1.5, "fill": colour}
    sheet.add("rect", tile.tip if tile else "", tile.selection if tile else None, **box)
    lines, ink = tile.lines if tile else ["–"], ink_on(colour)
    for index, line in enumerate(lines):
        # Digits are narrower than the estimate for letters.
        size = min(_SMALL if index else FONT, FONT * (width - 4) / (0.92 * text_width(line) or 1))
        middle = y + (height - 1.5) / 2 + (index - (len(lines) - 1) / 2) * _LINE
        sheet.text(x + width / 2, middle, line, "middle", size=size, colour=ink, bold=not index)


def _draw_key(sheet: Drawing, key: Key, left: float) -> None:
    y = sheet.height + 4
    for step in range(41):
        sheet.add(
            "rect", x=left + 4 * step, y=y, width=4.5, height=8, fill=shade(SHARES, step / 40)
        )
    for step, label in enumerate((key.worst, key.middle, key.best)):
        sheet.text(left + 2 + 80 * step, y + 16, label, "middle", colour=MUTED)
    sheet.text(left + 176, y + 4, key.title)
    sheet.width = min(WIDTH, max(sheet.width, left + 180 + text_width(key.title)))
    sheet.height = y + 24
