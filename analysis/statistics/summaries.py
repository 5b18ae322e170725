"""Agreement and the level of ratings: overall, in each part of the study, and for each reader."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from analysis.statistics.coefficients import linear_agreement, ordinal_alpha
from analysis.statistics.concordance import against
from analysis.statistics.intervals import within
from analysis.statistics.jackknife import Estimate, Floats
from analysis.statistics.kappa import weighted_kappa
from analysis.statistics.panel import Panel, rows_by_code
from analysis.statistics.scale import Scale

FACTORS = ("structure", "source", "case_set", "specialty")
ACCEPT_OR_REJECT = Scale(("reject", "accept"))


@dataclass(frozen=True)
class Level:
    """How high some ratings are."""

    distribution: dict[str, int]  # worst grade first
    mean_rating: Estimate
    acceptable: Estimate | None  # the share of ratings; None if the scale draws no line


@dataclass(frozen=True)
class Acceptance:
    """Agreement on accept or reject."""

    exact: Estimate
    kappa: Estimate
    ac1: Estimate


@dataclass(frozen=True)
class Summary:
    items: int
    readers: int
    level: Level
    alpha: Estimate
    ac2: Estimate
    exact_agreement: Estimate
    weighted_agreement: Estimate
    kappa: Estimate  # with linear weights
    acceptance: Acceptance | None  # None if the scale draws no line


@dataclass(frozen=True)
class Stratum:
    factor: str
    label: str
    summary: Summary
    taus: dict[str, Estimate]  # of each metric with this part's mean rating


def level_of(panel: Panel) -> Level:
    design, scale = panel.design, panel.scale
    counts = np.bincount(panel.level, minlength=scale.size).tolist()
    limits = within(*sorted(scale.points))
    return Level(
        dict(zip(scale.worst_first, counts, strict=True)),
        design.mean(panel.in_points(panel.level)).estimate(limits),
        None if panel.accepted is None else design.mean(panel.accepted).share(),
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
        weighted_kappa(panel),
        _acceptance(panel),
    )


def _acceptance(panel: Panel) -> Acceptance | None:
    if panel.accepted is None:
        return None
    panel = replace(panel, scale=ACCEPT_OR_REJECT, level=panel.accepted.astype(np.int64))
    agreement = linear_agreement(panel.counts, panel.patients)
    return Acceptance(agreement.exact, weighted_kappa(panel), agreement.ac2)


def strata(panel: Panel, metrics: Mapping[str, Floats]) -> list[Stratum]:
    found = []
    for factor in FACTORS:
        for label, ratings in panel.split(factor):
            part, items = ratings.compact()
            counted = against(part, part.mean_level, [one[items] for one in metrics.values()])
            taus = {name: pairs.tau() for name, pairs in zip(metrics, counted, strict=True)}
            found.append(Stratum(factor, label, summarise(part), taus))
    return found


def reader_levels(panel: Panel) -> dict[str, Level]:
    return {
        panel.reader_ids[reader]: level_of(panel.select(rows))
        for reader, rows in rows_by_code(panel.reader)
    }
