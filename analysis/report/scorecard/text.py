"""The scorecard for a terminal: its findings, and the medians of its first measure."""

from textwrap import fill

from analysis.report.scorecard.findings import findings
from analysis.report.scorecard.wording import form_of
from analysis.report.wording import structure_name
from analysis.scorecard.results import Scorecard
from analysis.scorecard.summaries import Summary


def as_text(card: Scorecard) -> str:
    name = next(iter(card.grid.measures))
    info = card.data.measures[name]

    def cell(one: Summary) -> str:
        spread, form = one.measures[name], form_of(info)
        if one.missing == one.expected or not spread:
            return "all missing" if one.missing else "-"
        ends = f" ({form(spread.q1)} to {form(spread.q3)})" * (spread.n > 1)
        return form(spread.median) + ends + f", {one.missing} missing" * bool(one.missing)

    rows: dict[str | None, list[str]] = {}
    for one in card.summaries:
        rows.setdefault(one.structure, [structure_name(one.structure)]).append(cell(one))
    lines = [[f"{info.title}: median (quartiles)", *card.data.sources], *rows.values()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    grid = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join([*(fill(str(one), 100) for one in findings(card, name)), "", grid])
