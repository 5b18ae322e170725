from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from studyapp.cli.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@click.argument("model", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("manifest", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(["train", "validation", "test"]), help="Only this one.")
@click.option("--source", help="Score against this source; by default, the one trained on.")
@click.option("--structure", help="That source's name for a model's only structure.")
@click.option("--samples", type=int, help="How many samples a dropout model draws.")
@click.option("--fusion", help="mean or staple, in place of the model's.")
@click.option("--flag-below", type=float, help="Flag cases whose predicted Dice is below this.")
@click.option("--entropy", is_flag=True, help="Also write maps of the full binary entropy.")
@click.option("--brain-mask", metavar="STRUCTURE", help="The structure that holds brain masks.")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
@click.option("--full-precision", is_flag=True, help="Compute in float32 on any hardware.")
def predict(model: Path, manifest: Path, output: Path, **options: Any) -> None:
    """Segment every case: masks/, uncertainty/, cases.csv and, given references, a report."""
    from studyapp.standalone import learning

    with progress_bar() as progress:
        table = learning.predict(model, manifest, output, progress=progress, **options)
    echo_results(table, output)


def echo_results(table: "pd.DataFrame", output: Path) -> None:
    from studyapp.standalone.model_results import CASES_FILE, REPORT_FILE

    def cases_with(column: str) -> int:
        return len(set(table.loc[table[column], "case"]))

    click.echo(
        f"Cases: {table['case'].nunique()}, of which {cases_with('flagged')} flagged for review"
    )
    if "unfamiliar" in table and (count := cases_with("unfamiliar")):
        click.echo(f"Images unlike those in training: {count}. The table's notes say how.")
    click.echo(f"Table: {output / CASES_FILE}")
    if "dice" in table:
        click.echo(f"Report: {output / REPORT_FILE}")
