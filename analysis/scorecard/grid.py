"""Measurements as arrays: a row for each outline of the reference, a column for each source."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from analysis.errors import AnalysisError
from analysis.scorecard.inputs import Measured, MeasuredCase, Measurements
from analysis.statistics.jackknife import Bools, Floats, Ints
from analysis.statistics.metric_info import OTHER, UNCERTAINTY, MetricInfo

MAX_SOURCES, MAX_STRUCTURES = 50, 200
# Measures that only some cases or sources have.
_OPTIONAL_GROUPS = ("dose", UNCERTAINTY, OTHER, "error regions")


class NothingToScore(AnalysisError):
    """The measurements make no scorecard."""


@dataclass(frozen=True, eq=False)
class Row:
    case: MeasuredCase
    reference: Measured
    outlines: tuple[Measured | None, ...]
    expected: tuple[bool, ...]


@dataclass(frozen=True, eq=False)
class Column:
    """One measure, by row and source. NaN stands where it does not apply.

    In `values` a missing outline has the worst value, if the measure has one. `loss` is lower for
    a better outline and infinite for a missing one.
    """

    values: Floats
    loss: Floats


@dataclass(frozen=True, eq=False)
class Grid:
    data: Measurements
    rows: Sequence[Row]

    @cached_property
    def expected(self) -> Bools:
        return self._by_source([row.expected for row in self.rows]).astype(bool)

    @cached_property
    def missing(self) -> Bools:
        absent = self._by_source([[one is None for one in row.outlines] for row in self.rows])
        return np.where(self.expected, absent, 0).astype(bool)

    @cached_property
    def patients(self) -> Ints:
        return np.unique([row.case.patient for row in self.rows], return_inverse=True)[1]

    @cached_property
    def one_patient(self) -> bool:
        return not self.patients.any()

    @cached_property
    def cases(self) -> list[MeasuredCase]:
        return list({row.case.name: row.case for row in self.rows}.values())

    @cached_property
    def structures(self) -> dict[str, Ints]:
        """The rows of each, in alphabetical order, which keeps left beside right."""
        names = np.array([row.reference.structure for row in self.rows])
        ordered = sorted(set(names.tolist()), key=lambda name: (_padded(name), name))
        return {name: np.flatnonzero(names == name) for name in ordered}

    @cached_property
    def measures(self) -> dict[str, Column]:
        """Those that were asked for, and that some source's outline has a value of."""
        data = self.data
        drawn = [one.values for one in data.outlines.values() if one.source != data.reference]
        return {
            name: self._column(name, info)
            for name, info in data.measures.items()
            if any(values.get(name) is not None for values in drawn)
        }

    def parts(self) -> Iterator[tuple[str | None, Ints]]:
        """The rows of all structures together, under None, and then those of each."""
        yield None, np.arange(len(self.rows))
        yield from self.structures.items()

    def by_attribute(self) -> list[tuple[str, str, list[str]]]:
        """Each attribute that divides the cases, with each of its values and their cases."""
        groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for case in self.cases:
            for attribute, value in case.attributes.items():
                groups[attribute][value].append(case.name)
        return [
            (attribute, value, values[value])
            for attribute, values in sorted(groups.items())
            if len(values) > 1
            for value in sorted(values, key=_in_order)
        ]

    def of_cases(self, names: Sequence[str]) -> "Grid":
        wanted = set(names)
        return replace(self, rows=[row for row in self.rows if row.case.name in wanted])

    def _by_source(self, cells: Sequence[Sequence[float | None]]) -> Floats:
        return np.array(cells, float).reshape(len(self.rows), len(self.data.sources))

    def _column(self, name: str, info: MetricInfo) -> Column:
        values = self._by_source(
            [[one.values.get(name) if one else None for one in row.outlines] for row in self.rows]
        )
        missing = self.missing
        if info.group in _OPTIONAL_GROUPS:
            known = ~np.isnan(values)
            dosed = np.array([bool(row.reference.curve_gy) for row in self.rows])[:, None]
            missing = missing & (dosed if info.group == "dose" else known.any(axis=0))
        losses = {"higher": -values, "lower": values, "zero": np.abs(values)}
        if info.better is None:
            return Column(values, np.full_like(values, np.nan))
        # Rounded, so that float noise breaks no tie.
        loss = np.where(missing, np.inf, losses[info.better].round(9))
        worst = {"higher": 0, "lower": np.inf, "zero": np.nan}[info.better]
        return Column(np.where(missing, worst, values), loss)


def grid_of(data: Measurements) -> Grid:
    """A source is expected to outline whatever the reference does.

    The exceptions are a split in which it has no mask at all, and for a person any such case.
    """
    drawn = data.outlines
    cases = {case.name: case for case in data.cases}
    took_part = {(one.case, one.source) for one in data.segmentations}
    splits = {(cases[case].split, source) for case, source in took_part}
    offered = {structure for _, structure, source in drawn if source != data.reference}

    def expected(case: MeasuredCase, source: str) -> bool:
        if source in data.people:
            return (case.name, source) in took_part
        return (case.split, source) in splits

    rows = [
        Row(
            cases[case],
            reference,
            tuple(drawn.get((case, structure, source)) for source in data.sources),
            tuple(expected(cases[case], source) for source in data.sources),
        )
        for (case, structure, whose), reference in sorted(drawn.items())
        if whose == data.reference and (structure in offered or structure not in data.targets)
    ]
    grid = Grid(data, [row for row in rows if any(row.expected)])
    _require_scorable(grid)
    return grid


def _require_scorable(grid: Grid) -> None:
    data = grid.data
    if not data.sources:
        raise NothingToScore(
            f'There is no source to compare with the reference, "{data.reference}".'
        )
    if not grid.rows or (grid.missing == grid.expected).all():
        raise NothingToScore(
            f'No other source outlines a structure in a case in which "{data.reference}" does. '
            "Check that the sources use the same names for cases and structures."
        )
    if len(data.sources) > MAX_SOURCES or len(grid.structures) > MAX_STRUCTURES:
        raise NothingToScore(
            f"A scorecard holds at most {MAX_SOURCES} sources and {MAX_STRUCTURES} structures. "
            f"This one would have {len(data.sources):,} and {len(grid.structures):,}."
        )
    if not grid.measures:
        labels = ", ".join(info.label for info in data.measures.values())
        raise NothingToScore(f"No outline has a value of these measures: {labels}.")


def _padded(name: str) -> str:
    """So that rib 7 comes before rib 10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(9), name.casefold())


def _in_order(value: str) -> tuple[bool, float, str]:
    """Ranges and numbers by their first number, with "under 50" first; then words."""
    first = value.split(" ")[0]
    is_number = first.removeprefix("-").replace(".", "", 1).isdecimal()
    return first != "under", float(first) if is_number else np.inf, value
