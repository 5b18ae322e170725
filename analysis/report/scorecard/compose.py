"""Puts the scorecard in order: whole, for one measure, or within a study's report."""

from collections.abc import Sequence

from analysis.report.document import Block, Report, Section
from analysis.report.scorecard import tables
from analysis.report.scorecard.findings import findings, methods
from analysis.report.scorecard.heat_maps import Ratings, heat_maps
from analysis.report.scorecard.plots import box_plots, dose_volume_curves
from analysis.report.wording import decimal, percent
from analysis.scorecard.results import Scorecard
from analysis.statistics.inputs import SYNTHETIC
from analysis.statistics.sources import SourceLevel


def compose(card: Scorecard) -> Report:
    """Every measure. The supplement has the long tables, which the PDF leaves to the workbook."""
    names = list(card.grid.measures)
    first, grids = names[0], heat_maps(card, names[0])
    sections = [
        Section("findings", "What was found", [*findings(card, first), *grids]),
        Section("overall", "All structures together", _overall(card, names)),
        Section("people", "Against the agreement between people", tables.yardstick(card, [first])),
        Section("means", "Means", tables.means(card, [first])),
        Section("grids", "The other measures", [f for n in names[1:] for f in heat_maps(card, n)]),
        Section("cases", "Every case", [f for name in names for f in box_plots(card, name)]),
        *_closing(card, names),
    ]
    details = _details(card, names)
    if len(names) > 1:
        details += tables.means(card, names)
        details += tables.tests(card, names, by_structure=False)
        details += tables.yardstick(card, names)
    return _report(card, sections, [Section("tables", "Tables", details)])


def compose_measure(card: Scorecard, name: str) -> Report:
    """One measure, for a page on which the others can be chosen."""
    names = [name]
    summary = findings(card, name)
    sections = [
        Section("grid", card.data.measures[name].label, [summary[0], *heat_maps(card, name)]),
        Section("findings", "What was found", summary[1:]),
        Section("cases", "Every case", box_plots(card, name)),
        Section("overall", "Ranks and tests", _overall(card, names)),
        Section("people", "Against the agreement between people", tables.yardstick(card, names)),
        Section("tables", "Tables", [*tables.means(card, names), *_details(card, names)]),
        *_closing(card, names),
    ]
    return _report(card, sections, [])


def study_sections(card: Scorecard, levels: Sequence[SourceLevel]) -> tuple[Section, Section]:
    """For a study's report and for its supplement. `levels` are the readers' ratings."""
    names, ratings = list(card.grid.measures), _ratings(card, levels)
    scope, order = findings(card, names[0])[:2]
    main = [
        f"{scope} Only the cases that readers were given count.",
        *heat_maps(card, names[0], ratings),
        order,
    ]
    rest: list[Block] = [figure for name in names[1:] for figure in heat_maps(card, name, ratings)]
    rest += [*_overall(card, names), *tables.yardstick(card, names[:1]), *dose_volume_curves(card)]
    rest += [*tables.splits(card, names, by_structure=False), *tables.grid(card, names)]
    return (
        Section("scorecard", "Scorecard", main, ["scorecard-measures"]),
        Section("scorecard-measures", "Scorecard: every measure", [*rest, *methods(card)]),
    )


def _ratings(card: Scorecard, levels: Sequence[SourceLevel]) -> Ratings | None:
    lines: dict[tuple[str | None, str], str] = {}
    only = next(iter(card.grid.structures)) if len(card.grid.structures) == 1 else None
    whole = only if all(one.structure is None for one in levels) else None
    for one in (one for one in levels if one.expected):
        if one.accepted is not None:
            lines[one.structure or whole, one.source] = (
                f"{percent(one.accepted / one.expected)} acceptable"
            )
        elif (mean := one.level.mean_rating.value) is not None:
            lines[one.structure or whole, one.source] = f"rated {decimal(mean)}"
    if not lines:
        return None
    if levels[0].accepted is None:
        return Ratings(lines, "The last line is the readers' mean rating.")
    return Ratings(
        lines,
        "The last line is the share of ratings that were acceptable, with failures counted as "
        "unacceptable.",
    )


def _overall(card: Scorecard, names: Sequence[str]) -> list[Block]:
    return [
        *tables.overall(card, names),
        *tables.ranks(card, names),
        *tables.tests(card, names[:1], by_structure=False),
    ]


def _details(card: Scorecard, names: Sequence[str]) -> list[Block]:
    return [
        *tables.grid(card, names),
        *tables.tests(card, names, by_structure=True),
        *tables.splits(card, names, by_structure=True),
    ]


def _closing(card: Scorecard, names: Sequence[str]) -> list[Section]:
    return [
        Section("dose", "Dose-volume curves", dose_volume_curves(card)),
        Section("attributes", "By attribute", tables.splits(card, names, by_structure=False)),
        Section("missing", "Missing outlines", tables.missing(card)),
        Section("methods", "Methods", methods(card)),
    ]


def _report(card: Scorecard, sections: list[Section], supplement: list[Section]) -> Report:
    data = card.data
    return Report(
        data.title,
        [section for section in sections if section.blocks],
        supplement,
        f"Scored with {data.software}.",
        ["The images and outlines are synthetic. They describe no patient."] * data.synthetic,
        SYNTHETIC * data.synthetic,
    )
