"""How numbers are written, in sentences and in cells."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isinf

from analysis.report.charts.drawing import Selection
from analysis.report.document import COUNT, Cell
from analysis.statistics.jackknife import FEW_PATIENTS, Estimate
from analysis.statistics.quartiles import Quartiles
from analysis.statistics.significance import Significance

Format = Callable[[float], str]

P_VALUES = "P allows for repeated patients and small samples; Holm P adjusts it for these tests."


def decimal(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def percent(value: float) -> str:
    """Only all and none round to 100% and 0%."""
    digits = 1 if 0 < value < 0.01 or 0.99 < value < 1 else 0
    value = min(max(value, 0.001), 0.999) if digits else value
    return f"{value:z.{digits}%}".replace("-", "−")


def points(value: float) -> str:
    """A difference between shares, in percentage points."""
    return f"{'+' * (value >= 0.0005)}{100 * value:z.1f}".replace("-", "−")


def measure(value: float) -> str:
    """Three significant digits, and more for a value as close to 1 as a specificity."""
    if isinf(value):
        return "∞" if value > 0 else "−∞"
    if abs(value) >= 99.95 or float(value).is_integer():
        return f"{value:z,.0f}".replace("-", "−")
    return f"{value:z#.{6 if 0.99 < value < 1 else 3}g}".replace("-", "−")


def probability(p: float) -> str:
    return "<0.001" if p < 0.001 else ">0.99" if p > 0.99 else f"{p:.{3 if p < 0.1 else 2}f}"


def p_is(p: float) -> str:
    text = probability(p)
    return f"P {text[0]} {text[1:]}" if text[0] in "<>" else f"P = {text}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentences(*parts: object) -> str:
    """Joins those that are text; the rest are conditions that did not hold."""
    return " ".join(part.strip() for part in parts if part and isinstance(part, str))


def listing(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def some_of(names: Sequence[str], most: int = 3) -> str:
    """As in "A, B, C and 4 more"."""
    rest = len(names) - most
    return listing([*names[:most], f"{rest} more"] if rest > 1 else names)


def structure_name(structure: str | None) -> str:
    """A table may leave a structure's cell empty."""
    return "All structures" if structure is None else structure or "(no name)"


def for_whom(estimate: Estimate) -> str:
    """To follow a claim whose interval does not speak of new readers."""
    return " for these readers" * estimate.for_these_readers


def stated(estimate: Estimate, form: Format = decimal, basis: str = "", unit: str = "") -> str:
    """For a sentence. The report says once, at its top, that intervals need enough patients."""
    if estimate.value is None:
        return f"undefined ({estimate.note})"
    if estimate.low is None or estimate.high is None:
        why = "" if estimate.note == FEW_PATIENTS else f"no interval: {estimate.note}"
        parts = [basis or f"n = {estimate.n:,}", why]
    else:
        parts = [basis, f"95% CI {form(estimate.low)} to {form(estimate.high)}"]
    return f"{form(estimate.value)}{unit} ({'; '.join(filter(None, parts))})"


def stated_share(share: Estimate) -> str:
    """With its numerator and denominator, as journals ask."""
    return stated(share, percent, f"{round((share.value or 0) * share.n):,} of {share.n:,}")


def optional_cell(estimate: Estimate | None, form: Format = decimal) -> Cell | None:
    return cell(estimate, form) if estimate else None


def cell(estimate: Estimate, form: Format = decimal) -> Cell:
    style = "0.000" if form is decimal else "General" if form is measure else "0.0%"
    if estimate.value is None:
        return Cell("undefined", style=style, note=f"Undefined: {estimate.note}.")
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None:
        return Cell(form(value), value, style=style, note=f"No interval: {estimate.note}.")
    return Cell(f"{form(value)} ({form(low)} to {form(high)})", value, (low, high), style)


def count(number: int) -> Cell:
    return Cell(f"{number:,}", number, style=COUNT)


def fraction(part: float, whole: int) -> Cell:
    if not whole:
        return number(None)
    return Cell(f"{percent(part / whole)} ({part:,}/{whole:,})", part / whole, style="0.0%")


def number(value: float | None, form: Format = measure, note: str = "") -> Cell:
    style = "0.0%" if form is percent else "General"
    if value is None:
        return Cell("undefined" if note else "–", style=style, note=note and f"Undefined: {note}.")
    return Cell(form(value), value, style=style)


def ranged(value: float, ends: tuple[float, float] | None) -> Cell:
    if ends is None:
        return number(value)
    return Cell(f"{measure(value)} ({' to '.join(map(measure, ends))})", value, ends, "General")


def median(found: Quartiles | None) -> Cell:
    return ranged(found.median, (found.low, found.high)) if found else number(None)


def p_cells(p: Significance) -> dict[str, Cell | None]:
    raw = number(p.raw, probability)
    if p.ignores_patients:
        raw = replace(raw, note="Patients repeat, but without an interval P cannot allow for it.")
    return {"P": raw, "Holm P": number(p.holm, probability)}


def selection(**columns: str | Sequence[str] | None) -> Selection:
    return {k: [v] if isinstance(v, str) else v for k, v in columns.items() if v is not None}


def linked(text: str, **columns: str | Sequence[str] | None) -> Cell:
    """A cell that leads to the items with these values."""
    return Cell(text or "(none)", selection=selection(**columns))
