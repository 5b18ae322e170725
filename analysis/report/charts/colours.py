"""Colours that stay apart in the common kinds of colour blindness."""

from collections.abc import Sequence

from analysis.report.charts.drawing import INK, Drawing, shortened, text_width

# Okabe and Ito's palette, without its yellow.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
# Five stops of viridis (van der Walt and Smith, CC0), whose lightness rises steadily.
GRADES = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
SIGNED = ("#8a3b00", "#f0b264", "#f7f7f7", "#86bddf", "#08407a")
# Only low shares are dark, so that they draw the eye.
SHARES = ("#7a2e00", "#ee9a45", "#f7f7f7", "#c3ddef", "#7fb9de")
MISSING = "#c9ced6"
EMPTY = "#f3f5f8"


def shade(stops: Sequence[str], share: float) -> str:
    place = min(max(share, 0), 1) * (len(stops) - 1)
    index = min(int(place), len(stops) - 2)
    before, after = (bytes.fromhex(stop[1:]) for stop in stops[index : index + 2])
    mixed = (round(a + (b - a) * (place - index)) for a, b in zip(before, after, strict=True))
    return f"#{bytes(mixed).hex()}"


def grade_colours(count: int) -> list[str]:
    return [shade(GRADES, index / max(count - 1, 1)) for index in range(count)]


def ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return "#fff" if 0.299 * red + 0.587 * green + 0.114 * blue < 128 else INK


def legend(sheet: Drawing, left: float, entries: Sequence[tuple[str, str]]) -> None:
    """Labels and their colours, in as many lines as they need, added below the drawing."""
    x, y = left, sheet.height + 10
    for full, colour in entries:
        label = shortened(full, 300)
        room = text_width(label) + 26
        if x > left and x + room > sheet.width:
            x, y = left, y + 17
        sheet.add("rect", x=x, y=y - 5, width=10, height=10, fill=colour)
        sheet.text(x + 14, y, label)
        x += room
    sheet.height = y + 12
