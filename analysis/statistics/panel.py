"""Ratings as arrays: who gave which level to which item."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.statistics.checks import codes, labels, positions
from analysis.statistics.inputs import Dataset
from analysis.statistics.jackknife import Bools, Floats, Ints, divide, patient_groups
from analysis.statistics.random_readers import Design
from analysis.statistics.scale import Scale


@dataclass(frozen=True, eq=False)
class Factor:
    """A label for each rating."""

    labels: list[str]
    codes: Ints


@dataclass(frozen=True, eq=False)
class Panel:
    """Ratings, in order of item and reader. Both keep their numbers in every selection."""

    scale: Scale
    item_ids: list[str]
    reader_ids: list[str]
    patients: Ints  # of each item
    cases: Ints  # of each item
    item: Ints  # of each rating, and so are the rest
    reader: Ints
    level: Ints
    factors: Mapping[str, Factor]

    def select(self, rows: Bools | Ints) -> "Panel":
        return replace(
            self,
            item=self.item[rows],
            reader=self.reader[rows],
            level=self.level[rows],
            factors={name: Factor(f.labels, f.codes[rows]) for name, f in self.factors.items()},
        )

    def where(self, factor: str, label: str) -> "Panel":
        found = self.factors[factor]
        return self.select(found.codes == [*found.labels, label].index(label))

    def labels(self, factor: str) -> list[str]:
        """Those that occur in these ratings."""
        if factor not in self.factors:
            return []
        found = self.factors[factor]
        return [found.labels[code] for code in np.flatnonzero(np.bincount(found.codes))]

    def split(self, factor: str) -> Iterator[tuple[str, "Panel"]]:
        """Nothing, unless the factor divides these ratings."""
        return self.parts(factor) if len(self.labels(factor)) > 1 else iter(())

    def parts(self, factor: str) -> Iterator[tuple[str, "Panel"]]:
        """The ratings of each label that occurs."""
        found = self.factors[factor]
        for code, rows in rows_by_code(found.codes):
            yield found.labels[code], self.select(rows)

    def whole_and_parts(self, factor: str) -> Iterator[tuple[str | None, "Panel"]]:
        yield None, self
        yield from self.split(factor)

    def item_codes(self, factor: str) -> Ints:
        """For a factor that belongs to the item; 0 throughout if the study lacks it."""
        found = np.zeros(len(self.item_ids), np.int64)
        if factor in self.factors:
            found[self.item] = self.factors[factor].codes
        return found

    @cached_property
    def groups(self) -> Ints:
        """The jackknife's group of each item."""
        return patient_groups(self.patients)

    @cached_property
    def structures(self) -> Ints:
        """Of each item."""
        return self.item_codes("structure")

    @cached_property
    def design(self) -> Design:
        return Design(self.reader, self.patients[self.item])

    def compact(self) -> tuple["Panel", Ints]:
        """Without the items that have no rating here, and the numbers that the others had."""
        items, item = np.unique(self.item, return_inverse=True)
        ids, patients, cases = [self.item_ids[n] for n in items], self.patients, self.cases
        kept = replace(self, item_ids=ids, patients=patients[items], cases=cases[items], item=item)
        return kept, items

    @cached_property
    def counts(self) -> Ints:
        """Items by levels."""
        size = self.scale.size
        cells = np.bincount(self.item * size + self.level, minlength=len(self.item_ids) * size)
        return cells.reshape(-1, size)

    @cached_property
    def readers_per_item(self) -> Ints:
        return np.bincount(self.item, minlength=len(self.item_ids))

    @cached_property
    def active_readers(self) -> Ints:
        return np.flatnonzero(np.bincount(self.reader))

    def item_means(self, values: Floats | Ints | Bools) -> Floats:
        """NaN for an item that nobody rated."""
        sums = np.bincount(self.item, values, len(self.item_ids)).astype(float)
        return divide(sums, self.readers_per_item.astype(float))

    @cached_property
    def mean_level(self) -> Floats:
        """Rounded, so that float noise breaks no tie."""
        return self.item_means(self.level).round(9)

    @cached_property
    def span(self) -> Ints:
        """The distance between each item's best and worst rating."""
        used = self.counts > 0
        span: Ints = self.scale.size - 1 - used[:, ::-1].argmax(axis=1) - used.argmax(axis=1)
        return span

    @cached_property
    def accepted(self) -> Bools | None:
        """Whether each rating is acceptable; None if the scale draws no line."""
        line = self.scale.acceptable_level
        return None if line is None else self.level >= line

    @cached_property
    def verdict(self) -> Floats | None:
        """1 if more than half of an item's readers accept it, else 0; NaN if nobody rated it."""
        if self.accepted is None:
            return None
        shares = self.item_means(self.accepted)
        return np.where(np.isnan(shares), np.nan, shares > 0.5)

    def in_points(self, levels: Floats | Ints) -> Floats:
        worst, best = self.scale.points
        return np.asarray(worst + (best - worst) * levels / (self.scale.size - 1), float)

    def patients_repeat(self, items: Ints | Bools) -> bool:
        return bool(np.bincount(self.patients[items]).max(initial=0) > 1)


def rows_by_code(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Each code that occurs, with its rows in order."""
    sizes = np.bincount(codes)
    parts = np.split(codes.argsort(kind="stable"), sizes.cumsum()[:-1])
    return ((code, rows) for code, rows in enumerate(parts) if len(rows))


def per_item(readings: pd.DataFrame, column: str) -> Ints:
    found = np.zeros(len(labels(readings["item"])), np.int64)
    found[codes(readings["item"])] = codes(readings[column])
    return found


def panel_from(readings: pd.DataFrame, scale: Scale, level: Ints, factors: Sequence[str]) -> Panel:
    """From a checked table and each row's level, which is negative if it has none."""
    present = [name for name in factors if name in readings]
    return Panel(
        scale,
        labels(readings["item"]),
        labels(readings["reader"]),
        per_item(readings, "patient"),
        per_item(readings, "case"),
        codes(readings["item"]),
        codes(readings["reader"]),
        level,
        {name: Factor(labels(readings[name]), codes(readings[name])) for name in present},
    ).select(level >= 0)


def panel_of(data: Dataset, scale: Scale) -> Panel:
    """Every rating of a checked dataset that has a grade."""
    factors = ["kind", "structure", "case_set", "specialty"]
    factors += [] if data.facts.sources_hidden else ["source", "guess"]
    level = positions(data.ratings["rating"], scale.worst_first)
    return panel_from(data.ratings, scale, level, factors)


def metric_values(data: Dataset, panel: Panel) -> dict[str, Floats]:
    """Each metric's value for each item, in the order of the descriptions.

    The reference is left out, since it would score perfectly against itself, and so are items
    without a rating in `panel`.
    """
    rows = pd.Index(data.metrics["item"], dtype=object).get_indexer(pd.Index(panel.item_ids))
    usable = (rows >= 0) & (panel.readers_per_item > 0)
    if data.facts.reference and "source" in data.ratings:
        reference = positions(data.ratings["source"], [data.facts.reference]) == 0
        usable[codes(data.ratings["item"])[reference]] = False
    names = dict.fromkeys([*data.descriptions, *data.metrics.columns.drop("item")])
    values = {
        name: np.where(usable, data.metrics[name].to_numpy()[rows], np.nan)
        for name in names
        if name in data.metrics
    }
    return {name: column for name, column in values.items() if not np.isnan(column).all()}
