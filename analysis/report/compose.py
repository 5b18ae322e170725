"""Puts the report's sections in order."""

from analysis.report.document import Report, Section
from analysis.report.sections import (
    agreement,
    conduct,
    correlations,
    disagreement,
    grras,
    methods,
    pairs,
    preferences,
    sources,
    surrogates,
    thresholds,
    triage,
)
from analysis.statistics.jackknife import FEW_PATIENTS
from analysis.statistics.results import ItemValues, RatingResults, Results

ITEM = (
    "An item is what a reader saw on one screen. Intervals are 95% confidence intervals (CI); a "
    f"figure that rests on {FEW_PATIENTS} has none, and is given with its n."
)


def compose(results: Results) -> Report:
    facts = results.data.facts
    sections = [
        Section("findings", "What was found", _findings(results)),
        Section("readings", "What was read", conduct.readings(results)),
    ]
    if results.ratings and results.items:
        sections += _rating_sections(results, results.ratings, results.items)
    if results.preferences:
        sections.append(
            Section("preferences", "Side by side", preferences.side_by_side(results.preferences))
        )
        sections += [] if results.ratings else [_repeats(results)]
    sections.append(
        Section("questions", "Further questions", conduct.further_questions(results.answers))
    )
    if results.conduct.items:
        sections.append(Section("methods", "Methods", methods.paragraphs(results)))
        sections.append(Section("grras", "GRRAS checklist", grras.checklist(results)))
    return Report(
        facts.title,
        f"Analysed with {facts.software}. {ITEM}",
        _notices(results),
        facts.stamp,
        [section for section in sections if section.blocks],
    )


def opening(results: Results) -> list[str]:
    """The report's first paragraphs, for where there is no room for the rest."""
    return _notices(results) + _findings(results)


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
    return notices


def _findings(results: Results) -> list[str]:
    data, found = results.data, results.ratings
    sentences = [conduct.findings(results)]
    if found and data.scale:
        sentences += conduct.direction(data.scale)
        sentences += agreement.findings(found)
        sentences += thresholds.findings(found)
        sentences += sources.findings(found, data.scale, data.facts)
        sentences += surrogates.metric_findings(found, data)
        sentences += disagreement.findings(found.paper.disagreement, data)
        sentences += triage.findings(found.triage, data)
    if results.preferences:
        sentences += preferences.findings(results.preferences)
    return sentences


def _repeats(results: Results) -> Section:
    blocks = agreement.within_readers(results.repeats, results.conduct)
    return Section("repeats", "Agreement within readers", blocks)


def _rating_sections(results: Results, found: RatingResults, items: ItemValues) -> list[Section]:
    data, paper, scale = results.data, found.paper, items.panel.scale
    return [
        Section("agreement", "Agreement between readers", agreement.between_readers(found, scale)),
        Section("pairs", "Pairs of readers", pairs.reader_pairs(paper, items.panel.reader_ids)),
        _repeats(results),
        Section(
            "thresholds",
            "Are readers strict, or do they see different things?",
            thresholds.strictness(found, items.panel),
        ),
        Section(
            "disagreement",
            "What goes with disagreement",
            disagreement.contrasts(paper.disagreement, items, data),
        ),
        Section(
            "metrics",
            "Metrics against ratings",
            correlations.metrics_and_ratings(found, items, data),
        ),
        Section(
            "ranking",
            "Which metric can stand in for the experts?",
            surrogates.stand_ins(found, items, data),
        ),
        Section(
            "sources",
            "Are the segmentations good enough?",
            sources.good_enough(found, scale, data.facts),
        ),
        Section(
            "triage",
            "Can uncertainty pick the cases that need an expert?",
            triage.uncertainty(found.triage, data),
        ),
        Section(
            "dependence",
            "Dependence among one patient's cases",
            correlations.dependence(paper, data),
        ),
    ]
