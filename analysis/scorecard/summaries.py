"""The cells of the scorecard. A structure of None stands for all of them together."""

from dataclasses import dataclass

import numpy as np

from analysis.scorecard.grid import Column, Grid
from analysis.statistics.jackknife import Floats, Ints
from analysis.statistics.quartiles import Quartiles, quartiles


@dataclass(frozen=True)
class Spread:
    """The quartiles count a missing outline at its worst. The mean is of those that exist."""

    n: int
    median: float
    q1: float
    q3: float
    mean: float | None
    sd: float | None
    median_size: float | None  # of a signed measure: of its absolute value, with missing infinite
    worst_case: str | None


@dataclass(frozen=True)
class Summary:
    structure: str | None
    source: str
    expected: int
    missing: int
    measures: dict[str, Spread | None]


@dataclass(frozen=True)
class Split:
    attribute: str
    value: str
    cases: int
    summary: list[Summary]


@dataclass(frozen=True)
class Match:
    """A source on the rows that people outlined too."""

    quartiles: Quartiles
    as_close: int  # rows in which it is at least as close to the reference as their median


@dataclass(frozen=True)
class Yardstick:
    """How far other people are from the reference. Of a signed measure, the size counts."""

    measure: str
    structure: str | None
    people: Quartiles
    sources: dict[str, Match]


def known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def summaries(grid: Grid) -> list[Summary]:
    return [
        Summary(
            structure,
            source,
            int(grid.expected[rows, column].sum()),
            int(grid.missing[rows, column].sum()),
            {name: _spread(grid, name, rows, column) for name in grid.measures},
        )
        for structure, rows in grid.parts()
        for column, source in enumerate(grid.data.sources)
    ]


def _spread(grid: Grid, name: str, rows: Ints, column: int) -> Spread | None:
    values, loss = grid.measures[name].values[rows, column], grid.measures[name].loss[rows, column]
    if not (found := quartiles(known(values))):
        return None
    drawn = known(values[~grid.missing[rows, column]])
    finite = np.isfinite(drawn).all()
    size = quartiles(known(loss)) if grid.data.measures[name].better == "zero" else None
    return Spread(
        found.n,
        found.median,
        found.low,
        found.high,
        float(drawn.mean()) if len(drawn) else None,
        float(drawn.std(ddof=1)) if len(drawn) > 1 and finite else None,
        size.median if size else None,
        grid.rows[rows[np.nanargmax(loss)]].case.name if len(known(loss)) else None,
    )


def splits(grid: Grid) -> list[Split]:
    """The whole summary again, for each value of each attribute that divides the cases."""
    return [
        Split(attribute, value, len(cases), summaries(grid.of_cases(cases)))
        for attribute, value, cases in grid.by_attribute()
    ]


def observers(grid: Grid) -> list[int]:
    """The columns of the people who can be set against the reference, if people made it."""
    data = grid.data
    by_people = data.reference in data.people or data.consensus
    return [n for n, source in enumerate(data.sources) if by_people and source in data.people]


def yardsticks(grid: Grid) -> list[Yardstick]:
    people = observers(grid)
    found = (
        _yardstick(grid, name, column, structure, rows, people)
        for name, column in grid.measures.items()
        if people and grid.data.measures[name].better
        for structure, rows in grid.parts()
    )
    return [one for one in found if one]


def _yardstick(
    grid: Grid, name: str, column: Column, structure: str | None, rows: Ints, people: list[int]
) -> Yardstick | None:
    values = column.loss if grid.data.measures[name].better == "zero" else column.values
    # What a person left out says nothing of how far two people's outlines lie apart.
    drawn = ~grid.missing[rows][:, people] & ~np.isnan(column.loss[rows][:, people])
    if not (between := quartiles(values[rows][:, people][drawn])):
        return None
    shared = drawn.any(axis=1)
    theirs = np.nanmedian(np.where(drawn, column.loss[rows][:, people], np.nan)[shared], axis=1)
    matches = {}
    for place, source in enumerate(grid.data.sources):
        if place not in people and (own := quartiles(known(values[rows[shared], place]))):
            matches[source] = Match(own, int((column.loss[rows[shared], place] <= theirs).sum()))
    return Yardstick(name, structure, between, matches)
