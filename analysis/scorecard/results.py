"""The scorecard, and the same as rows and JSON. Each part is computed when it is first read."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache, cached_property, partial
from math import isnan
from typing import Any

from analysis.scorecard.comparisons import Comparison, comparisons
from analysis.scorecard.curves import Curves, dose_volume_curves
from analysis.scorecard.grid import Grid, grid_of
from analysis.scorecard.inputs import Measurements
from analysis.scorecard.ranks import Ranking, rankings
from analysis.scorecard.summaries import (
    Split,
    Spread,
    Summary,
    Yardstick,
    splits,
    summaries,
    yardsticks,
)
from analysis.statistics.plain import plain

FORMAT_VERSION = 1
_REFERENCE_VALUES = ("mean_dose_gy", "near_max_dose_gy")


@dataclass(frozen=True, eq=False)
class Scorecard:
    grid: Grid

    @property
    def data(self) -> Measurements:
        return self.grid.data

    @cached_property
    def summaries(self) -> list[Summary]:
        return summaries(self.grid)

    @cached_property
    def rankings(self) -> list[Ranking]:
        return rankings(self.grid)

    @cached_property
    def comparisons(self) -> Callable[[str], list[Comparison]]:
        """By measure: a page that shows one need not wait for the tests of all."""
        return cache(partial(comparisons, self.grid))

    @cached_property
    def yardsticks(self) -> list[Yardstick]:
        return yardsticks(self.grid)

    @cached_property
    def splits(self) -> list[Split]:
        return splits(self.grid)

    @cached_property
    def curves(self) -> list[Curves]:
        return dose_volume_curves(self.grid)

    @cached_property
    def unscored(self) -> dict[str, int]:
        """By structure, the outlines of which the reference has no counterpart."""
        data = self.data
        wanted = {(s.case, s.structure) for s in data.segmentations if s.source == data.reference}
        alone = (s.structure for s in data.segmentations if (s.case, s.structure) not in wanted)
        return dict(Counter(sorted(alone)).most_common())

    @cached_property
    def left_out(self) -> list[str]:
        """The target volumes that only the reference outlines."""
        others = {s.structure for s in self.data.segmentations if s.source != self.data.reference}
        return sorted(set(self.data.targets) - others)

    def case_rows(self) -> list[dict[str, Any]]:
        """One for each case, structure and source but the reference, all with the same keys."""
        grid = self.grid
        drawn = [one for row in grid.rows for one in row.outlines if one]
        names = dict.fromkeys([*grid.measures, *(name for one in drawn for name in one.values)])
        of_reference = [name for name in _REFERENCE_VALUES if name in names]
        rows = []
        for n, row in enumerate(grid.rows):
            for column, source in enumerate(self.data.sources):
                if not row.expected[column]:
                    continue
                outline = row.outlines[column]
                values = {name: outline.values.get(name) if outline else None for name in names}
                for name, measure in grid.measures.items():
                    value = float(measure.values[n, column])
                    values[name] = None if isnan(value) else value
                values |= {f"reference_{k}": row.reference.values.get(k) for k in of_reference}
                names_it = {"case": row.case.name, "patient": row.case.patient}
                names_it |= {"structure": row.reference.structure, "source": source}
                notes = dict(outline.notes) if outline else {}
                rows.append(names_it | {"missing": not outline} | values | {"notes": notes})
        return rows

    def flat_rows(self) -> list[dict[str, Any]]:
        """`case_rows` for a table, with each row's notes as one text."""
        rows = self.case_rows()
        return [row | {"notes": "; ".join(dict.fromkeys(row["notes"].values()))} for row in rows]

    def summary_rows(self) -> list[dict[str, Any]]:
        """One for each structure, source and measure."""
        empty = dict.fromkeys(field.name for field in fields(Spread))
        return [
            {"structure": one.structure, "source": one.source, "measure": name}
            | {"expected": one.expected, "missing": one.missing}
            | (vars(spread) if spread else empty)
            for one in self.summaries
            if one.structure is not None
            for name, spread in one.measures.items()
        ]

    def as_json(self) -> dict[str, Any]:
        """Plain values. Infinity is "inf", and what is undefined is None."""
        data = self.data
        parts = {
            "format_version": FORMAT_VERSION,
            "title": data.title,
            "software": data.software,
            "synthetic": data.synthetic,
            "reference": data.reference,
            "sources": data.sources,
            "people": sorted(data.people),
            "measures": {name: data.measures[name].title for name in self.grid.measures},
            "tolerances_mm": data.tolerances_mm,
            "reference_slices_only": sorted(data.reference_slices_only),
            "cases": self.case_rows(),
            "summary": [_flat(one) for one in self.summaries if one.structure is not None],
            "overall": [_flat(one) for one in self.summaries if one.structure is None],
            "ranks": self.rankings,
            "tests": [
                vars(test) | {"p": test.p.raw, "holm_p": test.p.holm}
                for name in self.grid.measures
                for test in self.comparisons(name)
            ],
            "yardstick": self.yardsticks,
            "splits": [vars(one) | {"summary": map(_flat, one.summary)} for one in self.splits],
            "dose_volume_curves": self.curves,
            "without_reference": self.unscored,
            "left_out": self.left_out,
        }
        result: dict[str, Any] = plain(parts)
        return result


def scorecard_of(data: Measurements) -> Scorecard:
    return Scorecard(grid_of(data))


def _flat(summary: Summary) -> dict[str, Any]:
    counts = {name: value for name, value in vars(summary).items() if name != "measures"}
    return counts | summary.measures
