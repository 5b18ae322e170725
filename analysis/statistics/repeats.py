"""A reader's agreement with themself, and the readings routed to further readers."""

from dataclasses import dataclass

import numpy as np

from analysis.statistics.coefficients import Agreement, linear_agreement, linear_weights
from analysis.statistics.intervals import UNBOUNDED, of_coefficient
from analysis.statistics.jackknife import Estimate, Ints, divide, estimate, group_sums, leave_out
from analysis.statistics.panel import Panel
from analysis.statistics.random_readers import Design


@dataclass(frozen=True)
class Repeats:
    by_reader: dict[str, Agreement]
    pooled: Agreement
    median_ac2: float
    kappa: Estimate  # of all readers' repeats together; 0 if they are no closer than by chance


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
    kappa = _pooled_kappa(first, original, again.level[repeat])
    return Repeats(by_reader, linear_agreement(counts, patients), float(median), kappa)


def _pooled_kappa(first: Panel, original: Ints, repeated: Ints) -> Estimate:
    """Chance is a repeat's distance from the reader's other first reads of that structure.

    So neither a reader's favourite grade nor an easy structure passes for consistency.
    """
    size = first.scale.size
    habit = first.structures[first.item] * len(first.reader_ids) + first.reader
    tallies = np.bincount(habit * size + first.level, minlength=(habit.max() + 1) * size)
    others = tallies.reshape(-1, size)[habit[original]] - np.eye(size)[first.level[original]]
    distances = 1 - linear_weights(size)
    by_chance = divide((others * distances[repeated]).sum(axis=1), others.sum(axis=1))
    known = ~np.isnan(by_chance)
    columns = np.column_stack([distances[first.level[original], repeated], by_chance])[known]
    groups = first.groups[first.item[original[known]]]
    return estimate(
        1 - divide(*leave_out(group_sums(groups, columns)).T),
        np.bincount(groups) > 0,
        len(groups),
        limits=of_coefficient,
        reason="the readers' grades never vary",
    )


def routed_readings(first: Panel, routed: Panel) -> Routed | None:
    differences = first.in_points(routed.mean_level) - first.in_points(first.mean_level)
    both = ~np.isnan(differences)
    if not both.any():
        return None
    one_panel = Design(np.zeros(both.sum(), np.int64), first.patients[both])
    return Routed(int(both.sum()), one_panel.mean(differences[both]).estimate(UNBOUNDED))
