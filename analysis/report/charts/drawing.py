"""A sheet of SVG shapes, some of which lead to cases. Lengths are CSS pixels, from the top left."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import takewhile
from math import ceil, floor, log10
from textwrap import wrap
from unicodedata import east_asian_width

import numpy as np

# Values of the ratings' columns. With several readers: the items that all of them rated.
Selection = Mapping[str, Sequence[str]]
Link = Callable[[Selection], str]

WIDTH = 680  # the PDF's line, on which 11 px is 8 pt
FONT = 11
FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
INK, MUTED, RULE = "#1b2430", "#5b6675", "#dde2e8"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_text(text: str) -> str:
    return escape(_NOT_XML.sub(" ", text))


def text_width(text: str, size: float = FONT) -> float:
    """A generous estimate, since the reader's machine picks the font."""
    wide = sum(1 if east_asian_width(c) in "WF" else 0.72 if c.isupper() else 0.55 for c in text)
    return wide * size


def shortened(text: str, room: float, size: float = FONT) -> str:
    """Cut in the middle, because long names tend to differ at an end."""
    width = text_width(text, size)
    if width <= room:
        return text
    keep = max(1, int(len(text) * room / width - 1) // 2)
    return f"{text[:keep]}…{text[-keep:]}"


def shortened_apart(names: Sequence[str], room: float, size: float = FONT) -> list[str]:
    """Names that would become alike, as versions of one model do, keep the part that differs."""
    alike = defaultdict(set)
    for name in names:
        alike[shortened(name, room, size)].add(name)
    short = {}
    for label, group in alike.items():
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))
        # Back to the start of the word in which they differ, if that is near.
        start = len(re.sub(r"[^\W_]{1,6}$", "", "".join(letters[0] for letters in shared)))
        for name in group:
            head = f"{name[: min(start, 8)]}…"
            rest = shortened(name[start:], room - text_width(head, size), size)
            short[name] = head + rest if len(group) > 1 and start else label
    return [short[name] for name in names]


def wrapped(text: str, room: float, most_lines: int, size: float = FONT) -> list[str]:
    """The last line is shortened if there would be more."""
    letters = max(1, int(len(text) * room / (text_width(text, size) or 1)))
    lines = wrap(text.replace("_", "_\t"), letters, expand_tabs=False, replace_whitespace=False)
    kept, rest = lines[: most_lines - 1], " ".join(lines[most_lines - 1 :])
    return [shortened(line.replace("\t", ""), room, size) for line in [*kept, rest] if line]


@dataclass
class Drawing:
    width: float
    height: float
    shapes: list[tuple[str, Selection | None]] = field(default_factory=list)

    def add(self, tag: str, tip: str = "", to: Selection | None = None, **given: object) -> None:
        attributes = " ".join(
            f'{name.replace("_", "-")}="{round(value, 2) if isinstance(value, float) else value}"'
            for name, value in given.items()
        )
        end = f"><title>{as_text(tip)}</title></{tag}>" if tip else "/>"
        self.shapes.append((f"<{tag} {attributes}{end}", to))

    def line(
        self,
        points: Sequence[tuple[float, float]],
        colour: str = RULE,
        width: float = 1,
        dash: str = "none",
    ) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add(
            "polyline",
            points=path,
            fill="none",
            stroke=colour,
            stroke_width=width,
            stroke_dasharray=dash,
        )

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "start",
        *,
        size: float = FONT,
        colour: str = INK,
        turn: float = 0,
        bold: bool = False,
    ) -> None:
        """`y` is the middle of the line. Clicks pass through text to the shape beneath."""
        turned = f' transform="rotate({turn} {x:.1f} {y:.1f})"' if turn else ""
        place = f'x="{x:.1f}" y="{y + 0.35 * size:.1f}" text-anchor="{anchor}"{turned}'
        look = f'font-size="{size:.3g}" fill="{colour}" pointer-events="none"'
        look += ' font-weight="bold"' * bold
        self.shapes.append((f"<text {place} {look}>{as_text(text)}</text>", None))

    def svg(self, title: str, link: Link | None = None, stamp: str = "") -> str:
        width = round(max(self.width, text_width(stamp, 10) + 8))
        height = round(self.height + (18 if stamp else 0))
        sheet = Drawing(width, height, list(self.shapes))
        if stamp:
            sheet.text(4, height - 9, stamp, size=10, colour=MUTED)
        body = "".join(
            f'<a href="{escape(link(to))}" tabindex="-1">{shape}</a>' if link and to else shape
            for shape, to in sheet.shapes
        )
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{FONTS}" role="img" '
            f'aria-label="{as_text(title)}"><rect width="{width}" height="{height}" fill="#fff"/>'
            f"{body}</svg>"
        )


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    percent: bool = False

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> "Axis":
        finite = np.asarray(values, float)[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 1)
        margin = 0.05 * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        return cls(low - margin, high + margin, start, end)

    def at(self, value: float) -> float:
        """A value beyond the axis, even an infinite one, lies at its end."""
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return float(self.start + share * (self.end - self.start))

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, as places and labels."""
        rough = (self.high - self.low) / (9 if abs(self.end - self.start) > 400 else 6)
        power = floor(log10(rough))
        step = next(f * 10.0**power for f in (1, 2, 5, 10) if f * 10.0**power >= rough)
        form = "z.0%" if self.percent else f"z,.{max(0, -floor(log10(step) + 1e-9))}f"
        multiples = range(ceil(self.low / step - 1e-9), floor(self.high / step + 1e-9) + 1)
        return [(self.at(m * step), format(m * step, form).replace("-", "−")) for m in multiples]

    def draw_across(self, sheet: Drawing, top: float, bottom: float, title: str) -> None:
        for x, label in self.ticks():
            sheet.line([(x, top), (x, bottom)])
            sheet.text(x, bottom + 10, label, "middle", colour=MUTED)
        room = abs(self.end - self.start) + 40
        sheet.text((self.start + self.end) / 2, bottom + 28, shortened(title, room), "middle")

    def draw_up(self, sheet: Drawing, left: float, right: float, title: str = "") -> None:
        for y, label in self.ticks():
            sheet.line([(left, y), (right, y)])
            sheet.text(left - 5, y, label, "end", colour=MUTED)
        if title:
            sheet.text(left - 46, (self.start + self.end) / 2, title, "middle", turn=-90)
