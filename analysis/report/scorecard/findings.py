"""What a scorecard says first, and its methods."""

from collections import defaultdict

import numpy as np

from analysis.report.document import Block, Finding
from analysis.report.scorecard.wording import amount, in_sentence
from analysis.report.wording import listing, measure, percent, plural, sentences, some_of
from analysis.scorecard.comparisons import EXACT_UP_TO, FEWEST_PATIENTS
from analysis.scorecard.ranks import RESAMPLES, ranked_sources
from analysis.scorecard.results import Scorecard
from analysis.scorecard.summaries import known, observers
from analysis.statistics.jackknife import MIN_PATIENTS


def findings(card: Scorecard, name: str) -> list[Block]:
    """`name` is the measure to speak of first."""
    further = (
        _weakest(card, name),
        _missing(card),
        _surplus(card),
        _dose(card),
        _yardstick(card, name),
    )
    return [_scope(card), _order(card, name), *filter(None, further)]


def _scope(card: Scorecard) -> str:
    grid, patients = card.grid, len({case.patient for case in card.grid.cases})
    cases = f"{plural(len(grid.cases), 'case')} of " * (len(grid.cases) != patients)
    name = card.data.reference
    reference = "the reference" + f", {name}," * (name.casefold() != "reference")
    return (
        f"{plural(len(card.data.sources), 'source')} against {reference} on "
        f"{plural(len(grid.structures), 'structure')} in {cases}{plural(patients, 'patient')}."
    )


def _order(card: Scorecard, name: str) -> Finding:
    overall = {one.measure: one for one in card.rankings if one.structure is None}
    label = in_sentence(card.data.measures[name])
    if name not in overall:
        spreads = [(s.source, s.measures[name]) for s in card.summaries if s.structure is None]
        medians = [
            f"{amount(one.median, card.data.measures[name])} for {source}"
            for source, one in spreads
            if one
        ]
        return Finding(f"The median {label} is {some_of(medians, 4) or 'undefined'}.", "")
    ranking = overall[name]
    leaders = {key: [r.source for r in one.ranks if r.rank == 1] for key, one in overall.items()}
    others = defaultdict(list)
    for key, sources in leaders.items():
        if sources != leaders[name]:
            others[listing(sources)].append(in_sentence(card.data.measures[key]))
    elsewhere = [f"on {listing(labels)}, {who}" for who, labels in others.items()]
    differs = elsewhere and f"First {'; '.join(elsewhere)}."
    if len(leaders[name]) > 1:
        return Finding(f"{some_of(leaders[name])} tie for first on {label}.", sentences(differs))
    first, second = ranking.ranks[:2]
    return Finding(
        f"{first.source} ranks first on {label}.",
        sentences(
            first.first_in_resamples is not None
            and f"It is first in {first.patients_first:,} of {ranking.patients:,} patients, and in "
            f"{percent(first.first_in_resamples)} of their resamples.",
            differs or (len(overall) > 1 and "It is first on every other measure too."),
            _lead(card, name, first.source, second.source),
        ),
    )


def _lead(card: Scorecard, name: str, first: str, second: str) -> str:
    test = next(
        one
        for one in card.comparisons(name)
        if one.structure is None and {one.source, one.other} == {first, second}
    )
    if test.patients < FEWEST_PATIENTS:
        return (
            f"A test needs {FEWEST_PATIENTS} patients to show that {first} is better than {second}."
        )
    ahead = (test.better > test.worse) == (test.source == first)
    shown = "shows" if test.p.significant and ahead else "does not show"
    return f"The paired test {shown} that {first} is better than the next, {second}."


def _weakest(card: Scorecard, name: str) -> Finding | None:
    info = card.data.measures[name]
    if not info.better or len(card.grid.structures) < 2:
        return None
    cells = [
        (spread.median if spread.median_size is None else spread.median_size, one)
        for one in card.summaries
        if one.structure and (spread := one.measures[name]) and 2 * one.missing < one.expected
    ]
    cells.sort(key=lambda cell: cell[0], reverse=info.better != "higher")
    worst = defaultdict(list)
    for value, one in cells[:3]:
        worst[one.source].append(f"{one.structure} ({amount(value, info, size=True)})")
    named = "; ".join(f"{source} on {listing(structures)}" for source, structures in worst.items())
    size = "size of the " * (info.better == "zero")
    lead = f"Look first where the median {size}{in_sentence(info)} is worst."
    return Finding(lead, f"That is {named}.") if named else None


def _missing(card: Scorecard) -> Finding | None:
    grid = card.grid
    if not (total := int(grid.missing.sum())):
        return None
    never = defaultdict(list)
    for one in card.summaries:
        if one.structure and one.missing == one.expected > 1:
            never[one.source].append(one.structure)
    counts = zip(card.data.sources, grid.missing.sum(axis=0).tolist(), strict=True)
    whose = some_of([f"{count:,} of {source}" for source, count in counts if count], 6)
    strangers = [name for name in card.unscored if name not in grid.structures]
    verbs = ("is", "ranks") if total == 1 else ("are", "rank")
    return Finding(
        f"{total:,} of {int(grid.expected.sum()):,} outlines {verbs[0]} missing, and {verbs[1]} "
        "worst.",
        sentences(
            f"That is {whose}.",
            *(f"{who} never outlines {some_of(what)}." for who, what in list(never.items())[:3]),
            strangers
            and f"The reference has no {some_of(strangers)}: if that is another name for a missing "
            "structure, rename it.",
        ),
    )


def _surplus(card: Scorecard) -> Finding | None:
    """A product may outline a gland that was removed, and no median would show it."""
    counts = {name: count for name, count in card.unscored.items() if name in card.grid.structures}
    if not counts:
        return None
    return Finding(
        f"Where the reference has no outline, sources drew {sum(counts.values()):,}.",
        f"No figure here counts that. Look at {some_of(list(counts))} in the table of cases.",
    )


def _dose(card: Scorecard) -> Finding | None:
    grid, said = card.grid, []
    for name in ("mean_dose_change_gy", "near_max_dose_change_gy"):
        if name in grid.measures and len(known(values := grid.measures[name].values)):
            row, column = divmod(int(np.nanargmax(np.abs(values))), values.shape[1])
            info, where = card.data.measures[name], grid.rows[row]
            said += [
                f"The largest {in_sentence(info)} is {amount(values[row, column], info)}.",
                f"That is {card.data.sources[column]} on {where.reference.structure} in "
                f"{where.case.name}.",
            ]
    return Finding(said[0], " ".join(said[1:])) if said else None


def _yardstick(card: Scorecard, name: str) -> Finding | None:
    found = next((y for y in card.yardsticks if (y.measure, y.structure) == (name, None)), None)
    if not found:
        return None
    info, data = card.data.measures[name], card.data
    people = [data.sources[column] for column in observers(card.grid)]
    shares = [
        f"{percent(one.as_close / one.quartiles.n)} for {source}"
        for source, one in found.sources.items()
    ]
    size = "size of the " * (info.better == "zero")
    return Finding(
        f"Between people, the median {size}{in_sentence(info)} is "
        f"{amount(found.people.median, info, size=True)}.",
        sentences(
            f"That is {some_of(people)} against {data.reference}.",
            shares and f"The share of outlines at least as close is {some_of(shares, 6)}.",
            data.consensus and "People agree better with a consensus that they are part of.",
        ),
    )


def methods(card: Scorecard) -> list[str]:
    return [text for text in (_measures(card), _gaps(card), _statistics(card)) if text]


def _measures(card: Scorecard) -> str:
    data, names = card.data, card.grid.measures
    tolerances = defaultdict(list)
    for structure in card.grid.structures:
        tolerances[data.tolerances_mm.get(structure)].append(structure)
    stated = [
        f"{mm:g} mm" + (f" for {listing(structures)}" if n else "")
        for n, (mm, structures) in enumerate(sorted(tolerances.items(), key=lambda t: -len(t[1])))
        if mm is not None
    ]
    cut = [name for name in card.grid.structures if name in data.reference_slices_only]
    return sentences(
        f"Each outline was compared with the reference's as a mask of voxels, with "
        f"{data.software}.",
        "hd95_mm" in names
        and "HD95 is the larger of the two directed 95th percentiles of the distance between the "
        "surfaces, weighted by area.",
        "surface_dice" in names
        and "Surface Dice is the share of both surfaces that lies within a tolerance of the other.",
        "added_path_length_mm" in names
        and "Added path length is the length of the reference's outline that has no outline of the "
        "source within the tolerance on the same slice.",
        stated
        and f"The tolerance was {', but '.join(filter(None, [stated[0], '; '.join(stated[1:])]))}.",
        cut and f"Only the reference's slices were scored for {listing(cut)}.",
        card.curves
        and "The planned dose was interpolated linearly at the centre of each voxel, and the plan "
        "was not made again. The near-maximum dose is D2%, the dose that the hottest 2% of an "
        "outline reaches. Changes are the source's dose minus the reference's, and are ranked and "
        "tested by their size.",
    )


def _gaps(card: Scorecard) -> str:
    grid, data = card.grid, card.data
    absent = [
        f"{source} ({int(given.sum()):,} of {len(given):,})"
        for source, given in zip(data.sources, grid.expected.T, strict=True)
        if not given.all()
    ]
    undefined = [
        f"{in_sentence(data.measures[name])} for {plural(count, 'outline')}"
        for name, column in grid.measures.items()
        if (count := int((grid.expected & ~grid.missing & np.isnan(column.values)).sum()))
    ]
    return sentences(
        "An outline that the reference has and a source lacks or left empty is missing. It enters "
        "medians, ranks and tests as the worst: an overlap of 0, or an infinite distance.",
        card.curves and "It has no dose, so the median change in dose leaves it out.",
        card.left_out
        and f"Left out, as targets that no source outlines: {listing(card.left_out)}.",
        absent
        and "A source is not held to a split in which it has no mask, nor a person to such a "
        f"case, so some were scored on only a part of the reference's outlines: {listing(absent)}.",
        card.unscored
        and "Not scored, since the reference has no such outline in that case: "
        f"{plural(sum(card.unscored.values()), 'outline')}, of {some_of(list(card.unscored), 6)}.",
        undefined
        and f"Left out as undefined, as with no dose or beyond its grid: {listing(undefined)}.",
    )


def _statistics(card: Scorecard) -> str:
    data = card.data
    unranked = [s for n, s in enumerate(data.sources) if n not in ranked_sources(card.grid)]
    return sentences(
        card.rankings
        and "Sources were ranked on each outline, and the ranks were averaged within each patient "
        f"and then over patients, who were resampled {RESAMPLES:,} times.",
        card.rankings
        and card.rankings[0].patients < MIN_PATIENTS
        and "With so few patients, resamples overstate how stable the order is.",
        card.rankings
        and unranked
        and f"Not ranked, as a yardstick or for lack of some cases: {listing(unranked)}.",
        len(data.sources) > 1
        and "Two sources were compared by Wilcoxon's signed-rank test, two-sided and exact up to "
        f"{measure(EXACT_UP_TO)} patients. Differences were ranked within each structure and "
        "averaged within each patient, so that a patient counts once. Holm's method adjusts P "
        "within each measure: over the pairs of sources, and for single structures over all pairs "
        "and structures.",
    )
