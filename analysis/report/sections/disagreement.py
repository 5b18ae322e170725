"""What goes with disagreement, and the items on which readers differ most."""

import numpy as np

from analysis.report.charts.plots import Boxes, Dots, box_plots
from analysis.report.document import Block, Figure, Row, table
from analysis.report.wording import (
    P_VALUES,
    cell,
    decimal,
    linked,
    median,
    number,
    p_cells,
    p_is,
    plural,
    some_of,
)
from analysis.statistics.disagreement import Contrast, Disagreement, agreed_and_disputed
from analysis.statistics.inputs import Dataset
from analysis.statistics.results import ItemValues

MOST_PANELS = 16
MOST_DISPUTED = 12
MOST_DOTS = 400


def findings(found: Disagreement, data: Dataset) -> list[str]:
    if not found.agreed + found.disputed:
        return []
    text = (
        f"On {found.disputed:,} of {plural(found.agreed + found.disputed, 'item')} rated at least "
        f"twice, readers differed{f' by {found.span} or more grades' * (found.span > 1)}."
    )
    tested = [(one, one.p.holm) for one in found.contrasts if one.p.holm is not None]
    signs = [
        f"{'higher' if (one.area.value or 0) > 0.5 else 'lower'} "
        f"{data.describe(one.metric).label} (adjusted {p_is(holm)})"
        for one, holm in sorted(tested, key=lambda pair: pair[1])
        if holm < 0.05
    ]
    if signs:
        text += f" These items had {some_of(signs)}."
        if any(one.p.ignores_patients for one, holm in tested if holm < 0.05):
            text += " Patients repeat, which these P values could not all allow for."
    elif tested:
        text += " No metric clearly set these items apart, after adjusting for multiple tests."
    return [text]


def contrasts(found: Disagreement, items: ItemValues, data: Dataset) -> list[Block]:
    if not found.agreed + found.disputed:
        return []
    blocks: list[Block] = [*findings(found, data)]
    if found.contrasts:
        blocks.append(
            "An item is more likely to be disputed if it has more readers, or lies in the middle "
            "of the scale, so a metric that follows quality can differ for that reason alone."
            + " The tests and the AUC compare items within each structure; the boxes and medians "
            "pool all structures." * (len(items.panel.labels("structure")) > 1)
        )
        blocks.append(
            Figure(
                "disagreement",
                "Items on which readers agreed (ratings at most "
                f"{plural(found.span - 1, 'grade')} apart) and those that they disputed. Boxes "
                "show the median and quartiles, and whiskers the range.",
                box_plots([_boxes(one, items, data) for one in found.contrasts[:MOST_PANELS]]),
            )
        )
    blocks += table(
        "Disagreement",
        "Medians of agreed and disputed items, and the Kruskal-Wallis H. AUC is the "
        f"chance that a disputed item has the higher value. {P_VALUES}",
        [
            {
                "Metric": data.describe(one.metric).title,
                "Agreed (quartiles)": median(one.agreed),
                "Disputed (quartiles)": median(one.disputed),
                "AUC (95% CI)": cell(one.area),
                "H": number(one.h, decimal, one.note),
                **p_cells(one.p),
            }
            for one in found.contrasts
        ],
    )
    return blocks + _most_disputed(items)


def _most_disputed(items: ItemValues) -> list[Block]:
    panel = items.panel
    disputed = np.flatnonzero(agreed_and_disputed(panel)[1])
    variance = (panel.item_means(panel.level**2) - panel.mean_level**2).round(6)
    rows: list[Row] = [
        {
            "Item": linked(panel.item_ids[item], item=panel.item_ids[item]),
            "Mean rating": number(float(panel.in_points(panel.mean_level[item])), decimal),
            "Ratings": ", ".join(
                f"{grade} (×{n})" if n > 1 else grade
                for grade, n in zip(panel.scale.worst_first, panel.counts[item], strict=True)
                if n
            ),
        }
        for item in disputed[np.argsort(-variance[disputed], kind="stable")][:MOST_DISPUTED]
    ]
    caption = "The disputed items whose ratings vary most."
    return table("Most disputed", caption, rows, detail=True)


def _boxes(contrast: Contrast, items: ItemValues, data: Dataset) -> Boxes:
    values, groups = items.metrics[contrast.metric], {}
    shown = (
        np.count_nonzero(~np.isnan(values)) <= MOST_DOTS and not data.facts.metrics_would_unblind
    )
    for name, rows in zip(("Agreed", "Disputed"), agreed_and_disputed(items.panel), strict=True):
        chosen = np.flatnonzero(rows & ~np.isnan(values))
        ids = [items.panel.item_ids[item] for item in chosen] if shown else None
        groups[name] = Dots(values[chosen], ids)
    subtitle = "no test" if contrast.p.holm is None else f"Holm {p_is(contrast.p.holm)}"
    return Boxes(data.describe(contrast.metric).title, subtitle, groups)
