"""Numbers as people write them: with a decimal point or a decimal comma, perhaps grouped."""

import re
from collections.abc import Iterable

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "."})

_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from East Asian keyboards
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '’\u202f][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?|[+-]?inf(?:inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, group in (".,", ",.")
}
# As programs write them, but for 1.234: with three digits after it, a point may group them.
_PLAIN = re.compile(r"-?(?:0\.[0-9]+|[0-9]+(?:\.[0-9]{1,2}|\.[0-9]{4,})?)(?:e[+-]?[0-9]+)?")
_DOUBTFUL = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def plain(text: str) -> float | None:
    """The value of a bare number with no doubtful mark. Most cells need no more than this."""
    return float(text) if _PLAIN.fullmatch(text) else None


def possible_values(text: str) -> dict[str, float]:
    """The value under each decimal mark that fits: "1,234" has two, "0,5" one and "a" none."""
    if _DOUBTFUL.fullmatch(text):  # whole columns are rounded to three places
        return {".": float(text), ",": float(text.replace(".", ""))}
    text = text.translate(_FULL_WIDTH).replace("−", "-").replace("∞", "inf")
    percent = text.endswith("%")
    text = text.removesuffix("%").rstrip()
    return {
        mark: float(re.sub(rf"[^\w+\-{mark}]", "", text).replace(",", "."))
        / (100 if percent else 1)
        for mark, form in _FORMS.items()
        if form.fullmatch(text)
    }


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that the cells show beyond doubt."""
    marked = (cell for cell in set(cells) if "," in cell or "." in cell)
    fits = {"." if _PLAIN.fullmatch(cell) else "".join(possible_values(cell)) for cell in marked}
    return fits & {".", ","}
