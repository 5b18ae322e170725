"""How a user's tables would be read, for them to check before the analysis."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from analysis.errors import AnalysisError
from analysis.intake import records
from analysis.intake.columns import Sheet
from analysis.intake.corrections import IGNORED, METRIC, RATINGS, UNUSED
from analysis.statistics.inputs import Facts
from studyapp.standalone.agreement import Tables, read_cells

FIRST_ROWS = 5


@dataclass(frozen=True)
class Column:
    place: str  # as a spreadsheet names it
    heading: str
    use: str  # see `corrections`
    remark: str  # as the report would put it, or why it is in doubt
    cells: list[str]  # of the first rows


@dataclass(frozen=True)
class TablePreview:
    name: str
    rows: int
    first_rows: list[str]  # their numbers
    columns: list[Column]


@dataclass(frozen=True)
class Preview:
    layout: str  # "" if the table does not say
    ratings: TablePreview
    metrics: TablePreview | None
    notes: list[str]
    problem: str  # why the analysis would be refused


def preview(tables: Tables, facts: Facts, undecided: Collection[str] = ()) -> Preview:
    """`undecided` holds columns that were in doubt, and that the user has left so."""
    doubts = tables.layout.doubts | dict.fromkeys(undecided, "could hold ratings or other data")
    layout = replace(tables.layout, doubts=doubts)
    notes, problem, metrics = [], "", None
    try:
        data, metric_uses = read_cells(replace(tables, layout=layout), facts, keep_names=True)
        notes = [sentence for table in data.facts.tables for sentence in table.sentences]
    except AnalysisError as error:
        problem = str(error)
        metric_uses = dict.fromkeys(
            tables.metrics.headings if tables.metrics else (), records.METRICS
        )
    uses = dict.fromkeys(layout.ignored, IGNORED) | dict.fromkeys(layout.ratings, RATINGS)
    uses |= {heading: role for role, heading in layout.roles.items()} | dict.fromkeys(doubts, "")
    remarks = records.uses_of(layout) | {h: f"It {why}" for h, why in doubts.items()}
    if sheet := tables.metrics:
        used = {h: METRIC if use == records.METRICS else UNUSED for h, use in metric_uses.items()}
        used |= dict.fromkeys(tables.ignored_metrics, IGNORED)
        metrics = _table(sheet, used, metric_uses)
    kind = "" if layout.either_way else layout.kind
    return Preview(kind, _table(layout.sheet, uses, remarks), metrics, notes, problem)


def _table(sheet: Sheet, uses: Mapping[str, str], remarks: Mapping[str, str]) -> TablePreview:
    top = sheet.frame.iloc[:FIRST_ROWS]
    columns = [
        Column(
            records.letters(sheet.places[heading]),
            heading,
            uses.get(heading, UNUSED),
            remarks.get(heading, ""),
            [str(cell)[:200] for cell in top[heading]],
        )
        for heading in sheet.headings
    ]
    return TablePreview(sheet.name, len(sheet.frame), list(map(str, top.index)), columns)
