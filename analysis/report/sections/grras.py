"""The GRRAS checklist, which states only what is on record."""

from analysis.report.document import Block, table
from analysis.report.sections.agreement import in_a_line, within_readers
from analysis.report.sections.methods import exclusions, instrument, numbers, repeats
from analysis.report.wording import listing, plural, sentences, stated
from analysis.statistics.results import Results

AUTHORS = "For the authors to write."


def checklist(results: Results) -> list[Block]:
    facts, conduct = results.data.facts, results.conduct
    specialties = [name for name in conduct.specialties.values() if name]
    panel = listing([f"{name} ({specialties.count(name)})" for name in sorted(set(specialties))])
    planned = facts.readings_planned
    within = results.repeats
    estimates = results.ratings and in_a_line(results.ratings)
    items = {
        "Title or abstract names agreement or reliability": sentences(
            AUTHORS, f"Agreement was studied between readers{' and within them' * bool(within)}."
        ),
        "The instrument": instrument(results),
        "The population of subjects": AUTHORS,
        "The population of raters": sentences(AUTHORS, panel and f"Specialties: {panel}."),
        "What is known, and why this study": AUTHORS,
        "How the sample size was chosen": sentences(
            AUTHORS, planned and f"{plural(planned, 'reading')} were planned."
        ),
        "How subjects were sampled": facts.sampling,
        "The rating process": sentences(facts.procedure, repeats(results)),
        "Whether ratings were independent": facts.procedure and "See item 8.",
        "The statistical analysis": "See Methods.",
        "Raters, subjects and repeats achieved": sentences(
            numbers(results), repeats(results), exclusions(results)
        ),
        "Characteristics of raters and subjects": sentences(
            panel and f"Specialties: {panel}.", "The subjects are for the authors to describe."
        ),
        "Estimates with their uncertainty": sentences(
            estimates,
            *within_readers(within),
            results.preferences and f"Alpha of choices {stated(results.preferences.alpha)}.",
        ),
        "Practical relevance": AUTHORS,
        "Detailed results": "The bundle's workbook, tidy data and script.",
    }
    return table(
        "GRRAS",
        "The items of the Guidelines for Reporting Reliability and Agreement Studies (Kottner et "
        "al., J Clin Epidemiol 2011;64:96–106), in short, with what is on record for each.",
        [
            {"Item": f"{n}. {item}", "This study": text or f"Not on record. {AUTHORS}"}
            for n, (item, text) in enumerate(items.items(), 1)
        ],
    )
