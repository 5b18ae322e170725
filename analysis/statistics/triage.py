"""Whether a model's uncertainty picks the segmentations that experts reject."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.statistics.concordance import Concordance, against
from analysis.statistics.inputs import Dataset
from analysis.statistics.intervals import of_share
from analysis.statistics.jackknife import (
    Bools,
    Estimate,
    Floats,
    Ints,
    as_share,
    estimate,
    item_share,
)
from analysis.statistics.panel import Panel, per_item
from analysis.statistics.ranking import shortfall, winner
from analysis.statistics.significance import Significance, adjust

FLAG = "flagged"
REVIEWED = (0.1, 0.2, 0.3, 0.5)
CURVE = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Review:
    """Items are reviewed from the most doubtful down."""

    measure: str
    area: Estimate  # the chance that, of one structure, an unacceptable item is reviewed first
    caught: list[Estimate]  # the share of unacceptable items, at each share in REVIEWED
    curve: list[float]  # the same, at each percent reviewed


@dataclass(frozen=True)
class Flag:
    reviewed: Estimate
    caught: Estimate


@dataclass(frozen=True)
class Triage:
    items: int
    unacceptable: int
    reviews: list[Review]  # best first; none unless there are items of both kinds
    best: str | None  # as in a ranking of metrics
    tied: list[str]
    flag: Flag | None


def triage(data: Dataset, panel: Panel, verdict: Floats, measures: Mapping[str, Floats]) -> Triage:
    """An item that lacks a measure which its source gives, as an empty mask does, comes first."""
    scored = ~np.isnan(list(measures.values())).all(axis=0)
    bad = np.where(scored, 1 - verdict, np.nan)
    items, unacceptable = int(scored.sum()), int(np.nansum(bad))
    if unacceptable in (0, items):
        return Triage(items, unacceptable, [], None, [], None)
    doubts = {}
    known = "source" in data.ratings
    source = per_item(data.ratings, "source") if known else np.zeros(len(verdict), np.int64)
    for name, values in measures.items():
        doubt = -values if data.describe(name).better == "higher" else values
        expected = scored & np.isin(source, source[~np.isnan(doubt)])
        doubts[name] = np.where(expected & np.isnan(doubt), np.inf, doubt)
    flag, rejected = None, bad == 1
    if FLAG in doubts:
        flags = doubts.pop(FLAG)
        among = (~np.isnan(flags), ~np.isnan(flags) & rejected)
        flag = Flag(*(item_share(flags[rows] > 0, panel.patients[rows]) for rows in among))
    counted = dict(zip(doubts, against(panel, bad, doubts.values()), strict=True))
    usable = [name for name in doubts if not np.isnan(counted[name].areas[0])]
    order = sorted(usable, key=lambda name: -counted[name].areas[0])
    reviews = [
        _review(name, counted[name], panel.groups[~np.isnan(doubts[name])]) for name in order
    ]
    candidates = []
    for review in reviews:
        useful = (
            counted[review.measure]
            .correlation(panel.patients_repeat(~np.isnan(doubts[review.measure])))
            .p
        )
        gap = shortfall(panel, bad, doubts, counted, (order[0], review.measure), of_areas=True)
        useful = useful if (review.area.value or 0) > 0.5 else Significance(1.0)
        candidates.append((review.measure, useful, Significance(by_patient=gap.p_value)))
    adjust(useful for _, useful, _ in candidates)
    adjust(gap for _, _, gap in candidates)
    return Triage(items, unacceptable, reviews, *winner(candidates), flag)


def _review(name: str, counted: Concordance, groups: Ints) -> Review:
    turn, bad = counted.x.max() - counted.x, counted.y == 1
    order = turn.argsort(kind="stable")
    turn, bad, groups = turn[order], bad[order], groups[order]
    kept = (groups != group for group in range(-1, len(counted.present)))
    caught = np.array([_caught(turn[rows], bad[rows], np.array(REVIEWED)) for rows in kept])
    n, patients = int(bad.sum()), len(np.unique(groups[bad]))
    shares = [
        as_share(estimate(one, counted.present, n, limits=of_share, reason=""), patients)
        for one in caught.T
    ]
    return Review(name, counted.area(""), shares, _caught(turn, bad, CURVE).tolist())


def _caught(turn: Ints, bad: Bools, reviewed: Floats) -> Floats:
    """`turn` is ascending. Tied items are reviewed in random order, so each is caught in part."""
    if not bad.any():
        return np.full(len(reviewed), np.nan)
    wanted = reviewed * len(turn)
    last = turn[np.minimum(wanted.astype(int), len(turn) - 1)]
    start, end = turn.searchsorted(last), turn.searchsorted(last, "right")
    places = np.flatnonzero(bad)
    before, through = places.searchsorted(start), places.searchsorted(end)
    caught: Floats = (before + (through - before) * (wanted - start) / (end - start)) / len(places)
    return caught
