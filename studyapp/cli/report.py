from pathlib import Path

import click

from studyapp.cli.progress import progress_bar
from studyapp.cli.site import site_command


@click.command()
@click.argument("study")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the bundle.",
)
@site_command
def report(study: str, output: Path) -> None:
    """Write a study's publication bundle. STUDY is its name or number."""
    from studyapp.queries.studies.studies import study_named
    from studyapp.services.reports.downloads import export_bundle

    with progress_bar() as progress:
        export_bundle(study_named(study), output, progress=progress)
    click.echo(output / "report.html")
