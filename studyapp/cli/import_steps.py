"""The steps of `segpanel import`. They need Django, so the command loads them once it has begun."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from segmentation.manifest import Finding, ManifestError
from segmentation.progress import Progress
from studyapp.cli.progress import progress_bar
from studyapp.errors import Refused
from studyapp.jobs.runner import run_now
from studyapp.models import Import, Job, Study, User
from studyapp.queries import manifests
from studyapp.queries.studies import find_study
from studyapp.services import imports, uploads
from studyapp.services.accounts import needs_setup
from studyapp.services.deletion import delete_study
from studyapp.services.import_names import Renaming, rows_as_suggested
from studyapp.services.members import find_account
from studyapp.services.studies import create_study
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
    intake = imports.start_import(uploads.server_files(study, str(path), confined=False), by=None)
    try:
        yield intake
    finally:
        intake.refresh_from_db()
        if not intake.over:
            imports.discard(intake, by=None)


def run(intake: Import, progress: Progress) -> None:
    assert intake.job is not None
    job = run_now(intake.job, progress, parallel=True)
    intake.refresh_from_db()
    if not intake.report.get("problems"):
        _require_done(job)


def check_or_store(intake: Import, *, storing: bool, leaving_out: bool) -> None:
    while True:
        (imports.store if storing else imports.check)(intake, by=None)
        with progress_bar() as progress:
            run(intake, progress)
        if not (problems := intake.report["problems"]):
            break
        lines = ManifestError(_manifest_name(intake), [Finding(**one) for one in problems])
        faulty = manifests.cases_with_problems(intake.rows, intake.report)
        if not (leaving_out and 0 < len(faulty) < len(manifests.names_in(intake.rows, "case"))):
            _tell_notes(intake)
            raise Refused(f"{counted(len(problems), 'problem')}; nothing was imported.\n{lines}")
        imports.leave_out_problems(intake)
        _note(f"{lines}\n{intake.remarks[-1]}")
    # A new reference, or a consensus, leaves metrics of stored cases to be computed.
    waiting = intake.study.jobs.filter(kind="measure", state=Job.State.QUEUED)
    with progress_bar() as progress:
        while storing and (job := waiting.first()):
            _require_done(run_now(job, progress, parallel=True))


def _require_done(job: Job) -> None:
    if job.state != Job.State.DONE:
        raise Refused(job.error or "The job was cancelled.")


def renaming(intake: Import, pairs: Sequence[str]) -> Renaming:
    rows = [*rows_as_suggested(intake), *intake.rows]
    known = [name for column in manifests.NAMED for name in manifests.names_in(rows, column)]
    names = {}
    for pair in pairs:
        old, equals, new = pair.partition("=")
        names[old.strip()] = new
        if not equals or old.strip() not in known:
            raise Refused(f'--rename "{pair}" must be OLD=NEW, with one of {listed(known, 30)}.')
    return Renaming(dict.fromkeys(manifests.NAMED, names))


def save_manifest(intake: Import, source: Path, target: Path) -> None:
    if intake.upload and intake.upload.top:
        raise Refused("A manifest cannot point into a zip file. Unpack it, and give the folder.")
    folder = source if source.is_dir() else source.parent
    rows = [
        (number, cells | {"file": os.path.relpath(folder / cells["file"], target.parent)})
        for number, cells in manifests.in_splits(intake.rows, intake.splits)
    ]
    with target.open("xb") as file:
        file.write(manifests.manifest_csv(rows))
    click.echo(target)


def tell_proposal(intake: Import) -> None:
    if intake.layout:
        _note(f"There is no manifest, so the layout was taken to be {intake.layout}.")
        for column in manifests.NAMED:
            if names := manifests.names_in(rows_as_suggested(intake), column):
                _note(f"{column.capitalize()}s: {listed(names, 30)}.")
    for remark in intake.remarks:
        _note(remark)


def _tell_notes(intake: Import) -> None:
    for note in intake.report["notes"]:
        _note(f"Note: {_manifest_name(intake)}, {Finding(**note)}")


def tell_outcome(intake: Import) -> None:
    _tell_notes(intake)
    counts, study = intake.report["counts"], intake.study
    added = listed(counted(counts[f"{noun}s"], noun) for noun in ("case", "image", "segmentation"))
    verb = "Added" if intake.over else "The check found no problem. Importing would add"
    click.echo(f'{verb} {added} to "{study}".')
    if counts["details"]:
        click.echo(f"A new split or column for {counted(counts['details'], 'stored case')}.")
    if counts["unchanged"]:
        click.echo(f"Already there: {counted(counts['unchanged'], 'row')}.")
    study.refresh_from_db()
    if reference := intake.reference or study.reference:
        click.echo(f'The reference is "{reference}".')
    elif counts["segmentations"]:
        _note("There is no reference to measure against. Name one with --reference.")


def _manifest_name(intake: Import) -> str:
    return intake.manifest_name or "the proposed manifest"


def _note(text: str) -> None:
    click.echo(text, err=True)
