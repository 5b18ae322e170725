"""What correcting the outlines cost."""

from collections.abc import Sequence

import numpy as np

from analysis.report.charts.colours import shade
from analysis.report.charts.drawing import INK, MUTED, RULE, WIDTH, Drawing, shortened
from analysis.report.document import Block, Figure, Row, Section, table
from analysis.report.wording import (
    cell,
    count,
    fraction,
    measure,
    median,
    plural,
    sentences,
    stated,
)
from analysis.statistics.corrections import CorrectionResults, Cost
from analysis.statistics.inputs import Corrections

MOST_ROWS = 12  # in the main part
MOST_MAPS = 12
_HEAT = ("#ffffff", "#f0b264", "#8a3b00")
_VIEWS = (("Axial", "R", "A"), ("Coronal", "R", "H"), ("Sagittal", "A", "H"))
_CAPTION = (
    "Active editing time for one outline. An outline that was accepted as it was counts as 0 s. "
    "Time saved is against outlining from scratch. Added path length and surface Dice compare the "
    "corrected outlines with their originals. Dice between readers is a median with its quartiles."
)


def main_section(found: CorrectionResults) -> Section:
    totals = _totals(found.costs)
    shown = found.costs if len(found.costs) <= MOST_ROWS else totals
    blocks: list[Block] = [sentences(*(_finding(cost, found.costs) for cost in totals))]
    if found.owed:
        blocks.append(
            f"Left out, since they have not been saved: {plural(found.owed, 'correction')}."
        )
    blocks += table("Cost of corrections", _CAPTION, [_row(cost) for cost in shown])
    return Section("corrections", "What did correcting cost?", blocks, ["correction-details"])


def supplement(found: CorrectionResults, data: Corrections) -> Section:
    every = [_row(cost) for cost in found.costs] if len(found.costs) > MOST_ROWS else []
    scratch: list[Row] = [
        {"Structure": name, "Outlines": count(time.n), "Time (s)": cell(time, measure)}
        for name, time in found.seconds_from_scratch.items()
    ]
    grades: list[Row] = [
        {"Grade": grade, "Corrections": count(time.n), "Time (s)": cell(time, measure)}
        for grade, time in found.seconds_by_grade.items()
    ]
    predictors: list[Row] = [
        {"Measure": one.label, "Corrections": count(one.tau.n), "Kendall's tau": cell(one.tau)}
        for one in found.predictors
    ]
    foretelling = (
        "What foretells the time of a correction: Kendall's tau within structures, for these "
        "readers. Unless they say otherwise, metrics compare the original with the reference."
    )
    blocks = [
        *table("Cost by structure", _CAPTION, every),
        *table("From scratch", "Active time to outline a structure from scratch.", scratch),
        *table("Time by grade", "Active time of a correction, by the grade given first.", grades),
        *table("What foretells time", foretelling, predictors),
        *_maps(data),
    ]
    return Section("correction-details", "Corrections in detail", blocks)


def _totals(costs: Sequence[Cost]) -> list[Cost]:
    """A source's first row is of all its structures."""
    return list({cost.source: cost for cost in reversed(costs)}.values())[::-1]


def _finding(total: Cost, costs: Sequence[Cost]) -> str:
    parts = [one for one in costs if one.source == total.source and one is not total]
    slowest = max(parts, key=lambda one: one.seconds.value or 0, default=None)
    whose = f"An outline of {total.source}" if total.source else "An outline"
    saved = stated(total.seconds_saved, measure, unit=" s")
    who = "these readers" if total.seconds.for_these_readers else "readers"
    return sentences(
        f"{whose} took {who} a mean of {stated(total.seconds, measure, unit=' s')} to mend.",
        total.seconds_saved.value is not None
        and f"The time saved against outlining from scratch was {saved}.",
        slowest
        and f"The slowest was {slowest.structure}, at {measure(slowest.seconds.value or 0)} s.",
    )


def _row(cost: Cost) -> Row:
    agreement = cost.dice_between_readers
    return {
        "Source": cost.source,
        "Structure": cost.structure or "All",
        "Corrected": fraction(cost.corrected, cost.outlines),
        "Time (s)": cell(cost.seconds, measure),
        "Time saved (s)": None
        if cost.seconds_saved.value is None
        else cell(cost.seconds_saved, measure),
        "Added path (mm)": cell(cost.added_path_length_mm, measure),
        "Surface Dice": cell(cost.surface_dice),
        "Dice between readers": median(agreement) if agreement else None,
    }


def _maps(data: Corrections) -> list[Block]:
    most = sorted(data.maps.items(), key=lambda entry: -entry[1][0])[:MOST_MAPS]
    if not most:
        return []
    side, step = 96, 140
    sheet = Drawing(WIDTH, step * ((len(most) + 1) // 2))
    for index, ((structure, source), (number, views)) in enumerate(most):
        left, top = index % 2 * WIDTH / 2 + 12, index // 2 * step + 34
        title = ", ".join(filter(None, [structure, source, f"n = {number}"]))
        sheet.text(left, top - 25, shortened(title, WIDTH / 2 - 20))
        for place, (shares, (name, first, upper)) in enumerate(zip(views, _VIEWS, strict=True)):
            x, size = left + place * (side + 14), side / len(shares)
            for row, column in np.argwhere(shares).tolist():
                at = {"x": x + column * size, "y": top + row * size, "width": size, "height": size}
                sheet.add(
                    "rect", "", None, fill=shade(_HEAT, shares[row, column] / views.max()), **at
                )
            sheet.add("rect", x=x, y=top, width=side, height=side, fill="none", stroke=RULE)
            box = {
                "x": x + side / 6,
                "y": top + side / 6,
                "width": side * 2 / 3,
                "height": side * 2 / 3,
            }
            sheet.add("rect", "", None, fill="none", stroke=INK, stroke_dasharray="3 2", **box)
            sheet.text(x, top - 8, name, size=9, colour=MUTED)
            sheet.text(x + side / 2, top + 7, upper, "middle", size=9, colour=MUTED)
            sheet.text(x + 3, top + side / 2, first, size=9, colour=MUTED)
    caption = (
        "Where readers edited, for the most often corrected. The dashed square is the box around "
        "the original outline. The darker a cell, the more of the changes lie behind it, with each "
        "correction counting alike. R is right, A anterior and H the head."
    )
    return [Figure("edit-map", caption, sheet)]
