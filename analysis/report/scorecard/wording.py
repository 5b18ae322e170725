"""How a scorecard names its measures and writes their values."""

from math import isinf

from analysis.report.wording import Format, decimal, measure
from analysis.scorecard.results import Scorecard
from analysis.scorecard.summaries import observers
from analysis.statistics.metric_info import MetricInfo

ALL = "All structures"


def form_of(info: MetricInfo, *, size: bool = False) -> Format:
    """With `size`, for the absolute value of a signed measure."""

    def with_unit(value: float) -> str:
        if isinf(value) or abs(value) >= 99.95:
            return measure(value)
        text = f"{value:z.{2 if info.unit == 'Gy' and abs(value) < 9.995 else 1}f}"
        signed = info.better == "zero" and not size and float(text) > 0
        return "+" * signed + text.replace("-", "−")

    if info.unit in ("mm", "Gy"):
        return with_unit
    return decimal if is_overlap(info) else measure


def is_overlap(info: MetricInfo) -> bool:
    """Whether it runs from 0 to 1 as Dice does."""
    return info.group in ("overlap", "boundary") and info.better == "higher"


def in_sentence(info: MetricInfo) -> str:
    """Its label, with a small first letter unless that is a name's or an abbreviation's."""
    first = info.label.split(" ")[0]
    keeps = first in ("Dice", "Jaccard", "Hausdorff") or not first[1:].islower()
    return info.label if keeps else info.label[0].lower() + info.label[1:]


def amount(value: float, info: MetricInfo, *, size: bool = False) -> str:
    return f"{form_of(info, size=size)(value)} {info.unit}".strip()


def source_label(card: Scorecard, source: str) -> str:
    """A person is marked as one where there are products to tell them from."""
    people = [card.data.sources[column] for column in observers(card.grid)]
    marked = source in people and len(people) < len(card.data.sources)
    return f"{source} (person)" if marked else source
