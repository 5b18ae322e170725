"""An import's steps: open the files, edit the manifest, check it, store the cases."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import IO

from django.db import transaction

from segmentation.io.layouts.structures import map_structures
from segmentation.io.roots import is_inside
from segmentation.manifest import MAX_NAME_LENGTH, SPLITS
from segmentation.progress import Progress
from studyapp.errors import Conflict, Refused
from studyapp.jobs import queue
from studyapp.models import Import, Job, Study, Upload, User
from studyapp.queries.manifests import NAMED, Cells, Rows, label_key, names_in
from studyapp.services import cases, scores, sources, uploads
from studyapp.services.staging import StagedCase
from studyapp.services.unpacking import Files
from studyapp.services.uploads import printable
from studyapp.wording import listed

Stage = Import.Stage
USUAL_REFERENCE = "reference"


@dataclass(frozen=True)
class Renaming:
    """New names by column and old name; "" leaves those rows out. New labels, by `label_key`."""

    names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    labels: Mapping[tuple[str, str, str], str] = field(default_factory=dict)


@transaction.atomic
def start_import(upload: Upload, *, by: User | None) -> Import:
    uploads.require_unused(upload)
    intake = upload.study.imports.create(upload=upload, name=upload.name)
    _run(intake, "unpack", by)
    return intake


def read_files(intake: Import, files: Files, progress: Progress) -> None:
    """Fill in the manifest, unsaved: the folder's own, or else one proposed from its layout."""
    from segmentation.io.layouts.propose import propose
    from studyapp.standalone.manifests import find_manifest, read_rows

    if table := files.table or find_manifest(files.folder):
        if files.roots is not None and not is_inside(table, files.roots):
            raise Refused(f"{table.name} lies outside the folders that may be imported from.")
        intake.rows, intake.manifest_name = read_rows(table, name=table.name), table.name
    else:
        proposal = propose(files.folder, roots=files.roots, progress=progress)
        intake.rows = list(enumerate(proposal.rows, 2))
        intake.layout, intake.remarks = proposal.layout, list(map(printable, proposal.notes))
    intake.reference = _usual_reference(intake.study, intake.rows)


@transaction.atomic
def finish_opening(intake: Import) -> None:
    _require_storable(intake.rows)
    intake.stage = Stage.REVIEW
    intake.save()


@transaction.atomic
def revise(
    intake: Import,
    *,
    splits: Collection[str] | None,
    reference: str,
    renaming: Renaming | None = None,
) -> None:
    """`reference` is a source's name, before or after the renaming."""
    _hold(intake)
    if splits is not None and (not splits or set(splits) - set(SPLITS.values())):
        raise Refused("Choose one or more of the splits train, validation and test.")
    intake.splits = None if splits is None else sorted(splits)
    if renaming:
        reference = renaming.names.get("source", {}).get(reference, reference).strip()
        _rename(intake, renaming)
    if reference and reference not in (present := names_in(intake.rows, "source")):
        raise Refused(
            f'The manifest has no source "{reference}" to be the reference. '
            f"It has {listed(present) or 'none'}."
        )
    intake.reference = reference
    _changed(intake)


def _rename(intake: Import, renaming: Renaming) -> None:
    """Labels of one file that come to share a structure are united."""
    names = {column: renaming.names.get(column, {}) for column in NAMED}
    if any(len(name) > MAX_NAME_LENGTH for new in names.values() for name in new.values()):
        raise Refused(f"A name may have up to {MAX_NAME_LENGTH} characters.")
    kept = []
    for number, cells in intake.rows:
        new = {c: names[c].get(cells[c], cells[c]).strip() for c in NAMED if cells.get(c)}
        if all(new.values()):
            if (label := renaming.labels.get(label_key(cells))) is not None:
                new["label"] = label.strip()
            kept.append(
                cells | new | {"": str(number)}
            )  # the number travels under no column's name
    if any(old != new for old, new in names["structure"].items()):
        kept = map_structures(kept, {})
    _set_rows(intake, [(int(cells.pop("")), cells) for cells in kept])


@transaction.atomic
def edit_rows(intake: Import, edited: Mapping[int, Cells | None]) -> None:
    """New cells by row number. None removes the row, and a new number adds one."""
    _hold(intake)
    rows = dict(intake.rows) | dict(edited)
    _set_rows(intake, sorted((number, cells) for number, cells in rows.items() if cells))
    _changed(intake)


def replace_manifest(intake: Import, name: str, file: IO[bytes]) -> None:
    from analysis.sheets import MAX_BYTES
    from studyapp.standalone.manifests import read_rows

    rows = read_rows(file.read(MAX_BYTES + 1), name=name)
    with transaction.atomic():
        _hold(intake)
        intake.manifest_name, intake.layout, intake.remarks = name[:255], "", []
        _set_rows(intake, rows)
        intake.reference = intake.reference or _usual_reference(intake.study, rows)
        _changed(intake)


@transaction.atomic
def check(intake: Import, *, by: User | None) -> Job:
    """Read every file and list every problem. Nothing is stored."""
    _hold(intake)
    _changed(intake)
    return _run(intake, "importing", by, store=False)


@transaction.atomic
def store(intake: Import, *, by: User | None) -> Job:
    """The same check, after which all of the cases are stored, or none if it finds a problem."""
    _hold(intake)
    _changed(intake)
    return _run(intake, "importing", by, store=True)


def record_check(intake: Import) -> None:
    stage = Stage.REVIEW if intake.report["problems"] else Stage.CHECKED
    unchanged = Import.objects.filter(pk=intake.pk, job=intake.job_id).exclude(upload=None)
    unchanged.update(stage=stage, report=intake.report)


@transaction.atomic
def publish(
    intake: Import, staged: Iterable[StagedCase], reference: str, *, by: User | None
) -> None:
    study = intake.study
    cases.insert_staged(study, staged, by=by)
    if reference:
        sources.set_reference(study, study.sources.get(name=reference), by=by)
    else:
        scores.refresh(study, by=by)
    end(intake, Stage.DONE)


@transaction.atomic
def discard(intake: Import, *, by: User | None) -> None:
    # The job's row before the import's, in the order in which a finishing job locks them.
    active = Job.objects.select_for_update().filter(state__in=Job.ACTIVE)
    if intake.job_id and (job := active.filter(pk=intake.job_id).first()):
        queue.cancel(job, by=by)
    _lock(intake)
    if intake.stage == Stage.DONE:
        raise Conflict("This import is already done. Its cases can be removed one by one.")
    if intake.stage != Stage.DISCARDED:
        intake.report = {}
        end(intake, Stage.DISCARDED)


def end(intake: Import, stage: str) -> None:
    """The files go, and so does the manifest, since paths often hold patients' names."""
    if intake.upload:
        uploads.remove_upload(intake.upload)
    intake.stage, intake.upload, intake.rows, intake.remarks = stage, None, [], []
    intake.save()


def of_job(job: Job) -> tuple[Import, Upload]:
    """The import that this job is working on. An old job that is tried again has none."""
    intake = Import.objects.select_related("study", "upload").filter(job=job).first()
    if intake is None or intake.upload is None:
        raise Refused("This import has moved on or been discarded. Open it from the Cases tab.")
    return intake, intake.upload


def page_of(intake: Import) -> str:
    # Spelt out: loading every page's module to reverse it would double a small import's time.
    return f"/studies/{intake.study_id}/cases/import/{intake.pk}/"


def _lock(intake: Import) -> None:
    intake.refresh_from_db(from_queryset=Import.objects.select_for_update())


def _hold(intake: Import) -> None:
    _lock(intake)
    if intake.upload is None:
        raise Conflict(f"This import is {intake.stage}, and its files are gone. Start a new one.")
    if intake.busy:
        raise Conflict("This import is being worked on. Wait for that, or cancel it.")
    if intake.stage == Stage.OPENING:
        raise Conflict("These files could not be opened. Discard them and start again.")
    uploads.touch(intake.upload)


def _run(intake: Import, kind: str, by: User | None, **parameters: object) -> Job:
    # The command's files may be out of the site's workers' sight.
    where = Job.Queue.CPU if intake.upload and intake.upload.confined else Job.Queue.LOCAL
    intake.job = job = queue.enqueue(kind, study=intake.study, by=by, queue=where, **parameters)
    intake.save(update_fields=["job"])
    return job


def _set_rows(intake: Import, rows: Rows) -> None:
    if not rows:
        raise Refused("That would leave nothing to import.")
    _require_storable(rows)
    intake.rows = rows
    if intake.reference not in names_in(rows, "source"):
        intake.reference = ""


def _changed(intake: Import) -> None:
    """An earlier check no longer holds, and its job can no longer be tried again."""
    intake.stage, intake.report, intake.job = Stage.REVIEW, {}, None
    intake.save()


def _require_storable(rows: Rows) -> None:
    for number, cells in rows:
        text = "".join([*cells, *cells.values()])
        if "\0" in text or text != text.encode(errors="replace").decode():
            raise Refused(f"Row {number} of the manifest holds characters that are not text.")


def _usual_reference(study: Study, rows: Rows) -> str:
    """A study's first source named "reference" is its reference, unless the user says otherwise."""
    if study.reference_id or study.sources.filter(name__iexact=USUAL_REFERENCE).exists():
        return ""
    return next((name for name in names_in(rows, "source") if name.lower() == USUAL_REFERENCE), "")
