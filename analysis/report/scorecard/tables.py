"""The scorecard's tables. Each takes the names of the measures to show."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.report.document import Block, Cell, Row, Table, table
from analysis.report.scorecard.wording import ALL, form_of, in_sentence
from analysis.report.wording import count, fraction, linked, number, p_cells, percent, selection
from analysis.scorecard.comparisons import FEWEST_PATIENTS
from analysis.scorecard.results import Scorecard
from analysis.scorecard.summaries import Summary
from analysis.statistics.metric_info import MetricInfo
from analysis.statistics.quartiles import Quartiles


def _ranged(found: Quartiles | None, info: MetricInfo, *, size: bool = False) -> Cell:
    form = form_of(info, size=size)
    if found is None or found.n == 1:
        return number(found.median if found else None, form)
    text = f"{form(found.median)} ({form(found.low)} to {form(found.high)})"
    return Cell(text, found.median, (found.low, found.high), "General")


def _median(card: Scorecard, summary: Summary, name: str) -> Cell:
    one = summary.measures.get(name)
    if one is None:
        return number(None)
    cell = _ranged(Quartiles(one.n, one.q1, one.median, one.q3), card.data.measures[name])
    to = selection(structure=summary.structure, source=summary.source, measure=name)
    return replace(cell, selection=to)


def _medians(card: Scorecard, summary: Summary, names: Sequence[str]) -> dict[str, Cell]:
    return {_heading(card.data.measures[name]): _median(card, summary, name) for name in names}


def _heading(info: MetricInfo) -> str:
    """Without brackets, which the workbook takes for the name of a cell's range."""
    return f"{info.label}, {info.unit}" if info.unit else info.label


def _table(name: str, caption: str, rows: Sequence[Row], *, detail: bool = False) -> list[Block]:
    """Its brackets hold quartiles, and not the intervals that `table` would announce."""
    made = table(name, caption, rows, detail=detail)
    return [replace(one, caption=caption) if isinstance(one, Table) else one for one in made]


def _by_structure(card: Scorecard, structure: str | None) -> bool:
    """Whether a row is of one structure among several."""
    return structure is not None and len(card.grid.structures) > 1


def _wanted(card: Scorecard, structure: str | None) -> bool:
    """An only structure would repeat the row of all of them."""
    return structure is None or _by_structure(card, structure)


def _sheet(name: str, measures: Sequence[str]) -> str:
    return f"{name}, all measures" if len(measures) > 1 else name


def overall(card: Scorecard, names: Sequence[str]) -> list[Block]:
    rows: list[Row] = [
        {
            "Source": one.source,
            "Missing": fraction(one.missing, one.expected),
            **_medians(card, one, names),
        }
        for one in card.summaries
        if one.structure is None
    ]
    return _table("Overall", "Each source on all structures together: median (quartiles).", rows)


def grid(card: Scorecard, names: Sequence[str]) -> list[Block]:
    rows: list[Row] = [
        {
            "Structure": one.structure,
            "Source": one.source,
            "Cases": count(one.expected),
            "Missing": count(one.missing),
            **_medians(card, one, names),
        }
        for one in card.summaries
        if one.structure is not None and one.expected
    ]
    caption = "Each source on each structure: median (quartiles)."
    return _table("Scorecard", caption, rows, detail=True)


def means(card: Scorecard, names: Sequence[str]) -> list[Block]:
    if len(card.grid.cases) == 1:
        return []
    places = {
        (one.measure, one.structure, rank.source): rank.rank
        for one in card.rankings
        for rank in one.ranks
    }
    rows: list[Row] = []
    for name in names:
        info = card.data.measures[name]
        for one in card.summaries:
            if not (spread := one.measures[name]) or not _wanted(card, one.structure):
                continue
            where = {"structure": one.structure, "source": one.source, "measure": name}
            worst, place = spread.worst_case, places.get((name, one.structure, one.source))
            rows.append(
                {
                    "Measure": _heading(info) if len(names) > 1 else None,
                    "Structure": one.structure or ALL,
                    "Source": one.source,
                    "Drawn": count(one.expected - one.missing),
                    "Mean": number(spread.mean, form_of(info)),
                    "SD": number(spread.sd, form_of(info, size=True)),
                    "Rank": count(place) if place else None,
                    "Worst case": linked(worst, case=worst, **where) if worst else None,
                }
            )
    what = card.data.measures[names[0]].title if len(names) == 1 else "Each measure"
    caption = f"{what} as mean and standard deviation of the outlines that exist."
    return _table(_sheet("Means", names), caption, rows, detail=len(rows) > 30)


def ranks(card: Scorecard, names: Sequence[str]) -> list[Block]:
    gaps = card.grid.missing.any()
    rows: list[Row] = [
        {
            "Measure": card.data.measures[one.measure].label if len(names) > 1 else None,
            "Source": linked(rank.source, source=rank.source, measure=one.measure),
            "Rank": count(rank.rank),
            "Mean rank": number(rank.mean_rank, "{:.2f}".format),
            "First in patients": Cell(
                f"{rank.patients_first:,} of {one.patients:,}", rank.patients_first, style="0"
            ),
            "First in resamples": None
            if card.grid.one_patient
            else number(rank.first_in_resamples, percent),
            "Likely ranks": _span(rank.low, rank.high) if rank.low and rank.high else None,
            "Rank without missing": number(rank.rank_without_missing) if gaps else None,
        }
        for one in card.rankings
        if one.structure is None and one.measure in names
        for rank in one.ranks
    ]
    caption = "The sources in order, and how well the order holds when patients are resampled."
    if any(row["Likely ranks"] for row in rows):
        caption += " The likely ranks hold 95% of the resamples."
    if gaps:
        caption += " The last column uses only what every source outlined."
    return _table("Ranks", caption, rows)


def _span(low: int, high: int) -> Cell:
    return Cell(f"{low} to {high}" if low < high else str(low), style="General")


def tests(card: Scorecard, names: Sequence[str], *, by_structure: bool) -> list[Block]:
    if card.grid.one_patient:
        return []
    chosen = [
        one
        for name in names
        for one in card.comparisons(name)
        if (_by_structure(card, one.structure) if by_structure else one.structure is None)
    ]
    rows: list[Row] = []
    for one in chosen:
        info = card.data.measures[one.measure]
        rows.append(
            {
                "Measure": _heading(info) if len(names) > 1 else None,
                "Structure": one.structure,
                "First": one.source,
                "Second": one.other,
                "Patients": count(one.patients),
                "First better": count(one.better),
                "Second better": count(one.worse),
                "Median difference": number(one.median_difference, form_of(info)),
                **p_cells(one.p),
            }
        )
    what = f" of {in_sentence(card.data.measures[names[0]])}" if len(names) == 1 else ""
    caption = (
        f"Paired tests{what} on {'each structure' if by_structure else 'all structures together'}. "
        "Each patient counts once. The difference is the first source's minus the second's, where "
        "both have an outline."
    )
    if any(card.data.measures[name].better == "zero" for name in names):
        caption += " Changes are compared by their size."
    if chosen and max(one.patients for one in chosen) < FEWEST_PATIENTS:
        caption += f" With fewer than {FEWEST_PATIENTS} patients, no P can fall below 0.05."
    sheet = "Tests by structure" if by_structure else _sheet("Tests", names)
    return _table(sheet, caption, rows, detail=by_structure)


def yardstick(card: Scorecard, names: Sequence[str]) -> list[Block]:
    """Only beside a source that is no person: people alone are the scorecard itself."""
    rows: list[Row] = []
    chosen = [one for one in card.yardsticks if one.measure in names and one.sources]
    sources = [s for s in card.data.sources if any(s in one.sources for one in chosen)]
    for one in (one for one in chosen if _wanted(card, one.structure)):
        info = card.data.measures[one.measure]
        row: dict[str, Cell | str | None] = {
            "Measure": _heading(info) if len(names) > 1 else None,
            "Structure": one.structure or ALL,
            "Between people": _ranged(one.people, info, size=True),
        }
        for source in sources:
            cell = number(None)
            if match := one.sources.get(source):
                cell = number(match.quartiles.median, form_of(info, size=True))
                text = f"{cell.text} ({match.as_close:,}/{match.quartiles.n:,})"
                to = selection(structure=one.structure, source=source, measure=one.measure)
                cell = replace(cell, text=text, selection=to)
            row[f"{source} "] = cell  # the space keeps a source apart from the other headings
        rows.append(row)
    what = card.data.measures[names[0]].title if len(names) == 1 else "Each measure"
    caption = (
        f"{what} between people, as median (quartiles), and each other source's median on the "
        "same outlines. Its brackets count those in which it is at least as close to the "
        "reference as the people are."
    )
    return _table(_sheet("Yardstick", names), caption, rows, detail=len(names) > 1)


def splits(card: Scorecard, names: Sequence[str], *, by_structure: bool) -> list[Block]:
    rows: list[Row] = [
        {
            "Attribute": split.attribute,
            "Value": split.value,
            "Cases": count(split.cases),
            "Structure": one.structure,
            "Source": one.source,
            "Missing": count(one.missing),
            # No link: it would lead to a case with any value of the attribute.
            **{
                key: replace(cell, selection=None)
                for key, cell in _medians(card, one, names).items()
            },
        }
        for split in card.splits
        for one in split.summary
        if one.expected
        and (_by_structure(card, one.structure) if by_structure else one.structure is None)
    ]
    whole = "each structure" if by_structure else "all structures together"
    name = "Attributes" + " by structure" * by_structure
    caption = f"By attribute of the case, on {whole}: median (quartiles)."
    return _table(name, caption, rows, detail=by_structure)


def missing(card: Scorecard) -> list[Block]:
    found = card.grid
    rows: list[Row] = []
    for column, source in enumerate(card.data.sources):
        for structure, own in found.structures.items():
            cases = [found.rows[row].case.name for row in own[found.missing[own, column]]]
            if cases:
                expected = int(found.expected[own, column].sum())
                named = ", ".join(cases[:6]) + f" and {len(cases) - 6:,} more" * (len(cases) > 6)
                first = {"case": cases[0], "structure": structure, "source": source}
                rows.append(
                    {
                        "Source": source,
                        "Structure": structure,
                        "Missing": fraction(len(cases), expected),
                        "Cases": linked(
                            "Every one" if len(cases) == expected > 1 else named, **first
                        ),
                    }
                )
    caption = "Outlines that the reference has and a source lacks or left empty."
    return _table("Missing", caption, rows, detail=len(rows) > 20)


def cases(card: Scorecard) -> list[Block]:
    """For the workbook: every value of every outline."""

    def cell(value: object) -> Cell | str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int | float):
            return Cell("", value, style="General")
        return "" if value is None else str(value)

    rows = card.flat_rows()
    given = [[cell(value) for value in row.values()] for row in rows]
    return [Table("Cases", "Every case, structure and source.", list(rows[0]), given)]
