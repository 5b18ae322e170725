"""The order of the sources, and how well it holds for other patients like these."""

from dataclasses import dataclass

import numpy as np

from analysis.scorecard.comparisons import patient_means
from analysis.scorecard.grid import Grid
from analysis.statistics.jackknife import MIN_PATIENTS, Floats, Ints

RESAMPLES = 1000
_SEED = 0


@dataclass(frozen=True)
class Rank:
    source: str
    rank: int
    mean_rank: float
    patients_first: int  # in whom no source is ahead of it
    first_in_resamples: float | None  # a share; a tie is divided
    low: int | None  # 95% of the resamples rank it from `low` to `high`
    high: int | None
    rank_without_missing: int | None  # on the rows that every source outlined


@dataclass(frozen=True)
class Ranking:
    measure: str
    structure: str | None  # None for all of them together
    patients: int
    ranks: list[Rank]  # the best first


def ranked_sources(grid: Grid) -> list[int]:
    """Beside several products, people are the yardstick and no rivals.

    A source that was given only some cases is left out too, lest it narrow all ranks to them.
    """
    columns = np.flatnonzero(grid.expected.any(axis=0)).tolist()
    products = [n for n in columns if grid.data.sources[n] not in grid.data.people]
    columns = products if len(products) > 1 else columns
    whole = [n for n in columns if grid.expected[:, n].all()]
    return whole if len(whole) > 1 else columns


def rankings(grid: Grid) -> list[Ranking]:
    columns, found = ranked_sources(grid), []
    for name, measure in grid.measures.items() if len(columns) > 1 else ():
        usable = np.isnan(measure.loss[:, columns]).sum(axis=1) == 0
        for structure, rows in grid.parts():
            if len(rows := rows[usable[rows]]):
                found.append(_ranking(grid, name, structure, rows, columns))
    return found


def _ranking(
    grid: Grid, name: str, structure: str | None, rows: Ints, columns: list[int]
) -> Ranking:
    loss = grid.measures[name].loss[rows][:, columns]
    patients, whole = grid.patients[rows], ~grid.missing[rows][:, columns].any(axis=1)
    each = _mean_ranks(loss, patients)
    count, means = len(each), each.mean(axis=0)
    weights = np.random.default_rng(_SEED).multinomial(count, [1 / count] * count, RESAMPLES)
    resampled = _places(weights @ each)
    first = ((resampled == 1) / (resampled == 1).sum(axis=1, keepdims=True)).mean(axis=0)
    low, high = np.quantile(resampled, (0.025, 0.975), axis=0, method="inverted_cdf")
    drawn = _places(_mean_ranks(loss[whole], patients[whole]).mean(axis=0)) if whole.any() else None
    places, firsts = _places(means), (_places(each) == 1).sum(axis=0)
    ranks = [
        Rank(
            grid.data.sources[column],
            int(places[n]),
            float(means[n]),
            int(firsts[n]),
            float(first[n]) if count > 1 else None,
            int(low[n]) if count >= MIN_PATIENTS else None,
            int(high[n]) if count >= MIN_PATIENTS else None,
            None if drawn is None else int(drawn[n]),
        )
        for n, column in enumerate(columns)
    ]
    return Ranking(name, structure, count, sorted(ranks, key=lambda one: one.mean_rank))


def _mean_ranks(loss: Floats, patients: Ints) -> Floats:
    """By patient and source. Sources are ranked within each row, and ties share their ranks."""
    ties = (loss[:, :, None] == loss[:, None, :]).sum(axis=2)
    ranks = (loss[:, :, None] > loss[:, None, :]).sum(axis=2) + (ties + 1) / 2
    return np.column_stack([patient_means(source, patients) for source in ranks.T])


def _places(scores: Floats) -> Ints:
    """Along the last axis: 1 for the lowest, and for all that tie with it."""
    places: Ints = 1 + (scores[..., :, None] > scores[..., None, :] + 1e-9).sum(axis=-1)
    return places
