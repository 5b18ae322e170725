"""Can uncertainty pick the cases that need an expert?"""

from analysis.report.charts.plots import line_plot
from analysis.report.document import Block, Figure, table
from analysis.report.wording import (
    cell,
    count,
    percent,
    plural,
    sentences,
    some_of,
    stated,
    stated_share,
)
from analysis.statistics.inputs import Dataset
from analysis.statistics.triage import CURVE, REVIEWED, Triage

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
    rivals = some_of([f"“{data.describe(name).label}”" for name in found.tied[1:]])
    standing = "It was not shown to be better than chance."
    if found.best:
        standing = "It beat every other measure." * (len(found.reviews) > 1)
    elif rivals:
        standing = f"It could not be told apart from {rivals}."
    return [sentences(f"{text}.", standing)]


def uncertainty(found: Triage | None, data: Dataset) -> list[Block]:
    if found is None:
        return []
    blocks: list[Block] = [
        f"Of {plural(found.items, 'item')} with an uncertainty measure, {found.unacceptable:,} "
        "were unacceptable: at most half of their readers accepted them.",
        *findings(found, data),
    ]
    if found.flag:
        blocks.append(
            f"The model's own flag marked {stated_share(found.flag.reviewed)} of items, and "
            f"caught {stated_share(found.flag.caught)} of the unacceptable ones."
        )
    if not found.reviews:
        return blocks
    curves = {
        data.describe(one.measure).label: (CURVE.tolist(), one.curve)
        for one in found.reviews[:MOST_CURVES]
    }
    return [
        *blocks,
        Figure(
            "triage",
            "Unacceptable items caught when items are reviewed from the most doubtful down. The "
            "dotted diagonal is review in random order.",
            line_plot(curves, ("Items reviewed", "Unacceptable items caught"), shares=True),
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
