"""The methods: what was done in the study, as far as it is on record."""

from collections.abc import Sequence

from analysis.report.document import Block, Section, table
from analysis.report.sections.analyses import statistical_methods
from analysis.report.sections.conduct import direction, scope
from analysis.report.wording import listing, plural, sentences
from analysis.statistics.inputs import Facts
from analysis.statistics.results import Results

MOST_AMENDMENTS = 8


def paragraphs(results: Results) -> list[str]:
    facts = results.data.facts
    design = sentences(
        facts.synthetic and "All images and ratings are synthetic.",
        not facts.finished and "The study was not finished at the time of this analysis.",
        facts.sampling,
        instrument(results),
        facts.procedure,
        facts.seed is not None and f"The schedule was drawn with seed {facts.seed}.",
        _amendments(facts.amendments),
        *facts.caveats,
    )
    used = (
        f"Analyses used first reads{' at their latest revision' * bool(results.conduct.revised)}."
    )
    conduct = sentences(numbers(results), repeats(results), used, exclusions(results))
    return [design, conduct, *statistical_methods(results)]


def _amendments(amendments: Sequence[str]) -> str:
    if len(amendments) > MOST_AMENDMENTS:
        return f"The supplement lists the {len(amendments)} amendments that were made after launch."
    return sentences(amendments and "The protocol was amended after launch.", *amendments)


def tables_read(facts: Facts) -> Section:
    blocks: list[Block] = []
    for record in facts.tables:
        rows = [{"Column": c.place, "Heading": c.heading, "Read as": c.use} for c in record.columns]
        blocks.append(sentences(*record.sentences))
        blocks += table(f"Columns of {record.content}", f"The table of {record.content}.", rows)
    return Section("tables", "How the table was read", blocks, folded=True)


def numbers(results: Results) -> str:
    conduct, planned = results.conduct, results.data.facts.readings_planned or 0
    fewest, most = conduct.readers_per_item
    each = (
        plural(most, "reader")
        if fewest == most
        else f"{fewest} {'or' if most == fewest + 1 else 'to'} {most} readers"
    )
    period = conduct.period and " to ".join(dict.fromkeys(conduct.period))
    return sentences(
        scope(results),
        "An item is what a reader saw on one screen.",
        conduct.cases < conduct.items and f"The items came from {plural(conduct.cases, 'case')}.",
        most and f"Each item had {each}.",
        conduct.readings < planned
        and f"Of {plural(planned, 'planned reading')} of all kinds, "
        f"{planned - conduct.readings:,} had not been done.",
        period and f"Readings are dated {period}.",
    )


def instrument(results: Results) -> str:
    scale, question = results.data.scale, results.data.facts.question
    asked = question and f"Readers were asked: “{question}”"
    if scale is None:
        return sentences(asked, "Readers chose the better of two segmentations shown side by side.")
    grades = "; ".join(scale.describe(grade) for grade in scale.worst_first)
    (worst, best), ends = scale.points, (scale.worst_first[0], scale.worst_first[-1])
    return sentences(
        asked,
        f"The scale had {scale.size} grades, from worst to best: {grades}.",
        scale.acceptable_from and f"A rating of {scale.acceptable_from} or better was acceptable.",
        ends != (f"{worst:g}", f"{best:g}")
        and f"In means, grades count in equal steps from {worst:g} for the worst to {best:g} for "
        "the best.",
        direction(scale),
    )


def repeats(results: Results) -> str:
    conduct, planned = results.conduct, results.data.facts.washout_days
    if not conduct.by_kind["repeat"]:
        return ""
    text = f"Readers repeated {plural(conduct.by_kind['repeat'], 'reading')}"
    if days := conduct.washout:
        text += (
            f", a median of {days.median:.1f} days later "
            f"(range {days.shortest:.1f} to {days.longest:.1f})"
        )
    return text + ("." if planned is None else f"; the planned washout was {planned:g} days.")


def exclusions(results: Results) -> str:
    conduct = results.conduct
    counts = {
        "practice reading": conduct.by_kind["practice"],
        "routed extra reading": conduct.by_kind["routed"],
        "filler reading": conduct.by_kind["filler"],
    }
    left_out = listing([plural(n, noun) for noun, n in counts.items() if n])
    return sentences(
        left_out and f"We left {left_out} out of the analysis.",
        conduct.cannot_assess
        and f"Readers could not assess {plural(conduct.cannot_assess, 'reading')}, which had no "
        "part in agreement or in means.",
        conduct.by_kind["routed"]
        and "Routed readings were of items picked as doubtful or disputed, and were only compared "
        "with those items' first reads.",
        conduct.by_kind["filler"]
        and "Fillers were other items, mixed in so that readers could not tell which were routed.",
        *results.data.facts.exclusions,
    )
