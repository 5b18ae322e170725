from pathlib import Path
from typing import Any

import click

from studyapp.cli.predict import echo_results
from studyapp.cli.progress import progress_bar

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _by_name(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, Any]:
    """A value without a name is its own name."""
    pairs = [text.rpartition("=")[::2] for text in given]
    kind: Any = click.INT if option.name == "channels" else click.STRING
    named = {name or value: kind.convert(value, option, context) for name, value in pairs}
    if len(named) < len(pairs):
        raise click.BadParameter("Name each structure only once.")
    return named


@click.command()
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--reference", type=FOLDER, help="Masks of some cases, to fit predicted Dice on.")
@click.option(
    "--images", type=FOLDER, help="An image of each case, for more measures and pictures."
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    callback=_by_name,
    metavar="[NAME=]LABEL",
    help='A structure: a value, values ("tumour=1 2 4") or a segment\'s name. May be repeated. '
    "Without it, those of nnU-Net's dataset.json, or else all that is not 0.",
)
@click.option(
    "--channel",
    "channels",
    multiple=True,
    callback=_by_name,
    metavar="[NAME=]N",
    help="A structure's volume in 4D files, counting from 0. May be repeated.",
)
@click.option("--threshold", type=float, help="Makes masks of maps that are not from 0 to 1.")
@click.option("--acceptable-dice", type=float, help="Below this a result is poor; 0.8 by default.")
@click.option("--flag-below", type=float, help="Flag cases whose predicted Dice is below this.")
@click.option("--entropy", is_flag=True, help="Also write maps of the full binary entropy.")
def uncertainty(folders: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Measure the uncertainty of a model that was trained elsewhere, such as nnU-Net.

    Each folder is one fold or sample, with a mask or probabilities for each case. Writes what
    `predict` writes.
    """
    from studyapp.standalone import model_outside

    with progress_bar() as progress:
        table = model_outside.uncertainty(folders, output, progress=progress, **options)
    echo_results(table, output)
