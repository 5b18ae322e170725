"""`segpanel metrics`"""

import json
import math
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

Row = dict[str, Any]


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("prediction", type=click.Path(path_type=Path))
@click.option(
    "--image",
    type=click.Path(path_type=Path),
    help="Gives the grid for RTSTRUCT and SEG. With folders, a folder of images named by case.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    help='A value, values ("1 2 4") or a segment\'s name; repeat it for more structures. '
    "Without it, non-zero is foreground.",
)
@click.option(
    "--prediction-label",
    "prediction_labels",
    multiple=True,
    help="The prediction's label for each --label, if it differs.",
)
@click.option("--threshold", type=float, help="Turns a predicted probability map into a mask.")
@click.option("--channel", type=int, help="Which volume of a 4D mask, counting from 0.")
@click.option(
    "--tolerance",
    "tolerance_mm",
    default=1.0,
    show_default=True,
    help="For the boundary metrics: in mm, or in pixels where those have no size.",
)
@click.option(
    "--pixel-size",
    "spacing",
    type=click.FloatRange(min=0, min_open=True),
    help="In mm, for 2D pictures that give none. Without it their distances are in pixels.",
)
@click.option("--all", "everything", is_flag=True, help="Every metric, not just the usual ones.")
@click.option("--metric", "chosen", multiple=True, help="Only this metric; may be repeated.")
@click.option(
    "--missing",
    type=click.Choice(["error", "miss", "skip"]),
    default="error",
    show_default=True,
    help="What a reference with no prediction is.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="Processes.  [default: one for each core, as far as memory allows]",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"], case_sensitive=False),
    default="table",
    show_default=True,
)
def metrics(everything: bool, chosen: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Score PREDICTION against REFERENCE: two masks, or two folders matched by case name."""
    from segmentation.metrics.catalogue import DEFAULT_METRICS, METRICS
    from segmentation.progress import no_progress
    from studyapp.standalone import scoring

    names = list(dict.fromkeys(chosen or (METRICS if everything else DEFAULT_METRICS)))
    rows = scoring.metrics(
        **given,
        names=names,
        progress=_count if sys.stderr.isatty() else no_progress,
        note=partial(click.echo, err=True),
    )
    if output_format == "json":
        spelt = [{k: "inf" if v == math.inf else v for k, v in row.items()} for row in rows]
        click.echo(json.dumps(spelt, indent=2, allow_nan=False))
    elif output_format == "csv":
        import pandas as pd

        from analysis.tables import csv_bytes

        flat = [row | {"notes": scoring.explained(row)} for row in rows]
        click.echo(csv_bytes(pd.DataFrame(flat, dtype=object)), nl=False)
    else:
        click.echo(_table(rows))
        for row in rows:
            if row["notes"]:
                click.echo(f"{_title(row)}: {scoring.explained(row)}", err=True)


def _count(done: int, total: int, _case: str) -> None:
    click.echo(f"\r{done} of {total} cases" if done < total else "\r\033[K", err=True, nl=False)


def _title(row: Row) -> str:
    return f"{row['case']} [{row['label']}]" if row.get("label") else str(row["case"])


def _table(rows: list[Row]) -> str:
    # Pictures name some of the metrics otherwise.
    keys = dict.fromkeys(key for row in rows for key in row)
    names = [key for key in keys if key not in ("case", "label", "notes")]
    lines = [
        ["case", *names],
        *([_title(row), *(_shown(row.get(n)) for n in names)] for row in rows),
    ]
    if len({row["case"] for row in rows}) == 1:
        lines = [list(column) for column in zip(*lines, strict=True)]
    else:
        lines += _summary(rows, names)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in lines
    )


def _summary(rows: list[Row], names: list[str]) -> list[list[str]]:
    """A miss stays in, so its infinite distance makes the mean infinite; the median survives it."""
    from statistics import fmean, median

    lines = []
    for label in dict.fromkeys(row.get("label") for row in rows):
        alike = [row for row in rows if row.get("label") == label]
        columns = [[row[name] for row in alike if row.get(name) is not None] for name in names]
        summaries: dict[str, list[float | None]] = {
            "mean": [fmean(values) if values else None for values in columns],
            "median": [median(values) if values else None for values in columns],
            "cases with a value": [len(values) for values in columns],
        }
        for name, values in summaries.items():
            lines.append([_title({"case": name, "label": label}), *map(_shown, values)])
    return lines


def _shown(value: float | None) -> str:
    if value is None:
        return "undefined"
    return str(value) if isinstance(value, int) else f"{value:.4f}"
