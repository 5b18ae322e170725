"""The scorecard, and the same as rows and JSON. Each part is computed when it is first read."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from math import isnan
from operator import itemgetter
from typing import Any

from analysis.scorecard.comparisons import Comparison, comparisons
from analysis.scorecard.curves import Curves, dose_volume_curves
from analysis.scorecard.grid import Grid, grid_of
from analysis.scorecard.inputs import Measured, Measurements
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
_UNCOUNTED = "the reference has no such outline in this case"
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
        alone = (one.structure for one in self._without_reference if not one.is_empty)
        return dict(Counter(sorted(alone)).most_common())

    @cached_property
    def left_out(self) -> list[str]:
        """The target volumes that only the reference outlines."""
        data = self.data
        others = {structure for _, structure, source in data.outlines if source != data.reference}
        return sorted(set(data.targets) - others)

    @cached_property
    def _without_reference(self) -> list[Measured]:
        data = self.data
        return [
            one
            for one in data.segmentations
            if one.source != data.reference
            and (one.case, one.structure, data.reference) not in data.outlines
        ]

    def case_rows(self) -> list[dict[str, Any]]:
        """One for each case, structure and source but the reference, all with the same keys.

        Where the reference has no outline, a row is not `counted` in any summary.
        """
        grid, data = self.grid, self.data
        others = (one for one in data.segmentations if one.source != data.reference)
        names = dict.fromkeys([*grid.measures, *(name for one in others for name in one.values)])
        names |= {f"reference_{name}": None for name in _REFERENCE_VALUES if name in names}
        patients = {case.name: case.patient for case in data.cases}

        def row_of(one: Measured, *, missing: bool = False, counted: bool = True) -> dict[str, Any]:
            row: dict[str, Any] = {"case": one.case, "patient": patients[one.case]}
            row |= {"structure": one.structure, "source": one.source}
            row |= {"missing": missing, "counted": counted, **names, **one.values}
            return row | {"notes": one.notes if counted else {"counted": _UNCOUNTED, **one.notes}}

        rows = [row_of(one, counted=False) for one in self._without_reference]
        for n, column in zip(*grid.expected.nonzero(), strict=True):
            reference, outline = grid.rows[n].reference, grid.rows[n].outlines[column]
            shown = {name: float(one.values[n, column]) for name, one in grid.measures.items()}
            values = {**(outline.values if outline else {})}
            values |= {name: None if isnan(value) else value for name, value in shown.items()}
            for name in filter(names.__contains__, _REFERENCE_VALUES):
                values[f"reference_{name}"] = reference.values.get(name)
            one = outline or Measured(reference.case, reference.structure, data.sources[column], {})
            rows.append(row_of(replace(one, values=values), missing=outline is None))
        return sorted(rows, key=itemgetter("case", "structure", "source"))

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
