"""The rating scale, which is declared and never inferred from the ratings."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from analysis.errors import AnalysisError

MAX_GRADES = 12


@dataclass(frozen=True)
class Scale:
    """Grades in their declared order.

    A grade's *level* counts from 0 for the worst grade, whichever end of the scale that is. All
    statistics work on levels, so a positive correlation always means "with better ratings".
    """

    values: tuple[str, ...]
    labels: tuple[str, ...] = ()
    last_is_best: bool = True
    acceptable_from: str | None = None  # the worst grade that is still acceptable

    def __post_init__(self) -> None:
        listed = ", ".join(self.values)
        if not 2 <= len(self.values) <= MAX_GRADES:
            raise AnalysisError(
                f"A scale has 2 to {MAX_GRADES} grades; this one has {len(self.values)}: {listed}."
            )
        if "" in self.values or len({v.casefold() for v in self.values}) < len(self.values):
            raise AnalysisError(f"The scale {listed} has an empty or a repeated grade.")
        if self.labels and len(self.labels) != len(self.values):
            raise AnalysisError(f"The scale {listed} needs one label for each grade.")
        if self.acceptable_from not in (None, *self.worst_first[1:]):
            raise AnalysisError(
                f"The worst acceptable grade must be one of {', '.join(self.worst_first[1:])}, "
                f"not {self.acceptable_from}."
            )

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def worst_first(self) -> tuple[str, ...]:
        return self.values if self.last_is_best else self.values[::-1]

    @property
    def acceptable_level(self) -> int | None:
        if self.acceptable_from is None:
            return None
        return self.worst_first.index(self.acceptable_from)

    @property
    def disputed_span(self) -> int:
        """Ratings this far apart are a dispute: over a third of the range, and 2 if it allows."""
        steps = self.size - 1
        return min(steps, max(2, steps // 3 + 1))

    @cached_property
    def points(self) -> tuple[float, float]:
        """What the worst and the best grade count for in a mean rating.

        Evenly spaced numbers count as themselves, and other grades as their place, from 1.
        """
        first, last = 1.0, float(self.size)
        if all(value.removeprefix("-").isdecimal() for value in self.values):
            numbers = [int(value) for value in self.values]
            if len({b - a for a, b in pairwise(numbers)}) == 1:
                first, last = numbers[0], numbers[-1]
        return (first, last) if self.last_is_best else (last, first)

    def describe(self, value: str) -> str:
        label = self.labels[self.values.index(value)] if self.labels else ""
        return f"{value} ({label})" if label and label != value else value
