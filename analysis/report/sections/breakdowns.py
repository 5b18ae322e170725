"""Error tags and other answers, time, guesses and case attributes, by source and structure."""

from collections import defaultdict

from analysis.report.document import Block, Cell, Row, Section, Table, table
from analysis.report.wording import (
    cell,
    count,
    decimal,
    for_whom,
    fraction,
    linked,
    measure,
    median,
    number,
    optional_cell,
    percent,
    sentences,
    stated,
    stated_share,
    structure_name,
)
from analysis.statistics.breakdowns import (
    AnswerShare,
    AttributeLevel,
    Breakdowns,
    GuessCount,
    NumberSummary,
    ReadingTime,
)
from analysis.statistics.guesses import Guesses

MOST_SOURCES = 6  # that fit side by side
MOST_ROWS = 8  # of answers, and of attributes


def main_section(found: Breakdowns, guesses: Guesses | None) -> Section:
    blocks: list[Block] = [*_guessing(guesses), *_by_source(found)]
    return Section("answers", "Errors, time and kinds of case", blocks, ["breakdowns"])


def _guessing(found: Guesses | None) -> list[str]:
    if found is None:
        return []
    return [
        f"Asked whether a person or a model drew the outline, readers were right in "
        f"{stated_share(found.correct)} of answers. Their balanced accuracy, for which guessing "
        f"gives 50%, was {stated(found.balanced, percent)}{for_whom(found.balanced)}."
    ]


def _about_screens(found: Breakdowns) -> str:
    asked = any(one.per_screen for one in found.answers)
    return "An answer about a whole structure set counts once, among all screens." * asked


def _by_source(found: Breakdowns) -> list[Block]:
    answers: dict[str, dict[str | None, Cell]] = defaultdict(dict)
    for answer in sorted(found.answers, key=lambda one: -one.count):
        if answer.structure is None:
            name = f"{answer.question} {answer.answer}"
            answers[name][answer.source] = fraction(answer.count, answer.readings)
    kinds: dict[str, dict[str | None, Cell]] = defaultdict(dict)
    for level in (one for one in found.attributes if one.structure is None):
        name = f"{level.attribute}: {level.value}"
        if level.accepted is None:
            kinds[f"Mean rating, {name}"][level.source] = number(level.mean_rating, decimal)
        else:
            kinds[f"Acceptable, {name}"][level.source] = fraction(level.accepted, level.ratings)
    numbers: dict[str, dict[str | None, Cell]] = defaultdict(dict)
    for given in found.numbers:
        if given.structure is None and given.values:
            numbers[f"{given.question} Median"][given.source] = number(given.values.median, measure)
    rows = {
        **dict(sorted(list(answers.items())[:MOST_ROWS])),
        **numbers,
        "Median seconds for a reading": {
            one.source: number(one.seconds.median, measure)
            for one in found.times
            if one.structure is None and one.seconds
        },
        "Taken for a model": {
            one.source: fraction(one.called_model, one.answers)
            for one in found.guesses
            if one.structure is None
        },
        **dict(list(kinds.items())[:MOST_ROWS]),
    }
    sources = list(dict.fromkeys(source for cells in rows.values() for source in cells))
    if len(sources) > MOST_SOURCES or sum(map(len, rows.values())) < 2:
        return []
    sources.sort(key=str)
    caption = sentences(
        "First reads, over all structures.",
        answers and "An answer's share is of all first reads.",
        _about_screens(found),
        max(len(answers), len(kinds)) > MOST_ROWS and "The supplement has further rows.",
    )
    cells: list[list[Cell | str]] = [
        [name, *(row.get(source, number(None)) for source in sources)]
        for name, row in rows.items()
        if row
    ]
    headings = ["Measure", *(source or "All readings" for source in sources)]
    return [Table("Answers, time and cases", caption, headings, cells)]


def supplement(found: Breakdowns, guesses: Guesses | None) -> Section:
    def place(one: AnswerShare | NumberSummary | ReadingTime | GuessCount | AttributeLevel) -> Row:
        to = {"source": one.source, "structure": one.structure}
        return {
            "Source": None if one.source is None else linked(one.source, **to),
            "Structure": structure_name(one.structure) if several else None,
        }

    several = any(
        one.structure for rows in (found.answers, found.times, found.attributes) for one in rows
    ) or any(one.structure for one in found.guesses)
    shares = sentences("Answers, as a share of all first reads.", _about_screens(found))
    tables: dict[tuple[str, str], list[Row]] = {
        ("Further questions", shares): [
            {
                **place(one),
                "Question": one.question,
                "Answer": one.answer,
                "Given": count(one.count),
                "First reads": count(one.readings),
                "Share": number(one.count / one.readings, percent),
            }
            for one in found.answers
        ],
        ("Numbers", "The numbers that readers gave in first reads."): [
            {
                **place(one),
                "Question": one.question,
                "Answers": count(one.values.n),
                "Median (quartiles)": median(one.values),
            }
            for one in found.numbers
            if one.values
        ],
        ("Time", "Seconds spent on a first read."): [
            {
                **place(one),
                "Readings": count(one.readings),
                "Median (quartiles)": median(one.seconds),
            }
            for one in found.times
        ],
        ("Person or model", "How often an outline was taken for a model's."): [
            {
                **place(one),
                "Answers": count(one.answers),
                "Taken for a model": count(one.called_model),
                "Share": cell(guesses.called_model[one.source], percent)
                if guesses and one.structure is None and one.source in guesses.called_model
                else number(one.called_model / one.answers, percent),
            }
            for one in found.guesses
        ],
        ("Person or model by reader", "The mean of the shares right for people and for models."): [
            {
                "Reader": linked(reader, reader=reader),
                "Answers": count(share.n),
                "Balanced accuracy (95% CI)": cell(share, percent),
            }
            for reader, share in (guesses.balanced_by_reader if guesses else {}).items()
        ],
        ("Case attributes", "Graded first reads of each kind of case. Failures are left out."): [
            {
                "Cases with": f"{one.attribute}: {one.value}",
                **place(one),
                "Cases": count(one.cases),
                "Ratings": count(one.ratings),
                "Mean rating": number(one.mean_rating, decimal),
                "Acceptable": optional_cell(one.acceptable, percent)
                or (None if one.accepted is None else number(one.accepted / one.ratings, percent)),
            }
            for one in found.attributes
        ],
    }
    blocks = [
        block
        for (name, caption), rows in tables.items()
        for block in table(name, caption, rows, detail=len(rows) > 30)
    ]
    return Section("breakdowns", "Answers, time, guesses and case attributes", blocks)
