"""Agreement and the level of ratings: overall, in each part of the study, and for each reader."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.statistics.coefficients import linear_agreement, ordinal_alpha
from analysis.statistics.concordance import against
from analysis.statistics.intervals import within
from analysis.statistics.jackknife import Estimate, Floats, mean
from analysis.statistics.panel import Panel

FACTORS = ("structure", "source", "case_set", "specialty")


@dataclass(frozen=True)
class Level:
    """How high some ratings are."""

    distribution: dict[str, int]  # worst grade first
    mean_rating: Estimate
    acceptable: Estimate | None  # the share of ratings; None if the scale draws no line


@dataclass(frozen=True)
class Summary:
    items: int
    readers: int
    level: Level
    alpha: Estimate
    ac2: Estimate
    exact_agreement: Estimate
    weighted_agreement: Estimate


@dataclass(frozen=True)
class Stratum:
    factor: str
    label: str
    summary: Summary
    taus: dict[str, Estimate]  # of each metric with this part's mean rating


def level_of(panel: Panel) -> Level:
    groups, scale = panel.groups[panel.item], panel.scale
    counts = np.bincount(panel.level, minlength=scale.size).tolist()
    limits = within(*sorted(scale.points))
    return Level(
        dict(zip(scale.worst_first, counts, strict=True)),
        mean(panel.in_points(panel.level), groups, limits=limits),
        None if panel.accepted is None else mean(panel.accepted, groups),
    )


def summarise(panel: Panel) -> Summary:
    agreement = linear_agreement(panel.counts, panel.patients)
    return Summary(
        int(np.count_nonzero(panel.readers_per_item)),
        len(panel.active_readers),
        level_of(panel),
        ordinal_alpha(panel.counts, panel.patients),
        agreement.ac2,
        agreement.exact,
        agreement.weighted,
    )


def strata(panel: Panel, metrics: Mapping[str, Floats]) -> list[Stratum]:
    found = []
    for factor in FACTORS:
        for label, part in panel.split(factor):
            counted = against(part.mean_level, list(metrics.values()), part.groups)
            taus = {name: pairs.tau() for name, pairs in zip(metrics, counted, strict=True)}
            found.append(Stratum(factor, label, summarise(part), taus))
    return found


def reader_levels(panel: Panel) -> dict[str, Level]:
    return {
        panel.reader_ids[reader]: level_of(panel.select(panel.reader == reader))
        for reader in panel.active_readers
    }
