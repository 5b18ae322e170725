"""Is the model good enough? Acceptability by source, comparisons, and "person or model?"."""

from analysis.report.charts.rows import Series, interval_key, interval_plot, stacked_bars
from analysis.report.document import Block, Figure, Row, table
from analysis.report.wording import (
    cell,
    count,
    linked,
    listing,
    p_cells,
    percent,
    points,
    stated,
    stated_share,
)
from analysis.statistics.guesses import Guesses
from analysis.statistics.inputs import Facts
from analysis.statistics.results import RatingResults
from analysis.statistics.scale import Scale
from analysis.statistics.sources import SourceDifference, SourceLevel

MOST_IN_A_SENTENCE = 5
MOST_ROWS = 40  # beyond this, single structures are left to the tables of details
VERDICTS = {True: "Shown", False: "Not shown", None: None}


def findings(found: RatingResults, scale: Scale, facts: Facts) -> list[str]:
    shares = [
        f"{stated_share(one.level.acceptable)} for {one.source}"
        for one in found.sources
        if one.structure is None and one.level.acceptable
    ]
    overall = found.paper.overall.level.acceptable
    if overall and not 1 < len(shares) <= MOST_IN_A_SENTENCE:
        shares = [stated_share(overall)]
    sentences = []
    if shares:
        line = f"{scale.acceptable_from} or better"
        sentences.append(f"The share of acceptable ratings ({line}) was {listing(shares)}.")
    pooled = [
        one
        for one in found.source_differences
        if one.structure is None and one.acceptable and one.baseline == facts.reference
    ]
    outcomes = {True: "was shown", False: "was not shown", None: "could not be tested"}
    verdicts = [
        f"{words} for {listing(names)}{', for want of an interval' * (verdict is None)}"
        for verdict, words in outcomes.items()
        if (names := [one.source for one in pooled if one.non_inferior is verdict])
    ]
    if verdicts and facts.margin:
        sentences.append(
            f"Non-inferiority to {facts.reference}, at a margin of {100 * facts.margin:g} "
            f"percentage points, {listing(verdicts)}."
        )
    return [" ".join(sentences)] if sentences else []


def good_enough(found: RatingResults, scale: Scale, facts: Facts) -> list[Block]:
    blocks: list[Block] = [*findings(found, scale, facts)]
    blocks.append(f"The mean of all ratings was {stated(found.paper.overall.level.mean_rating)}.")
    if scale.acceptable_from is None:
        blocks.append("The scale declares no line of acceptability, so no share is given.")
    if facts.sources_hidden:
        also = " So are cut-offs and triage, which would tell how often a model was accepted."
        hidden = "Results by source are hidden until the study is unblinded."
        return [*blocks, hidden + also * facts.metrics_would_unblind]
    many = len(found.sources) > MOST_ROWS
    if len(found.sources) > 1:
        bars = [
            (_name(one), list(one.level.distribution.values()), _selection(one))
            for one in found.sources
            if one.structure is None or not many
        ]
        grades = [scale.describe(grade) for grade in scale.worst_first]
        blocks.append(Figure("ratings-by-source", "Ratings by source.", stacked_bars(bars, grades)))
    several = any(one.structure is not None for one in found.sources)
    blocks += _tables(
        "Sources",
        "First reads of each source.",
        [
            {
                "Source": linked(one.source, source=one.source, structure=one.structure),
                "Structure": (one.structure or "All") if several else None,
                "Ratings": count(one.level.mean_rating.n),
                "Mean rating": cell(one.level.mean_rating),
                "Acceptable": cell(one.level.acceptable, percent),
            }
            for one in found.sources
        ],
        [one.structure for one in found.sources],
    )
    return blocks + _differences(found.source_differences, facts) + _guesses(found.guesses, facts)


def _tables(name: str, caption: str, rows: list[Row], structures: list[str | None]) -> list[Block]:
    pooled = [row for row, structure in zip(rows, structures, strict=True) if structure is None]
    if len(rows) <= MOST_ROWS or len(pooled) == len(rows):
        return table(name, caption, rows)
    return [
        *table(name, caption, pooled),
        *table(f"{name} by structure", caption, rows, detail=True),
    ]


def _name(one: SourceLevel) -> str:
    return one.source if one.structure is None else f"{one.source}, {one.structure}"


def _selection(one: SourceLevel) -> dict[str, list[str]]:
    return {"source": [one.source]} | ({"structure": [one.structure]} if one.structure else {})


def _comparison(one: SourceDifference) -> str:
    return f"{one.source} − {one.baseline}" + (f", {one.structure}" if one.structure else "")


def _differences(differences: list[SourceDifference], facts: Facts) -> list[Block]:
    caption = (
        "Sources compared on the same cases, by readers who rated both. P tests the difference in "
        f"{'acceptable share' if any(one.acceptable for one in differences) else 'mean rating'}. "
        "Holm P adjusts it for the number of comparisons"
        f"{', pooled rows and single structures apart' * any(o.structure for o in differences)}."
    )
    many = len(differences) > MOST_ROWS
    judged = any(one.non_inferior is not None for one in differences)
    if judged and facts.margin:
        caption += (
            " Non-inferiority is shown when the interval lies wholly above "
            f"{points(-facts.margin)} points; it is not adjusted for the number of comparisons."
        )
    blocks = _tables(
        "Source differences",
        caption,
        [
            {
                "Comparison": linked(
                    _comparison(one), source=[one.source, one.baseline], structure=one.structure
                ),
                "Pairs": count(one.mean_rating.n),
                "Mean rating": cell(one.mean_rating),
                "Acceptable (points)": cell(one.acceptable, points),
                **p_cells(one.p),
                "Non-inferiority": VERDICTS[one.non_inferior],
            }
            for one in differences
        ],
        [one.structure for one in differences],
    )
    rows = [
        Series(_comparison(one), [one.acceptable], {"source": [one.source, one.baseline]})
        for one in differences
        if one.acceptable and one.baseline == facts.reference and not (many and one.structure)
    ]
    if rows:
        caption = f"Each source against the reference. {interval_key(rows)}"
        caption += " The left dashed line is the margin of non-inferiority." * bool(facts.margin)
        title = "Difference in the share of acceptable ratings"
        marks = [0, -facts.margin] if facts.margin else [0]
        drawing = interval_plot(rows, title, marks=marks, shares=True)
        blocks.append(Figure("source-differences", caption, drawing))
    return blocks


def _guesses(found: Guesses | None, facts: Facts) -> list[Block]:
    if found is None:
        return []
    return [
        f"Asked whether a person or a model drew the outline, readers were right in "
        f"{stated_share(found.correct)} of answers. Their balanced "
        f"accuracy, for which guessing gives 50%, was {stated(found.balanced, percent)}.",
        *table(
            "Person or model",
            "How often each source was taken for a model.",
            [
                {
                    "Source": linked(source, source=source),
                    "Drawn by": f"A {facts.origins[source]}",
                    "Answers": count(share.n),
                    "Taken for a model (95% CI)": cell(share, percent),
                }
                for source, share in found.called_model.items()
            ],
        ),
        *table(
            "Person or model by reader",
            "The mean of each reader's shares of right answers for people and for models.",
            [
                {
                    "Reader": linked(reader, reader=reader),
                    "Answers": count(share.n),
                    "Balanced accuracy (95% CI)": cell(share, percent),
                }
                for reader, share in found.balanced_by_reader.items()
            ],
            detail=True,
        ),
    ]
