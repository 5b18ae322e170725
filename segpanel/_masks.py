"""`segpanel.metrics`"""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from segmentation.io.in_memory import Spacing
from segmentation.io.read import Readable
from segmentation.metrics.catalogue import DEFAULT_METRICS, METRICS
from segpanel._arguments import OneOrMore, texts
from studyapp.standalone import scoring


def metrics(
    reference: Readable,
    prediction: Readable,
    *,
    spacing: Spacing | None = None,
    image: Readable | None = None,
    label: OneOrMore = (),
    prediction_label: OneOrMore = (),
    channel: int | None = None,
    threshold: float | None = None,
    tolerance_mm: float = 1.0,
    names: Sequence[str] | Literal["all"] = DEFAULT_METRICS,
    missing: scoring.Missing = "error",
    workers: int = 1,
) -> pd.DataFrame:
    """Score two masks, or two folders matched by case name: a row for each case and label.

    A mask is a path, a nibabel or SimpleITK image, or an array with its `spacing`: the voxel's size
    in mm along each of the array's axes. `image` gives the grid of an RTSTRUCT or a SEG.

    Pictures are measured in 2D: in pixels, as `hd95_px`, unless they or `spacing` give their size.

    `label` is a value, a segment's name or a union such as "1 2 4", and a list scores each in turn.
    Without it, non-zero is foreground. `threshold` turns predicted probabilities into a mask.
    `missing` says whether a reference with no prediction is an "error", a "miss" or to "skip".

    An undefined metric is NaN, and the column `notes` says why.
    """
    chosen = list(METRICS) if names == "all" else texts(names)
    rows = scoring.metrics(
        reference,
        prediction,
        spacing=spacing,
        image=image,
        labels=texts(label),
        prediction_labels=texts(prediction_label),
        channel=channel,
        threshold=threshold,
        tolerance_mm=tolerance_mm,
        names=chosen,
        missing=missing,
        workers=workers,
    )
    table = pd.DataFrame(row | {"notes": scoring.explained(row)} for row in rows)
    measured = table.columns.drop(["case", "label", "notes"], errors="ignore")
    return table.astype({name: float for name in measured if table[name].dtype == object})
