"""Can uncertainty pick the cases that need an expert?"""

from analysis.report.charts.plots import share_curves
from analysis.report.document import Block, Figure, table
from analysis.report.sections.surrogates import held_up
from analysis.report.wording import (
    cell,
    count,
    percent,
    plural,
    stated,
    stated_share,
)
from analysis.statistics.inputs import Dataset
from analysis.statistics.triage import REVIEWED, Triage

MOST_CURVES = 7


def findings(found: Triage | None, data: Dataset) -> list[str]:
    if found is None or not found.reviews:
        return []
    best = found.reviews[0]
    share, caught = REVIEWED[1], best.caught[1]
    text = (
        f"Reviewing the {percent(share)} of items most in doubt by "
        f"“{data.describe(best.measure).label}” would have caught {stated(caught, percent)} of the "
        f"{plural(caught.n, 'unacceptable item')}"
    )
    if (most := share * best.area.n / caught.n) < 1:
        text += f", where a perfect measure would have caught {percent(most)}"
    flattered = f" It was the best of {len(found.reviews)} measures, which flatters it."
    return [f"{text}.{flattered * bool(found.choice)}"]


def uncertainty(found: Triage | None, data: Dataset) -> list[Block]:
    if found is None:
        return []
    blocks: list[Block] = [
        f"Of {plural(found.items, 'item')} with an uncertainty measure, {found.unacceptable:,} "
        "were unacceptable: at most half of their readers accepted them.",
        *findings(found, data),
    ]
    if found.choice:
        blocks.append(held_up(found.choice, "an AUC"))
    if found.flag:
        blocks.append(
            f"The model's own flag marked {stated_share(found.flag.reviewed)} of items, and "
            f"caught {stated_share(found.flag.caught)} of the unacceptable ones."
        )
    if not found.reviews:
        return blocks
    curves = {data.describe(one.measure).label: one.curve for one in found.reviews[:MOST_CURVES]}
    return [
        *blocks,
        Figure(
            "triage",
            "Unacceptable items caught when items are reviewed from the most doubtful down. The "
            "dotted diagonal is review in random order.",
            share_curves(curves, ("Items reviewed", "Unacceptable items caught")),
        ),
        *table(
            "Triage",
            "The share of unacceptable items caught at each share reviewed. "
            "AUC is the chance that an unacceptable item is reviewed before an acceptable one.",
            [
                {
                    "Measure": data.describe(one.measure).label,
                    "Items": count(one.area.n),
                    "AUC": cell(one.area),
                    **{
                        f"At {percent(share)}": cell(caught, percent)
                        for share, caught in zip(REVIEWED, one.caught, strict=True)
                    },
                }
                for one in found.reviews
            ],
        ),
    ]
