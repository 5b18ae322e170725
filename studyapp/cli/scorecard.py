"""`segpanel scorecard`"""

import json
from pathlib import Path
from typing import Any

import click

from studyapp.cli.progress import progress_bar


def _tolerances(given: tuple[str, ...]) -> dict[str, float]:
    """By structure, with "" for all others."""
    parts = (text.rpartition("=") for text in given)
    return {structure: click.FLOAT(mm) for structure, _, mm in parts}


def _renamings(given: tuple[str, ...]) -> dict[str, str]:
    if wrong := [text for text in given if "=" not in text]:
        raise click.BadParameter(f'"{wrong[0]}" is not OLD=NEW.', param_hint="--rename")
    return {old.strip(): new.strip() for old, _, new in (text.rpartition("=") for text in given)}


@click.command()
@click.argument("path", metavar="MANIFEST_OR_FOLDER", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--reference",
    metavar="SOURCE",
    help="Measure the other sources against this one. By default, the one that the files call so.",
)
@click.option(
    "--tolerance",
    "tolerances",
    multiple=True,
    metavar="MM",
    help="For surface Dice and added path length. STRUCTURE=MM sets it for one.  [default: 1]",
)
@click.option(
    "--reference-slices",
    "reference_slices_only",
    multiple=True,
    metavar="STRUCTURE",
    help="Score this tube only on the slices that the reference outlines. May be repeated.",
)
@click.option(
    "--person",
    "people",
    multiple=True,
    metavar="SOURCE",
    help="This source is a person, though its name does not say so. May be repeated.",
)
@click.option(
    "--metric",
    "measures",
    multiple=True,
    help="Show this measure instead of the usual ones. May be repeated.",
)
@click.option(
    "--rename",
    "renamed",
    multiple=True,
    metavar="OLD=NEW",
    help="Rename a structure or source; OLD= leaves it out. May be repeated.",
)
@click.option("--title", default="", help="The scorecard's title.")
@click.option(
    "--workers", type=click.IntRange(min=1), help="Processes.  [default: by cores and memory]"
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Writes the scorecard to this folder, as PDF, HTML, xlsx, CSV and JSON.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "csv", "json"], case_sensitive=False),
    default="text",
    show_default=True,
)
def scorecard(
    path: Path,
    tolerances: tuple[str, ...],
    renamed: tuple[str, ...],
    output: Path | None,
    output_format: str,
    **given: Any,
) -> None:
    """Score every source on every structure, against a reference.

    MANIFEST_OR_FOLDER is a table, a folder or a zip file, as for `import`. A folder may also hold
    masks alone.
    """
    from analysis.report.scorecard.files import FILES, write_files
    from analysis.report.scorecard.text import as_text
    from studyapp.standalone import scorecard as standalone

    by_structure = _tolerances(tolerances)
    with progress_bar() as progress:
        card = standalone.scorecard(
            path,
            tolerance_mm=by_structure.pop("", standalone.DEFAULT_TOLERANCE_MM),
            tolerances_mm=by_structure,
            renamed=_renamings(renamed),
            progress=progress,
            **given,
        )
    if output:
        write_files(card, output)
        click.echo(f"The scorecard is in {output / 'scorecard.pdf'}, with its data.", err=True)
    if output_format == "json":
        click.echo(json.dumps(card.as_json(), indent=2, allow_nan=False))
    elif output_format == "csv":
        click.echo(FILES["scorecard-cases.csv"](card), nl=False)
    else:
        click.echo(as_text(card))
