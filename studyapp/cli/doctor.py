from pathlib import Path

import click

from studyapp.cli.site import DATA_DIR_OPTION, given_data_dir, start_django

COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


@click.command()
@click.option("--deep", is_flag=True, help="Read every volume and model, to find damaged ones.")
@click.option("--clear", is_flag=True, help="Remove stored files that nothing owns any more.")
@DATA_DIR_OPTION
def doctor(deep: bool, clear: bool, data_dir: Path | None) -> None:
    """Check the database, storage, workers and GPU, and say how to mend what fails."""
    start_django(given_data_dir())
    from studyapp.maintenance.doctor import examine

    failed = False
    for topic, finding in examine(deep=deep, clear=clear):
        level = click.style(f"{finding.level:<5}", fg=COLOURS[finding.level])
        click.echo(f"{level}{topic:<10}{finding.text}")
        if finding.remedy:
            click.echo(f"{'':<15}{finding.remedy}")
        failed |= finding.level == "FAIL"
    raise SystemExit(int(failed))
