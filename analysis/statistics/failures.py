"""Every first read that a source was expected to get, with those that failed.

A failure is a "cannot assess", or a rating that could not be given because the source had drawn
nothing. An absence by design is no failure.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.statistics.checks import labels, positions
from analysis.statistics.inputs import Dataset
from analysis.statistics.jackknife import Bools, Ints
from analysis.statistics.panel import Factor, Panel, panel_from
from analysis.statistics.scale import Scale

CANNOT_ASSESS, ABSENT = -1, -2  # in place of a level
FACTORS = ("structure", "source")


@dataclass(frozen=True, eq=False)
class Expected:
    """The panel has both `FACTORS`, with the one label "" for a factor that the ratings lack."""

    panel: Panel
    by_design: Counter[tuple[str, str]]  # absent segmentations, by source and structure


@dataclass(frozen=True)
class _Absence:
    """A segmentation that does not exist. `like` is the item whose readers would have rated it."""

    case: int
    patient: int
    structure: str
    source: str
    like: int


def expected_ratings(data: Dataset, scale: Scale) -> Expected:
    """Of a checked dataset with a first read."""
    ratings = data.ratings
    blank = pd.Categorical.from_codes(np.zeros(len(ratings), int), pd.Index([""]))
    ratings = ratings.assign(**{name: blank for name in FACTORS if name not in ratings})
    known = np.zeros(len(ratings), np.int64)
    everything = replace(
        panel_from(ratings, scale, known, [*FACTORS, "kind", "case_set"]),
        level=positions(ratings["rating"], scale.worst_first),
    )
    first = everything.where("kind", "main")
    by_design: Counter[tuple[str, str]] = Counter()
    if data.absent is None:
        absences = list(_inferred(data, everything, first, by_design))
    else:
        designed = data.absent["by_design"].astype(bool)
        by_design.update(data.absent.loc[designed, ["source", "structure"]].itertuples(False, None))
        absences = list(_listed(data, data.absent[~designed], first))
    return Expected(_with_absences(first, absences), by_design)


def units(panel: Panel) -> Ints:
    """A number for each rating's case and structure, within which sources are compared."""
    structure = panel.factors["structure"]
    return panel.cases[panel.item] * len(structure.labels) + structure.codes


def _table(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Bools:
    found = np.zeros(shape, bool)
    found[rows, columns] = True
    return found


def _inferred(
    data: Dataset, everything: Panel, first: Panel, by_design: Counter[tuple[str, str]]
) -> Iterator[_Absence]:
    """A table does not say what was planned, so the other sources show what was expected."""
    names, structure_names = (first.factors[name].labels for name in ("source", "structure"))
    if len(names) < 2:
        return
    source, structure = first.factors["source"].codes, first.factors["structure"].codes
    reference = names.index(data.facts.reference) if data.facts.reference in names else -1
    # The reference's item stands for its unit, or else the unit's first.
    order = np.argsort(source != reference, kind="stable")
    keys, starts = np.unique(units(first)[order], return_index=True)
    unit, lead = keys.searchsorted(units(first)), order[starts]
    drawn = np.isin(units(everything), keys)
    has = _table(
        keys.searchsorted(units(everything)[drawn]),
        everything.factors["source"].codes[drawn],
        (len(keys), len(names)),
    )
    failed = ~has & (data.facts.finished and not data.facts.absent_by_design)
    # A source fails only at what it was given: its structures, its readers and its case sets.
    contexts = [structure, first.reader]
    contexts += [first.factors["case_set"].codes] if "case_set" in first.factors else []
    for context in contexts:
        given = _table(context, source, (int(context.max()) + 1, len(names)))
        for index in range(len(names)):
            failed[:, index] &= np.bincount(unit, given[context, index]) > 0
    # Where every case has as many sources, they took turns.
    counts, fullest = has.sum(axis=1), np.zeros(len(structure_names), np.int64)
    np.maximum.at(fullest, structure[lead], counts)
    failed &= (counts < fullest[structure[lead]])[:, None]
    if reference >= 0:
        # What the reference lacks may not be there to draw.
        drew = np.isin(structure[lead], structure[source == reference])
        failed &= (has[:, reference] | ~drew)[:, None]
    for row, index in np.argwhere(~has).tolist():
        name, like = structure_names[structure[lead[row]]], int(first.item[lead[row]])
        if failed[row, index]:
            yield _Absence(first.cases[like], first.patients[like], name, names[index], like)
        else:
            by_design[names[index], name] += 1


def _listed(data: Dataset, absent: pd.DataFrame, first: Panel) -> Iterator[_Absence]:
    """Readers are those of the same case and structure, else of the case, else of any item."""
    if not len(absent):
        return
    numbers = {
        column: {name: n for n, name in enumerate(labels(data.ratings[column]))}
        for column in ("case", "patient")
    }
    items, rows = np.unique(first.item, return_index=True)
    structures, sources = (
        np.array(first.factors[name].labels)[first.factors[name].codes[rows]] for name in FACTORS
    )
    order = np.argsort(sources == data.facts.reference, kind="stable")
    cases = first.cases[items[order]].tolist()
    of_case = dict(zip(cases, items[order].tolist(), strict=True))
    of_unit = dict(zip(zip(cases, structures[order], strict=True), items[order], strict=True))
    for turn, row in enumerate(absent.to_dict("records")):
        case, patient = (known.setdefault(row[key], len(known)) for key, known in numbers.items())
        like = of_unit.get((case, row["structure"]), of_case.get(case))
        # While a study runs, a case that nobody has read yet does not count.
        if like is not None or data.facts.finished:
            like = items[turn % len(items)] if like is None else like
            yield _Absence(case, patient, row["structure"], row["source"], int(like))


def _with_absences(first: Panel, absences: list[_Absence]) -> Panel:
    """Each absence becomes an item, with a failure for each reader who would have rated it."""
    factors = {name: first.factors[name] for name in FACTORS}
    if not absences:
        return replace(first, factors=factors)
    likes = np.array([one.like for one in absences])
    starts, sizes = first.item.searchsorted(likes), first.readers_per_item[likes]
    absence = np.repeat(np.arange(len(absences)), sizes)
    readers = first.reader[np.arange(len(absence)) + (starts - sizes.cumsum() + sizes)[absence]]
    added = {}
    for name, factor in factors.items():
        names = [getattr(one, name) for one in absences]
        every = sorted({*factor.labels, *names})
        place = pd.Index(every).get_indexer
        factors[name] = Factor(every, place(pd.Index(factor.labels))[factor.codes])
        added[name] = place(pd.Index(names))[absence]
    shape = len(factors["source"].labels), len(first.reader_ids)
    kept = _table(factors["source"].codes, first.reader, shape)[added["source"], readers]
    # A reader who is never shown this source would not have rated it, unless nobody else would.
    kept |= (np.bincount(absence, kept) == 0)[absence]
    return replace(
        first,
        item_ids=first.item_ids + [""] * len(absences),
        patients=np.r_[first.patients, [one.patient for one in absences]],
        cases=np.r_[first.cases, [one.case for one in absences]],
        item=np.r_[first.item, len(first.item_ids) + absence[kept]],
        reader=np.r_[first.reader, readers[kept]],
        level=np.r_[first.level, np.full(kept.sum(), ABSENT)],
        factors={
            name: Factor(factor.labels, np.r_[factor.codes, added[name][kept]])
            for name, factor in factors.items()
        },
    )
