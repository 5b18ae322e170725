"""Structures by sources: a grid of shares, each with its counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.report.charts.colours import EMPTY, SHARES, ink_on, shade
from analysis.report.charts.drawing import (
    FONT,
    MUTED,
    WIDTH,
    Drawing,
    Selection,
    shortened_apart,
    text_width,
    wrapped,
)
from analysis.report.wording import percent

TALLEST = 530  # with the findings above it, this still fits on page 1
LOWEST_ROW = 13
MOST_STRUCTURES = TALLEST // LOWEST_ROW
_NAME_ROOM = 190


@dataclass(frozen=True)
class Share:
    count: float
    total: int
    selection: Selection | None = None
    mark: str = ""  # explained in the caption

    @property
    def value(self) -> float:
        return self.count / self.total


def share_grid(
    rows: Sequence[str],
    columns: Sequence[str],
    shares: Mapping[tuple[int, int], Share],
    key: str,
    palest: float,
) -> Drawing:
    """`shares` are by row and column. The first row is the total, and stands apart.

    Shares below `palest` are brown, and those above it blue.
    """

    def share_colour(share: float) -> str:
        return shade(SHARES, float(np.interp(share, (0, palest, 1), (0, 0.5, 1))))

    sheet = Drawing(WIDTH, 0)
    height = min(34.0 if len(rows) < 9 else 24.0, max(LOWEST_ROW, TALLEST / len(rows)))
    size = min(FONT, height - 3)
    names = shortened_apart(rows, max(_NAME_ROOM, WIDTH / 2 - 30 * len(columns)), size)
    left = max(text_width(name, size) for name in names) + 10
    width = min(150.0, (WIDTH - left) / len(columns))
    top = label_columns(sheet, columns, left, width)
    texts = _texts(shares, width - 2, size)
    for row, name in enumerate(names):
        y = top + row * height + 5 * bool(row)
        sheet.text(left - 6, y + height / 2, name, "end", size=size, bold=not row)
        box = {"y": y, "width": width - 1.5, "height": height - 1}
        for column, heading in enumerate(columns):
            x, found = left + column * width, shares.get((row, column))
            colour = share_colour(found.value) if found else EMPTY
            tip = f"{heading}, {rows[row]}: {_in_full(found) if found else 'none'}"
            sheet.add("rect", tip, found.selection if found else None, x=x, fill=colour, **box)
            text, ink = texts.get((row, column), "–"), ink_on(colour)
            sheet.text(x + width / 2, y + height / 2 - 0.5, text, "middle", size=size, colour=ink)
    bottom = top + len(rows) * height + 13
    for step in range(41):
        sheet.add(
            "rect", x=left + 4 * step, y=bottom, width=4.5, height=8, fill=share_colour(step / 40)
        )
    for step in range(3):
        sheet.text(left + 2 + 80 * step, bottom + 16, percent(step / 2), "middle", colour=MUTED)
    sheet.text(left + 176, bottom + 4, key)
    sheet.width = min(WIDTH, left + max(width * len(columns), 180 + text_width(key)))
    sheet.height = bottom + 24
    return sheet


def _in_full(share: Share) -> str:
    return f"{percent(share.value)} ({share.count:,}/{share.total:,}){share.mark}"


def _texts(
    shares: Mapping[tuple[int, int], Share], room: float, size: float
) -> dict[tuple[int, int], str]:
    """The fullest form that fits all structures; the total, which is longer, may have less."""
    texts: dict[tuple[int, int], str] = {}
    for total in (True, False):
        some = {place: share for place, share in shares.items() if (place[0] == 0) == total}
        forms = (
            {place: _in_full(share) for place, share in some.items()},
            {place: f"{one.count}/{one.total}{one.mark}" for place, one in some.items()},
            {place: percent(one.value) + one.mark for place, one in some.items()},
            {place: percent(one.value)[:-1] + one.mark for place, one in some.items()},
            dict.fromkeys(some, ""),
        )
        # Digits and brackets are narrower than the estimate for letters.
        texts |= next(
            f for f in forms if all(0.92 * text_width(text, size) <= room for text in f.values())
        )
    return texts


def label_columns(sheet: Drawing, columns: Sequence[str], left: float, width: float) -> float:
    """Returns where the cells start."""
    if width < 55:
        names = shortened_apart(columns, 130, 9)
        top = max(text_width(name, 9) for name in names) + 6
        for index, name in enumerate(names):
            sheet.text(left + (index + 0.5) * width, top - 4, name, size=9, turn=-90)
        return top
    size = FONT if all(text_width(name) < width for name in columns) else 9.5
    headings = [
        wrapped(name, width - 6, 4, size) for name in shortened_apart(columns, 3 * width, size)
    ]
    top = 6 + (size + 1.5) * max(map(len, headings))
    for index, lines in enumerate(headings):
        for up, line in enumerate(reversed(lines)):
            x, y = left + (index + 0.5) * width, top - 9 - up * (size + 1.5)
            sheet.text(x, y, line, "middle", size=size, bold=True)
    return top
