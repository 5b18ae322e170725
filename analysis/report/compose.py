"""Puts the report's sections in order."""

from collections.abc import Sequence

from analysis.report.document import Figure, Report, Section
from analysis.report.scorecard.compose import study_sections
from analysis.report.sections import (
    agreement,
    breakdowns,
    conduct,
    corrections,
    correlations,
    disagreement,
    grras,
    methods,
    overview,
    pairs,
    preferences,
    sources,
    surrogates,
    thresholds,
    triage,
)
from analysis.statistics.results import ItemValues, RatingResults, Results


def compose(results: Results) -> Report:
    facts = results.data.facts
    levels = results.ratings.sources if results.ratings else []
    scored = study_sections(results.scorecard, levels) if results.scorecard else ()
    return Report(
        facts.title,
        [section for section in _main_part(results, scored[:1]) if section.blocks],
        [section for section in _supplement(results, scored[1:]) if section.blocks],
        f"Analysed with {facts.software}.",
        _notices(results),
        facts.stamp,
    )


def opening(results: Results) -> list[str]:
    """The findings as plain paragraphs, for where there is no room for the rest."""
    texts = _notices(results) + _first_page(results).paragraphs
    if found := results.ratings:
        texts += agreement.within_readers(found.paper.repeats)
        texts += disagreement.findings(found.paper.disagreement, results.data)
        texts += surrogates.findings(found, results.data)
        texts += triage.findings(found.triage, results.data)
    return texts


def opening_figure(results: Results) -> str:
    """The figure of page 1 as SVG; "" if there is none."""
    stamp, blocks = results.data.facts.stamp, _first_page(results).blocks
    return "".join(b.drawing.svg(b.caption, stamp=stamp) for b in blocks if isinstance(b, Figure))


def _notices(results: Results) -> list[str]:
    facts, notices = results.data.facts, []
    if facts.synthetic:
        notices.append("The images and ratings are synthetic. They describe no patient or expert.")
    if not facts.finished:
        done, planned = results.conduct.readings, facts.readings_planned
        text = "This study is unfinished, and its results may change."
        if planned and done >= planned:
            text = "This study is unfinished: every reading is in, but it has not been closed."
        elif planned:
            text += f" {done:,} of {planned:,} readings are in."
        notices.append(text)
    return [*notices, *facts.caveats]


def _first_page(results: Results) -> Section:
    return Section("findings", "What was found", overview.first_page(results))


def _main_part(results: Results, scorecard: Sequence[Section]) -> list[Section]:
    data, found, items = results.data, results.ratings, results.items
    sections = [_first_page(results)]
    if results.preferences:
        sections.append(preferences.main_section(results.preferences))
    if found and items:
        sections.append(sources.main_section(found, items.panel.scale, data.facts))
    if results.corrections:
        sections.append(corrections.main_section(results.corrections))
    sections += scorecard
    if found and items:
        sections += [
            agreement.main_section(found, data, items.panel.scale),
            surrogates.main_section(found, items, data),
        ]
    sections.append(breakdowns.main_section(results.breakdowns, found.guesses if found else None))
    if results.conduct.items:
        text = methods.paragraphs(results)
        sections.append(Section("methods", "Methods", text, ["readings", "grras"], folded=True))
    return [*sections, methods.tables_read(data.facts)]


def _supplement(results: Results, scorecard: Sequence[Section]) -> list[Section]:
    found, items = results.ratings, results.items
    sections = [Section("readings", "What was read", conduct.readings(results))]
    if results.preferences:
        sections.append(preferences.supplement(results.preferences))
    if found and items:
        sections.append(sources.supplement(found, items.panel.scale, results.data.facts))
    if results.corrections and results.data.corrections:
        sections.append(corrections.supplement(results.corrections, results.data.corrections))
    sections += scorecard
    sections.append(breakdowns.supplement(results.breakdowns, found.guesses if found else None))
    if found and items:
        sections += _rating_details(results, found, items)
    else:
        sections.append(agreement.double_reads(results.repeats, results.conduct))
    if results.conduct.items:
        sections.append(Section("grras", "GRRAS checklist", grras.checklist(results)))
    return sections


def _rating_details(results: Results, found: RatingResults, items: ItemValues) -> list[Section]:
    data, paper, panel = results.data, found.paper, items.panel
    return [
        agreement.supplement(found, panel.scale),
        Section("pairs", "Pairs of readers", pairs.reader_pairs(paper, panel.reader_ids)),
        agreement.double_reads(results.repeats, results.conduct),
        Section("thresholds", "Strict and lenient readers", thresholds.strictness(found, panel)),
        Section(
            "disagreement",
            "What goes with disagreement",
            disagreement.contrasts(paper.disagreement, items, data),
        ),
        surrogates.supplement(found, data),
        Section(
            "correlations",
            "Metrics against each reader",
            correlations.metrics_and_ratings(found, items, data),
        ),
        Section("triage", "Picking cases by uncertainty", triage.uncertainty(found.triage, data)),
        Section("dependence", "One patient's cases", correlations.dependence(paper, data)),
    ]
