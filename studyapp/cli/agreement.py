"""`segpanel agreement`"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import click

from analysis.intake.corrections import LAYOUTS

FACTS = ("title", "reference", "margin", "absent_by_design")


def _roles(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if wrong := [text for text in given if "=" not in text]:
        raise click.BadParameter(f'write ROLE=HEADING, as in reader=Doctor; not "{wrong[0]}"')
    pairs = (text.split("=", 1) for text in given)
    return {role.strip().lower(): heading.strip() for role, heading in pairs}


@click.command()
@click.argument("ratings", type=click.Path(path_type=Path))
@click.option(
    "--scale",
    required=True,
    help='Every grade, from worst to best: "1,2,3,4", "poor,fair,good" or "1=Reject,2=Accept".',
)
@click.option("--best", metavar="GRADE", help="The best grade, if it is the scale's first.")
@click.option("--acceptable-from", metavar="GRADE", help="The worst grade that is acceptable.")
@click.option("--metrics", type=click.Path(path_type=Path), help="A table of metrics by case.")
@click.option(
    "--layout",
    type=click.Choice(list(LAYOUTS)),
    help="Whether there is a row for each rating, a column for each reader or a row for each "
    "reader.  [default: as the headings show]",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=HEADING",
    callback=_roles,
    help="Names a column: reader, rating, case, item, patient, structure, source, case_set, "
    "specialty, kind or repeat. May be repeated.",
)
@click.option(
    "--reader",
    "readers",
    multiple=True,
    metavar="HEADING",
    help="A reader's column in a wide table. May be repeated; * stands for any text.",
)
@click.option(
    "--case",
    "cases",
    multiple=True,
    metavar="HEADING",
    help="A case's column, where readers are rows. May be repeated; * stands for any text.",
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="HEADING",
    help="A column of either table to leave out. May be repeated; * stands for any text.",
)
@click.option(
    "--cannot-assess", multiple=True, metavar="VALUE", help='A value that means "cannot assess".'
)
@click.option("--reference", metavar="SOURCE", help="The source that others are compared with.")
@click.option("--margin", type=float, help="For non-inferiority: a share of ratings, such as 0.1.")
@click.option(
    "--absent-by-design",
    is_flag=True,
    help="Does not count a segmentation that the table lacks as a failure of its source.",
)
@click.option("--title", default="Agreement between readers", help="The report's title.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Writes the bundle (HTML, PDF, xlsx, CSV, figures) to this folder, under pseudonyms.",
)
@click.option("--keep-names", is_flag=True, help="Leaves the table's own names in the bundle.")
@click.option(
    "--key",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Writes every name and its pseudonym to this new CSV file. Do not publish it.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    show_default=True,
)
def agreement(
    output: Path | None, keep_names: bool, key: Path | None, output_format: str, **given: Any
) -> None:
    """Analyse RATINGS: a table (CSV, TSV or xlsx) collected anywhere, or a survey's export."""
    from analysis.intake.grades import declare_scale
    from analysis.report.compose import opening
    from analysis.statistics.analyse import analyse
    from analysis.statistics.inputs import Facts
    from analysis.statistics.pseudonyms import pseudonymise
    from analysis.tables import csv_bytes
    from studyapp.standalone.agreement import read_dataset

    if key and keep_names:
        raise click.UsageError("--keep-names makes no pseudonyms, so there is no --key to write.")
    note = partial(click.echo, err=True)
    scale = declare_scale(
        given.pop("scale"), best=given.pop("best"), acceptable_from=given.pop("acceptable_from")
    )
    facts = Facts(**{name: given.pop(name) for name in FACTS})
    given["layout"] = given["layout"] or ""
    # What is only printed is for the table's owner.
    hide_names = bool(output or key) and not keep_names
    data = read_dataset(scale=scale, facts=facts, keep_names=not hide_names, note=note, **given)
    if hide_names:
        data, names = pseudonymise(data)
        readers = names[names["kind"] == "reader"]
        note("Readers: " + ", ".join(readers["pseudonym"] + " is " + readers["name"]) + ".")
        if key:
            with key.open("xb") as file:
                file.write(csv_bytes(names))
    results = analyse(data)
    if output:
        from analysis.report.bundle import write_bundle

        write_bundle(results, output)
        note(f"The report is in {output / 'report.html'} and {output / 'report.pdf'}.")
    if output_format == "json":
        click.echo(json.dumps(results.as_json(), indent=2, allow_nan=False))
    else:
        click.echo("\n\n".join(click.wrap_text(text, 100) for text in opening(results)))
