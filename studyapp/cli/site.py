"""What the commands that work on a site share: finding its data folder and starting Django."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

DATA_DIR_OPTION = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that holds the site's data.",
)


def given_data_dir() -> Path | None:
    """The `--data-dir` after the command, or else the one before it."""
    context: click.Context | None = click.get_current_context()
    while context is not None:
        if folder := context.params.get("data_dir"):
            return Path(folder)
        context = context.parent
    return None


def start_django(data_dir: Path | None) -> None:
    """Load the settings, and leave the database untouched."""
    import django
    from django.apps import apps
    from django.core.exceptions import ImproperlyConfigured

    if apps.ready:
        return
    # Through the environment, so that the workers' child processes open the same site.
    os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.config.settings"
    if data_dir is not None:
        os.environ["SEGPANEL_DATA_DIR"] = str(data_dir.expanduser().resolve())
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from error
    gc.freeze()  # what Django has loaded stays, so no collection need search it


def open_site(data_dir: Path | None) -> None:
    """Start Django and bring the database up to date."""
    start_django(data_dir)
    from studyapp.maintenance.schema import upgrade

    if backup := upgrade():
        click.echo(f"The database was upgraded. Its earlier state is in {backup}.", err=True)


@contextmanager
def database_errors() -> Iterator[None]:
    from django.db import DatabaseError

    try:
        yield
    except DatabaseError as error:
        advice = "Run `segpanel doctor`."
        raise click.ClickException(f"The database cannot be used: {error}\n{advice}") from error


def open_separate_site(data_dir: Path, **settings: str) -> None:
    """Ignore the shell's settings: they may name a real site's database, bucket or address."""
    for name in [name for name in os.environ if name.startswith("SEGPANEL_")]:
        del os.environ[name]
    os.environ.update({f"SEGPANEL_{name}": value for name, value in settings.items()})
    open_site(data_dir)


def site_command(command: Callable[..., None]) -> Callable[..., None]:
    """Goes directly above the function, below `@click.command` and the options."""

    @DATA_DIR_OPTION
    @wraps(command)
    def on_site(*args: Any, data_dir: Path | None, **kwargs: Any) -> None:
        with database_errors():
            open_site(given_data_dir())
            command(*args, **kwargs)

    return on_site
