"""A reader's agreement with themself, and the readings routed to further readers."""

from dataclasses import dataclass

import numpy as np

from analysis.statistics.coefficients import Agreement, linear_agreement
from analysis.statistics.intervals import UNBOUNDED
from analysis.statistics.jackknife import Estimate, mean
from analysis.statistics.panel import Panel


@dataclass(frozen=True)
class Repeats:
    by_reader: dict[str, Agreement]
    pooled: Agreement
    median_ac2: float


@dataclass(frozen=True)
class Routed:
    """On items that have both: the mean of the routed ratings minus that of the first reads."""

    items: int
    difference: Estimate


def self_agreement(first: Panel, again: Panel) -> Repeats | None:
    """Each repeat is paired with the same reader's first read, if that has a grade."""
    keys, wanted = (part.item * len(part.reader_ids) + part.reader for part in (first, again))
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    repeat = keys[places] == wanted
    original = places[repeat]
    if not len(original):
        return None
    grades = np.eye(first.scale.size, dtype=np.int64)
    counts = grades[first.level[original]] + grades[again.level[repeat]]
    patients, who = first.patients[first.item[original]], first.reader[original]
    by_reader = {
        first.reader_ids[reader]: linear_agreement(counts[who == reader], patients[who == reader])
        for reader in np.unique(who)
    }
    median = np.median([a.ac2.value for a in by_reader.values() if a.ac2.value is not None])
    return Repeats(by_reader, linear_agreement(counts, patients), float(median))


def routed_readings(first: Panel, routed: Panel) -> Routed | None:
    differences = first.in_points(routed.mean_level) - first.in_points(first.mean_level)
    both = ~np.isnan(differences)
    if not both.any():
        return None
    return Routed(int(both.sum()), mean(differences[both], first.groups[both], limits=UNBOUNDED))
