"""The steps of `segpanel import`. They need Django, so the command loads them once it has begun."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from segmentation.manifest import DOSE, Finding, ManifestError
from segmentation.progress import Progress
from studyapp.cli.progress import progress_bar
from studyapp.errors import Refused
from studyapp.jobs.runner import run_now
from studyapp.models import Import, Job, Study, User
from studyapp.queries.importing import manifests
from studyapp.queries.importing.structure_grid import structure_grid
from studyapp.queries.studies.studies import find_study
from studyapp.services.accounts.accounts import needs_setup
from studyapp.services.importing import imports, uploads
from studyapp.services.importing.chosen_names import Renaming, rows_as_suggested
from studyapp.services.studies.deletion import delete_study
from studyapp.services.studies.members import find_account
from studyapp.services.studies.studies import create_study
from studyapp.wording import counted, listed


@contextmanager
def study_to_fill(name: str, coordinator: str | None, *, storing: bool) -> Iterator[Study]:
    """A study that is created here lasts only if cases are imported into it."""
    if study := find_study(name):
        if coordinator:
            raise Refused(f'"{study}" already exists. Add members with `segpanel user grant`.')
        yield study
        return
    user = find_account(coordinator) if coordinator else _only_creator()
    if storing and user is None and not needs_setup():
        raise Refused(
            f'There is no study "{name}". To create it, name the account that will run it with '
            "--coordinator USER."
        )
    study = create_study(name, by=user)
    try:
        yield study
    finally:
        if not (kept := study.cases.exists()):
            delete_study(study, by=None, confirmation=study.name)
    if kept:
        _note(f'Created the study "{study}", number {study.pk}. {_who_opens(study)}')


def _only_creator() -> User | None:
    creators = list(User.objects.filter(is_active=True, can_create_studies=True)[:2])
    return creators[0] if len(creators) == 1 else None


def _who_opens(study: Study) -> str:
    if member := study.memberships.first():
        return f"Its coordinator is {member.user.username}."
    return "Run `segpanel serve`: the first account becomes its coordinator."


@contextmanager
def intake_of(study: Study, path: Path) -> Iterator[Import]:
    import_ = imports.start_import(uploads.server_files(study, str(path), confined=False), by=None)
    try:
        yield import_
    finally:
        import_.refresh_from_db()
        if not import_.over:
            imports.discard(import_, by=None)


def run(import_: Import, progress: Progress) -> None:
    assert import_.job is not None
    job = run_now(import_.job, progress, parallel=True)
    import_.refresh_from_db()
    if not import_.report.get("problems"):
        _require_done(job)


def check_or_store(import_: Import, *, storing: bool, leaving_out: bool) -> None:
    while True:
        (imports.store if storing else imports.check)(import_, by=None)
        with progress_bar() as progress:
            run(import_, progress)
        if not (problems := import_.report["problems"]):
            break
        lines = ManifestError(_manifest_name(import_), [Finding(**one) for one in problems])
        faulty = manifests.cases_with_problems(import_.rows, import_.report)
        if not (leaving_out and 0 < len(faulty) < len(manifests.names_in(import_.rows, "case"))):
            _tell_notes(import_)
            raise Refused(f"{counted(len(problems), 'problem')}; nothing was imported.\n{lines}")
        imports.leave_out_problems(import_)
        _note(f"{lines}\n{import_.remarks[-1]}")
    # A new reference, or a consensus, leaves metrics of stored cases to be computed.
    waiting = import_.study.jobs.filter(kind="measure", state=Job.State.QUEUED)
    with progress_bar() as progress:
        while storing and (job := waiting.first()):
            _require_done(run_now(job, progress, parallel=True))


def _require_done(job: Job) -> None:
    if job.state != Job.State.DONE:
        raise Refused(job.error or "The job was cancelled.")


def match_again(
    import_: Import, reference: str | None, like: str | None, *, standard: bool
) -> None:
    other = find_study(like) if like else None
    if like and other is None:
        raise Refused(f'There is no study "{like}" to take the names from.')
    if reference and reference in manifests.names_in(import_.rows, "source"):
        imports.revise(import_, splits=None, reference=reference)
    imports.match_again(import_, standard=standard, like=other)


def renaming(import_: Import, pairs: Sequence[str]) -> Renaming:
    rows = [*rows_as_suggested(import_), *import_.rows]
    known = [name for column in manifests.NAMED for name in manifests.names_in(rows, column)]
    names = {}
    for pair in pairs:
        old, equals, new = pair.partition("=")
        names[old.strip()] = new
        if not equals or old.strip() not in known:
            raise Refused(f'--rename "{pair}" must be OLD=NEW, with one of {listed(known, 30)}.')
    return Renaming(dict.fromkeys(manifests.NAMED, names))


def save_manifest(import_: Import, source: Path, target: Path) -> None:
    if import_.upload and import_.upload.top:
        raise Refused("A manifest cannot point into a zip file. Unpack it, and give the folder.")
    folder = source if source.is_dir() else source.parent
    rows = [
        (number, cells | {"file": os.path.relpath(folder / cells["file"], target.parent)})
        for number, cells in manifests.in_splits(rows_as_suggested(import_), import_.splits)
    ]
    with target.open("xb") as file:
        file.write(manifests.manifest_csv(rows))
    click.echo(target)


def tell_proposal(import_: Import) -> None:
    if import_.layout:
        _note(f"There is no manifest, so the layout was taken to be {import_.layout}.")
        for column in manifests.NAMED:
            names = manifests.names_in(rows_as_suggested(import_), column)
            if column == "sequence":
                del names[DOSE]
            if names:
                _note(f"{column.capitalize()}s: {listed(names, 30)}.")
    for remark in (*_grid_lines(import_), *import_.remarks):
        _note(remark)


def _grid_lines(import_: Import) -> Iterator[str]:
    """The structures whose names were matched or that have gaps, and those that are left out."""
    rows = structure_grid(import_).structures if import_.suggested else []
    for row in (row for row in rows if row.included):
        others = [f'"{name}"' for name in row.found if name.casefold() != row.name.casefold()]
        parts = [f"from {listed(others, 20)}"] if others else []
        gaps = [
            f"{one.source} ({counted(one.missing, 'case')})" for one in row.cells if one.missing
        ]
        parts += [f"missing for {listed(gaps)}"] if gaps else []
        if parts:
            yield f"  {row.name}: {'; '.join(parts)}"
    if left_out := [f'"{name}"' for row in rows if not row.included for name in row.found]:
        yield f"Left out {listed(left_out, 30)}. To import one, give --rename NAME=NAME."


def _tell_notes(import_: Import) -> None:
    for note in import_.report["notes"]:
        _note(f"Note: {_manifest_name(import_)}, {Finding(**note)}")


def tell_outcome(import_: Import) -> None:
    _tell_notes(import_)
    counts, study = import_.report["counts"], import_.study
    added = listed(counted(counts[f"{noun}s"], noun) for noun in ("case", "image", "segmentation"))
    verb = "Added" if import_.over else "The check found no problem. Importing would add"
    click.echo(f'{verb} {added} to "{study}".')
    if counts["doses"]:
        click.echo(f"A dose for {counted(counts['doses'], 'case')}.")
    if counts["details"]:
        click.echo(f"A new split or column for {counted(counts['details'], 'stored case')}.")
    if counts["unchanged"]:
        click.echo(f"Already there: {counted(counts['unchanged'], 'row')}.")
    study.refresh_from_db()
    if reference := import_.reference or study.reference:
        click.echo(f'The reference is "{reference}".')
    elif counts["segmentations"]:
        _note("There is no reference to measure against. Name one with --reference.")


def _manifest_name(import_: Import) -> str:
    return import_.manifest_name or "the proposed manifest"


def _note(text: str) -> None:
    click.echo(text, err=True)
