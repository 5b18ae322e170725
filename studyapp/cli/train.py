from pathlib import Path
from statistics import fmean
from typing import Any

import click

from studyapp.cli.progress import progress_bar


@click.command()
@click.argument("manifest", type=click.Path(exists=True, path_type=Path))
@click.option("--source", required=True, help="Whose masks to learn from.")
@click.option(
    "-o",
    "--output",
    "model",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The model's folder.",
)
@click.option("--structure", multiple=True, help="Learn only these. May be repeated.")
@click.option("--sequence", "sequences", multiple=True, help="Use only these. May be repeated.")
@click.option("--recipe", default="default", help="default, lung-ct-2020 or brain-mri-2024.")
@click.option("--method", help="plain, ensemble or dropout, in place of the recipe's.")
@click.option("--loss", help="dice, weighted-ce or dice-ce, in place of the recipe's.")
@click.option("--fusion", help="mean or staple, in place of the recipe's.")
@click.option("--samples", type=int, help="How many samples a dropout model draws.")
@click.option("--members", type=int, help="How many networks an ensemble has.")
@click.option("--minutes", type=float, help="Time for the whole run; 15 unless --steps is given.")
@click.option("--steps", type=int, help="Steps of learning. Unlike minutes, these are repeatable.")
@click.option("--acceptable-dice", type=float, help="Below this a result is poor; 0.8 by default.")
@click.option("--brain-mask", metavar="STRUCTURE", help="The structure that holds brain masks.")
@click.option("--resplit", is_flag=True, help="Ignore the manifest's splits and make new ones.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Of splits, weights, patches.")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
def train(manifest: Path, model: Path, **options: Any) -> None:
    """Train a model on a manifest's train split, and calibrate it on the validation split.

    Run the same command again to resume an interrupted training.
    """
    from studyapp.standalone import learning
    from studyapp.standalone.model_results import REPORT_FILE

    with progress_bar() as progress:
        description = learning.train(manifest, model, progress=progress, **options)
    if description.validation_dice == 0:
        click.echo("The model found none of the validation outlines. Train for longer.", err=True)
    counts = description.case_counts
    click.echo(
        f"Cases: {counts['train']} to train, {counts['validation']} to validate\n"
        f"Training: {description.minutes:.1f} minutes of learning ({description.device})\n"
        f"Validation Dice: {description.validation_dice:.3f}"
    )
    for structure, quality in description.qualities.items():
        if dices := [
            row["dice"] for row in description.validation if row["structure"] == structure
        ]:
            click.echo(f"  {structure}: {fmean(dices):.3f} on {len(dices)} cases")
        click.echo(f"    Predicted Dice of {structure}: {quality.evidence}")
    click.echo(f"Report: {model / REPORT_FILE}")
