from pathlib import Path

import click

from studyapp.cli.progress import progress_bar
from studyapp.cli.site import DATA_DIR_OPTION, database_errors, given_data_dir, start_django
from studyapp.errors import Refused


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--no-files", is_flag=True, help="Save the database alone, without the images.")
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@DATA_DIR_OPTION
@database_errors()
def backup(file: Path, no_files: bool, overwrite: bool, data_dir: Path | None) -> None:
    """Save the whole site in one archive. Readers can go on working."""
    start_django(given_data_dir())
    from django.conf import settings

    from studyapp.maintenance import schema
    from studyapp.maintenance.backup import write_backup
    from studyapp.wording import counted, listed

    if file.exists() and not overwrite:
        raise Refused(f"{file} exists. Choose another name, or add --overwrite.")
    # A mistyped folder must not give a nightly backup of nothing.
    if not (applied := schema.applied()):
        raise Refused(f"There is no site in {settings.DATA_DIR}. Check --data-dir.")
    schema.refuse_newer(applied, schema.known(), "The site's database")
    with progress_bar() as progress:
        manifest = write_backup(file, with_files=not no_files, progress=progress)
    click.echo(f"Saved {file} ({file.stat().st_size / 1e6:,.1f} MB).")
    if manifest.missing:
        raise Refused(
            f"The backup lacks {counted(len(manifest.missing), 'file')} that the storage no longer "
            f"has: {listed(manifest.missing, 3)}. Keep earlier backups, and run `segpanel doctor`."
        )


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Back up the site's present data, and replace it.")
@click.option("--check", is_flag=True, help="Only verify the archive's checksums.")
@DATA_DIR_OPTION
@database_errors()
def restore(file: Path, replace: bool, check: bool, data_dir: Path | None) -> None:
    """Load a backup, also into another kind of database or storage."""
    start_django(given_data_dir())
    from studyapp.maintenance import files, restore
    from studyapp.wording import counted, listed

    with progress_bar() as progress:
        if check:
            manifest = restore.verify(file, progress)
            click.echo(f"{file} is sound. It was made at {manifest.created_at}.")
            return
        kept = restore.restore(file, replace=replace, progress=progress)
    click.echo(f"Restored {file}." + (f" What it replaced is in {kept}." if kept else ""))
    if missing := files.missing():
        raise Refused(
            f"Neither the archive nor the storage has {counted(len(missing), 'file')} that the "
            f"site needs: {listed(missing, 3)}. Attach the site's storage, or restore a backup "
            "that has its files."
        )
