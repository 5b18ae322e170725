"""What was read, and what was left out."""

from analysis.report.document import Block, Row, table
from analysis.report.wording import count, linked, measure, plural, stated
from analysis.statistics.jackknife import MIN_PATIENTS
from analysis.statistics.results import Results
from analysis.statistics.scale import Scale

HIDDEN = "Results by source are hidden until the study is unblinded."


def scope(results: Results) -> str:
    conduct = results.conduct
    if not conduct.items:
        return "There are no first reads to analyse yet."
    noun = "comparison" if results.preferences and not results.ratings else "rating"
    among = (
        f" from {plural(conduct.patients, 'patient')}" if results.data.facts.patients_known else ""
    )
    return (
        f"{plural(conduct.readers, 'reader')} gave {plural(conduct.by_kind['main'], noun)} "
        f"of {plural(conduct.items, 'item')}{among}."
    )


def design(results: Results) -> str:
    conduct, data, text = results.conduct, results.data, scope(results)
    if conduct.items:
        readings = data.ratings if results.ratings else data.comparisons
        first = readings[readings["kind"] == "main"]
        named = [column for column in ("source", "left", "right") if column in first]
        sources = (
            0
            if data.facts.sources_hidden
            else len({name for c in named for name in first[c].unique()})
        )
        structures = first["structure"].nunique() if "structure" in first else 0
        noun = "rating" if results.ratings else "side-by-side comparison"
        text = (
            f"{plural(conduct.readers, 'reader')} gave {plural(conduct.by_kind['main'], noun)} of "
            f"{f'{structures} structures in ' * (structures > 1)}{plural(conduct.cases, 'case')}"
            f"{f' from {conduct.patients:,} patients' * (1 < conduct.patients < conduct.cases)}"
            f"{f', drawn by {sources} sources' * (sources > 1)}."
        )
    if 0 < conduct.patients < MIN_PATIENTS:
        unit = "patients" if results.data.facts.patients_known else "cases"
        text += f" Intervals need {MIN_PATIENTS} {unit}, so there are none."
    if routed := conduct.by_kind["routed"]:
        text += (
            f" The results leave out {plural(routed, 'extra reading')} of items picked as doubtful "
            "or disputed, which would bias them."
        )
    return text


def direction(scale: Scale) -> str:
    """Means are in the scale's numbers and correlations are not, which shows if 1 is best."""
    worst, best = scale.points
    return (
        "On this scale a lower mean rating is better, and so is a negative difference of means. A "
        "positive correlation still means that a metric's higher values go with better ratings."
    ) * (worst > best)


def readings(results: Results) -> list[Block]:
    conduct, facts = results.conduct, results.data.facts
    if not conduct.readings:
        return []
    uses = [
        ("First reads", conduct.by_kind["main"], "All analyses"),
        ("Repeats", conduct.by_kind["repeat"], "Agreement within readers only"),
        ("Routed extra readings", conduct.by_kind["routed"], "Left out: they would bias agreement"),
        ("Filler readings", conduct.by_kind["filler"], "Left out: they hid what was routed"),
        ("Practice", conduct.by_kind["practice"], "Left out"),
        (
            "Cannot assess",
            conduct.cannot_assess,
            "Left out, but a first read counts as a failure" if results.ratings else "Left out",
        ),
        ("Total", conduct.readings, ""),
    ]
    rows: list[Row] = [
        {"Kind": kind, "Readings": count(n), "Use": use} for kind, n, use in uses if n
    ]
    blocks, sentences = table("Readings", "Every reading, and where it is used.", rows), []
    if conduct.by_kind["main"] == conduct.readings:
        blocks, sentences = [], ["There were no repeats, practice readings or blank answers."]
    if conduct.items_rated_once:
        sentences.append(
            f"{conduct.items_rated_once:,} of {plural(conduct.items, 'item')} had one first read "
            "only; such an item adds nothing to alpha or to observed agreement."
        )
    if conduct.revised:
        sentences.append(f"Readers revised {plural(conduct.revised, 'reading')}; the last counts.")
    if conduct.screens:
        sentences.append(f"First reads were given on {plural(conduct.screens, 'screen')}.")
    if conduct.rest:
        sentences.append(
            f"{conduct.rest:,} of {plural(conduct.by_kind['main'], 'first read')} came from giving "
            "the rest of a screen one grade. They count as ratings, but not towards reading time."
        )
    if time := conduct.seconds:
        sentences.append(
            f"A first read took a median of {measure(time.median)} s (quartiles "
            f"{measure(time.low)} to {measure(time.high)})."
        )
    if routed := results.ratings and results.ratings.routed:
        sentences.append(
            f"On {plural(routed.items, 'routed item')}, the mean of the extra ratings minus that "
            f"of the first reads was {stated(routed.difference)}. Other readers gave them, so this "
            "includes any difference in strictness."
        )
    blocks += filter(None, [" ".join(sentences), *facts.exclusions])
    blocks += [f"Amendment: {amendment}" for amendment in facts.amendments]
    return blocks + table(
        "Panel",
        "The readers.",
        [
            {
                "Reader": linked(name, reader=name),
                "Specialty": conduct.specialties[name] or None,
                "Background": facts.reader_details.get(name) or None,
            }
            for name in conduct.specialties
        ],
        detail=True,
    )
