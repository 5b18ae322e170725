"""The entry point. A command's module loads only when it is called, so start-up stays short."""

import io
import os
import sys
from pkgutil import resolve_name
from typing import Any

import click

from studyapp import __version__
from studyapp.errors import USER_ERRORS

COMMANDS = {
    "demo": "demo:demo",
    "serve": "serve:serve",
    "worker": "worker:worker",
    "doctor": "doctor:doctor",
    "user": "users:user",
    "import": "importing:import_",
    "report": "report:report",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "metrics": "metrics:metrics",
    "scorecard": "scorecard:scorecard",
    "fuse": "fuse:fuse",
    "agreement": "agreement:agreement",
    "train": "train:train",
    "predict": "predict:predict",
    "uncertainty": "uncertainty:uncertainty",
    "compare": "compare:compare",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = resolve_name(f"studyapp.cli.{COMMANDS[cmd_name]}")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of our output has gone
        except (*USER_ERRORS, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="segpanel")
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False),
    help="The folder that holds the site's data. It may also follow the command.",
)
def main(data_dir: str | None) -> None:
    """Blinded expert rating of medical image segmentations."""
    for stream in (sys.stdout, sys.stderr):
        # Windows would write a pipe in a code page that lacks the minus sign and many letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # NumPy's matrices here are small, and its waiting threads starve a busy computer.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
