from pathlib import Path

import click

from studyapp.cli.progress import progress_bar
from studyapp.cli.site import site_command


@click.command("import")
@click.argument("study")
@click.argument("path", metavar="MANIFEST_OR_FOLDER", type=click.Path(exists=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check every file, and store nothing.")
@click.option(
    "--split",
    "splits",
    multiple=True,
    type=click.Choice(["train", "validation", "test"], case_sensitive=False),
    help="Import this split only. May be repeated.",
)
@click.option(
    "--reference",
    metavar="SOURCE",
    help="Measure the other sources against this one. By default, the one that the files call so.",
)
@click.option(
    "--rename",
    "renamed",
    multiple=True,
    metavar="OLD=NEW",
    help="Rename a structure, source or sequence; OLD= leaves it out. May be repeated.",
)
@click.option(
    "--names-from",
    metavar="STUDY",
    help="Name the structures as another study does, and give them its settings.",
)
@click.option(
    "--keep-names", is_flag=True, help="Name the structures as the reference does, not as TG-263."
)
@click.option(
    "--leave-out-problems", is_flag=True, help="Import the other cases if some have problems."
)
@click.option(
    "--save-manifest",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the manifest to this new file, to edit and import later, and do nothing else.",
)
@click.option("--coordinator", metavar="USER", help="The account that will run a new study.")
@site_command
def import_(
    study: str,
    path: Path,
    dry_run: bool,
    splits: tuple[str, ...],
    reference: str | None,
    renamed: tuple[str, ...],
    names_from: str | None,
    keep_names: bool,
    leave_out_problems: bool,
    save_manifest: Path | None,
    coordinator: str | None,
) -> None:
    """Add cases to a study, creating it if it is new.

    STUDY is its name or number. MANIFEST_OR_FOLDER is a table, a folder, a zip file or one mask; a
    folder with no manifest is read by its layout. Either everything is imported, or nothing is and
    every problem is listed.
    """
    from studyapp.cli import import_steps as steps
    from studyapp.services.importing import imports

    with (
        steps.study_to_fill(study, coordinator, storing=not (dry_run or save_manifest)) as target,
        steps.intake_of(target, path) as import_,
    ):
        with progress_bar() as progress:
            steps.run(import_, progress)
        if names_from or keep_names:
            steps.match_again(import_, reference, names_from, standard=not keep_names)
        steps.tell_proposal(import_)
        imports.revise(
            import_,
            splits=splits or None,
            reference=import_.reference if reference is None else reference,
            renaming=steps.renaming(import_, renamed),
        )
        if save_manifest:
            steps.save_manifest(import_, path, save_manifest)
            return
        steps.check_or_store(import_, storing=not dry_run, leaving_out=leave_out_problems)
        steps.tell_outcome(import_)
