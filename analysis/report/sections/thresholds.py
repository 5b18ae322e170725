"""Are readers strict, or do they see different things?"""

from analysis.report.charts.rows import Series, interval_key, interval_plot
from analysis.report.document import Block, Figure, table
from analysis.report.sections.rating_map import readers_by_items
from analysis.report.wording import cell, count, linked, optional_cell, percent, stated
from analysis.statistics.jackknife import undefined
from analysis.statistics.panel import Panel
from analysis.statistics.results import RatingResults
from analysis.statistics.thresholds import Thresholds

MOST_READERS = 50
UNSHARED = undefined("the reader shares no item with another")


def findings(found: RatingResults) -> list[str]:
    if found.thresholds is None:
        return []
    share = found.thresholds.share_of_disagreement
    return [
        f"Some readers being stricter than others accounted for {stated(share, percent)} of these "
        "readers' disagreement; the rest is seeing the same item differently, or inconsistency."
    ]


def strictness(found: RatingResults, panel: Panel) -> list[Block]:
    if len(found.readers) < 2:
        return []
    model = found.thresholds
    strictness = {one.reader: one.strictness for one in model.readers} if model else {}
    readers = table(
        "Readers",
        "Each reader's first reads."
        + " Strictness is the reader's mean threshold minus the panel's, in log odds; unlike the "
        "mean rating, it uses what others gave the same items." * bool(model),
        [
            {
                "Reader": linked(name, reader=name),
                "Ratings": count(found.readers[name].mean_rating.n),
                "Mean rating": cell(found.readers[name].mean_rating),
                "Acceptable": optional_cell(found.readers[name].acceptable, percent),
                "Strictness": optional_cell(strictness.get(name, UNSHARED) if model else None),
            }
            for name in dict.fromkeys([*strictness, *found.readers])
        ],
        detail=len(found.readers) > MOST_READERS,
    )
    if model is None:
        reason = f"Readers' thresholds are undefined: {found.thresholds_note}."
        return [reason, *readers_by_items(panel), *readers]
    text = (
        "An ordinal model gives each item a quality and each reader a threshold between each two "
        f"grades. The standard deviation of quality was {stated(model.quality_spread)} log odds."
    )
    text += f" {findings(found)[0]} Disagreement here is the squared difference in grades."
    if not model.readers_linked:
        text += (
            " Some groups of readers share no items. Comparing their thresholds assumes that their "
            "items were of like quality; the share of disagreement does not."
        )
    return [text, *readers_by_items(panel), *readers, *_model(model)]


def _model(model: Thresholds) -> list[Block]:
    names = [f"{worse} | {better}" for worse, better in model.boundaries]
    rows = [Series(one.reader, one.thresholds, {"reader": [one.reader]}) for one in model.readers]
    return [
        Figure(
            "reader-thresholds",
            "The quality at which each reader gives the better side of a boundary between two "
            "grades half of the time; strictest reader first. "
            + interval_key(one for row in rows for one in row.estimates),
            interval_plot(rows, "Item quality (log odds; 0 is the average item)", series=names),
        ),
        *table(
            "Thresholds",
            "Readers' thresholds between grades, in log odds.",
            [
                {"Reader": one.reader, **dict(zip(names, map(cell, one.thresholds), strict=True))}
                for one in model.readers
            ],
            detail=True,
        ),
    ]
